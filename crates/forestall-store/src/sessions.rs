//! The state that decisions of one session or run share, and the guard that keeps it consistent.
//!
//! A decision reads the state, is made, and is committed only if the revision has not moved. If it
//! has, the decision is made again. So no count is lost, whatever the number of processes.

use std::collections::HashMap;

use forestall_core::record::Kind;
use forestall_core::rejection_cap::Streak;
use forestall_core::server::Server;
use forestall_core::{Session, Timestamp};

use super::calls::{Hidden, StoredCall, changed_calls};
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
    /// The revision up to which the history has been read.
    read_up_to: i64,
    /// Where each call stands in the history, by the revision at which it began.
    entries: HashMap<i64, usize>,
    omits_unnamed_server: bool,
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
        self.omits_unnamed_server
    }

    fn apply(&mut self, rows: Vec<Row>, reader: Option<&Server>) -> Result<(), StoreError> {
        for row in rows {
            let StoredCall { began, call, result, .. } = match StoredCall::read(row, reader)? {
                Ok(call) => call,
                Err(Hidden(server)) => {
                    self.omits_unnamed_server |= server.is_unnamed();
                    continue;
                }
            };
            let entry = *self.entries.entry(began).or_insert_with(|| self.session.begin(&call));
            if let Some(result) = result {
                self.session.finish(entry, result);
            }
        }
        Ok(())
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

impl Store {
    /// Reads the history too if `with_history` is set, or if the copy already has part of it.
    pub async fn refresh(
        &self,
        SessionRef { kind, id, server }: SessionRef<'_>,
        copy: &mut SessionCopy,
        with_history: bool,
    ) -> Result<(), StoreError> {
        let select = "SELECT epoch, revision, streaks FROM sessions WHERE kind = ?1 AND id = ?2";
        loop {
            let mut statements = vec![Statement::new(select).bind(kind.as_str()).bind(id)];
            if with_history || copy.read_up_to > 0 {
                statements.push(changed_calls(id, copy.read_up_to));
            }
            let mut results = self.run(statements).await?.into_iter();
            let state = SessionState::read(results.next().unwrap_or_default())?;
            // A store that was put back from a backup has an earlier revision.
            let is_another =
                state.epoch != copy.state.epoch || state.revision < copy.state.revision;
            if is_another || copy.session.id().is_none() {
                let read_too_little = copy.read_up_to > 0;
                *copy = SessionCopy { session: Session::new(id), ..SessionCopy::default() };
                if read_too_little {
                    continue;
                }
            }
            if let Some(calls) = results.next() {
                copy.apply(calls, server)?;
                copy.read_up_to = state.revision;
            }
            copy.session.set_revision(state.revision, copy.read_up_to == state.revision);
            copy.session.set_streaks(state.streaks_for(server));
            copy.state = state;
            return Ok(());
        }
    }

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
