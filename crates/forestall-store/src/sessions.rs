//! The state that decisions of one session or run share, and the guard that keeps it consistent.
//!
//! A decision reads the state, is made, and is committed only if the revision has not moved. If it
//! has, the decision is made again. So no count is lost, whatever the number of processes.

use std::collections::HashMap;

use forestall_core::record::Kind;
use forestall_core::rejection_cap::Streak;
use forestall_core::server::Server;
use forestall_core::{Session, Timestamp};

use super::history::{Reach, ToolKey, tools_of};
use super::history_copy::HistoryCopy;
use super::statement::{Row, Statement, to_json};
use super::{Store, StoreError, new_id};

/// A session or a run, as one server sees it.
#[derive(Clone, Copy, Debug)]
pub struct SessionRef<'a> {
    pub kind: Kind,
    pub id: &'a str,
    pub server: Option<&'a Server>,
}

/// A copy of a stored session, which [`Store::refresh`] brings up to date by reading what changed.
#[derive(Debug, Default)]
pub struct SessionCopy {
    session: Session,
    state: SessionState,
    history: HistoryCopy,
}

/// The gates that have come to the history, and what they can read of it.
#[derive(Clone, Copy)]
pub struct Readers<'a> {
    pub gates: &'a [String],
    pub reach: Reach<'a>,
}

#[derive(Debug, Default)]
struct SessionState {
    epoch: String,
    /// 0 for a session that the store has not seen.
    revision: i64,
    /// Those of every server, each under the tool's qualified name.
    streaks: HashMap<String, Streak>,
}

impl SessionState {
    fn read(mut rows: Vec<Row>) -> Result<Self, StoreError> {
        let Some(mut row) = rows.pop() else { return Ok(Self::default()) };
        Ok(Self { epoch: row.text()?, revision: row.integer()?, streaks: row.json()? })
    }

    /// The streaks by the names that `server` has for its tools.
    fn streaks_for(&self, server: Option<&Server>) -> HashMap<String, Streak> {
        let mut streaks = self.streaks.clone();
        if let Some(prefix) = server.map(|server| server.qualify("")) {
            streaks.extend(self.streaks.iter().filter_map(|(name, streak)| {
                Some((name.strip_prefix(&prefix)?.to_owned(), streak.clone()))
            }));
        }
        streaks
    }
}

impl SessionCopy {
    pub fn session(&self) -> &Session {
        &self.session
    }

    /// Whether the history leaves out calls to some other server, for want of a name for that.
    pub fn omits_unnamed_server(&self) -> bool {
        self.history.omits_unnamed_server
    }

    /// About how many bytes it holds.
    pub fn size_in_memory(&self) -> usize {
        self.session.size_in_memory() + self.history.size_in_memory()
    }

    /// Saves the streak of a tool or an agent as the next revision, unless another writer came first.
    pub(super) fn advance(
        &self,
        SessionRef { kind, id, server }: SessionRef<'_>,
        name: &str,
        streak: Streak,
        now: Timestamp,
    ) -> Result<Statement, StoreError> {
        let upsert = "INSERT INTO sessions (kind, id, epoch, revision, streaks, active_at)
                      VALUES (?1, ?2, ?3, ?4, ?5, ?6)
                      ON CONFLICT (kind, id) DO UPDATE
                      SET revision = excluded.revision, streaks = excluded.streaks, active_at = excluded.active_at
                      WHERE sessions.revision = excluded.revision - 1 RETURNING revision";
        let mut streaks = self.state.streaks.clone();
        streaks.remove(name);
        streaks.insert(server.map_or_else(|| name.to_owned(), |it| it.qualify(name)), streak);
        streaks.retain(|_, streak| streak.count() > 0);
        let statement = Statement::new(upsert).bind(kind.as_str()).bind(id).bind(new_id());
        Ok(statement.bind(self.state.revision + 1).bind(to_json(&streaks)?).bind(now).guard())
    }
}

/// Moves a conversation on to its next revision, whatever that is.
pub(super) fn touch(session: &str, now: Timestamp) -> Statement {
    let upsert = "INSERT INTO sessions (kind, id, epoch, revision, streaks, active_at)
                  VALUES ('tool', ?1, ?2, 1, '{}', ?3) ON CONFLICT (kind, id) DO UPDATE
                  SET revision = sessions.revision + 1, active_at = excluded.active_at";
    Statement::new(upsert).bind(session).bind(new_id()).bind(now)
}

impl Store {
    /// Brings the copy up to date. Of the history, it reads only what the `readers` can.
    pub async fn refresh(
        &self,
        SessionRef { kind, id, server }: SessionRef<'_>,
        copy: &mut SessionCopy,
        Readers { gates, reach }: Readers<'_>,
    ) -> Result<(), StoreError> {
        let select = "SELECT epoch, revision, streaks FROM sessions WHERE kind = ?1 AND id = ?2";
        loop {
            let mut statements = vec![Statement::new(select).bind(kind.as_str()).bind(id)];
            if !gates.is_empty() {
                statements.push(tools_of(id));
                statements.extend(copy.history.changes(id));
            }
            let mut results = self.run(statements).await?.into_iter();
            let state = SessionState::read(results.next().unwrap_or_default())?;
            // A store that was put back from a backup has an earlier revision.
            let is_another =
                state.epoch != copy.state.epoch || state.revision < copy.state.revision;
            let is_stale = is_another && copy.history.has_read();
            if is_stale {
                copy.history.start_over();
            }
            copy.state = state;
            let called = results.next().map(ToolKey::all).transpose()?;
            let has_widened =
                called.as_ref().is_some_and(|it| copy.history.widen(it, server, reach));
            if !copy.history.has_read() {
                copy.session = Session::new(id);
            }
            match called {
                // The answers are to queries that asked for too little.
                Some(_) if is_stale || has_widened => continue,
                Some(called) => {
                    let revision = copy.state.revision;
                    copy.history.apply(called, results, revision, server, &mut copy.session)?;
                }
                None => {}
            }
            copy.session.set_revision(copy.state.revision, gates.to_vec());
            copy.session.set_streaks(copy.state.streaks_for(server));
            return Ok(());
        }
    }

    /// Reads the results of these entries into a copy of the session `id`.
    pub async fn read_results(
        &self,
        id: &str,
        copy: &mut SessionCopy,
        entries: &[usize],
    ) -> Result<(), StoreError> {
        copy.history.read_results(self, id, entries, &mut copy.session).await
    }

    /// Notes how a session ended. False if the store does not know the session.
    pub async fn end_session(
        &self,
        kind: Kind,
        id: &str,
        success: bool,
    ) -> Result<bool, StoreError> {
        let update = "UPDATE sessions SET succeeded = ?3 WHERE kind = ?1 AND id = ?2 RETURNING id";
        let update = Statement::new(update).bind(kind.as_str()).bind(id).bind(success);
        let is_known = !self.rows([update]).await?.is_empty();
        self.note_ending().await;
        Ok(is_known)
    }
}
