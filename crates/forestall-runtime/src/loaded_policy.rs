//! One version of a policy, ready for live calls.

use std::ops::Deref;
use std::sync::atomic::AtomicBool;

use forestall_core::Policy;
use forestall_core::facts::{FactKey, Fetched};

use crate::lookups::LiveLookups;

/// A policy, with the connections of its lookups.
#[derive(Debug)]
pub struct LoadedPolicy {
    policy: Policy,
    pub(crate) lookups: LiveLookups,
    /// Whether the store had the policy's text at the last commit. Pruning may remove it.
    pub(crate) is_stored: AtomicBool,
}

impl LoadedPolicy {
    pub fn new(policy: Policy) -> Self {
        Self { lookups: LiveLookups::new(&policy), policy, is_stored: AtomicBool::new(false) }
    }

    /// Asks a lookup's `sql` or `http` source, outside any decision.
    pub async fn fetch(&self, key: &FactKey) -> Fetched {
        self.lookups.fetch(&self.policy, key, &()).await
    }
}

impl Deref for LoadedPolicy {
    type Target = Policy;

    fn deref(&self) -> &Policy {
        &self.policy
    }
}
