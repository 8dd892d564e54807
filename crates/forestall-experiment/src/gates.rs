//! The gates of one trial, over a store of their own, so that no total outlasts it.

use std::sync::Arc;

use forestall_core::admission::EmittedStatus;
use forestall_core::{Call, StatusDecision, StatusGate, Timestamp};
use forestall_runtime::lookups::HostLookups;
use forestall_runtime::{Admitted, Gatekeeper, LoadedPolicy, Request, SessionId, Ticket};
use forestall_store::Store;

use crate::error::TrialError;

const SESSION: &str = "trial";

pub(crate) struct Gates<'a> {
    keeper: Gatekeeper,
    policy: &'a Arc<LoadedPolicy>,
}

impl<'a> Gates<'a> {
    pub(crate) fn new(policy: &'a Arc<LoadedPolicy>) -> Result<Self, TrialError> {
        Ok(Self { keeper: Gatekeeper::new(Store::at(Some(":memory:"))?.inline()), policy })
    }

    pub(crate) async fn admit(
        &self,
        call: Call,
        lookups: &dyn HostLookups,
    ) -> Result<Admitted, TrialError> {
        let request = Request::new(call, SessionId::known(SESSION));
        Ok(self.keeper.admit_call(self.policy, &request, lookups).await?)
    }

    pub(crate) async fn admit_status(
        &self,
        gate: &StatusGate,
        agent: &str,
        status: Option<&str>,
        at: Timestamp,
    ) -> Result<StatusDecision, TrialError> {
        let ticket = Ticket::of_status(Some(SESSION), None);
        let emitted = EmittedStatus { gate, agent, status, at };
        Ok(self.keeper.admit_status(emitted, &ticket).await?.decision)
    }
}
