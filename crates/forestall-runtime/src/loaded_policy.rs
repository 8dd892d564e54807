//! One version of a policy, ready for live calls.

use std::ops::Deref;
use std::sync::atomic::AtomicBool;

use forestall_core::Policy;
use forestall_core::facts::FactError;
use forestall_core::policy::Lookup;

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

    /// Whether a lookup's live source answers, outside any decision.
    pub async fn probe(&self, lookup: &Lookup) -> Result<(), FactError> {
        self.lookups.probe(&self.policy, lookup).await
    }
}

impl Deref for LoadedPolicy {
    type Target = Policy;

    fn deref(&self) -> &Policy {
        &self.policy
    }
}
