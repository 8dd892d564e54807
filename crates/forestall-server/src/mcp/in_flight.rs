//! The requests whose answers the proxy waits for.

use std::collections::HashMap;
use std::sync::Arc;

use forestall_runtime::Request;

use super::message::Id;

/// A server need not answer a cancelled call or finish a task, so the oldest are given up past this.
const MAX_AWAITED: usize = 50_000;

/// The space in which a client's ids are unique.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Scope {
    /// The `Mcp-Session-Id`, if there is one. Task ids are unique within it.
    pub(super) connection: String,
    /// Tells apart HTTP requests that have no session, whose ids may all be the same. Otherwise 0.
    pub(super) exchange: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Key {
    Request(Scope, Id),
    /// A connection, and a task's id.
    Task(String, String),
}

#[derive(Clone, Debug)]
pub(super) enum Awaited {
    /// A tool call that the gates are still looking at.
    Judging(Arc<Request>),
    /// A tool call that the server has.
    Call(Arc<Request>),
    ToolList,
    /// `tasks/result`, whose answer is that of this task's call.
    TaskResult(String),
}

#[derive(Debug, Default)]
pub(super) struct InFlight {
    awaited: HashMap<Key, (u64, Awaited)>,
    inserted: u64,
}

impl InFlight {
    pub(super) fn insert(&mut self, key: Key, awaited: Awaited) {
        self.inserted += 1;
        self.awaited.insert(key, (self.inserted, awaited));
        if self.awaited.len() > MAX_AWAITED {
            let oldest_kept = self.inserted - MAX_AWAITED as u64 / 2;
            self.awaited.retain(|_, (number, _)| *number > oldest_kept);
        }
    }

    pub(super) fn get(&self, key: &Key) -> Option<&Awaited> {
        self.awaited.get(key).map(|(_, awaited)| awaited)
    }

    /// Whether this is a tool call that has been neither answered nor cancelled.
    pub(super) fn has_open_call(&self, key: &Key) -> bool {
        matches!(self.get(key), Some(Awaited::Judging(call) | Awaited::Call(call))
            if !call.cancellation.is_cancelled())
    }

    pub(super) fn remove(&mut self, key: &Key) -> Option<Awaited> {
        self.awaited.remove(key).map(|(_, awaited)| awaited)
    }

    pub(super) fn remove_if_cancelled(&mut self, key: &Key) -> Option<Arc<Request>> {
        let Awaited::Call(call) = self.get(key)? else { return None };
        let call = call.cancellation.is_cancelled().then(|| Arc::clone(call))?;
        self.remove(key);
        Some(call)
    }

    /// Removes what `is_gone` picks, and gives the calls among it.
    pub(super) fn remove_calls(&mut self, is_gone: impl Fn(&Key) -> bool) -> Vec<Arc<Request>> {
        let removed = self.awaited.extract_if(|key, _| is_gone(key));
        let calls = removed.filter_map(|(_, (_, awaited))| match awaited {
            Awaited::Judging(request) | Awaited::Call(request) => Some(request),
            _ => None,
        });
        calls.collect()
    }
}
