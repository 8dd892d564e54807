//! The engine with live state around it: what the proxy and every other live interface calls.
//!
//! A call is admitted, and then ends in one of three ways: it is finished with its result,
//! abandoned with its outcome unknown, or withdrawn as never having run.

mod admission;
mod repeats;
mod turns;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use forestall_core::engine::{EvaluationError, Trace};
use forestall_core::facts::FactTable;
use forestall_core::redaction::Redaction;
use forestall_core::{Call, Decision, Policy};
use forestall_expr::shorten;
use forestall_store::{SessionCopy, Store, StoreError, new_id, session_key};
use serde_json::Value as Json;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use self::admission::Admission;
use self::turns::Turns;
use crate::lookups::{HostLookups, LiveLookups};
use crate::watched::Watched;

#[derive(Debug)]
pub struct Gatekeeper {
    edition: Watched<Edition>,
    store: Store,
    state: Option<Json>,
    sessions: Turns<SessionCopy>,
    lock_queue: Turns<()>,
    lock_freed: Notify,
}

/// One version of the policy, with the connections of its lookups.
#[derive(Debug)]
pub struct Edition {
    pub policy: Policy,
    lookups: LiveLookups,
    /// Whether the store had the policy's text at the last commit. Pruning may remove it.
    is_stored: AtomicBool,
}

impl Edition {
    pub fn new(policy: Policy) -> Self {
        Self { lookups: LiveLookups::new(&policy), policy, is_stored: AtomicBool::new(false) }
    }

    pub fn is_gated(&self, tool: &str) -> bool {
        self.policy.gates_on(tool).next().is_some()
    }
}

/// Whose history a call belongs to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SessionId {
    Known(String),
    /// The call stands alone: its history is empty.
    Alone,
    /// The session cannot be told, so reading history is an evaluation error with this advice.
    Unknown(String),
}

impl SessionId {
    pub fn known(id: &str) -> Self {
        Self::Known(session_key(id))
    }

    pub fn id(&self) -> Option<&str> {
        match self {
            Self::Known(id) => Some(id),
            _ => None,
        }
    }
}

#[derive(Debug)]
pub struct Request {
    pub call: Call,
    pub session: SessionId,
    /// Names the call in the store.
    pub call_id: String,
    /// Whether the client chose that id, and so may have sent it before.
    pub may_repeat: bool,
    /// Facts that the caller supplies, which come before every other source.
    pub facts: FactTable,
    /// Why the call could not be read, if so. Each gate then fails for that reason alone.
    pub flaw: Option<EvaluationError>,
    /// Cancel this in place of dropping [`Gatekeeper::admit`], which could strand a lock.
    pub cancellation: CancellationToken,
}

impl Request {
    pub fn new(call: Call, session: SessionId) -> Self {
        Self {
            call,
            session,
            call_id: new_id(),
            may_repeat: false,
            facts: FactTable::new(),
            flaw: None,
            cancellation: CancellationToken::new(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Admitted {
    pub decision: Decision,
    pub trace: Trace,
    /// The decision's id in the log. `None` if no gate looked at the call, or if the store failed.
    pub id: Option<i64>,
    /// Whether this is the stored decision on an earlier request with the same call id.
    pub is_repeat: bool,
    /// Each live lookup that was made, with the time that it took.
    pub lookup_times: Vec<(String, Duration)>,
}

impl Admitted {
    fn ungated() -> Self {
        let (decision, trace) = (Decision::allow(), Trace::default());
        Self { decision, trace, id: None, is_repeat: false, lookup_times: Vec::new() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NotAdmitted {
    Cancelled,
    /// The call id belongs to a call with another tool or other arguments.
    IdReused,
}

impl Gatekeeper {
    /// `state` is a snapshot that answers lookups in place of their live sources.
    pub fn new(edition: Watched<Edition>, store: Store, state: Option<Json>) -> Self {
        let (sessions, lock_queue) = (Turns::default(), Turns::default());
        Self { edition, store, state, sessions, lock_queue, lock_freed: Notify::new() }
    }

    /// The current policy, loaded again if its file has changed.
    pub fn edition(&self) -> Arc<Edition> {
        self.edition.get()
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    /// Decides a call and commits the decision. One that proceeds is pending in the history, and
    /// holds its locks until it ends. `None` if the request was cancelled first.
    pub async fn admit(
        &self,
        edition: &Edition,
        request: &Request,
        host: &dyn HostLookups,
    ) -> Option<Admitted> {
        self.admit_once(edition, request, host).await.ok()
    }

    /// Like [`admit`](Self::admit), for a request that may repeat an earlier one.
    pub async fn admit_once(
        &self,
        edition: &Edition,
        request: &Request,
        host: &dyn HostLookups,
    ) -> Result<Admitted, NotAdmitted> {
        if !edition.is_gated(&request.call.tool) {
            return self.admit_ungated(edition, request).await;
        }
        let mut admission = Admission::new(self, edition, request, host);
        let admitted = admission.decide().await;
        if admission.may_hold_locks
            && !admitted.as_ref().is_ok_and(|one| one.decision.verdict.proceeds() && !one.is_repeat)
        {
            self.abandon(&request.call_id).await;
        }
        if let Ok(admitted @ Admitted { is_repeat: false, .. }) = &admitted {
            announce(edition, request, admitted);
        }
        admitted
    }

    /// Only adds the call to the history.
    async fn admit_ungated(
        &self,
        edition: &Edition,
        request: &Request,
    ) -> Result<Admitted, NotAdmitted> {
        let Some(session) = request.session.id() else { return Ok(Admitted::ungated()) };
        let mut call = request.call.clone();
        Redaction::new(&edition.policy.settings().redact).strip(&mut call.args);
        let _turn = self.sessions.take(session).await;
        let noting = async {
            loop {
                match self.store.begin_call(&request.call_id, session, &call).await {
                    Err(StoreError::Conflict) => {}
                    noted => return noted.map(|()| Ok(Admitted::ungated())),
                }
                if let Some(answer) = self.earlier_answer(edition, request).await? {
                    return Ok(answer);
                }
            }
        };
        loudly("a call is missing from the history", noting.await)
            .unwrap_or_else(|_| Ok(Admitted::ungated()))
    }

    /// Records the result and frees the locks. False if no such call is pending. Given the call's
    /// `args`, their redacted values are also removed from a text result.
    pub async fn finish(
        &self,
        call_id: &str,
        args: Option<&Json>,
        mut result: Json,
        ok: bool,
    ) -> Result<bool, StoreError> {
        Redaction::new(&self.edition().policy.settings().redact).result(&mut result, args);
        let finished = self.store.finish_call(call_id, &result, ok).await;
        self.lock_freed.notify_waiters();
        loudly("a result is missing from the history", finished)
    }

    /// Frees the locks of a call whose outcome is unknown. It may have run, so it stays pending
    /// and running totals keep counting it. A result that comes after all can still finish it.
    pub async fn abandon(&self, call_id: &str) {
        loudly("a lock stays until its timeout", self.store.release_leases(call_id).await).ok();
        self.lock_freed.notify_waiters();
    }

    /// Frees the locks of a call that did not run, and takes it out of the history.
    pub async fn withdraw(&self, call_id: &str) {
        loudly("a call that did not run stays pending", self.store.withdraw_call(call_id).await)
            .ok();
        self.lock_freed.notify_waiters();
    }
}

fn loudly<T>(consequence: &str, outcome: Result<T, StoreError>) -> Result<T, StoreError> {
    outcome.inspect_err(|failure| tracing::error!("{consequence}: {failure}"))
}

/// Messages may hold redacted values, so they go to the store alone.
fn announce(edition: &Edition, request: &Request, admitted: &Admitted) {
    let Admitted { decision, id, .. } = admitted;
    let (tool, session) = (shorten(&request.call.tool, 120), request.session.id());
    let (tool, verdict) = (tool.as_ref(), decision.verdict.as_str());
    let may_quote = edition.policy.settings().redact.is_empty() || id.is_none();
    for error in &decision.errors {
        let why = may_quote.then_some(error.message.as_str());
        tracing::warn!(
            decision = id,
            tool,
            session,
            gate = error.gate,
            rule = error.rule,
            cause = error.cause.as_str(),
            why,
            verdict,
            "a gate could not be evaluated"
        );
    }
    if let Some(gate) = &decision.gate {
        tracing::info!(decision = id, tool, session, gate, verdict, "a gate objected");
    }
}
