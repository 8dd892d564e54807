//! Meets the needs of one admission from the store and live sources, and commits its changes.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use forestall_core::admission::{Admission, Event, LeaseOutcome, Need, Step};
use forestall_core::facts::{FactError, FactKey, TOOL_SCHEMA};
use forestall_core::{Session, Timestamp};
use forestall_store::{Claim, Commit, Readers, SessionCopy, SessionRef, StoreError};
use futures_util::future::join_all;
use tokio::sync::OwnedMutexGuard;
use tokio::time::Instant;

use super::leases::HeldLeases;
use super::totals::HeldTotals;
use super::{Gatekeeper, NotAdmitted, SessionId, Ticket, log_store_error};
use crate::LoadedPolicy;
use crate::lookups::HostLookups;

pub(super) struct Driver<'a, E: Event> {
    keeper: &'a Gatekeeper,
    ticket: &'a Ticket,
    admission: Admission<E>,
    /// A status has none, and needs neither facts nor leases.
    policy: Option<&'a LoadedPolicy>,
    host: &'a dyn HostLookups,
    arrived: Timestamp,
    /// The gates that have come to the history.
    readers: Vec<String>,
    /// The time of the call, at which its totals are read.
    called_at: Timestamp,
    totals: HeldTotals,
    leases: Option<HeldLeases>,
    /// Whether the ruling is that a lease has lapsed.
    tells_of_lapse: bool,
    lookup_times: Vec<(String, Duration)>,
    /// A request whose ruling fails this counts as cancelled.
    is_wanted: fn(&E::Ruling) -> bool,
}

pub(super) struct Ruled<R> {
    pub(super) ruling: R,
    pub(super) id: Option<i64>,
    pub(super) is_repeat: bool,
    pub(super) store_failure: Option<String>,
    pub(super) lookup_times: Vec<(String, Duration)>,
    /// The leases of a call that goes ahead.
    pub(super) leases: Option<HeldLeases>,
}

impl<R> Ruled<R> {
    pub(super) fn new(ruling: R) -> Self {
        Self {
            ruling,
            id: None,
            is_repeat: false,
            store_failure: None,
            lookup_times: Vec::new(),
            leases: None,
        }
    }
}

/// The session as one step sees it.
enum View {
    /// This is also the session's turn, held from reading its state to committing.
    Stored(OwnedMutexGuard<SessionCopy>),
    Unstored(Box<Session>),
}

impl View {
    fn session(&self) -> &Session {
        match self {
            Self::Stored(copy) => copy.session(),
            Self::Unstored(session) => session,
        }
    }
}

impl<'a, E: Event + Sync> Driver<'a, E> {
    pub(super) fn new(keeper: &'a Gatekeeper, ticket: &'a Ticket, admission: Admission<E>) -> Self {
        Self {
            keeper,
            ticket,
            admission,
            policy: None,
            host: &(),
            arrived: keeper.store.now(),
            readers: Vec::new(),
            called_at: Timestamp::default(),
            totals: HeldTotals::default(),
            leases: None,
            tells_of_lapse: false,
            is_wanted: |_| true,
            lookup_times: Vec::new(),
        }
    }

    pub(super) fn with_call(
        self,
        policy: &'a LoadedPolicy,
        called_at: Timestamp,
        host: &'a dyn HostLookups,
    ) -> Self {
        Self { policy: Some(policy), called_at, host, ..self }
    }

    pub(super) fn committing_only(self, is_wanted: fn(&E::Ruling) -> bool) -> Self {
        Self { is_wanted, ..self }
    }

    pub(super) async fn run(mut self) -> Result<Ruled<E::Ruling>, NotAdmitted> {
        let mut ruled = self.rule().await;
        match &mut ruled {
            Ok(ruled) if E::proceeds(&ruled.ruling) && !ruled.is_repeat => {
                ruled.leases = self.leases.take();
            }
            // The commit has freed the leases.
            Ok(Ruled { id: Some(_), is_repeat: false, .. }) if self.leases.is_some() => {
                self.keeper.shared.lock_freed.notify_waiters();
            }
            _ => self.release_leases().await,
        }
        ruled
    }

    async fn rule(&mut self) -> Result<Ruled<E::Ruling>, NotAdmitted> {
        if let Some(answer) = self.earlier_ruling().await {
            return answer;
        }
        loop {
            let mut view = self.view().await;
            let ruling = match self.step(&mut view).await {
                Ok(ruling) => ruling,
                Err(need) => {
                    drop(view);
                    match self.meet(need).await? {
                        Some(repeat) => return Ok(repeat),
                        None => continue,
                    }
                }
            };
            if self.ticket.cancellation.is_cancelled() || !(self.is_wanted)(&ruling) {
                return Err(NotAdmitted::Cancelled);
            }
            if self.admission.store_failure().is_some() {
                return Ok(self.ruled(ruling, None));
            }
            match self.commit(&view, &ruling).await {
                Ok(id) => return Ok(self.ruled(ruling, Some(id))),
                Err(StoreError::Conflict) => {
                    if let Some(answer) = self.earlier_ruling().await {
                        return answer;
                    }
                    self.prepare_retry().await;
                    self.read_totals().await;
                }
                Err(failure) => self.note_store_failure(&failure),
            }
        }
    }

    /// Results are read within the session's turn, since another call may renumber its entries.
    async fn step(&mut self, view: &mut View) -> Step<E::Ruling> {
        loop {
            let step = self.admission.step(view.session());
            let (Err(Need::Results(entries)), View::Stored(copy), Some(id)) =
                (&step, &mut *view, self.ticket.session.id())
            else {
                return step;
            };
            let size_before = copy.size_in_memory();
            if let Err(failure) = self.keeper.store.read_results(id, copy, entries).await {
                self.note_store_failure(&failure);
                return step;
            }
            self.keeper.shared.sessions.note_growth(size_before, copy);
        }
    }

    fn ruled(&mut self, ruling: E::Ruling, id: Option<i64>) -> Ruled<E::Ruling> {
        Ruled {
            id,
            store_failure: self.admission.store_failure().map(str::to_owned),
            lookup_times: std::mem::take(&mut self.lookup_times),
            ..Ruled::new(ruling)
        }
    }

    /// Gives a ruling only if this request turns out to be a repeat.
    async fn meet(&mut self, need: Need) -> Result<Option<Ruled<E::Ruling>>, NotAdmitted> {
        match need {
            Need::Facts(keys) => self.find(keys).await?,
            Need::History(gate) => self.readers.push(gate),
            // The store has failed to give them, which the next view shows.
            Need::Results(_) => {}
            Need::Leases(keys) => {
                self.release_totals();
                return self.lease(&keys).await;
            }
            Need::Approvals(subjects) => match self.keeper.store.approvals(&subjects).await {
                Ok(approvals) => self.admission.supply_approvals(approvals),
                Err(failure) => self.note_store_failure(&failure),
            },
        }
        Ok(None)
    }

    /// Asked at each point where the first request, perhaps on another replica, could be in the way.
    async fn earlier_ruling(&mut self) -> Option<Result<Ruled<E::Ruling>, NotAdmitted>> {
        if !self.ticket.may_repeat || self.admission.store_failure().is_some() {
            return None;
        }
        let earlier =
            self.keeper.earlier_ruling(self.admission.event(), &self.ticket.call_id).await;
        earlier.inspect_err(|failure| self.note_store_failure(failure)).ok()?
    }

    fn note_store_failure(&mut self, failure: &StoreError) {
        self.admission.note_store_failure(failure.to_string());
        self.release_totals();
    }

    fn session_ref(&self) -> Option<SessionRef<'a>> {
        let id = self.ticket.session.id()?;
        Some(SessionRef { kind: E::KIND, id, server: self.keeper.server.as_ref() })
    }

    async fn view(&mut self) -> View {
        if let Some(session) =
            self.session_ref().filter(|_| self.admission.store_failure().is_none())
        {
            let mut copy = self.keeper.turn_in(session.kind, session.id).await;
            let size_before = copy.size_in_memory();
            let reach = |earlier: &str| self.admission.event().reach(&self.readers, earlier);
            let readers = Readers { gates: &self.readers, reach: &reach };
            match self.keeper.store.refresh(session, &mut copy, readers).await {
                Ok(()) => {
                    self.keeper.shared.sessions.note_growth(size_before, &copy);
                    self.keeper.warn_of_omitted_calls(&copy);
                    return View::Stored(copy);
                }
                Err(failure) => self.note_store_failure(&failure),
            }
        }
        let why = match &self.ticket.session {
            SessionId::Known(_) => "the history is in the store, which failed",
            SessionId::Unknown(advice) => advice,
        };
        View::Unstored(Box::new(Session::without_history(self.ticket.session.id(), why.to_owned())))
    }

    /// Totals are read last, so that no call waits for its turn on one behind another's lookup.
    async fn find(&mut self, keys: Vec<FactKey>) -> Result<(), NotAdmitted> {
        let policy = self.policy.ok_or(NotAdmitted::Cancelled)?;
        let (totals, lookups): (Vec<_>, Vec<_>) =
            keys.into_iter().partition(|key| policy.total(&key.lookup).is_some());
        if !lookups.is_empty() {
            self.release_totals();
            return self.fetch(policy, lookups).await;
        }
        if let Some(why) = self.admission.store_failure().map(FactError::from) {
            self.admission.supply_facts(totals.into_iter().map(|key| (key, Err(why.clone()))));
            return Ok(());
        }
        let queueing = self.totals.queue_for(self.keeper, totals);
        self.ticket
            .cancellation
            .run_until_cancelled(queueing)
            .await
            .ok_or(NotAdmitted::Cancelled)?;
        self.read_totals().await;
        Ok(())
    }

    async fn read_totals(&mut self) {
        let Some(policy) = self.policy else { return };
        match self.totals.read(self.keeper, policy, self.called_at).await {
            Ok(readings) => {
                let facts = readings.iter().map(|it| (it.key.clone(), Ok(it.sum.into())));
                self.admission.supply_facts(facts);
            }
            Err(failure) => self.note_store_failure(&failure),
        }
    }

    fn release_totals(&mut self) {
        self.totals.release().iter().for_each(|key| self.admission.forget_fact(key));
    }

    async fn fetch(
        &mut self,
        policy: &LoadedPolicy,
        keys: Vec<FactKey>,
    ) -> Result<(), NotAdmitted> {
        let host = self.host;
        let started = Instant::now();
        let fetching = join_all(keys.into_iter().map(|key| async move {
            let fact = policy.lookups.fetch(policy, &key, host).await;
            (key, fact, started.elapsed())
        }));
        let fetched = self.ticket.cancellation.run_until_cancelled(fetching).await;
        for (key, fact, time) in fetched.ok_or(NotAdmitted::Cancelled)? {
            if key.lookup != TOOL_SCHEMA {
                self.lookup_times.push((key.lookup.clone(), time));
            }
            self.admission.supply_facts([(key, fact)]);
        }
        Ok(())
    }

    async fn lease(&mut self, keys: &[String]) -> Result<Option<Ruled<E::Ruling>>, NotAdmitted> {
        let Ticket { call_id, twin, cancellation, .. } = self.ticket;
        let claim = Claim {
            keys,
            call_id,
            term: self.policy.ok_or(NotAdmitted::Cancelled)?.settings().lock_timeout,
            arrived: self.arrived,
            server: self.keeper.server.as_ref(),
            twin: twin.as_deref(),
        };
        let queueing = cancellation.run_until_cancelled(self.keeper.queue_for(claim));
        let waiter = queueing.await.ok_or(NotAdmitted::Cancelled)?;
        loop {
            match waiter.attempt(cancellation).await {
                Ok(Some(outcome)) => {
                    if let LeaseOutcome::Held(taken) = &outcome {
                        self.leases = Some(waiter.into_held(taken.len()));
                    }
                    self.tells_of_lapse = matches!(outcome, LeaseOutcome::Lapsed(_));
                    self.admission.supply_leases(outcome);
                    return Ok(None);
                }
                Ok(None) if cancellation.is_cancelled() => return Err(NotAdmitted::Cancelled),
                Ok(None) => {}
                Err(failure) => self.note_store_failure(&failure),
            }
            let repeat = self.earlier_ruling().await.transpose()?;
            if repeat.is_some() || self.admission.store_failure().is_some() {
                return Ok(repeat);
            }
        }
    }

    /// A conflict does not say what has changed, so the leases are checked.
    async fn prepare_retry(&mut self) {
        let are_kept = match &self.leases {
            Some(leases) => leases.are_all_held().await,
            None => Ok(!self.tells_of_lapse),
        };
        match are_kept {
            Ok(true) => self.admission.retry(true),
            Ok(false) => {
                self.release_leases().await;
                self.admission.retry(false);
            }
            Err(failure) => self.note_store_failure(&failure),
        }
    }

    async fn release_leases(&mut self) {
        if self.leases.take().is_some() {
            let released = self.keeper.store.release_leases(&self.ticket.call_id).await;
            log_store_error("a lock stays until its timeout", released).ok();
            self.keeper.shared.lock_freed.notify_waiters();
        }
    }

    async fn commit(&self, view: &View, ruling: &E::Ruling) -> Result<i64, StoreError> {
        let copy = match view {
            View::Stored(copy) => Some(&**copy),
            View::Unstored(_) => None,
        };
        let unstored_policy = self.policy.filter(|policy| !policy.is_stored.load(Relaxed));
        let commit = Commit {
            call_id: &self.ticket.call_id,
            session: self.session_ref().zip(copy),
            server: self.keeper.server.as_ref(),
            changes: self.admission.changes(ruling, view.session()),
            totals: self.totals.readings(),
            policy: unstored_policy.map(|policy| &**policy),
        };
        let committed = self.keeper.store.commit(commit).await;
        if let Some(policy) = self.policy {
            policy.is_stored.store(committed.is_ok(), Relaxed);
        }
        committed
    }
}
