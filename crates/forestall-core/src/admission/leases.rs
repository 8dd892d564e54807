//! What comes of asking for a call's locks, and what that means for its gates.

use std::time::Duration;

use jiff::Timestamp;

use super::Inputs;
use crate::engine::{EvaluationError, LockError};

/// The answer to [`Need::Leases`](super::Need::Leases).
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LeaseOutcome {
    /// These keys were taken. Any other is held for the very same call already.
    Held(Vec<String>),
    /// Calls come one at a time, so there is nobody to keep out.
    Uncontested,
    /// Other calls held a key for as long as a call may wait.
    TimedOut,
    /// Nothing was taken, because these leases ran out with no outcome.
    Lapsed(Vec<Lapse>),
}

/// A lease that ran out after its call had gone ahead. Nobody knows whether that call ran.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lapse {
    pub key: String,
    pub call_id: String,
    pub tool: String,
    pub at: Timestamp,
}

#[derive(Clone, Debug)]
pub enum LeaseChange {
    /// The call goes ahead, provided that it still holds these keys. They get a new term.
    Keep {
        keys: Vec<String>,
        term: Duration,
    },
    Release,
    /// The call has been told of these lapses, so those that come later need not be.
    Tell(Vec<Lapse>),
}

impl Inputs {
    pub(super) fn lock_keys(&self) -> Vec<String> {
        match &self.locks {
            Some(locks) if !locks.by_gate.is_empty() => locks.keys().into_iter().collect(),
            _ => Vec::new(),
        }
    }

    /// Why gates do not have their locks.
    pub(super) fn lock_errors(&self) -> Vec<LockError> {
        let Some(locks) = &self.locks else { return Vec::new() };
        let mut errors = locks.errors.clone();
        let error = match (&self.store_failure, &self.leases) {
            (Some(why), _) => EvaluationError::of_store(why),
            (_, Some(LeaseOutcome::TimedOut)) => {
                let why = "another call on the same record is still running, after a wait of twice the `lock_timeout`";
                EvaluationError::outside(why).as_limit()
            }
            _ => return errors,
        };
        let of_gate = |gate: &String| LockError { gate: gate.clone(), error: error.clone() };
        errors.extend(locks.by_gate.keys().map(of_gate));
        errors
    }

    /// The lapse to tell the call of, as an error of a gate that gave its key.
    pub(super) fn lapse(&self) -> Option<LockError> {
        let Some(LeaseOutcome::Lapsed(lapses)) = &self.leases else { return None };
        let Lapse { key, tool, at, .. } = lapses.first()?;
        let (gate, _) = self.locks.as_ref()?.by_gate.iter().find(|(_, keys)| keys.contains(key))?;
        Some(LockError { gate: gate.clone(), error: EvaluationError::lapsed(tool, *at) })
    }

    pub(super) fn lease_change(&self, proceeds: bool, term: Duration) -> Option<LeaseChange> {
        match self.leases.as_ref()? {
            LeaseOutcome::Held(keys) if proceeds => {
                Some(LeaseChange::Keep { keys: keys.clone(), term })
            }
            LeaseOutcome::Held(_) => Some(LeaseChange::Release),
            LeaseOutcome::Lapsed(lapses) => Some(LeaseChange::Tell(lapses.clone())),
            LeaseOutcome::Uncontested | LeaseOutcome::TimedOut => None,
        }
    }
}
