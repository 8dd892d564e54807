//! The state that decisions of one session or run share, and the guard that keeps it consistent.
//!
//! A decision reads the state, is made, and is committed only if the revision has not moved. If it
//! has, the decision is made again. So no count is lost, whatever the number of processes.

use std::collections::HashMap;

use forestall_core::Timestamp;
use forestall_core::record::Kind;
use forestall_core::rejection_cap::Streak;

use super::statement::{Row, Statement, to_json};
use super::{Store, StoreError, new_id};

#[derive(Clone, Debug, Default)]
pub struct SessionState {
    pub epoch: String,
    /// 0 for a session that the store has not seen.
    pub revision: i64,
    pub streaks: HashMap<String, Streak>,
}

impl SessionState {
    pub(super) fn select(kind: Kind, id: &str) -> Statement {
        Statement::new("SELECT epoch, revision, streaks FROM sessions WHERE kind = ?1 AND id = ?2")
            .bind(kind.as_str())
            .bind(id)
    }

    pub(super) fn read(mut rows: Vec<Row>) -> Result<Self, StoreError> {
        let Some(mut row) = rows.pop() else { return Ok(Self::default()) };
        Ok(Self { epoch: row.text()?, revision: row.integer()?, streaks: row.json()? })
    }

    /// Saves the streaks as the next revision, unless another writer came first.
    pub(super) fn advance(&self, kind: Kind, id: &str) -> Result<Statement, StoreError> {
        let upsert = "INSERT INTO sessions (kind, id, epoch, revision, streaks, active_at)
                      VALUES (?1, ?2, ?3, ?4, ?5, ?6)
                      ON CONFLICT (kind, id) DO UPDATE
                      SET revision = excluded.revision, streaks = excluded.streaks, active_at = excluded.active_at
                      WHERE sessions.revision = excluded.revision - 1 RETURNING revision";
        let running: HashMap<_, _> =
            self.streaks.iter().filter(|(_, streak)| streak.count() > 0).collect();
        let statement = Statement::new(upsert).bind(kind.as_str()).bind(id).bind(new_id());
        Ok(statement
            .bind(self.revision + 1)
            .bind(to_json(&running)?)
            .bind(Timestamp::now())
            .guard())
    }
}

impl Store {
    /// Notes how a session ended. False if the store does not know the session.
    pub async fn end_session(
        &self,
        kind: Kind,
        id: &str,
        success: bool,
    ) -> Result<bool, StoreError> {
        let update = "UPDATE sessions SET succeeded = ?3 WHERE kind = ?1 AND id = ?2 RETURNING id";
        Ok(!self
            .rows([Statement::new(update).bind(kind.as_str()).bind(id).bind(success)])
            .await?
            .is_empty())
    }
}
