//! The totals that a call has read, and its turn on each of their keys.

use forestall_core::Timestamp;
use forestall_core::facts::FactKey;
use forestall_core::policy::Policy;
use forestall_store::{Reading, StoreError};
use tokio::sync::OwnedMutexGuard;

use super::Gatekeeper;

/// A commit fails if a total has changed since it was read. The calls of one process take turns
/// from the reading to the commit, so that only other processes can bring that about.
#[derive(Default)]
pub(super) struct HeldTotals {
    keys: Vec<FactKey>,
    turns: Vec<OwnedMutexGuard<()>>,
    readings: Vec<Reading>,
}

impl HeldTotals {
    /// Waits for the turn on `more` keys, and on those that it held.
    pub(super) async fn queue_for(&mut self, keeper: &Gatekeeper, more: Vec<FactKey>) {
        self.keys.extend(more);
        // All are taken anew and in one order, so two calls cannot each wait for the other.
        self.turns.clear();
        let mut names: Vec<_> = self.keys.iter().map(FactKey::to_string).collect();
        names.sort();
        names.dedup();
        for name in names {
            self.turns.push(keeper.shared.totals.take(&name).await);
        }
    }

    /// Reads all its keys afresh.
    pub(super) async fn read(
        &mut self,
        keeper: &Gatekeeper,
        policy: &Policy,
        at: Timestamp,
    ) -> Result<&[Reading], StoreError> {
        let wanted = self.keys.iter().filter_map(|key| Some((policy.total(&key.lookup)?, key)));
        let wanted: Vec<_> = wanted.collect();
        if !wanted.is_empty() {
            self.readings = keeper.store.read_totals(&wanted, keeper.server.as_ref(), at).await?;
        }
        Ok(&self.readings)
    }

    pub(super) fn readings(&self) -> &[Reading] {
        &self.readings
    }

    /// Gives up its turns, and names the keys whose readings are then out of date.
    pub(super) fn release(&mut self) -> Vec<FactKey> {
        std::mem::take(self).keys
    }
}
