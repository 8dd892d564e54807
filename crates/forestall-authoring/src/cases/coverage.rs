//! Which rules the cases have seen pass, and which fail.

use std::collections::HashMap;

use forestall_core::document::Place;
use forestall_core::engine::{Finding, Trace};
use forestall_core::{Mode, Policy};
use serde::Serialize;

use super::line;

/// A rule that no case has seen both pass and fail.
#[derive(Debug, Serialize)]
pub struct Gap {
    pub gate: String,
    /// The rule's number, from 1. A schema gate counts as one rule.
    pub rule: usize,
    /// Its line in the policy.
    pub line: usize,
    /// `pass`, `fail`, or both.
    pub never_seen: Vec<&'static str>,
}

#[derive(Default)]
pub(super) struct Coverage(HashMap<String, Seen>);

/// What one gate has done, over all cases.
#[derive(Default)]
struct Seen {
    findings: Vec<Finding>,
    met: Vec<usize>,
    unmet: Vec<usize>,
}

impl Coverage {
    pub(super) fn observe(&mut self, trace: &Trace) {
        for outcome in &trace.gates {
            let seen = self.0.entry(outcome.gate.clone()).or_default();
            seen.findings.push(outcome.finding);
            seen.met.extend(&outcome.met);
            seen.unmet.extend(&outcome.unmet);
        }
    }

    /// A gate that is off never runs, so it is left out.
    pub(super) fn gaps(mut self, policy: &Policy) -> Vec<Gap> {
        let written = policy.gates().iter().zip(policy.document().root().field("gates").items());
        let mut gaps = Vec::new();
        for (gate, place) in written.filter(|(gate, _)| gate.mode != Mode::Off) {
            let seen = self.0.remove(&gate.name).unwrap_or_default();
            let mut note = |rule, place, passed: bool, failed: bool| {
                let unseen = [(!passed).then_some("pass"), (!failed).then_some("fail")];
                let never_seen: Vec<_> = unseen.into_iter().flatten().collect();
                if !never_seen.is_empty() {
                    gaps.push(Gap { gate: gate.name.clone(), rule, line: line(place), never_seen });
                }
            };
            let schema = place.field("schema");
            if *schema.json == true {
                let found = |finding| seen.findings.contains(&finding);
                note(1, schema, found(Finding::Passed), found(Finding::Objected));
            }
            for (number, rule) in (1..).zip(place.field("rules").items()) {
                let passed = seen.met.contains(&number) || cannot_pass(rule);
                note(number, rule, passed, seen.unmet.contains(&number));
            }
        }
        gaps
    }
}

fn cannot_pass(rule: Place<'_>) -> bool {
    let require = rule.field("require").json;
    *require == false || require.as_str().map(str::trim) == Some("false")
}
