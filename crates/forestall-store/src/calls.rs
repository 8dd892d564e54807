//! Histories: the calls that sessions have let through.

use std::collections::HashMap;

use forestall_core::record::{Entry, Kind, ToolEntry, ToolResult};
use forestall_core::{Call, Session, Timestamp};
use serde_json::Value as Json;

use super::sessions::SessionState;
use super::statement::{Row, Statement, to_json};
use super::{Store, StoreError, leases, new_id};

/// A copy of a stored session, which [`Store::refresh`] brings up to date by reading what changed.
#[derive(Debug, Default)]
pub struct SessionCopy {
    pub session: Session,
    pub state: SessionState,
    /// The revision up to which the history has been read.
    read_up_to: i64,
    /// Where each call stands in the history, by the revision at which it began.
    entries: HashMap<i64, usize>,
}

/// What one tool decision changes.
pub struct Commit<'c> {
    pub call_id: &'c str,
    pub at: Timestamp,
    /// The session, and its state as the decision saw it.
    pub session: Option<(&'c str, &'c SessionState)>,
    pub entry: ToolEntry,
    /// Spends approvals, or asks for one.
    pub approvals: Vec<Statement>,
    /// The policy's text. Without it, the commit is a conflict unless the store has that already.
    pub policy: Option<&'c str>,
}

/// A row of [`changed_calls`].
pub(super) struct StoredCall {
    pub(super) began: i64,
    pub(super) changed: i64,
    pub(super) call: Call,
    pub(super) result: Option<ToolResult>,
}

impl StoredCall {
    pub(super) fn read(mut row: Row) -> Result<Self, StoreError> {
        let (began, changed, at) = (row.integer()?, row.integer()?, row.time()?);
        let call = Call::new(row.text()?, row.json()?, at);
        Ok(Self { began, changed, call, result: row.tool_result()? })
    }
}

impl SessionCopy {
    fn apply(&mut self, rows: Vec<Row>) -> Result<(), StoreError> {
        for row in rows {
            let StoredCall { began, call, result, .. } = StoredCall::read(row)?;
            let entry = *self.entries.entry(began).or_insert_with(|| self.session.begin(&call));
            if let Some(ToolResult { ok, value }) = result {
                self.session.finish(entry, value, ok);
            }
        }
        Ok(())
    }
}

pub(super) fn changed_calls(session: &str, after: i64) -> Statement {
    let select = "SELECT began, changed, at, tool, args, ok, result FROM calls
        WHERE session = ?1 AND changed > ?2 ORDER BY began";
    Statement::new(select).bind(session).bind(after)
}

/// Follows a statement that has moved the session's revision on. A conflict if the id is taken.
fn insert_call(
    call_id: &str,
    session: Option<&str>,
    at: Timestamp,
    tool: &str,
    args: &Json,
) -> Result<Statement, StoreError> {
    let insert = "INSERT INTO calls (id, session, began, changed, at, tool, args)
                  SELECT ?1, ?2, latest, latest, ?3, ?4, ?5
                  FROM (SELECT coalesce(max(revision), 0) AS latest FROM sessions
                        WHERE kind = 'tool' AND id = ?2) AS session
                  WHERE NOT EXISTS (SELECT 1 FROM decisions WHERE call_id = ?1)
        ON CONFLICT (id) DO NOTHING RETURNING id";
    Ok(Statement::new(insert)
        .bind(call_id)
        .bind(session)
        .bind(at)
        .bind(tool)
        .bind(to_json(args)?)
        .guard())
}

impl Store {
    pub async fn refresh(
        &self,
        id: &str,
        copy: &mut SessionCopy,
        with_history: bool,
    ) -> Result<(), StoreError> {
        loop {
            let mut statements = vec![SessionState::select(Kind::Tool, id)];
            statements.extend(with_history.then(|| changed_calls(id, copy.read_up_to)));
            let mut results = self.run(statements).await?.into_iter();
            let state = SessionState::read(results.next().unwrap_or_default())?;
            if state.epoch != copy.state.epoch || copy.session.id().is_none() {
                let read_too_little = copy.read_up_to > 0;
                *copy = SessionCopy { session: Session::new(id), ..SessionCopy::default() };
                if read_too_little {
                    continue;
                }
            }
            if let Some(calls) = results.next() {
                copy.apply(calls)?;
                copy.read_up_to = state.revision;
            }
            copy.session.streaks().clone_from(&state.streaks);
            copy.state = state;
            return Ok(());
        }
    }

    /// Logs a decision, counts it toward the cap and, if its call proceeds, adds that to the history.
    pub async fn commit_call(&self, commit: Commit<'_>) -> Result<i64, StoreError> {
        let Commit { call_id, at, session, entry, approvals, policy } = commit;
        let mut changes = Vec::new();
        if let Some((id, state)) = session {
            let mut state = state.clone();
            state.streaks.entry(entry.tool.clone()).or_default().advance(&entry.decision);
            changes.push(state.advance(Kind::Tool, id)?);
        }
        let session = session.map(|(id, _)| id);
        if entry.decision.verdict.proceeds() {
            changes.push(insert_call(call_id, session, at, &entry.tool, &entry.args)?);
        }
        let version = entry.policy_version.as_str();
        let insert =
            "INSERT INTO policies (version, text) VALUES (?1, ?2) ON CONFLICT (version) DO NOTHING";
        let select = "SELECT version FROM policies WHERE version = ?1";
        changes.push(match policy {
            Some(text) => Statement::new(insert).bind(version).bind(text),
            None => Statement::new(select).bind(version).guard(),
        });
        self.commit((changes, approvals), call_id, at, session, &Entry::Tool(entry)).await
    }

    /// The tool and the arguments of the call that went ahead under this id.
    pub async fn call_under(&self, call_id: &str) -> Result<Option<(String, Json)>, StoreError> {
        let select = Statement::new("SELECT tool, args FROM calls WHERE id = ?1").bind(call_id);
        self.rows([select]).await?.pop().map(|mut row| Ok((row.text()?, row.json()?))).transpose()
    }

    /// Whether a call went ahead under this id, and has no result yet.
    pub async fn is_pending(&self, call_id: &str) -> Result<bool, StoreError> {
        let select = Statement::new("SELECT id FROM calls WHERE id = ?1 AND ok IS NULL");
        Ok(!self.rows([select.bind(call_id)]).await?.is_empty())
    }

    /// Adds a call that no gate looks at to the history.
    pub async fn begin_call(
        &self,
        call_id: &str,
        session: &str,
        call: &Call,
    ) -> Result<(), StoreError> {
        let upsert = "INSERT INTO sessions (kind, id, epoch, revision, streaks, active_at)
                      VALUES ('tool', ?1, ?2, 1, '{}', ?3) ON CONFLICT (kind, id) DO UPDATE
                      SET revision = sessions.revision + 1, active_at = excluded.active_at";
        let advance = Statement::new(upsert).bind(session).bind(new_id()).bind(Timestamp::now());
        let insert = insert_call(call_id, Some(session), call.at, &call.tool, &call.args)?;
        self.run(vec![advance, insert]).await.map(drop)
    }

    /// Records a result and frees the call's locks, both at once. False if no such call is pending.
    pub async fn finish_call(
        &self,
        call_id: &str,
        result: &Json,
        ok: bool,
    ) -> Result<bool, StoreError> {
        let advance = "UPDATE sessions SET revision = revision + 1, active_at = ?2
                       WHERE kind = 'tool' AND id = (SELECT session FROM calls WHERE id = ?1 AND ok IS NULL)";
        let finish = "UPDATE calls SET ok = ?2, result = ?3, changed = coalesce(
                          (SELECT revision FROM sessions WHERE kind = 'tool' AND id = calls.session), 0)
                      WHERE id = ?1 AND ok IS NULL RETURNING id";
        let statements = [
            Statement::new(advance).bind(call_id).bind(Timestamp::now()),
            leases::release(call_id),
            Statement::new(finish).bind(call_id).bind(ok).bind(to_json(result)?),
        ];
        Ok(!self.rows(statements).await?.is_empty())
    }

    /// Takes a pending call out of the history. A new epoch makes every copy start over.
    pub async fn withdraw_call(&self, call_id: &str) -> Result<(), StoreError> {
        let advance = "UPDATE sessions SET revision = revision + 1, epoch = ?2
                       WHERE kind = 'tool' AND id = (SELECT session FROM calls WHERE id = ?1 AND ok IS NULL)";
        let statements = vec![
            Statement::new(advance).bind(call_id).bind(new_id()),
            leases::release(call_id),
            Statement::new("DELETE FROM calls WHERE id = ?1 AND ok IS NULL").bind(call_id),
        ];
        self.run(statements).await.map(drop)
    }
}
