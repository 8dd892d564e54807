//! A session's history as each of its stored decisions saw it.

use std::collections::BTreeSet;

use forestall_core::record::{Entry, Record, ToolEntry, ToolResult};
use forestall_core::redaction::marked_fields;
use forestall_core::server::Server;
use forestall_core::{Call, Session};

use super::calls::{StoredCall, changed_calls};
use super::{Store, StoreError};

/// A stored session that is read once, and then played forward from its start.
#[derive(Debug)]
pub struct Rewind {
    session: Session,
    revision: i64,
    /// Each with its revision, the next one last.
    to_come: Vec<(i64, Event)>,
    redacted: BTreeSet<String>,
}

#[derive(Debug)]
enum Event {
    Began(Call),
    Finished { entry: usize, result: ToolResult },
}

impl Rewind {
    /// Moves on to `revision`. False if it is past that already.
    pub fn advance_to(&mut self, revision: i64) -> bool {
        while let Some((_, event)) = self.to_come.pop_if(|(at, _)| *at <= revision) {
            match event {
                Event::Began(call) => {
                    self.redacted.extend(marked_fields(&call.args));
                    self.session.begin(&call);
                }
                Event::Finished { entry, result } => {
                    self.redacted.extend(marked_fields(&result.value));
                    self.session.finish(entry, result);
                }
            }
        }
        self.revision = self.revision.max(revision);
        self.revision == revision
    }

    pub fn session(&self) -> &Session {
        &self.session
    }

    /// The names of the fields that are redacted in the history so far.
    pub fn redacted(&self) -> &BTreeSet<String> {
        &self.redacted
    }
}

impl Store {
    /// The history that `server` had in a session.
    pub async fn rewind(
        &self,
        id: &str,
        server: Option<&Server>,
        revision: i64,
    ) -> Result<Rewind, StoreError> {
        let mut calls = Vec::new();
        for row in self.rows([changed_calls(id, 0)]).await? {
            calls.extend(StoredCall::read(row, server)?.ok());
        }
        let mut to_come = Vec::new();
        for (entry, StoredCall { began, changed, call, result }) in calls.into_iter().enumerate() {
            to_come.push((began, Event::Began(call)));
            to_come.extend(result.map(|result| (changed, Event::Finished { entry, result })));
        }
        to_come.sort_by_key(|(at, _)| *at);
        to_come.reverse();
        let mut rewind =
            Rewind { session: Session::new(id), revision, to_come, redacted: BTreeSet::new() };
        rewind.advance_to(revision);
        Ok(rewind)
    }

    /// The session as a stored decision saw it. It is empty where there was none.
    pub async fn seen_by(&self, record: &Record) -> Result<Session, StoreError> {
        match (&record.session, &record.entry) {
            (Some(id), Entry::Tool(ToolEntry { revision: Some(seen), server, .. })) => {
                Ok(self.rewind(id, server.as_ref(), *seen).await?.session)
            }
            _ => Ok(Session::default()),
        }
    }
}
