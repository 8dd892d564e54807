//! The facts that the host has: each is asked for by a `need`, and answered by its token.

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use forestall_core::Policy;
use forestall_core::facts::{Answer, FactKey, Fetched, TOOL_SCHEMA};
use forestall_core::mutex::locked;
use forestall_core::tool_output::ToolOutput;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde_json::{Value as Json, json};
use tokio::sync::oneshot;

use crate::lookups::{HostLookups, through_host_sqlite, through_other_process};

/// Takes events to the host, from any thread.
pub trait Relay: Send + Sync {
    fn send(&self, event: &Json);
}

/// How a `sql:` lookup on SQLite is kept from undoing the file locks of the host's own connections.
#[derive(Clone, Copy, Debug)]
pub enum SqliteReader {
    /// The host runs the query with its copy of SQLite.
    Host,
    /// The host passes the lookup on to a child.
    OtherProcess,
}

#[derive(Debug)]
pub struct RelayedLookups<R> {
    /// The lookups that a function of the host answers.
    functions: HashSet<String>,
    has_state: bool,
    sqlite: SqliteReader,
    pub relay: R,
    next_token: AtomicU64,
    unanswered: Mutex<HashMap<u64, oneshot::Sender<Answer>>>,
}

impl<R: Relay> RelayedLookups<R> {
    pub fn new(
        functions: HashSet<String>,
        has_state: bool,
        sqlite: SqliteReader,
        relay: R,
    ) -> Self {
        Self {
            functions,
            has_state,
            sqlite,
            relay,
            next_token: 1.into(),
            unanswered: Mutex::default(),
        }
    }

    pub fn reply(&self, token: u64, answer: Answer) {
        if let Some(sender) = locked(&self.unanswered).remove(&token) {
            drop(sender.send(answer));
        }
    }

    fn ask(&self, source: &str, key: &FactKey, detail: &Json) -> BoxFuture<'static, Answer> {
        let (sender, answer) = oneshot::channel();
        let token = self.next_token.fetch_add(1, Ordering::Relaxed);
        locked(&self.unanswered).insert(token, sender);
        self.relay.send(&json!({"event": "need", "token": token, "source": source, "name": key.lookup, "args": key.args, "detail": detail}));
        answer.map(|sent| sent.unwrap_or_else(|_| Err("the caller went away".to_owned()))).boxed()
    }
}

impl<R: Relay> HostLookups for RelayedLookups<R> {
    fn fetch<'a>(&'a self, policy: &'a Policy, key: &'a FactKey) -> Option<BoxFuture<'a, Fetched>> {
        let Some(lookup) = policy.lookup(&key.lookup) else {
            return Some(self.ask("predicate", key, &Json::Null).map(|ruling| Ok(ruling?)).boxed());
        };
        let fact_from = |given| lookup.fact_from(key, given, policy.settings());
        if self.functions.contains(&key.lookup) {
            let asking = self.ask("function", key, &Json::Null);
            return Some(
                asking.map(move |given| fact_from(given.map(ToolOutput::relayed))).boxed(),
            );
        }
        if self.has_state && lookup.has_snapshot() {
            // The host follows a plain path itself, and otherwise gives the whole state.
            let path = lookup.snapshot_path(key);
            let asking = self.ask("state", key, &json!(path));
            let fact = asking.map(move |given| match given {
                Ok(state) if path.is_none() => lookup.snapshot_of(key, &state, policy.settings()),
                Ok(record) => Ok(record),
                failed @ Err(_) => fact_from(failed),
            });
            return Some(fact.boxed());
        }
        let run = |query| self.ask("sqlite", key, &query);
        match self.sqlite {
            SqliteReader::Host => through_host_sqlite(policy, key, run),
            SqliteReader::OtherProcess => through_other_process(policy, key, run),
        }
    }

    fn schema<'a>(&'a self, tool: &'a str) -> Option<BoxFuture<'a, Answer>> {
        Some(self.ask("schema", &FactKey::new(TOOL_SCHEMA, [&tool.into()]), &Json::Null))
    }

    fn keeps_time(&self) -> bool {
        true
    }
}
