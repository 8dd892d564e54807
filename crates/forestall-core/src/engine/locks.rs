//! The keys that a call must hold from its lookups to its result.

use std::collections::BTreeSet;

use forestall_expr::{Arena, Evaluator, Wanted};
use serde_json::Value as Json;

use super::blame::blame;
use super::host::DecisionHost;
use super::{EvaluationError, Question, Setback, Step};
use crate::facts::FactTable;
use crate::policy::Policy;

/// A call's lock keys, and the locks whose keys could not be evaluated.
#[derive(Clone, Debug, Default)]
pub struct Locks {
    pub keys: BTreeSet<String>,
    /// The gates that gave those keys.
    pub gates: Vec<String>,
    pub setbacks: Vec<Setback>,
}

#[doc(hidden)]
impl Policy {
    pub fn locks(&self, question: &Question<'_>, fetched: &FactTable) -> Step<Locks> {
        let arena = Arena::new();
        let workspace = &mut self.settings.workspace(&arena);
        let mut host = DecisionHost::new(self, question, fetched, &arena);
        let mut locks = Locks::default();
        for gate in self.gates_on(&question.call.tool) {
            host.start_gate();
            workspace.refill();
            let mut evaluator = Evaluator::new(&mut host, workspace);
            let mut keys = BTreeSet::new();
            for lock in &gate.locks {
                let value = evaluator.evaluate(lock, &[]);
                let needs = std::mem::take(&mut evaluator.host.needs);
                match value.and_then(|value| value.to_json(evaluator.workspace)) {
                    Ok(Json::Array(list)) => keys.extend(list.into_iter().filter_map(key_text)),
                    Ok(key) => keys.extend(key_text(key)),
                    Err(_) if !needs.is_empty() => return Step::Needs(needs),
                    Err(failure) => {
                        let Evaluator { host, workspace, .. } = &mut evaluator;
                        let mut error = blame(&failure, lock, Wanted::Value, host, workspace);
                        if !host.needs.is_empty() {
                            return Step::Needs(std::mem::take(&mut host.needs));
                        }
                        error.message.insert_str(0, "in the lock: ");
                        locks.setbacks.push(Setback { gate: gate.name.clone(), error });
                    }
                }
            }
            if keys.len() > self.settings.max_lookups.max(1) {
                let error = EvaluationError::too_large("the call has too many lock keys");
                locks.setbacks.push(Setback { gate: gate.name.clone(), error });
            } else if !keys.is_empty() {
                locks.gates.push(gate.name.clone());
                locks.keys.append(&mut keys);
            }
        }
        Step::Done(locks)
    }
}

/// `7` and `"7"` name one record to a lenient tool, so they are one key. `null` is no key.
fn key_text(key: Json) -> Option<String> {
    match key {
        Json::Null => None,
        Json::String(text) => Some(text),
        other => Some(other.to_string()),
    }
}
