//! The facts that Python has: each is asked for through the inbox, and answered by its token.

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use forestall_core::Policy;
use forestall_core::facts::{Answer, FactKey, Fetched, TOOL_SCHEMA};
use forestall_core::mutex::locked;
use forestall_core::tool_output::ToolOutput;
use forestall_runtime::lookups::{HostLookups, through_host_sqlite};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use pyo3::prelude::*;
use serde_json::{Value as Json, json};
use tokio::sync::oneshot;

use crate::inbox::Post;

/// Stops the MCP servers that lookups have started in this process.
#[pyfunction]
pub(crate) fn close_servers(python: Python<'_>) {
    python.detach(forestall_runtime::lookups::close_servers);
}

pub(crate) struct PythonLookups {
    /// The lookups that a Python function answers.
    functions: HashSet<String>,
    has_state: bool,
    pub(crate) post: Post,
    next_token: AtomicU64,
    unanswered: Mutex<HashMap<u64, oneshot::Sender<Answer>>>,
}

impl PythonLookups {
    pub(crate) fn new(functions: HashSet<String>, has_state: bool, post: Post) -> Self {
        Self { functions, has_state, post, next_token: 1.into(), unanswered: Mutex::default() }
    }

    pub(crate) fn reply(&self, token: u64, answer: Answer) {
        if let Some(sender) = locked(&self.unanswered).remove(&token) {
            drop(sender.send(answer));
        }
    }

    fn ask(&self, source: &str, key: &FactKey, detail: Json) -> BoxFuture<'static, Answer> {
        let (sender, answer) = oneshot::channel();
        let token = self.next_token.fetch_add(1, Ordering::Relaxed);
        locked(&self.unanswered).insert(token, sender);
        self.post.send(&json!({"event": "need", "token": token, "source": source, "name": key.lookup, "args": key.args, "detail": detail}));
        answer.map(|sent| sent.unwrap_or_else(|_| Err("the caller went away".to_owned()))).boxed()
    }
}

impl HostLookups for PythonLookups {
    fn fetch<'a>(&'a self, policy: &'a Policy, key: &'a FactKey) -> Option<BoxFuture<'a, Fetched>> {
        let Some(lookup) = policy.lookup(&key.lookup) else {
            return Some(self.ask("predicate", key, Json::Null).map(|ruling| Ok(ruling?)).boxed());
        };
        let fact_from = |given| lookup.fact_from(key, given, policy.settings());
        if self.functions.contains(&key.lookup) {
            let asking = self.ask("function", key, Json::Null);
            return Some(
                asking.map(move |given| fact_from(given.map(ToolOutput::relayed))).boxed(),
            );
        }
        if self.has_state && lookup.has_snapshot() {
            // Python follows a plain path itself, and otherwise gives the whole state.
            let path = lookup.snapshot_path(key);
            let asking = self.ask("state", key, json!(path));
            let fact = asking.map(move |given| match given {
                Ok(state) if path.is_none() => lookup.snapshot_of(key, &state, policy.settings()),
                Ok(record) => Ok(record),
                failed @ Err(_) => fact_from(failed),
            });
            return Some(fact.boxed());
        }
        through_host_sqlite(policy, key, |query| self.ask("sqlite", key, query))
    }

    fn schema<'a>(&'a self, tool: &'a str) -> Option<BoxFuture<'a, Answer>> {
        Some(self.ask("schema", &FactKey::new(TOOL_SCHEMA, [&tool.into()]), Json::Null))
    }

    fn keeps_time(&self) -> bool {
        true
    }
}
