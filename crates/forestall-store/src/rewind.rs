//! A session's history as each of its stored decisions saw it.

use std::collections::BTreeSet;

use forestall_core::history::Absence;
use forestall_core::json::size_in_memory;
use forestall_core::record::{Entry, Record, ToolEntry};
use forestall_core::redaction::marked_fields;
use forestall_core::server::Server;
use forestall_core::{Call, Session};
use forestall_expr::Fields;

use super::history::{Ending, Reach, Results, StoredCall, ToolKey, tools_of};
use super::{Store, StoreError};

/// A stored session that is read once, and then played forward from its start.
#[derive(Debug, Default)]
pub struct Rewind {
    session: Session,
    revision: i64,
    /// Each with its revision, the next one last.
    to_come: Vec<(i64, Event)>,
    redacted: BTreeSet<String>,
    lacks_result: bool,
    bytes: usize,
}

#[derive(Debug)]
enum Event {
    Began(Call),
    Ended { entry: usize, ending: Ending },
}

impl Rewind {
    /// Moves on to `revision`. False if it is past that already.
    pub fn advance_to(&mut self, revision: i64) -> bool {
        while let Some((_, event)) = self.to_come.pop_if(|(at, _)| *at <= revision) {
            match event {
                Event::Began(call) => {
                    self.redacted.extend(marked_fields(&call.args));
                    self.session.begin(call);
                }
                Event::Ended { entry, ending: Ending { ok, result } } => {
                    self.redacted.extend(result.iter().flat_map(marked_fields));
                    self.lacks_result |= result == Err(Absence::NotKept);
                    self.session.end(entry, ok, result);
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

    /// Whether a result so far is within reach, and was not kept.
    pub fn lacks_result(&self) -> bool {
        self.lacks_result
    }

    /// About how many bytes it holds.
    pub fn size_in_memory(&self) -> usize {
        self.bytes
    }
}

impl Store {
    /// The history that `server` had in a session, as far as it is within `reach`.
    pub async fn rewind(
        &self,
        id: &str,
        server: Option<&Server>,
        revision: i64,
        reach: Reach<'_>,
    ) -> Result<Rewind, StoreError> {
        let mut calls = Vec::new();
        for key in ToolKey::all(self.rows([tools_of(id)]).await?)? {
            let Some(fields) = key.fields(server, reach) else { continue };
            let rows = self.search(key.calls(id, 0, &fields, Results::WithCalls)).await?;
            let absence = fields.of("result").map_or(Absence::NotRead, |_| Absence::NotKept);
            calls.extend(key.read(rows, server, absence)?);
        }
        calls.sort_by_cached_key(|call| call.began);
        let mut to_come = Vec::new();
        let mut bytes = 0;
        for (entry, StoredCall { began, changed, call, ending }) in calls.into_iter().enumerate() {
            let result = ending.iter().flat_map(|ending| &ending.result);
            bytes += 2 * size_of::<Event>();
            bytes += result.chain([&call.args]).map(size_in_memory).sum::<usize>();
            to_come.push((began, Event::Began(call)));
            to_come.extend(ending.map(|ending| (changed, Event::Ended { entry, ending })));
        }
        to_come.sort_by_key(|(at, _)| *at);
        to_come.reverse();
        let mut rewind = Rewind { session: Session::new(id), to_come, bytes, ..Rewind::default() };
        rewind.advance_to(revision);
        Ok(rewind)
    }

    /// The session as a stored decision saw it. It is empty where there was none.
    pub async fn seen_by(&self, record: &Record) -> Result<Session, StoreError> {
        match (&record.session, &record.entry) {
            (Some(id), Entry::Tool(ToolEntry { revision: Some(seen), server, .. })) => {
                Ok(self.rewind(id, server.as_ref(), *seen, &|_| Some(Fields::Whole)).await?.session)
            }
            _ => Ok(Session::default()),
        }
    }
}
