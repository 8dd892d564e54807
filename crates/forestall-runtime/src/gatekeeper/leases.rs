//! Waiting for a call's leases, and keeping them for as long as the call is alive.

use std::time::Duration;

use forestall_core::admission::LeaseOutcome;
use forestall_store::{Claim, Store, StoreError};
use tokio::sync::OwnedMutexGuard;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{Gatekeeper, log_store_error};

/// How often a lock that another process holds is tried.
const POLL: Duration = Duration::from_millis(20);
/// A lease outlives one renewal that fails.
const RENEWALS_PER_TERM: u32 = 3;

/// A call that is first in this process's queue for each of its keys.
pub(super) struct Waiter<'a> {
    keeper: &'a Gatekeeper,
    claim: Claim<'a>,
    turns: Vec<OwnedMutexGuard<Option<Instant>>>,
    /// When it arrived or, if that is later, when the queue last moved.
    waiting_since: Instant,
}

impl Gatekeeper {
    /// The keys are in order, so two calls cannot each wait for the other.
    pub(super) async fn queue_for<'a>(&'a self, claim: Claim<'a>) -> Waiter<'a> {
        let arrived = Instant::now();
        let mut turns = Vec::new();
        for key in claim.keys {
            turns.push(self.shared.locks.take(key).await);
        }
        let waiting_since = turns.iter().filter_map(|turn| **turn).fold(arrived, Instant::max);
        Waiter { keeper: self, claim, turns, waiting_since }
    }
}

impl Waiter<'_> {
    /// Tries once. `None` comes after a short wait for the holder.
    pub(super) async fn attempt(
        &self,
        cancellation: &CancellationToken,
    ) -> Result<Option<LeaseOutcome>, StoreError> {
        let freed = self.keeper.shared.lock_freed.notified();
        if let Some(outcome) = self.keeper.store.take_leases(self.claim).await? {
            return Ok(Some(outcome));
        }
        // The lease of a holder that has died runs out within one term.
        if self.waiting_since.elapsed() >= self.claim.term.saturating_mul(2) {
            return Ok(Some(LeaseOutcome::TimedOut));
        }
        cancellation.run_until_cancelled(timeout(POLL, freed)).await;
        Ok(None)
    }

    pub(super) fn into_held(mut self, count: usize) -> HeldLeases {
        self.turns.iter_mut().for_each(|turn| **turn = Some(Instant::now()));
        let Claim { call_id, term, .. } = self.claim;
        let store = self.keeper.store.clone();
        let renewal = Renewal::start(store.clone(), call_id.to_owned(), term);
        HeldLeases { renewal, store, call_id: call_id.to_owned(), count, term }
    }
}

/// The leases of a call that is being ruled on.
pub(super) struct HeldLeases {
    pub(super) renewal: Renewal,
    store: Store,
    call_id: String,
    count: usize,
    term: Duration,
}

impl HeldLeases {
    /// False if one ran out, as while the process was frozen, and another call took it.
    pub(super) async fn are_all_held(&self) -> Result<bool, StoreError> {
        let renewed = self.store.renew_leases(&self.call_id, self.term).await?;
        Ok(renewed.map_or(0, |renewed| renewed.count) == self.count)
    }
}

/// Renews a call's leases until it is dropped, or until none is left.
#[derive(Debug)]
pub(super) struct Renewal {
    _stop: DropGuard,
}

impl Renewal {
    pub(super) fn start(store: Store, call_id: String, term: Duration) -> Self {
        let stop = CancellationToken::new();
        tokio::spawn(stop.clone().run_until_cancelled_owned(async move {
            loop {
                sleep(term / RENEWALS_PER_TERM).await;
                let renewed = store.renew_leases(&call_id, term).await;
                if let Ok(None) = log_store_error("a lock was not renewed", renewed) {
                    return;
                }
            }
        }));
        Self { _stop: stop.drop_guard() }
    }
}
