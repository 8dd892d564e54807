//! Requests for a person's approval. Each is for one session and one exact call, is used once, and
//! expires.

use std::time::Duration;

use forestall_core::Timestamp;
use forestall_core::admission::{ApprovalChange, ApprovalState, Prompt};
use forestall_core::engine::RuleId;
use forestall_core::record::{Answer, ApprovalRequest, Entry, Record, RequestState};

use super::statement::{Row, Statement, to_json};
use super::{Store, StoreError};

/// About a century, which keeps every expiry a time that can be written.
const LONGEST_TERM: Duration = Duration::from_hours(100 * 365 * 24);

/// A request that waits for an answer.
#[derive(Clone, Copy, Debug)]
pub struct Waiting {
    /// The decision that held the call.
    pub decision: i64,
    pub expires_at: Timestamp,
}

/// The statements for the ruling on `call_id`. They follow its decision.
pub(super) fn changes(
    change: &ApprovalChange,
    call_id: &str,
    now: Timestamp,
) -> Result<Vec<Statement>, StoreError> {
    match change {
        ApprovalChange::Spend(approvals) => {
            let spend = "UPDATE approvals SET state = 'used', used_by = ?2
                         WHERE decision = ?1 AND state IN ('approved', 'confirming') AND expires_at > ?3
                         RETURNING decision";
            let spend = |id: &i64| Statement::new(spend).bind(*id).bind(call_id).bind(now).guard();
            Ok(approvals.iter().map(spend).collect())
        }
        ApprovalChange::Ask { subject, rules, term } => {
            // A call that raced with this one may have asked since the approvals were read.
            let ask = "INSERT INTO approvals (decision, subject, rules, state, term, expires_at)
                       SELECT id, ?2, ?3, 'pending', CAST(?4 AS BIGINT), CAST(?4 AS BIGINT) + ?5
                       FROM decisions WHERE call_id = ?1 AND NOT EXISTS (
                           SELECT 1 FROM approvals
                           WHERE subject = ?2 AND rules = ?3 AND state = 'pending' AND expires_at > ?5)";
            let ask = Statement::new(ask).bind(call_id).bind(&**subject).bind(to_json(rules)?);
            Ok(vec![ask.bind(microseconds(*term)).bind(now)])
        }
        ApprovalChange::Prompt { subject, key, rules, term } => {
            let ask = "INSERT INTO approvals (decision, subject, rules, state, term, expires_at, confirmation)
                       SELECT id, ?2, ?3, 'confirming', CAST(?4 AS BIGINT), CAST(?4 AS BIGINT) + ?5, ?6
                       FROM decisions WHERE call_id = ?1 AND NOT EXISTS (
                           SELECT 1 FROM approvals WHERE subject = ?2 AND confirmation = ?6
                           AND state = 'confirming' AND expires_at > ?5)";
            let ask = Statement::new(ask).bind(call_id).bind(&**subject).bind(to_json(rules)?);
            Ok(vec![ask.bind(microseconds(*term)).bind(now).bind(&**key)])
        }
        ApprovalChange::Close { subject, key } => {
            let close = "UPDATE approvals SET state = 'used'
                         WHERE subject = ?1 AND confirmation = ?2 AND state = 'confirming'";
            Ok(vec![Statement::new(close).bind(&**subject).bind(&**key)])
        }
    }
}

fn microseconds(term: Duration) -> i64 {
    i64::try_from(LONGEST_TERM.min(term).as_micros()).unwrap_or_default()
}

/// Makes what a pending call has spent good again, for the rest of its term.
pub(super) fn give_back(call_id: &str) -> Statement {
    let update = "UPDATE approvals SET state = 'approved', used_by = NULL
                  WHERE used_by = ?1 AND EXISTS (SELECT 1 FROM calls WHERE id = ?1 AND ok IS NULL)";
    Statement::new(update).bind(call_id)
}

impl Store {
    /// What people have said under any of `subjects`, and has not expired.
    pub async fn approvals(&self, subjects: &[String]) -> Result<ApprovalState, StoreError> {
        let select = "SELECT decision, rules, state, coalesce(note, confirmation) FROM approvals
                      WHERE subject = ?1 AND expires_at > ?2";
        let selects = subjects.iter().map(|it| Statement::new(select).bind(&**it).bind(self.now()));
        let mut state = ApprovalState::default();
        for mut row in self.run(selects.collect()).await?.into_iter().flatten() {
            let decision = row.integer()?;
            let rules: Vec<RuleId> = row.json()?;
            match row.text()?.as_str() {
                "pending" => state.asked.extend(rules),
                "refused" => state.refusal = Some(row.maybe_text()?.unwrap_or_default()),
                "confirming" => state.prompts.push(Prompt { decision, key: row.text()?, rules }),
                "approved" => {
                    state.approvals.push(decision);
                    state.approved.extend(rules);
                }
                _ => {}
            }
        }
        Ok(state)
    }

    /// The requests that wait for an answer, oldest first.
    pub async fn waiting(&self, limit: u32) -> Result<Vec<Waiting>, StoreError> {
        // With `+ 0`, the databases do not walk through every approval for the sake of the order.
        let select = "SELECT decision, expires_at FROM approvals
                      WHERE state = 'pending' AND expires_at > ?1 ORDER BY decision + 0 LIMIT ?2";
        let rows =
            self.rows([Statement::new(select).bind(self.now()).bind(i64::from(limit))]).await?;
        rows.into_iter()
            .map(|mut row| Ok(Waiting { decision: row.integer()?, expires_at: row.time()? }))
            .collect()
    }

    /// Answers a request, which starts its term anew. False if it is not waiting.
    pub async fn answer(
        &self,
        decision: i64,
        approve: bool,
        operator: Option<&str>,
        note: Option<&str>,
    ) -> Result<bool, StoreError> {
        let update = "UPDATE approvals
                      SET state = ?2, note = ?3, expires_at = ?4 + term, answered_by = ?5
                      WHERE decision = ?1 AND state = 'pending' AND expires_at > ?4 RETURNING decision";
        let state = if approve { "approved" } else { "refused" };
        let update = Statement::new(update).bind(decision).bind(state).bind(note);
        Ok(!self.rows([update.bind(self.now()).bind(operator)]).await?.is_empty())
    }

    /// Gives each decision that needed approval the last requests for its call, up to its own.
    pub(crate) async fn add_approval_requests(
        &self,
        records: &mut [Record],
    ) -> Result<(), StoreError> {
        // An answer starts the term anew, which is how its time is known.
        let select = "SELECT decision, state, expires_at, expires_at - term, answered_by, note
                      FROM approvals WHERE decision <= ?1 AND confirmation IS NULL
                      AND subject = coalesce((SELECT subject FROM approvals WHERE decision = ?1), ?2)
                      ORDER BY decision DESC LIMIT 10";
        let mut held = Vec::new();
        let mut selects = Vec::new();
        for record in records {
            if let Entry::Tool(entry) = &record.entry
                && entry.trace.needs_approval()
            {
                let subject = entry.approval_subject.as_deref();
                selects.push(Statement::new(select).bind(record.id).bind(subject));
                held.push(record);
            }
        }
        if held.is_empty() {
            return Ok(());
        }
        for (record, rows) in held.into_iter().zip(self.run(selects).await?) {
            let requests = rows.into_iter().rev().map(|row| request(row, self.now()));
            record.approval_requests = requests.collect::<Result<_, _>>()?;
        }
        Ok(())
    }
}

fn request(mut row: Row, now: Timestamp) -> Result<ApprovalRequest, StoreError> {
    let decision = row.integer()?;
    let stored_state = row.text()?;
    let expires_at = row.time()?;
    let answer = Answer { at: row.time()?, by: row.maybe_text()?, note: row.maybe_text()? };
    let state = match stored_state.as_str() {
        "pending" if expires_at > now => RequestState::Waiting,
        "pending" => RequestState::Lapsed,
        "refused" => RequestState::Refused,
        "used" => RequestState::Used,
        _ => RequestState::Approved,
    };
    let answer = (stored_state != "pending").then_some(answer);
    Ok(ApprovalRequest { decision, state, expires_at, answer })
}
