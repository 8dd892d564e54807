//! What the proxy does with a client's message before the server sees it.

use std::sync::Arc;
use std::time::Duration;

use forestall_core::Call;
use forestall_core::policy::Gate;
use forestall_runtime::{Admitted, LoadedPolicy, OpenCall, Request, SessionId};
use serde_json::{Value as Json, json};

use super::confirming::Judged;
use super::elicitation::Repeated;
use super::in_flight::{Awaited, Key, Scope};
use super::message::{self, INTERNAL_ERROR, INVALID_REQUEST, Message, trace_of};
use super::rejection::rejection;
use super::tool_lookups::ToolLookups;
use super::{Caller, MAX_JUDGING, Proxy, catalog};
use crate::telemetry::Start;

/// Clients usually list the tools by themselves. One that has cached the list never does.
const LISTING_DELAY: Duration = Duration::from_secs(3);

/// What becomes of a client's message.
#[derive(Debug)]
pub(super) enum Screened {
    /// Relay its bytes.
    Forward,
    /// Relay these in their place.
    ForwardAs(Vec<u8>),
    /// Give the client this in its place.
    Answer(Json),
    /// It was cancelled, or it was a blocked call that expects no answer.
    Drop,
}

pub(super) enum Received {
    Screened(Screened),
    /// A call that gates must look at, with [`Proxy::judge`].
    Gated(Box<Unjudged>),
    /// A call that [`Proxy::judge`] only adds to the history.
    Ungated(Box<Unjudged>),
}

/// A call, and the policy that was in force when it came.
pub(super) struct Unjudged {
    pub(super) policy: Arc<LoadedPolicy>,
    pub(super) request: Request,
}

impl Proxy {
    pub(super) fn takes_lock(&self, message: &Message) -> bool {
        message.tool().is_some_and(|tool| self.policy.get().gates_on(tool).any(Gate::has_lock))
    }

    /// Judges a message. Run it to its end: cancel it through the calls in flight.
    pub(super) async fn screen(self: &Arc<Self>, message: &Message, caller: &Caller) -> Screened {
        match self.receive(message, caller) {
            Received::Screened(screened) => screened,
            Received::Gated(call) | Received::Ungated(call) => {
                self.judge(&call, message, caller).await
            }
        }
    }

    /// The part of screening that never waits, so it can keep messages in order.
    pub(super) fn receive(self: &Arc<Self>, message: &Message, caller: &Caller) -> Received {
        if self.elicitations.claim(message) {
            return Received::Screened(Screened::Drop);
        }
        let call = message.tool().map(|tool| self.read_call(tool, message, caller));
        let key = key_of(message, &caller.scope);
        let mut in_flight = self.in_flight();
        // With a shared id, the answer to this request would be taken for the result of that call.
        if key.as_ref().is_some_and(|key| in_flight.has_open_call(key)) {
            let why = "a call with this id is still in flight";
            return Received::Screened(refusal(message, INVALID_REQUEST, why));
        }
        let Some(call) = call else {
            in_flight.note(message, &caller.scope);
            return Received::Screened(Screened::Forward);
        };
        if let Some(key) = key {
            in_flight.insert(key, Awaited::Judging(call.request.ticket.cancellation.clone()));
        }
        drop(in_flight);
        self.list_tools_later(message, caller);
        // Our own `requestState` must not reach the server, even if the gate that asked is gone.
        if call.is_gated() || Repeated::read(message).is_some() {
            Received::Gated(call)
        } else {
            Received::Ungated(call)
        }
    }

    fn read_call(&self, tool: &str, message: &Message, caller: &Caller) -> Box<Unjudged> {
        let args = message.param("arguments").cloned().unwrap_or_else(|| json!({}));
        let call = Call::new(tool, args, self.now());
        let session =
            self.settings.sessions.in_meta(message).unwrap_or_else(|| caller.session.clone());
        let policy = self.policy.get();
        if let SessionId::Unknown(advice) = &session
            && policy.is_gated(tool)
        {
            self.sessionless_warning.call_once(|| {
                tracing::warn!(
                    "without a session, rules that read the history cannot be evaluated, \
                     and `max_rejections` never applies; {advice}"
                );
            });
        }
        let request = Request::new(call.with_context(caller.context.clone()), session);
        Box::new(Unjudged { policy, request })
    }

    pub(super) async fn judge(
        &self,
        call: &Unjudged,
        message: &Message,
        caller: &Caller,
    ) -> Screened {
        let repeated = Repeated::read(message);
        let message = repeated.as_ref().map_or(message, |repeated| &repeated.call);
        let (mut admitted, question) =
            match self.admit_confirmed(call, message, repeated.as_ref(), caller).await {
                Judged::Ruled(admitted) => (admitted, None),
                Judged::Question(question) => (None, Some(question)),
            };
        let open = admitted.as_mut().and_then(|admitted| admitted.open.take());
        let proceeds = open.is_some();
        let key = key_of(message, &caller.scope);
        if let Some(Cancelled(open)) = self.end_judging(call, key, open) {
            if let Some(open) = open {
                open.withdraw().await.ok();
            }
            return Screened::Drop;
        }
        match admitted {
            _ if proceeds && repeated.is_some() => {
                Screened::ForwardAs(message.0.to_string().into())
            }
            _ if proceeds => Screened::Forward,
            _ if message.id().is_none() => Screened::Drop,
            _ if let Some(question) = question => Screened::Answer(question),
            Some(admitted) => Screened::Answer(rejection(message, &admitted)),
            None => {
                let why = format!("{MAX_JUDGING} calls are waiting to be judged");
                refusal(message, INTERNAL_ERROR, &why)
            }
        }
    }

    /// `None` if the call was cancelled, or if too many are waiting.
    pub(super) async fn admit(
        &self,
        call: &Unjudged,
        request: &Request,
        message: &Message,
        caller: &Caller,
    ) -> Option<Admitted> {
        let start = Start::now(trace_of(message).or(caller.trace));
        // An ungated call waits for nothing, so a full queue is no reason to refuse it.
        let _place = call.is_gated().then(|| self.judging.try_acquire()).transpose().ok()?;
        let lookups =
            ToolLookups { upstream: &*caller.upstream, call: message, catalog: &self.catalog };
        let admitted = self.gatekeeper.admit_call(&call.policy, request, &lookups).await.ok()?;
        self.settings.telemetry.record_call(start, request, &admitted);
        Some(admitted)
    }

    /// From here on the server's answer is awaited, if the call goes ahead and has an id.
    fn end_judging(
        &self,
        call: &Unjudged,
        key: Option<Key>,
        open: Option<OpenCall>,
    ) -> Option<Cancelled> {
        // Under this lock, a cancellation comes wholly before the call is handed on, or after.
        let mut in_flight = self.in_flight();
        if call.request.ticket.cancellation.is_cancelled() {
            return Some(Cancelled(open));
        }
        match (key, open) {
            (Some(key), Some(open)) => in_flight.insert(key, Awaited::call(open)),
            (Some(key), None) => drop(in_flight.remove(&key)),
            (None, _) => {}
        }
        None
    }

    /// For a call that was admitted, but that the server has not been sent.
    pub(super) async fn withdraw_if_cancelled(&self, message: &Message, scope: &Scope) -> bool {
        let key = key_of(message, scope).filter(|_| message.tool().is_some());
        let cancelled = key.and_then(|key| self.in_flight().remove_if_cancelled(&key));
        let Some(open) = cancelled else { return false };
        open.withdraw().await.ok();
        true
    }

    fn list_tools_later(self: &Arc<Self>, message: &Message, caller: &Caller) {
        if !self.catalog.should_request() {
            return;
        }
        let proxy = Arc::clone(self);
        let upstream = Arc::clone(&caller.upstream);
        let call = Message(message.0.clone());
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

impl Unjudged {
    fn is_gated(&self) -> bool {
        self.policy.is_gated(&self.request.call.tool)
    }
}

/// A call that was cancelled while it was judged, with its handle if it had been admitted.
struct Cancelled(Option<OpenCall>);

fn key_of(message: &Message, scope: &Scope) -> Option<Key> {
    message.request_id().map(|id| Key::Request(scope.clone(), id))
}

fn refusal(message: &Message, code: i32, why: &str) -> Screened {
    Screened::Answer(message::error(message.id().unwrap_or(&Json::Null), code, why))
}
