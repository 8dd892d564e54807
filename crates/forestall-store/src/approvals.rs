//! Requests for a person's approval. Each is for one session and one exact call, is used once, and
//! expires.

use std::time::Duration;

use forestall_core::engine::RuleId;
use forestall_core::json::canonical;
use forestall_core::policy::fingerprint;
use forestall_core::{Call, Timestamp};

use super::statement::{Statement, to_json};
use super::{Store, StoreError};

/// About a century, which keeps every expiry a time that can be written.
const LONGEST_TERM: Duration = Duration::from_hours(100 * 365 * 24);

/// What people have said so far about one call in one session.
#[derive(Clone, Debug, Default)]
pub struct Standing {
    /// The rules that are waived, and the requests that waive them.
    pub approved: Vec<RuleId>,
    approvals: Vec<i64>,
    /// The rules that a person has yet to answer for.
    asked: Vec<RuleId>,
    /// A refusal's note, which may be empty.
    pub refusal: Option<String>,
}

/// A request that waits for an answer.
#[derive(Clone, Copy, Debug)]
pub struct Waiting {
    /// The decision that held the call.
    pub decision: i64,
    pub expires_at: Timestamp,
}

/// The context is part of it, so that one user's approval is not another's.
pub fn subject(session: &str, call: &Call) -> String {
    fingerprint(
        &canonical(&serde_json::json!([session, call.tool, call.args, call.context])).to_string(),
    )
}

impl Standing {
    /// Spends the approvals. Of two calls that race for one, only the first is committed.
    pub fn spend(&self) -> Vec<Statement> {
        let spend = "UPDATE approvals SET state = 'used'
                     WHERE decision = ?1 AND state = 'approved' AND expires_at > ?2 RETURNING decision";
        self.approvals
            .iter()
            .map(|id| Statement::new(spend).bind(*id).bind(Timestamp::now()).guard())
            .collect()
    }

    /// Asks about the decision on `call_id`, unless an earlier request already asks the same.
    pub fn ask(
        &self,
        call_id: &str,
        subject: &str,
        rules: &[RuleId],
        term: Duration,
    ) -> Result<Vec<Statement>, StoreError> {
        if rules.iter().all(|rule| self.asked.contains(rule)) {
            return Ok(Vec::new());
        }
        // A call that raced with this one may have asked since the standing was read.
        let insert = "INSERT INTO approvals (decision, subject, rules, state, term, expires_at)
                      SELECT id, ?2, ?3, 'pending', CAST(?4 AS BIGINT), CAST(?4 AS BIGINT) + ?5
                      FROM decisions WHERE call_id = ?1 AND NOT EXISTS (
                          SELECT 1 FROM approvals
                          WHERE subject = ?2 AND rules = ?3 AND state = 'pending' AND expires_at > ?5)";
        let term = i64::try_from(term.min(LONGEST_TERM).as_micros()).unwrap_or_default();
        Ok(vec![
            Statement::new(insert)
                .bind(call_id)
                .bind(subject)
                .bind(to_json(&rules)?)
                .bind(term)
                .bind(Timestamp::now()),
        ])
    }
}

impl Store {
    pub async fn standing(&self, subject: &str) -> Result<Standing, StoreError> {
        let select = "SELECT decision, state, rules, note FROM approvals WHERE subject = ?1 AND expires_at > ?2";
        let mut standing = Standing::default();
        for mut row in
            self.rows([Statement::new(select).bind(subject).bind(Timestamp::now())]).await?
        {
            let (decision, state, rules): (_, _, Vec<RuleId>) =
                (row.integer()?, row.text()?, row.json()?);
            match state.as_str() {
                "pending" => standing.asked.extend(rules),
                "refused" => standing.refusal = Some(row.maybe_text()?.unwrap_or_default()),
                "approved" => {
                    standing.approvals.push(decision);
                    standing.approved.extend(rules);
                }
                _ => {}
            }
        }
        Ok(standing)
    }

    /// The requests that wait for an answer, oldest first.
    pub async fn waiting(&self, limit: u32) -> Result<Vec<Waiting>, StoreError> {
        let select = "SELECT decision, expires_at FROM approvals
                      WHERE state = 'pending' AND expires_at > ?1 ORDER BY decision LIMIT ?2";
        let rows = self
            .rows([Statement::new(select).bind(Timestamp::now()).bind(i64::from(limit))])
            .await?;
        rows.into_iter()
            .map(|mut row| Ok(Waiting { decision: row.integer()?, expires_at: row.time()? }))
            .collect()
    }

    /// Answers a request, which starts its term anew. False if it is not waiting.
    pub async fn answer(
        &self,
        decision: i64,
        approve: bool,
        note: Option<&str>,
    ) -> Result<bool, StoreError> {
        let update = "UPDATE approvals SET state = ?2, note = ?3, expires_at = ?4 + term
                      WHERE decision = ?1 AND state = 'pending' AND expires_at > ?4 RETURNING decision";
        let state = if approve { "approved" } else { "refused" };
        Ok(!self
            .rows([Statement::new(update)
                .bind(decision)
                .bind(state)
                .bind(note)
                .bind(Timestamp::now())])
            .await?
            .is_empty())
    }
}
