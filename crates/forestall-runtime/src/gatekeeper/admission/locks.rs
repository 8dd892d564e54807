//! Taking a call's locks before its gates run.

use std::time::{Duration, Instant};

use forestall_core::engine::{EvaluationError, Setback, Step};
use forestall_core::policy::fingerprint;

use super::{Admission, Stop};
use crate::gatekeeper::Request;

/// How often a lock that another process holds is tried.
const LEASE_POLL: Duration = Duration::from_millis(20);

impl Admission<'_> {
    pub(super) async fn lock(&mut self) -> Result<(), Stop> {
        let locks = loop {
            let view = self.view().await;
            let step = self
                .ask(view.session(), |question| self.edition.policy.locks(question, &self.facts));
            drop(view);
            match step {
                Step::Done(locks) => break locks,
                Step::Needs(keys) => self.fetch(keys).await?,
            }
        };
        // Whatever was read before the lock may have changed by the time that it is held.
        self.facts.clear();
        self.setbacks.extend(locks.setbacks);
        let mut keys: Vec<_> = locks.keys.iter().map(|key| fingerprint(key)).collect();
        keys.sort_unstable();
        self.locking = locks.gates;
        match &self.store_failure {
            Some(why) => self.fail_locks(&EvaluationError::of_store(why)),
            None if keys.is_empty() => {}
            None => self.lease(&keys).await?,
        }
        Ok(())
    }

    pub(super) fn fail_locks(&mut self, error: &EvaluationError) {
        let setbacks = self.locking.drain(..).map(|gate| Setback { gate, error: error.clone() });
        self.setbacks.extend(setbacks);
    }

    async fn lease(&mut self, keys: &[String]) -> Result<(), Stop> {
        let Request { call_id, cancellation, .. } = self.request;
        let mut turns = Vec::new();
        for key in keys {
            turns.push(
                cancellation
                    .run_until_cancelled(self.keeper.lock_queue.take(key))
                    .await
                    .ok_or(Stop::Cancelled)?,
            );
        }
        let (term, started) = (self.edition.policy.settings().lock_timeout, Instant::now());
        // Every holder runs out within one term, so a longer wait means losing to other processes.
        while started.elapsed() < term.saturating_mul(2) {
            let freed = self.keeper.lock_freed.notified();
            match self.keeper.store.try_lease(keys, call_id, term).await {
                Ok(false) => self.stop_if_repeated().await?,
                Ok(true) => {
                    self.may_hold_locks = true;
                    return Ok(());
                }
                Err(failure) => {
                    self.note_store_failure(&failure);
                    return Ok(());
                }
            }
            let _ = cancellation
                .run_until_cancelled(tokio::time::timeout(LEASE_POLL, freed))
                .await
                .ok_or(Stop::Cancelled)?;
        }
        let why = "other calls kept its lock for longer than twice the `lock_timeout`";
        self.fail_locks(&EvaluationError::outside(why).as_limit());
        Ok(())
    }
}
