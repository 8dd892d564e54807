//! The keys that a call must hold from its lookups to its result.

use std::collections::BTreeSet;

use forestall_expr::{Arena, Cause, Evaluator};
use serde_json::Value as Json;

use super::host::DecisionHost;
use super::{Question, Setback, Step};
use crate::facts::FactTable;
use crate::policy::Policy;

/// A call's lock keys, and the locks whose keys could not be evaluated.
#[derive(Clone, Debug, Default)]
#[doc(hidden)]
pub struct Locks {
    pub keys: BTreeSet<String>,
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
                    Err(failure) => locks.setbacks.push(Setback {
                        gate: Some(gate.name.clone()),
                        message: format!("in the lock: {failure}"),
                        is_limit: failure.cause() == Cause::Limit,
                    }),
                }
            }
            if keys.len() <= self.settings.max_lookups.max(1) {
                locks.keys.append(&mut keys);
            } else {
                let (gate, message) = (Some(gate.name.clone()), "the call has too many lock keys");
                locks.setbacks.push(Setback { gate, message: message.to_owned(), is_limit: true });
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
