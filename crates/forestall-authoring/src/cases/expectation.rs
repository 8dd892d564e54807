//! What a case expects of its decision.

use forestall_core::engine::Ruling;
use forestall_core::{Cause, Decision, Verdict};
use serde::{Deserialize, Serialize};

#[derive(Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Expectation {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) verdict: Option<Verdict>,
    /// Gates that do not object, whatever the others do.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) passes: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) gate: Option<String>,
    /// Text that the message contains.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) message: Option<String>,
    /// By default none or, with a `cause`, any number.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) errors: Option<usize>,
    /// The cause of an evaluation error.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) cause: Option<Cause>,
}

impl Expectation {
    pub(super) fn mismatches(&self, decision: &Decision) -> Vec<String> {
        let Some(verdict) = self.verdict else { return Vec::new() };
        let mut mismatches: Vec<_> = self.wrong_outcome(verdict, decision).into_iter().collect();
        mismatches.extend(self.wrong_errors(decision));
        mismatches
    }

    /// `ruling` is that of every gate, so that none passes for not being reached.
    pub(super) fn gates_not_passed(&self, Ruling { decision, trace }: &Ruling) -> Vec<String> {
        let mismatch = |gate: &String| {
            let error = decision.errors.iter().find(|error| error.gate == *gate);
            let objection = trace.fired().find(|fired| fired.gate == *gate);
            let said = objection.and_then(|it| it.message.as_ref());
            let why = said.or(error.map(|error| &error.message))?.trim();
            Some(format!("expected gate `{gate}` to pass, got: {why}"))
        };
        self.passes.iter().filter_map(mismatch).collect()
    }

    fn wrong_errors(&self, Decision { errors, .. }: &Decision) -> Option<String> {
        if let Some(cause) = self.cause.filter(|it| errors.iter().all(|error| error.cause != *it)) {
            return Some(format!("expected an evaluation error of cause `{}`", cause.as_str()));
        }
        let expected = self.errors.or(self.cause.is_none().then_some(0))?;
        let noun = if expected == 1 { "error" } else { "errors" };
        (expected != errors.len())
            .then(|| format!("expected {expected} evaluation {noun}, got {}", errors.len()))
    }

    /// The first to differ of the verdict, the gate and the message. The rest follow from it.
    fn wrong_outcome(&self, verdict: Verdict, decision: &Decision) -> Option<String> {
        if verdict != decision.verdict {
            return Some(format!("expected `{verdict}`, got `{}`", decision.verdict));
        }
        let mut objections = objections(decision);
        if let Some(expected) = &self.gate {
            let gates: Vec<_> = objections.iter().map(|(gate, _)| *gate).collect();
            objections.retain(|(gate, _)| gate == expected);
            if objections.is_empty() {
                return Some(format!("expected gate `{expected}`, got `{}`", gates.join("`, `")));
            }
        }
        let text = self.message.as_deref()?.trim();
        let is_said = objections.iter().any(|(_, message)| message.contains(text));
        (!is_said).then(|| format!("expected a message that contains `{text}`"))
    }
}

/// Each gate and message that the verdict rests on.
fn objections(decision: &Decision) -> Vec<(&str, &str)> {
    if decision.verdict == Verdict::Warn {
        decision.warnings.iter().map(|warning| (&*warning.gate, &*warning.message)).collect()
    } else {
        decision.gate.as_deref().zip(decision.message.as_deref()).into_iter().collect()
    }
}
