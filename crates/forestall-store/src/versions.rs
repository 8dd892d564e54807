//! The rest of the migration to schema 2. Schema 1 gave one version to gates that differed only in
//! the spaces of their data, so outcomes and labels move to the version that each gate has now.

use forestall_core::policy::version::{Respaced, respaced_gates};

use super::statement::{Row, Statement};
use super::{Store, StoreError};

/// All of a large log at once would outlast PostgreSQL's timeout, and hold up decisions in SQLite.
const DECISIONS_AT_ONCE: i64 = 2000;

impl Store {
    /// To be run before anything is counted by version, and before a policy's text is pruned.
    pub(crate) async fn update_versions(&self) -> Result<(), StoreError> {
        // A label whose decision has been pruned moves too.
        let labels =
            "UPDATE labels SET version = ?3 WHERE gate = ?1 AND version = ?2 AND NOT EXISTS
                      (SELECT 1 FROM outcomes o
                       WHERE o.decision = labels.decision AND o.gate = ?1 AND o.version = ?2)";
        while let Some((policy, gates)) = self.next_respaced_policy().await? {
            self.move_outcomes(&policy, &gates).await?;
            let mut changes = vec![mark_done(&policy)];
            changes.extend(gates.iter().map(|gate| of_gate(labels, gate)));
            self.run(changes).await?;
        }
        Ok(())
    }

    /// A policy whose outcomes have yet to move. Those with nothing to move are done on the way.
    pub(crate) async fn next_respaced_policy(
        &self,
    ) -> Result<Option<(String, Vec<Respaced>)>, StoreError> {
        let next = "SELECT version, text FROM policies WHERE has_old_versions = 1 LIMIT 1";
        while let Some(mut row) = self.rows([Statement::new(next)]).await?.pop() {
            let policy = row.text()?;
            let gates = respaced_gates(&row.text()?);
            if !gates.is_empty() {
                return Ok(Some((policy, gates)));
            }
            self.run(vec![mark_done(&policy)]).await?;
        }
        Ok(None)
    }

    /// If this is cut short it starts again, which does no harm.
    async fn move_outcomes(&self, policy: &str, gates: &[Respaced]) -> Result<(), StoreError> {
        let batch_end = "SELECT max(id) FROM
                         (SELECT id FROM decisions WHERE id > ?1 ORDER BY id LIMIT ?2) AS batch";
        let outcomes = "UPDATE outcomes SET version = ?3
                        WHERE decision > ?5 AND decision <= ?6 AND gate = ?1 AND version = ?2
                        AND (SELECT policy FROM decisions WHERE id = outcomes.decision) = ?4";
        let mut after = 0;
        loop {
            let select = Statement::new(batch_end).bind(after).bind(DECISIONS_AT_ONCE);
            let Some(end) = Row::only(Some(self.search(select).await?))?.maybe_integer()? else {
                return Ok(());
            };
            let update = |gate| of_gate(outcomes, gate).bind(policy).bind(after).bind(end);
            self.run(gates.iter().map(update).collect()).await?;
            after = end;
        }
    }
}

fn mark_done(policy: &str) -> Statement {
    Statement::new("UPDATE policies SET has_old_versions = NULL WHERE version = ?1").bind(policy)
}

fn of_gate(sql: &'static str, Respaced { gate, first_part, version }: &Respaced) -> Statement {
    Statement::new(sql).bind(&**gate).bind(&**first_part).bind(&**version)
}
