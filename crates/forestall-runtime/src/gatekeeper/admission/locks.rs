//! Taking a call's locks before its gates run.

use std::time::{Duration, Instant};

use forestall::internal::{Setback, Step, fingerprint};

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
        if keys.is_empty() || self.store_failed { Ok(()) } else { self.lease(&keys).await }
    }

    async fn lease(&mut self, keys: &[String]) -> Result<(), Stop> {
        let Request { call_id, cancellation, call, .. } = self.request;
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
        let locking = self.edition.policy.gates_on(&call.tool).filter(|gate| gate.has_lock());
        self.setbacks.extend(locking.map(|gate| Setback {
            gate: Some(gate.name.clone()),
            message:
                "other calls kept its lock for longer than twice the `lock_timeout`".to_owned(),
            is_limit: true,
        }));
        Ok(())
    }
}
