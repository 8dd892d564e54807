//! Removing old entries, in transactions short enough that live decisions are not held up.

use std::time::Duration;

use forestall_core::Timestamp;
use forestall_core::record::Kind;
use serde::Serialize;

use super::search::Source;
use super::statement::{Statement, id_list};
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
        // A lock whose call went ahead stays until another call is told of it. The outer test is
        // for one that is taken again while the statement runs.
        let locks = "DELETE FROM locks WHERE expires_at <= ?1 AND key IN
                     (SELECT key FROM locks WHERE expires_at <= ?1
                      AND (tool IS NULL OR told_at IS NOT NULL) LIMIT ?2) RETURNING key";
        let policies = "DELETE FROM policies WHERE version IN
                        (SELECT version FROM policies p WHERE NOT EXISTS
                         (SELECT 1 FROM decisions WHERE policy = p.version) LIMIT ?1) RETURNING version";
        let calls = session_calls + self.prune_lone_calls(cutoff).await?;
        self.forget_removed_calls().await?;
        self.prune_alerts(live_since).await?;
        if calls + decisions > 0 {
            let note = "INSERT INTO pruned (id, cutoff) VALUES (1, ?1) ON CONFLICT (id)
                        DO UPDATE SET cutoff = excluded.cutoff WHERE pruned.cutoff < excluded.cutoff";
            self.run(vec![Statement::new(note).bind(cutoff)]).await?;
        }
        Ok(Pruned {
            decisions,
            sessions,
            calls,
            shares: self.prune_shares(cutoff, now).await?,
            locks: self.drain(Statement::new(locks).bind(now)).await?,
            policies: self.drain(Statement::new(policies)).await?,
        })
    }

    /// The time before which calls may be missing.
    pub async fn pruned_before(&self) -> Result<Option<Timestamp>, StoreError> {
        let row = self.rows([Statement::new("SELECT cutoff FROM pruned")]).await?.pop();
        row.map(|mut row| row.time()).transpose()
    }

    async fn prune_decisions(
        &self,
        cutoff: Timestamp,
        live_since: Timestamp,
    ) -> Result<usize, StoreError> {
        // A session's age counts before a decision's own time, which `--now` may have set. The
        // young are listed too, or the last query would search all of a large log and time out.
        let next = "SELECT d.id, CASE WHEN s.active_at < ?2 OR (s.id IS NULL AND d.at < ?3) THEN 1 END
                    FROM (SELECT id, kind, session, at FROM decisions WHERE id > ?1 ORDER BY id LIMIT ?4) AS d
                    LEFT JOIN sessions s ON s.kind = d.kind AND s.id = d.session ORDER BY d.id";
        let mut removed = 0;
        let mut last = 0_i64;
        loop {
            let select = Statement::new(next).bind(last).bind(live_since).bind(cutoff);
            let rows = self.look_up(vec![select.bind(ROWS_AT_ONCE)]).await?.pop();
            let Some(rows) = rows.filter(|rows| !rows.is_empty()) else { return Ok(removed) };
            let mut old = Vec::new();
            let mut end = last;
            for mut row in rows {
                end = row.integer()?;
                old.extend(row.maybe_integer()?.map(|_| end));
            }
            match self.delete_decisions(&old).await {
                Ok(deleted) => {
                    removed += deleted;
                    last = end;
                }
                // Another process changed the summary, so the batch is chosen again.
                Err(StoreError::Conflict) => {}
                Err(failure) => return Err(failure),
            }
        }
    }

    async fn delete_decisions(&self, ids: &[i64]) -> Result<usize, StoreError> {
        if ids.is_empty() {
            return Ok(0);
        }
        let list = id_list(ids.iter().copied());
        let mut statements = vec![
            Statement::new(format!("DELETE FROM decisions WHERE id IN ({list}) RETURNING id")),
            Statement::new(format!("DELETE FROM outcomes WHERE decision IN ({list})")),
            Statement::new(format!("DELETE FROM approvals WHERE decision IN ({list})")),
            Statement::new(format!(
                "DELETE FROM labels WHERE decision IN ({list}) AND judgement IS NULL"
            )),
        ];
        statements.extend(self.uncount(&list).await?);
        statements.extend(Source::Decisions.forget(ids));
        Ok(self.run(statements).await?.first().map_or(0, Vec::len))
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
            let rows = self.search(select).await?;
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
                    let messages = "DELETE FROM messages WHERE session = ?1";
                    deletions.extend([history, messages].map(|sql| Statement::new(sql).bind(&*id)));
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

    /// The search may be long, so it is no part of the deletion, for which decisions would wait.
    async fn prune_lone_calls(&self, cutoff: Timestamp) -> Result<usize, StoreError> {
        let old = "SELECT id FROM calls WHERE session IS NULL AND at < ?1 LIMIT ?2";
        let delete = "DELETE FROM calls WHERE id = ?1 AND at < ?2 RETURNING id";
        let mut removed = 0;
        loop {
            let mut deletions = Vec::new();
            for mut row in self.search(Statement::new(old).bind(cutoff).bind(ROWS_AT_ONCE)).await? {
                deletions.push(Statement::new(delete).bind(row.text()?).bind(cutoff));
            }
            if deletions.is_empty() {
                return Ok(removed);
            }
            removed += self.run(deletions).await?.iter().map(Vec::len).sum::<usize>();
        }
    }

    /// Takes the words of calls that are gone out of the index.
    async fn forget_removed_calls(&self) -> Result<(), StoreError> {
        let next = "SELECT u.id, (SELECT 1 FROM calls WHERE id = u.call_id) FROM ungated_calls u
                    WHERE u.id > ?1 ORDER BY u.id LIMIT ?2";
        let mut last = 0_i64;
        loop {
            let rows = self.search(Statement::new(next).bind(last).bind(ROWS_AT_ONCE)).await?;
            if rows.is_empty() {
                return Ok(());
            }
            let mut gone = Vec::new();
            for mut row in rows {
                last = row.integer()?;
                gone.extend(row.maybe_integer()?.is_none().then_some(last));
            }
            if !gone.is_empty() {
                let mut statements = Source::UngatedCalls.forget(&gone);
                let delete = format!("DELETE FROM ungated_calls WHERE id IN ({})", id_list(gone));
                statements.push(Statement::new(delete));
                self.run(statements).await?;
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
