//! Short ways to write a policy and to put a call to it.

use forestall::{Call, Decision, Facts, Policy, Session};
use serde_json::Value as Json;

/// A policy from all that follows its version.
pub(crate) fn policy(body: &str) -> Policy {
    Policy::from_yaml(&format!("version: 1\n{body}")).unwrap()
}

/// The top-level keys in `head`, and the gate `g` with one rule on `write`.
pub(crate) fn requiring(head: &str, rule: &str) -> Policy {
    policy(&format!(
        "{head}\ngates: [{{name: g, tools: write, rules: [{{require: {rule:?}, message: No.}}]}}]"
    ))
}

pub(crate) fn call(tool: &str, args: Json) -> Call {
    Call::new(tool, args, "2024-05-15T15:00:00Z".parse().unwrap())
}

/// Decides a `write` that stands alone.
pub(crate) fn decide(policy: &Policy, args: Json) -> Decision {
    decide_from(policy, args, &Facts::new())
}

pub(crate) fn decide_from(policy: &Policy, args: Json, facts: &Facts<'_>) -> Decision {
    policy.decide(&call("write", args), &Session::default(), facts)
}

/// The verdict, gate and message on one line, with the number of errors if there are any.
pub(crate) fn summary(decision: &Decision) -> String {
    let objection = decision.gate.as_ref().zip(decision.message.as_ref());
    let objection = objection.map(|(gate, message)| format!(" by {gate}: {message}"));
    let count = decision.errors.len();
    let errors = if count == 0 { String::new() } else { format!(" [errors: {count}]") };
    format!("{}{}{errors}", decision.verdict, objection.unwrap_or_default())
}

pub(crate) fn errors(decision: &Decision) -> Vec<String> {
    decision.errors.iter().map(ToString::to_string).collect()
}
