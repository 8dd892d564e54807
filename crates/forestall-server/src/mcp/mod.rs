//! The MCP proxy. [`Proxy`] judges messages and follows their answers; a transport moves the bytes.

mod answers;
mod batch;
mod catalog;
#[cfg(fuzzing)]
pub mod fuzzing;
pub mod http;
mod in_flight;
mod message;
mod rejection;
mod sessions;
pub mod stdio;
mod tool_lookups;

use std::sync::{Arc, Mutex, MutexGuard, Once};
use std::time::Duration;

use forestall_core::mutex::locked;
use forestall_core::policy::Gate;
use forestall_core::{Call, Timestamp};
use forestall_runtime::lookups::missing_databases;
use forestall_runtime::{Edition, Gatekeeper, RELOAD_INTERVAL, Request, SessionId};
use serde_json::{Value as Json, json};
use tokio::sync::Semaphore;

use self::catalog::Catalog;
use self::in_flight::{Awaited, InFlight, Key, Scope};
use self::message::{INTERNAL_ERROR, INVALID_REQUEST, Message};
pub use self::sessions::SessionSources;
use self::tool_lookups::{ToolLookups, Upstream};
use crate::telemetry::{Start, Telemetry, TraceParent};

pub const DEFAULT_MAX_MESSAGE_BYTES: usize = 16 << 20;
/// The server is trusted, and its results may be large. This only bounds the proxy's memory.
const MAX_SERVER_MESSAGE_BYTES: usize = 256 << 20;
/// How many calls may be waiting for their locks or lookups at once.
const MAX_JUDGING: usize = 4096;
/// Clients usually list the tools by themselves. One that has cached the list never does.
const LISTING_DELAY: Duration = Duration::from_secs(3);

#[derive(Clone, Debug)]
pub struct Settings {
    pub sessions: SessionSources,
    /// What rules see as `context`.
    pub context: serde_json::Map<String, Json>,
    /// A fixed time in place of the clock.
    pub now: Option<Timestamp>,
    pub max_message_bytes: usize,
    pub telemetry: Arc<Telemetry>,
}

#[derive(Debug)]
pub struct Proxy {
    gatekeeper: Gatekeeper,
    settings: Settings,
    in_flight: Mutex<InFlight>,
    judging: Semaphore,
    catalog: Catalog,
    sessionless_warning: Once,
}

/// Who sent a message, as far as the transport can tell.
#[derive(Clone)]
struct Caller {
    scope: Scope,
    /// The session of calls that name none in their `_meta`.
    session: SessionId,
    context: Json,
    /// The trace of calls that name none in their `_meta`.
    trace: Option<TraceParent>,
    upstream: Arc<dyn Upstream>,
}

/// What becomes of a client's message.
#[derive(Debug)]
enum Screened {
    /// Relay its bytes.
    Forward,
    /// Give the client this in its place.
    Answer(Json),
    /// It was cancelled, or it was a blocked call that expects no answer.
    Drop,
}

impl Proxy {
    pub fn new(gatekeeper: Gatekeeper, settings: Settings) -> Arc<Self> {
        let (in_flight, judging) = (Mutex::default(), Semaphore::new(MAX_JUDGING));
        Arc::new(Self {
            gatekeeper,
            settings,
            in_flight,
            judging,
            catalog: Catalog::default(),
            sessionless_warning: Once::new(),
        })
    }

    /// Logs what would otherwise first show at a call. The proxy still runs, since it may be mended.
    pub async fn report_faults(&self) {
        for (lookup, why) in missing_databases(&self.gatekeeper.edition().policy) {
            tracing::error!("the lookup `{lookup}` will fail: {why}");
        }
        if let Err(why) = self.gatekeeper.store().ping().await {
            tracing::error!("gates that need the store cannot be evaluated until it opens: {why}");
        }
    }

    fn in_flight(&self) -> MutexGuard<'_, InFlight> {
        locked(&self.in_flight)
    }

    /// Reports on an edited policy without waiting for the next call. Never returns.
    async fn watch_policy(&self) {
        loop {
            tokio::time::sleep(RELOAD_INTERVAL).await;
            self.catalog.check(&self.gatekeeper.edition().policy);
        }
    }

    fn takes_lock(&self, message: &Message) -> bool {
        message
            .tool()
            .is_some_and(|tool| self.gatekeeper.edition().policy.gates_on(tool).any(Gate::has_lock))
    }

    /// Judges a message. Run it to its end: cancel through [`disconnect`](Self::disconnect).
    async fn screen(self: &Arc<Self>, message: &Message, caller: &Caller) -> Screened {
        match self.receive(message, caller).await {
            Received::Screened(screened) => screened,
            Received::Gated(edition, request) | Received::Ungated(edition, request) => {
                self.judge(&edition, request, message, caller).await
            }
        }
    }

    /// The part of screening that never waits for a lookup or a lock, so it can keep messages in order.
    async fn receive(self: &Arc<Self>, message: &Message, caller: &Caller) -> Received {
        let key = key_of(message, &caller.scope);
        // With a shared id, the answer to this request would be taken for the result of that call.
        let reused = || {
            let why = "a call with this id is still in flight";
            Received::Screened(refusal(message, INVALID_REQUEST, why))
        };
        let Some(tool) = message.tool() else {
            if key.is_some_and(|key| self.in_flight().has_open_call(&key)) {
                return reused();
            }
            self.note(message, &caller.scope).await;
            return Received::Screened(Screened::Forward);
        };
        let args = message.param("arguments").cloned().unwrap_or_else(|| json!({}));
        let call = Call::new(tool, args, self.settings.now.unwrap_or_else(Timestamp::now));
        let session =
            self.settings.sessions.in_meta(message).unwrap_or_else(|| caller.session.clone());
        let edition = self.gatekeeper.edition();
        if let SessionId::Unknown(advice) = &session
            && edition.is_gated(tool)
        {
            self.sessionless_warning.call_once(|| {
                tracing::warn!(
                    "without a session, rules that read the history cannot be evaluated, \
                     and `max_rejections` never applies; {advice}"
                );
            });
        }
        let request = Arc::new(Request::new(call.with_context(caller.context.clone()), session));
        if let Some(key) = key {
            let mut in_flight = self.in_flight();
            if in_flight.has_open_call(&key) {
                return reused();
            }
            in_flight.insert(key, Awaited::Judging(Arc::clone(&request)));
        }
        self.list_tools_later(message, caller);
        if edition.is_gated(tool) {
            Received::Gated(edition, request)
        } else {
            Received::Ungated(edition, request)
        }
    }

    async fn judge(
        &self,
        edition: &Edition,
        request: Arc<Request>,
        message: &Message,
        caller: &Caller,
    ) -> Screened {
        let start = Start::now(message.trace().or(caller.trace));
        let lookups =
            ToolLookups { upstream: &*caller.upstream, call: message, catalog: &self.catalog };
        let permit = self.judging.try_acquire();
        // An ungated call waits for nothing, so a full queue is no reason to refuse it.
        let admitted = if permit.is_ok() || !edition.is_gated(&request.call.tool) {
            self.gatekeeper.admit(edition, &request, &lookups).await
        } else {
            None
        };
        if let Some(admitted) = &admitted {
            self.settings.telemetry.record_call(start, &request, admitted);
        }
        let proceeds =
            admitted.as_ref().is_some_and(|admitted| admitted.decision.verdict.proceeds());
        let is_cancelled = {
            // Under this lock, a cancellation comes wholly before the call is handed on, or after.
            let mut in_flight = self.in_flight();
            let is_cancelled = request.cancellation.is_cancelled();
            match key_of(message, &caller.scope).filter(|_| !is_cancelled) {
                Some(key) if proceeds => in_flight.insert(key, Awaited::Call(Arc::clone(&request))),
                Some(key) => drop(in_flight.remove(&key)),
                None => {}
            }
            is_cancelled
        };
        match admitted {
            Some(_) if proceeds && is_cancelled => {
                self.gatekeeper.withdraw(&request.call_id).await;
                Screened::Drop
            }
            Some(_) if proceeds => {
                if message.id().is_none() {
                    self.gatekeeper.abandon(&request.call_id).await;
                }
                Screened::Forward
            }
            _ if is_cancelled || message.id().is_none() => Screened::Drop,
            Some(admitted) => Screened::Answer(rejection::rejection(message, &admitted)),
            None => refusal(
                message,
                INTERNAL_ERROR,
                &format!("{MAX_JUDGING} calls are waiting to be judged"),
            ),
        }
    }

    /// Takes note of a message that is not a tool call.
    async fn note(&self, message: &Message, scope: &Scope) {
        match (message.method(), key_of(message, scope)) {
            (Some("tools/list"), Some(key)) => self.in_flight().insert(key, Awaited::ToolList),
            (Some("tasks/result"), Some(key))
                if let Some(Json::String(task)) = message.param("taskId") =>
            {
                self.in_flight().insert(key, Awaited::TaskResult(task.clone()));
            }
            _ if let Some(id) = message.cancelled_id() => {
                if let Some(request) = self.cancel(&Key::Request(scope.clone(), id)) {
                    self.gatekeeper.abandon(&request.call_id).await;
                }
            }
            _ => {}
        }
    }

    /// Gives the call if the server has it. That stays awaited, since its answer may still come.
    fn cancel(&self, key: &Key) -> Option<Arc<Request>> {
        let mut in_flight = self.in_flight();
        match in_flight.get(key)? {
            Awaited::Call(request) => {
                request.cancellation.cancel();
                return Some(Arc::clone(request));
            }
            Awaited::Judging(request) => request.cancellation.cancel(),
            _ => {}
        }
        in_flight.remove(key);
        None
    }

    /// For a call that was admitted, but that the server has not been sent.
    async fn withdraw_if_cancelled(&self, message: &Message, scope: &Scope) -> bool {
        let key = key_of(message, scope).filter(|_| message.tool().is_some());
        let cancelled = key.and_then(|key| self.in_flight().remove_if_cancelled(&key));
        let Some(request) = cancelled else { return false };
        self.gatekeeper.withdraw(&request.call_id).await;
        true
    }

    /// Gives up the requests that `is_gone` picks, and frees their locks.
    async fn disconnect(&self, is_gone: impl Fn(&Key) -> bool) {
        let calls = {
            let mut in_flight = self.in_flight();
            let calls = in_flight.remove_calls(is_gone);
            for request in &calls {
                request.cancellation.cancel();
            }
            calls
        };
        for request in calls {
            self.gatekeeper.abandon(&request.call_id).await;
        }
    }

    fn list_tools_later(self: &Arc<Self>, message: &Message, caller: &Caller) {
        if !self.catalog.should_request() {
            return;
        }
        let (proxy, upstream, call) =
            (Arc::clone(self), Arc::clone(&caller.upstream), Message(message.0.clone()));
        tokio::spawn(async move {
            tokio::time::sleep(LISTING_DELAY).await;
            if !proxy.catalog.is_complete() {
                match catalog::list_tools(&*upstream, &call).await {
                    Ok(tools) => proxy.catalog.add(&tools, true),
                    Err(why) => tracing::debug!("the server's tools could not be listed: {why}"),
                }
            }
        });
    }
}

enum Received {
    Screened(Screened),
    /// A call that gates must look at, with [`Proxy::judge`].
    Gated(Arc<Edition>, Arc<Request>),
    /// A call that [`Proxy::judge`] only adds to the history.
    Ungated(Arc<Edition>, Arc<Request>),
}

fn key_of(message: &Message, scope: &Scope) -> Option<Key> {
    message.request_id().map(|id| Key::Request(scope.clone(), id))
}

fn refusal(message: &Message, code: i32, why: &str) -> Screened {
    Screened::Answer(message::error(message.id().unwrap_or(&Json::Null), code, why))
}
