//! Admission: the one path from an event to its ruling, which every interface drives.
//!
//! It is a state machine with no I/O and no clock. A driver calls [`Admission::step`], meets the
//! [`Need`] that it names, and steps again. The ruling then gives the [`Changes`] to commit.
//! [`Admission::run_in_memory`] is one driver, and the runtime's gatekeeper is the other.

mod approvals;
mod changes;
mod leases;
mod status;
mod tool_call;

use std::borrow::Cow;

use forestall_expr::Fields;
use serde_json::Value as Json;

pub use self::approvals::{ApprovalChange, ApprovalState, Confirmation, Prompt};
pub use self::changes::{Changes, NewCall};
pub use self::leases::{Lapse, LeaseChange, LeaseOutcome};
pub use self::status::EmittedStatus;
pub use self::tool_call::ToolCall;
use crate::engine::Locks;
use crate::facts::{FactKey, FactTable, Fetched};
use crate::record::{Entry, Kind};
use crate::session::Session;

/// What admission must have before it can go on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Need {
    /// These facts, which can be fetched side by side. Some may be totals.
    Facts(Vec<FactKey>),
    /// The session, with as much of its history as the gate of this name can read.
    History(String),
    /// The results of these entries of the history.
    Results(Vec<usize>),
    /// A lease on each of these lock keys.
    Leases(Vec<String>),
    /// What people have said of the call, under any of these subjects.
    Approvals(Vec<String>),
}

/// A result, or what is needed to get to it.
pub type Step<T> = Result<T, Need>;

/// Something that an agent does, and that gates rule on.
pub trait Event {
    type Ruling;

    const KIND: Kind;

    /// The locks to hold before any gate runs.
    fn locks(&self, _session: &Session, _inputs: &Inputs) -> Step<Locks> {
        Ok(Locks::default())
    }

    /// What these gates can read of an earlier call of this tool.
    fn reach(&self, _gates: &[String], _earlier: &str) -> Option<Fields> {
        None
    }

    fn confirmation(&self) -> Option<&Confirmation> {
        None
    }

    fn rule(&self, session: &Session, inputs: &Inputs) -> Step<Self::Ruling>;

    fn proceeds(ruling: &Self::Ruling) -> bool;

    fn changes(&self, ruling: &Self::Ruling, session: &Session, inputs: &Inputs) -> Changes;

    /// The ruling in a stored entry, if that is about the very same event.
    fn ruling_in(&self, entry: Entry) -> Option<Self::Ruling>;

    /// Likewise for a call in the history that has no entry, because no gate looked at it.
    fn ruling_on_ungated(&self, _tool: &str, _args: &Json) -> Option<Self::Ruling> {
        None
    }
}

/// What a driver has supplied so far.
#[derive(Debug, Default)]
pub struct Inputs {
    facts: FactTable,
    /// `None` until the keys have been evaluated.
    locks: Option<Locks>,
    leases: Option<LeaseOutcome>,
    approvals: Option<ApprovalState>,
    store_failure: Option<String>,
}

/// One event on its way to a ruling.
#[derive(Debug)]
pub struct Admission<E> {
    event: E,
    inputs: Inputs,
}

impl<E: Event> Admission<E> {
    pub fn new(event: E) -> Self {
        Self { event, inputs: Inputs::default() }
    }

    pub fn event(&self) -> &E {
        &self.event
    }

    /// Rules on the event in `session`. The session may differ from one step to the next.
    pub fn step(&mut self, session: &Session) -> Step<E::Ruling> {
        if self.inputs.locks.is_none() {
            self.inputs.locks = Some(self.event.locks(session, &self.inputs)?);
        }
        let keys = self.inputs.lock_keys();
        if !keys.is_empty() && self.inputs.leases.is_none() && self.store_failure().is_none() {
            return Err(Need::Leases(keys));
        }
        self.event.rule(session, &self.inputs)
    }

    /// What to commit for the ruling that the last step gave in `session`.
    pub fn changes(&self, ruling: &E::Ruling, session: &Session) -> Changes {
        self.event.changes(ruling, session, &self.inputs)
    }

    pub fn supply_facts(&mut self, facts: impl IntoIterator<Item = (FactKey, Fetched)>) {
        self.inputs.facts.extend(facts);
    }

    /// The fact is asked for again if a rule still needs it.
    pub fn forget_fact(&mut self, key: &FactKey) {
        self.inputs.facts.remove(key);
    }

    pub fn supply_leases(&mut self, outcome: LeaseOutcome) {
        if matches!(outcome, LeaseOutcome::Held(_)) {
            // Whatever was read before the lock may have changed while the call waited.
            self.inputs.facts.clear();
        }
        self.inputs.leases = Some(outcome);
    }

    pub fn supply_approvals(&mut self, mut approvals: ApprovalState) {
        self.event.confirmation().inspect(|confirmation| approvals.accept(confirmation));
        self.inputs.approvals = Some(approvals);
    }

    /// The commit came too late, so what it rested on is asked for again. Facts stay good for as
    /// long as the call `kept_leases`.
    pub fn retry(&mut self, kept_leases: bool) {
        self.inputs.approvals = None;
        if !kept_leases {
            self.inputs.leases = None;
        }
    }

    /// The event is then ruled on with no leases and no approvals, and nothing is committed.
    pub fn note_store_failure(&mut self, why: String) {
        // An approval that cannot be spent could be used again.
        self.inputs.approvals = None;
        self.inputs.store_failure = Some(why);
    }

    pub fn store_failure(&self) -> Option<&str> {
        self.inputs.store_failure.as_deref()
    }

    /// Drives admission where events come one at a time, and there is no store or person to ask.
    pub fn run_in_memory(
        mut self,
        session: &Session,
        mut fetch: impl FnMut(&[FactKey]) -> Vec<Fetched>,
    ) -> E::Ruling {
        let mut session = Cow::Borrowed(session);
        loop {
            match self.step(&session) {
                Ok(ruling) => return ruling,
                Err(Need::Facts(keys)) => {
                    let facts = fetch(&keys);
                    self.supply_facts(keys.into_iter().zip(facts));
                }
                Err(Need::History(_) | Need::Results(_)) => {
                    let why = "the history was not read".to_owned();
                    session = Cow::Owned(Session::without_history(session.id(), why));
                }
                Err(Need::Leases(_)) => self.supply_leases(LeaseOutcome::Uncontested),
                Err(Need::Approvals(_)) => self.supply_approvals(ApprovalState::default()),
            }
        }
    }
}
