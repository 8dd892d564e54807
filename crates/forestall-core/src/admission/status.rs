//! The admission of a status.

use jiff::Timestamp;

use super::{Changes, Event, Inputs, Step};
use crate::record::{Entry, Kind, StatusEntry};
use crate::session::Session;
use crate::status::{StatusDecision, StatusGate};

/// A status that an agent has emitted, before its gate. Its session is the pipeline's run.
#[derive(Clone, Copy, Debug)]
pub struct EmittedStatus<'a> {
    pub gate: &'a StatusGate,
    pub agent: &'a str,
    pub status: Option<&'a str>,
    pub at: Timestamp,
}

impl Event for EmittedStatus<'_> {
    type Ruling = StatusDecision;

    const KIND: Kind = Kind::Status;

    fn rule(&self, run: &Session, inputs: &Inputs) -> Step<StatusDecision> {
        let mut decision = self.gate.decide(self.agent, self.status, self.at);
        if run.id().is_some() && inputs.store_failure.is_none() {
            self.gate.apply_cap(&mut decision, run.streak(self.agent));
        }
        Ok(decision)
    }

    fn proceeds(decision: &StatusDecision) -> bool {
        decision.verdict.proceeds()
    }

    fn changes(&self, decision: &StatusDecision, run: &Session, _: &Inputs) -> Changes {
        let mut streak = run.streak(self.agent).clone();
        streak.advance_past_status(decision);
        let entry = Entry::Status(StatusEntry {
            version: self.gate.version(),
            mode: self.gate.mode(),
            decision: decision.clone(),
        });
        Changes {
            at: self.at,
            entry,
            streak,
            call: None,
            shares: Vec::new(),
            messages: Vec::new(),
            leases: None,
            approvals: None,
        }
    }

    fn ruling_in(&self, entry: Entry) -> Option<StatusDecision> {
        let Entry::Status(StatusEntry { decision, .. }) = entry else { return None };
        let status = self.status.filter(|status| !status.is_empty());
        (decision.agent == self.agent && decision.status.as_deref() == status).then_some(decision)
    }
}
