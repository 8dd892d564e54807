//! The keys that a call must hold from its lookups to its result.

use std::collections::{BTreeMap, BTreeSet};

use forestall_expr::{Arena, Evaluator, Wanted, Workspace};
use serde_json::Value as Json;

use super::blame::blame;
use super::host::DecisionHost;
use super::{EvaluationError, Question};
use crate::admission::Step;
use crate::facts::FactTable;
use crate::policy::{Gate, Policy};
use crate::verdict::Mode;

/// A call's lock keys, and the locks whose keys could not be evaluated.
#[derive(Clone, Debug, Default)]
pub struct Locks {
    /// Each enforced gate that gave keys, with those.
    pub(crate) by_gate: BTreeMap<String, BTreeSet<String>>,
    pub(crate) errors: Vec<LockError>,
}

/// Why a gate does not have its lock.
#[derive(Clone, Debug)]
pub struct LockError {
    pub(crate) gate: String,
    pub(crate) error: EvaluationError,
}

impl Locks {
    /// In order, and each once.
    pub(crate) fn keys(&self) -> BTreeSet<String> {
        self.by_gate.values().flatten().cloned().collect()
    }
}

impl Policy {
    /// A gate's `when` does not count: a call that it excuses still changes the record.
    pub(crate) fn locks(&self, question: &Question<'_>, fetched: &FactTable) -> Step<Locks> {
        let arena = Arena::new();
        let workspace = &mut self.settings.workspace(&arena);
        let mut host = DecisionHost::new(self, question, fetched, &arena);
        let mut locks = Locks::default();
        for gate in self.gates_for(question.call) {
            let keys = keys_of(gate, &mut host, workspace, &mut locks.errors)?;
            // A gate in warn mode never delays a call.
            if !keys.is_empty() && question.mode_of(gate) == Mode::Enforce {
                locks.by_gate.insert(gate.name.clone(), keys);
            }
        }
        Ok(locks)
    }
}

fn keys_of<'a>(
    gate: &'a Gate,
    host: &mut DecisionHost<'a>,
    workspace: &mut Workspace<'a>,
    errors: &mut Vec<LockError>,
) -> Step<BTreeSet<String>> {
    host.start_budget(Some(gate), workspace);
    let mut keys = BTreeSet::new();
    let mut fail = |error| errors.push(LockError { gate: gate.name.clone(), error });
    for lock in &gate.locks {
        let value = Evaluator::new(host, workspace).evaluate(lock, &[]);
        match value.and_then(|value| value.to_json(workspace)) {
            Ok(Json::Array(list)) => keys.extend(list.into_iter().filter_map(key_text)),
            Ok(key) => keys.extend(key_text(key)),
            Err(failure) => {
                host.needs.ask()?;
                let mut error = blame(&failure, lock, Wanted::Value, host, workspace);
                host.needs.ask()?;
                error.message.insert_str(0, "in the lock: ");
                fail(error);
            }
        }
        host.needs.clear();
    }
    if keys.len() > host.policy.settings.max_lookups.max(1) {
        fail(EvaluationError::too_large("the call has too many lock keys"));
        keys.clear();
    }
    Ok(keys)
}

/// `7` and `"7"` name one record to a lenient tool, so they are one key. `null` is no key.
fn key_text(key: Json) -> Option<String> {
    match key {
        Json::Null => None,
        Json::String(text) => Some(text),
        other => Some(other.to_string()),
    }
}
