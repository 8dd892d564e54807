//! Admission over the store: what every live interface calls.

mod driver;
mod leases;
mod open_call;
mod queues;
mod request;
mod totals;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use forestall_core::admission::{Admission, EmittedStatus, Event, ToolCall};
use forestall_core::engine::{Options, Ruling, Setting};
use forestall_core::facts::KnownFacts;
use forestall_core::record::Kind;
use forestall_core::server::Server;
use forestall_expr::shorten;
use forestall_store::{SessionCopy, Store, StoreError};
use serde_json::Value as Json;
use tokio::sync::{Notify, OwnedMutexGuard};
use tokio::time::Instant;

use self::driver::{Driver, Ruled};
pub use self::open_call::OpenCall;
use self::queues::{Cached, KeyedQueues};
pub use self::request::{Admitted, AdmittedStatus, NotAdmitted, Request, SessionId, Ticket};
use crate::LoadedPolicy;
use crate::lookups::HostLookups;

const LIVE: Options = Options {
    every_gate: false,
    trace: true,
    explain: true,
    enforce_trials: false,
    setting: Setting::Live,
};

/// Clones share their queues and their copies of sessions.
#[derive(Clone, Debug)]
pub struct Gatekeeper {
    store: Store,
    state: Option<Arc<Json>>,
    server: Option<Server>,
    shared: Arc<Shared>,
}

#[derive(Debug, Default)]
struct Shared {
    sessions: KeyedQueues<SessionCopy>,
    /// For each lock key, when a call of this process last got it.
    locks: KeyedQueues<Option<Instant>>,
    totals: KeyedQueues<()>,
    lock_freed: Notify,
    has_warned_of_omissions: AtomicBool,
}

impl Cached for SessionCopy {
    fn bytes(&self) -> usize {
        self.size_in_memory()
    }
}

impl Cached for Option<Instant> {}

impl Cached for () {}

impl Gatekeeper {
    pub fn new(store: Store) -> Self {
        Self { store, state: None, server: None, shared: Arc::default() }
    }

    /// Sets a snapshot that answers lookups in place of their live sources.
    #[must_use]
    pub fn with_state(self, state: Option<Json>) -> Self {
        Self { state: state.map(Arc::new), ..self }
    }

    /// Sets whose tools the calls are to.
    #[must_use]
    pub fn with_server(self, server: Server) -> Self {
        Self { server: Some(server), shared: Arc::default(), ..self }
    }

    /// For a process that mostly has one call at a time: see [`Store::inline`].
    #[must_use]
    pub fn with_inline_store(self) -> Self {
        Self { store: self.store.inline(), ..self }
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    pub fn server(&self) -> Option<&Server> {
        self.server.as_ref()
    }

    /// Rules on a call and commits the ruling. One that proceeds is pending in the history, and
    /// holds its locks until it ends.
    pub async fn admit_call(
        &self,
        policy: &Arc<LoadedPolicy>,
        request: &Request,
        host: &dyn HostLookups,
    ) -> Result<Admitted, NotAdmitted> {
        let Request { call, ticket, facts, unreadable, confirmation, only_to_prompt } = request;
        let redacts = !policy.settings().redact.is_empty();
        let key = redacts.then(|| self.store.redaction_key()).transpose();
        let event = ToolCall {
            unreadable: unreadable.as_ref(),
            confirmation: confirmation.as_ref(),
            server: self.server.as_ref(),
            redaction_key: key.as_ref().ok().copied().flatten(),
            ..ToolCall::new(policy, call, KnownFacts::new(facts, self.state.as_deref()), LIVE)
        };
        let is_gated = if call.is_finish() {
            policy.gates_for(call).next().is_some()
        } else {
            policy.is_gated(&call.tool)
        };
        let Ruled { mut ruling, id, is_repeat, lookup_times, leases, .. } = if is_gated {
            let mut admission = Admission::new(event);
            if let Err(failure) = &key {
                admission.note_store_failure(failure.to_string());
            }
            let mut driver = Driver::new(self, ticket, admission).with_call(policy, call.at, host);
            if *only_to_prompt {
                driver = driver.committing_only(|ruling| ruling.decision.prompt.is_some());
            }
            driver.run().await?
        } else if *only_to_prompt {
            return Err(NotAdmitted::Cancelled);
        } else if call.is_finish() {
            Ruled::new(Ruling::allow())
        } else {
            let noted = match key {
                Ok(_) => self.note_ungated(&event, ticket).await,
                Err(failure) => Err(failure),
            };
            log_store_error("a call is missing from the history", noted)
                .unwrap_or_else(|_| Ok(Ruled::new(Ruling::allow())))?
        };
        event.conceal_in_reports(&mut ruling);
        let Ruling { decision, trace } = ruling;
        let goes_ahead = decision.verdict.proceeds() && !is_repeat && !call.is_finish();
        let open = goes_ahead.then(|| self.reopen(policy, &ticket.call_id).holding(leases));
        let admitted = Admitted { decision, trace, id, is_repeat, lookup_times, open };
        if !is_repeat {
            announce(request, &admitted);
        }
        Ok(admitted)
    }

    /// Rules on a status, counts it in its run and logs it.
    pub async fn admit_status(
        &self,
        status: EmittedStatus<'_>,
        ticket: &Ticket,
    ) -> Result<AdmittedStatus, NotAdmitted> {
        let Ruled { ruling, id, is_repeat, store_failure, .. } =
            Driver::new(self, ticket, Admission::new(status)).run().await?;
        if let Some(why) = &store_failure {
            tracing::error!("a status was neither logged nor counted: {why}");
        }
        Ok(AdmittedStatus { decision: ruling, id, is_repeat, store_failure })
    }

    /// The handle on a call that was admitted earlier, perhaps by another process.
    pub fn reopen(&self, policy: &Arc<LoadedPolicy>, call_id: &str) -> OpenCall {
        OpenCall::new(self.clone(), Arc::clone(policy), call_id.to_owned())
    }

    /// For hosts that give calls no ids: the session's pending calls that `request` could be, the
    /// likeliest first.
    pub async fn reopen_alike(
        &self,
        policy: &Arc<LoadedPolicy>,
        Request { call, ticket, .. }: &Request,
    ) -> Result<Vec<OpenCall>, StoreError> {
        let Some(session) = ticket.session.id() else { return Ok(Vec::new()) };
        let event = ToolCall::new(policy, call, KnownFacts::default(), LIVE);
        let pending = self.store.pending_calls(session, self.server.as_ref(), &call.tool).await?;
        let alike = pending.iter().filter(|(_, args)| event.is(&call.tool, args));
        Ok(alike.map(|(id, _)| self.reopen(policy, id)).collect())
    }

    /// The other server may be this one, under an earlier command or at another address.
    fn warn_of_omitted_calls(&self, copy: &SessionCopy) {
        if copy.omits_unnamed_server()
            && !self.shared.has_warned_of_omissions.swap(true, Ordering::Relaxed)
        {
            tracing::warn!(
                "rules do not see this session's calls through a proxy with another command or URL; \
                 if that is the same server, give both proxies the same `--server-name`"
            );
        }
    }

    async fn turn_in(&self, kind: Kind, session: &str) -> OwnedMutexGuard<SessionCopy> {
        self.shared.sessions.take(&format!("{} {session}", kind.as_str())).await
    }

    /// A call that no gate looks at only enters the history.
    async fn note_ungated(
        &self,
        event: &ToolCall<'_>,
        ticket: &Ticket,
    ) -> Result<Result<Ruled<Ruling>, NotAdmitted>, StoreError> {
        let Some(session) = ticket.session.id() else { return Ok(Ok(Ruled::new(Ruling::allow()))) };
        let call = event.as_new_call();
        let _turn = self.turn_in(Kind::Tool, session).await;
        loop {
            match self.store.begin_call(&ticket.call_id, session, event.server, &call).await {
                Err(StoreError::Conflict) => {}
                noted => return noted.map(|()| Ok(Ruled::new(Ruling::allow()))),
            }
            if let Some(answer) = self.earlier_ruling(event, &ticket.call_id).await? {
                return Ok(answer);
            }
        }
    }

    /// The answer to an event whose id the store already knows: the first ruling if it is the same
    /// event, and otherwise none.
    async fn earlier_ruling<E: Event>(
        &self,
        event: &E,
        call_id: &str,
    ) -> Result<Option<Result<Ruled<E::Ruling>, NotAdmitted>>, StoreError> {
        // The call is read first: one with a decision that is committed in between has both.
        let went_ahead = self.store.call_under(call_id).await?;
        let (id, ruling) = match (self.store.decision_on(call_id).await?, went_ahead) {
            (Some(record), _) => (Some(record.id), event.ruling_in(record.entry)),
            (None, Some((tool, args))) => (None, event.ruling_on_ungated(&tool, &args)),
            (None, None) => return Ok(None),
        };
        let repeat = ruling.map(|ruling| Ruled { id, is_repeat: true, ..Ruled::new(ruling) });
        Ok(Some(repeat.ok_or(NotAdmitted::IdReused)))
    }
}

fn log_store_error<T>(consequence: &str, outcome: Result<T, StoreError>) -> Result<T, StoreError> {
    outcome.inspect_err(|failure| tracing::error!("{consequence}: {failure}"))
}

/// The agent's message may hold redacted values, so it is not logged.
fn announce(request: &Request, Admitted { decision, id, .. }: &Admitted) {
    let tool = &*shorten(&request.call.tool, 120);
    let session = request.ticket.session.id();
    let verdict = decision.verdict.as_str();
    for error in &decision.errors {
        tracing::warn!(
            decision = id,
            tool,
            session,
            gate = error.gate,
            rule = error.rule,
            cause = error.cause.as_str(),
            why = error.message,
            verdict,
            "a gate could not be evaluated"
        );
    }
    if let Some(gate) = &decision.gate {
        tracing::info!(decision = id, tool, session, gate, verdict, "a gate objected");
    }
}
