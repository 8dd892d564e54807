//! Removing old entries, in transactions short enough that live decisions are not held up.

use std::time::Duration;

use forestall_core::Timestamp;
use forestall_core::record::Kind;
use serde::Serialize;

use super::statement::Statement;
use super::{Store, StoreError};

/// A session that was active this lately is live, whatever the cutoff.
const LIVE_FOR: Duration = Duration::from_hours(24);
const ROWS_AT_ONCE: i64 = 500;
const SESSIONS_AT_ONCE: i64 = 50;

/// How much was removed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Pruned {
    pub decisions: usize,
    pub calls: usize,
    pub sessions: usize,
    pub shares: usize,
    pub locks: usize,
    pub policies: usize,
}

impl Store {
    /// Removes what is older than `cutoff`. A live session is kept whole, so no verdict changes.
    pub async fn prune(&self, cutoff: Timestamp, now: Timestamp) -> Result<Pruned, StoreError> {
        self.update_versions().await?;
        let live_since = cutoff.min(now.checked_sub(LIVE_FOR).unwrap_or(Timestamp::MIN));
        let decisions = self.prune_decisions(cutoff, live_since).await?;
        let (sessions, session_calls) = self.prune_sessions(live_since).await?;
        let lone_calls = "DELETE FROM calls WHERE id IN
                          (SELECT id FROM calls WHERE session IS NULL AND at < ?1 LIMIT ?2) RETURNING id";
        // A lock whose call went ahead stays until another call is told of it. The outer test is
        // for one that is taken again while the statement runs.
        let locks = "DELETE FROM locks WHERE expires_at <= ?1 AND key IN
                     (SELECT key FROM locks WHERE expires_at <= ?1
                      AND (tool IS NULL OR told_at IS NOT NULL) LIMIT ?2) RETURNING key";
        let policies = "DELETE FROM policies WHERE version IN
                        (SELECT version FROM policies p WHERE NOT EXISTS
                         (SELECT 1 FROM decisions WHERE policy = p.version) LIMIT ?1) RETURNING version";
        Ok(Pruned {
            decisions,
            sessions,
            calls: session_calls + self.drain(Statement::new(lone_calls).bind(cutoff)).await?,
            shares: self.prune_shares(cutoff, now).await?,
            locks: self.drain(Statement::new(locks).bind(now)).await?,
            policies: self.drain(Statement::new(policies)).await?,
        })
    }

    async fn prune_decisions(
        &self,
        cutoff: Timestamp,
        live_since: Timestamp,
    ) -> Result<usize, StoreError> {
        // A session's age counts before a decision's own time, which `--now` may have set.
        let old = "SELECT d.id FROM decisions d
                   LEFT JOIN sessions s ON s.kind = d.kind AND s.id = d.session
                   WHERE d.id > ?1 AND (s.active_at < ?2 OR (s.id IS NULL AND d.at < ?3))
                   ORDER BY d.id LIMIT ?4";
        let mut removed = 0;
        let mut last = 0_i64;
        loop {
            let select = Statement::new(old).bind(last).bind(live_since).bind(cutoff);
            let rows = self.rows([select.bind(ROWS_AT_ONCE)]).await?;
            if rows.is_empty() {
                return Ok(removed);
            }
            removed += rows.len();
            let mut deletions = Vec::new();
            for mut row in rows {
                last = row.integer()?;
                deletions.extend([
                    Statement::new("DELETE FROM outcomes WHERE decision = ?1").bind(last),
                    Statement::new("DELETE FROM approvals WHERE decision = ?1").bind(last),
                    Statement::new("DELETE FROM labels WHERE decision = ?1 AND judgement IS NULL")
                        .bind(last),
                    Statement::new("DELETE FROM decisions WHERE id = ?1").bind(last),
                ]);
            }
            self.run(deletions).await?;
        }
    }

    /// A session goes together with its calls: one that wakes must not find half of its history.
    async fn prune_sessions(&self, live_since: Timestamp) -> Result<(usize, usize), StoreError> {
        let idle = "SELECT kind, id FROM sessions WHERE active_at < ?1 LIMIT ?2";
        let end =
            "DELETE FROM sessions WHERE kind = ?1 AND id = ?2 AND active_at < ?3 RETURNING id";
        let mut sessions = 0;
        let mut calls = 0;
        loop {
            let select = Statement::new(idle).bind(live_since).bind(SESSIONS_AT_ONCE);
            let rows = self.rows([select]).await?;
            if rows.is_empty() {
                return Ok((sessions, calls));
            }
            let batch = rows.len();
            let mut deletions = Vec::new();
            for mut row in rows {
                let kind = row.text()?;
                let id = row.text()?;
                deletions
                    .push(Statement::new(end).bind(&*kind).bind(&*id).bind(live_since).guard());
                if kind == Kind::Tool.as_str() {
                    let history = "DELETE FROM calls WHERE session = ?1 RETURNING id";
                    deletions.push(Statement::new(history).bind(id));
                }
            }
            match self.run(deletions).await {
                Ok(removed) => {
                    sessions += batch;
                    calls += removed.iter().map(Vec::len).sum::<usize>() - batch;
                }
                // One of them woke, so the batch is chosen again.
                Err(StoreError::Conflict) => {}
                Err(failure) => return Err(failure),
            }
        }
    }

    /// Repeats a deletion, whose last parameter is its batch's size, until nothing is left.
    async fn drain(&self, deletion: Statement) -> Result<usize, StoreError> {
        let deletion = deletion.bind(ROWS_AT_ONCE);
        let mut removed = 0;
        loop {
            match self.rows([deletion.clone()]).await?.len() {
                0 => return Ok(removed),
                batch => removed += batch,
            }
        }
    }
}
