//! Taking decisions out of the summary, in the transaction that deletes them.

use std::collections::BTreeMap;

use super::pages::{self, Attempt, Page};
use super::tally::Tally;
use crate::statement::Statement;
use crate::{Store, StoreError};

/// A gate's last decision may be gone. Only decisions that pruning has spared come before it.
const FIND_LAST_DECISIONS: &str = "
    UPDATE summary_gates SET last_decision = coalesce((
        SELECT decision FROM outcomes o WHERE decision < summary_gates.last_decision
        AND o.gate = summary_gates.gate AND o.version = summary_gates.version
        ORDER BY decision DESC LIMIT 1), 0)
    WHERE (SELECT id FROM decisions WHERE id = summary_gates.last_decision) IS NULL";

impl Store {
    /// The statements to follow the deletion of the decisions in a list such as `1, 2`, which must
    /// be the oldest of their sessions. They are a conflict if the summary has changed by then.
    pub(crate) async fn uncount(&self, ids: &str) -> Result<Vec<Statement>, StoreError> {
        let counted = format!(
            "SELECT id, at, kind, session, subject, attempt, verdict FROM decisions
             WHERE id IN ({ids}) AND id <= (SELECT counted_to FROM summary)"
        );
        let answers = format!(
            "SELECT d.id, n.attempt, n.verdict FROM ({counted}) AS d
             JOIN decisions n ON n.id = (SELECT id FROM decisions
                 WHERE session = d.session AND id > d.id AND kind = d.kind AND subject = d.subject
                 ORDER BY id LIMIT 1)
             WHERE d.verdict = 'reject' AND n.id <= (SELECT counted_to FROM summary)"
        );
        let mut selects = pages::of(&counted, |select| select);
        selects.push(Statement::new(answers));
        let mut results = self.look_up(selects).await?;
        let mut answers = BTreeMap::new();
        for mut row in results.pop().unwrap_or_default() {
            answers.insert(row.integer()?, Attempt::read(&mut row)?);
        }
        let mut statements = Tally::without(Page::read(results)?, &answers).into_statements()?;
        statements.push(Statement::new(FIND_LAST_DECISIONS));
        statements.push(Statement::new("DELETE FROM summary_gates WHERE last_decision = 0"));
        Ok(statements)
    }
}
