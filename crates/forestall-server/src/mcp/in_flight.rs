//! The requests whose answers the proxy waits for.

use std::collections::HashMap;

use forestall_runtime::OpenCall;
use serde_json::Value as Json;
use tokio_util::sync::CancellationToken;

use super::message::{Id, Message};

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

impl Key {
    pub(super) fn of_task(scope: &Scope, task: &str) -> Self {
        Self::Task(scope.connection.clone(), task.to_owned())
    }
}

#[derive(Debug)]
pub(super) enum Awaited {
    /// A tool call that the gates are still looking at.
    Judging(CancellationToken),
    Call(RunningCall),
    ToolList,
    /// `tasks/result`, whose answer is that of this task's call.
    TaskResult(String),
}

/// A tool call that the server has.
#[derive(Debug)]
pub(super) struct RunningCall {
    pub(super) open: OpenCall,
    /// It stays awaited, since its result may still come.
    pub(super) is_cancelled: bool,
}

impl Awaited {
    pub(super) fn call(open: OpenCall) -> Self {
        Self::Call(RunningCall { open, is_cancelled: false })
    }

    /// Says whether an answer may still come.
    fn cancel(&mut self) -> bool {
        match self {
            Self::Call(call) => {
                call.is_cancelled = true;
                call.open.abandon();
                return true;
            }
            Self::Judging(cancellation) => cancellation.cancel(),
            Self::ToolList | Self::TaskResult(_) => {}
        }
        false
    }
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

    pub(super) fn call(&mut self, key: &Key) -> Option<&mut RunningCall> {
        match self.awaited.get_mut(key)? {
            (_, Awaited::Call(call)) => Some(call),
            _ => None,
        }
    }

    /// Whether this is a tool call that has been neither answered nor cancelled.
    pub(super) fn has_open_call(&self, key: &Key) -> bool {
        matches!(
            self.get(key),
            Some(Awaited::Judging(_) | Awaited::Call(RunningCall { is_cancelled: false, .. }))
        )
    }

    pub(super) fn remove(&mut self, key: &Key) -> Option<Awaited> {
        self.awaited.remove(key).map(|(_, awaited)| awaited)
    }

    pub(super) fn remove_call(&mut self, key: &Key) -> Option<RunningCall> {
        self.call(key)?;
        let Awaited::Call(call) = self.remove(key)? else { return None };
        Some(call)
    }

    pub(super) fn remove_if_cancelled(&mut self, key: &Key) -> Option<OpenCall> {
        self.call(key).filter(|call| call.is_cancelled)?;
        self.remove_call(key).map(|call| call.open)
    }

    /// Takes note of a client's message that is not a tool call.
    pub(super) fn note(&mut self, message: &Message, scope: &Scope) {
        let key = message.request_id().map(|id| Key::Request(scope.clone(), id));
        let task = message.param("taskId").and_then(Json::as_str);
        match (message.method(), key, task) {
            (Some("tools/list"), Some(key), _) => self.insert(key, Awaited::ToolList),
            (Some("tasks/result"), Some(key), Some(task)) => {
                if let Some(call) =
                    self.call(&Key::of_task(scope, task)).filter(|it| !it.is_cancelled)
                {
                    call.open.keep_alive();
                }
                self.insert(key, Awaited::TaskResult(task.to_owned()));
            }
            (Some("tasks/cancel"), _, Some(task)) => self.cancel(&Key::of_task(scope, task)),
            _ if let Some(id) = message.cancelled_id() => {
                self.cancel(&Key::Request(scope.clone(), id))
            }
            _ => {}
        }
    }

    pub(super) fn cancel(&mut self, key: &Key) {
        self.stop_renewing(key);
        if self.awaited.get_mut(key).is_some_and(|(_, awaited)| !awaited.cancel()) {
            self.remove(key);
        }
    }

    /// For a request whose answer may never come. The locks of its call then run out.
    pub(super) fn stop_renewing(&mut self, key: &Key) {
        let of_call = match (key, self.get(key)) {
            (Key::Request(scope, _), Some(Awaited::TaskResult(task))) => Key::of_task(scope, task),
            _ => key.clone(),
        };
        if let Some(call) = self.call(&of_call) {
            call.open.abandon();
        }
    }

    /// Gives up a request for good. Its call is abandoned.
    pub(super) fn give_up(&mut self, key: &Key) {
        self.cancel(key);
        self.remove(key);
    }

    /// Gives up each request and task that `is_gone` picks.
    pub(super) fn give_up_all(&mut self, is_gone: impl Fn(&Key) -> bool) {
        for (_, (_, mut awaited)) in self.awaited.extract_if(|key, _| is_gone(key)) {
            awaited.cancel();
        }
    }
}
