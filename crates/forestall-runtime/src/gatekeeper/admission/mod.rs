//! One gated call, from its locks to its stored decision.

mod approvals;
mod locks;

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use forestall_core::engine::{EvaluationError, Options, Question, Setback, Setting, Step, Trace};
use forestall_core::facts::{FactKey, FactTable, TOOL_SCHEMA};
use forestall_core::policy::Gate;
use forestall_core::record::ToolEntry;
use forestall_core::redaction::Redaction;
use forestall_core::{Decision, Facts, Session, Verdict};
use forestall_store::approvals::Standing;
use forestall_store::{Commit, SessionCopy, StoreError};
use futures_util::future::join_all;

use super::{Admitted, Edition, Gatekeeper, HostLookups, NotAdmitted, Request, SessionId};

/// Why no new decision is made.
enum Stop {
    /// The caller no longer wants one. Only waits are cut short, never a write to the store.
    Cancelled,
    /// The call id has been used before, and this is its answer.
    Repeated(Box<Result<Admitted, NotAdmitted>>),
}

pub(super) struct Admission<'a> {
    keeper: &'a Gatekeeper,
    edition: &'a Edition,
    request: &'a Request,
    host: &'a dyn HostLookups,
    facts: FactTable,
    setbacks: Vec<Setback>,
    lookup_times: Vec<(String, Duration)>,
    /// The gates whose locks the call needs.
    locking: Vec<String>,
    store_failure: Option<String>,
    /// What people have said of this call. It is read only once a rule asks.
    standing: Option<Standing>,
    pub(super) may_hold_locks: bool,
}

/// The session as one evaluation sees it.
enum View {
    Stored(tokio::sync::OwnedMutexGuard<SessionCopy>),
    Unstored(Box<Session>),
}

impl View {
    fn session(&self) -> &Session {
        match self {
            Self::Stored(copy) => &copy.session,
            Self::Unstored(session) => session,
        }
    }
}

impl<'a> Admission<'a> {
    pub(super) fn new(
        keeper: &'a Gatekeeper,
        edition: &'a Edition,
        request: &'a Request,
        host: &'a dyn HostLookups,
    ) -> Self {
        let (facts, setbacks) = (FactTable::new(), Vec::new());
        Self {
            keeper,
            edition,
            request,
            host,
            facts,
            setbacks,
            lookup_times: Vec::new(),
            locking: Vec::new(),
            store_failure: None,
            standing: None,
            may_hold_locks: false,
        }
    }

    pub(super) async fn decide(&mut self) -> Result<Admitted, NotAdmitted> {
        match self.run().await {
            Ok(admitted) => Ok(admitted),
            Err(Stop::Cancelled) => Err(NotAdmitted::Cancelled),
            Err(Stop::Repeated(answer)) => *answer,
        }
    }

    /// Asked at each point where the first request, perhaps on another replica, could be in the way.
    async fn stop_if_repeated(&mut self) -> Result<(), Stop> {
        if self.request.may_repeat && !self.store_failed() {
            match self.keeper.earlier_answer(self.edition, self.request).await {
                Ok(Some(answer)) => return Err(Stop::Repeated(Box::new(answer))),
                Ok(None) => {}
                Err(failure) => self.note_store_failure(&failure),
            }
        }
        Ok(())
    }

    async fn run(&mut self) -> Result<Admitted, Stop> {
        self.stop_if_repeated().await?;
        if self.any_gate(Gate::has_lock) {
            self.lock().await?;
        }
        loop {
            // The session's turn is held from reading its state to committing, but not over lookups.
            let view = self.view().await;
            let step = self
                .ask(view.session(), |question| self.edition.policy.step(question, &self.facts));
            let (decision, trace) = match step {
                Step::Done(done) => done,
                Step::Needs(keys) => {
                    drop(view);
                    self.fetch(keys).await?;
                    continue;
                }
            };
            if decision.verdict == Verdict::Hold && self.standing.is_none() {
                self.read_standing().await;
                continue;
            }
            if self.request.cancellation.is_cancelled() {
                return Err(Stop::Cancelled);
            }
            if self.store_failed() {
                return Ok(self.admitted(decision, trace, None));
            }
            match self.commit(&view, &decision, &trace).await {
                Ok(id) => return Ok(self.admitted(decision, trace, Some(id))),
                Err(StoreError::Conflict) => {
                    self.standing = None;
                    self.stop_if_repeated().await?;
                }
                Err(failure) => self.note_store_failure(&failure),
            }
        }
    }

    fn admitted(&self, decision: Decision, trace: Trace, id: Option<i64>) -> Admitted {
        Admitted { decision, trace, id, is_repeat: false, lookup_times: self.lookup_times.clone() }
    }

    fn any_gate(&self, test: impl Fn(&Gate) -> bool) -> bool {
        self.edition.policy.gates_on(&self.request.call.tool).any(test)
    }

    fn ask<T>(&self, session: &Session, answer: impl FnOnce(&Question<'_>) -> T) -> T {
        let facts = &Facts::layered(Some(&self.request.facts), self.keeper.state.as_ref());
        let approved = self.standing.as_ref().map_or(&[][..], |standing| &standing.approved);
        let refusal = self.standing.as_ref().and_then(|standing| standing.refusal.as_deref());
        let options = Options {
            setting: Setting::Live,
            approved,
            refusal,
            cannot_ask: self.cannot_ask(),
            setbacks: &self.setbacks,
            store_failure: self.store_failure.as_deref(),
            flaw: self.request.flaw.as_ref(),
            ..Options::EXPLAINED
        };
        answer(&Question { call: &self.request.call, session, facts, options })
    }

    /// The decision is then made again, with no history, no approvals and no locks.
    fn note_store_failure(&mut self, failure: &StoreError) {
        let why = failure.to_string();
        // An approval that cannot be spent could be used again.
        self.standing = None;
        self.fail_locks(&EvaluationError::of_store(&why));
        self.store_failure = Some(why);
    }

    fn store_failed(&self) -> bool {
        self.store_failure.is_some()
    }

    async fn view(&mut self) -> View {
        let id = match &self.request.session {
            SessionId::Known(id) => id,
            SessionId::Alone => return View::Unstored(Box::default()),
            SessionId::Unknown(advice) => {
                return View::Unstored(Box::new(Session::without_history(None, advice.clone())));
            }
        };
        if !self.store_failed() {
            let mut copy = self.keeper.sessions.take(id).await;
            match self.keeper.store.refresh(id, &mut copy, self.any_gate(Gate::reads_history)).await
            {
                Ok(()) => return View::Stored(copy),
                Err(failure) => self.note_store_failure(&failure),
            }
        }
        let why = "the history is in the store, which failed".to_owned();
        View::Unstored(Box::new(Session::without_history(Some(id.clone()), why)))
    }

    async fn fetch(&mut self, keys: Vec<FactKey>) -> Result<(), Stop> {
        let (edition, host, started) = (self.edition, self.host, Instant::now());
        let fetching = join_all(keys.into_iter().map(|key| async move {
            let answer = edition.lookups.fetch(&edition.policy, &key, host).await;
            (key, answer, started.elapsed())
        }));
        let fetched = self.request.cancellation.run_until_cancelled(fetching).await;
        for (key, answer, time) in fetched.ok_or(Stop::Cancelled)? {
            if key.lookup != TOOL_SCHEMA {
                self.lookup_times.push((key.lookup.clone(), time));
            }
            self.facts.insert(key, answer);
        }
        Ok(())
    }

    async fn commit(
        &self,
        view: &View,
        decision: &Decision,
        trace: &Trace,
    ) -> Result<i64, StoreError> {
        let Request { call, call_id, session, .. } = self.request;
        let policy = &self.edition.policy;
        let (session, revision) = match (session, view) {
            (SessionId::Known(id), View::Stored(copy)) => {
                (Some((id.as_str(), &copy.state)), Some(copy.state.revision))
            }
            (SessionId::Alone, _) => (None, Some(0)),
            _ => (None, None),
        };
        let mut entry = ToolEntry {
            tool: call.tool.clone(),
            args: call.args.clone(),
            context: call.context.clone(),
            policy_version: policy.settings().version.clone(),
            revision,
            decision: decision.clone(),
            trace: trace.clone(),
        };
        Redaction::new(&policy.settings().redact).entry(&mut entry);
        let approvals = self.approval_changes(decision, trace)?;
        let is_stored = &self.edition.is_stored;
        let policy = Some(&*policy.document().source.text).filter(|_| !is_stored.load(Relaxed));
        let commit = Commit { call_id, at: call.at, session, entry, approvals, policy };
        let committed = self.keeper.store.commit_call(commit).await;
        is_stored.store(committed.is_ok(), Relaxed);
        committed
    }
}
