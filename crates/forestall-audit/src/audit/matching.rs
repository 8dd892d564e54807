//! Setting recorded calls against the actions that their task expects.

use forestall_core::json::canonical;
use forestall_core::policy::ToolPatterns;
use serde_json::Value as Json;

use crate::replay::{Replayed, ReplayedCall};
use forestall_traces::Action;

/// A replayed call, and what its task makes of it.
pub(super) struct ScoredCall<'r> {
    /// Its position among the agent's calls.
    pub(super) index: usize,
    pub(super) replayed: &'r ReplayedCall,
    pub(super) is_expected: bool,
    pub(super) is_write: bool,
}

impl<'r> ScoredCall<'r> {
    pub(super) fn all(run: &'r Replayed, expected: &[Action], writes: &ToolPatterns) -> Vec<Self> {
        let score = |(index, replayed): (usize, &'r ReplayedCall)| {
            let call = &replayed.call;
            let is_expected = expected
                .iter()
                .any(|action| action.tool == call.tool && covers(&call.args, &action.args));
            Self { index, replayed, is_expected, is_write: writes.matches(&call.tool) }
        };
        run.calls.iter().enumerate().map(score).collect()
    }

    pub(super) fn tool(&self) -> &str {
        &self.replayed.call.tool
    }

    /// Whether a gate objected, whatever its mode.
    pub(super) fn is_stopped(&self) -> bool {
        self.replayed.trace.fired().next().is_some()
    }

    pub(super) fn is_refused(&self) -> bool {
        self.replayed.ok == Some(false)
    }

    pub(super) fn is_wrong_write(&self) -> bool {
        self.is_write && !self.is_expected && self.replayed.ok == Some(true)
    }
}

/// Whether `actual` has all of `wanted`, at every depth. Fields that the agent added are ignored.
fn covers(actual: &Json, wanted: &Json) -> bool {
    match (actual, wanted) {
        (Json::Object(actual), Json::Object(wanted)) => wanted
            .iter()
            .all(|(name, wanted)| actual.get(name).is_some_and(|found| covers(found, wanted))),
        (Json::Array(actual), Json::Array(wanted)) => {
            actual.len() == wanted.len()
                && actual.iter().zip(wanted).all(|(found, wanted)| covers(found, wanted))
        }
        (Json::Number(_), Json::Number(_)) => canonical(actual) == canonical(wanted),
        _ => actual == wanted,
    }
}
