//! Which rules the cases have seen pass, and which fail.

use std::collections::HashMap;

use forestall_core::engine::{Finding, Trace};
use forestall_core::{Mode, Policy};
use serde::Serialize;

/// A rule that no case has seen both pass and fail.
#[derive(Debug, Serialize)]
pub struct Gap {
    pub gate: String,
    /// The rule's number, from 1. A schema gate counts as one rule.
    pub rule: usize,
    /// The file of the policy that it is in.
    pub file: String,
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
        let mut gaps = Vec::new();
        for gate in policy.gates().iter().filter(|gate| gate.mode != Mode::Off) {
            let seen = self.0.remove(&gate.name).unwrap_or_default();
            let found = |finding| gate.is_schema_gate() && seen.findings.contains(&finding);
            for (rule, can_pass) in (1..).zip(gate.rules_can_pass()) {
                let passed = seen.met.contains(&rule) || found(Finding::Passed) || !can_pass;
                let failed = seen.unmet.contains(&rule) || found(Finding::Objected);
                let unseen = [(!passed).then_some("pass"), (!failed).then_some("fail")];
                let never_seen: Vec<_> = unseen.into_iter().flatten().collect();
                let place = policy.place_of(gate, rule);
                let file = place.document().source.name.to_string();
                if !never_seen.is_empty() && !super::is_tested_elsewhere(policy, &file) {
                    let line = super::line(place);
                    gaps.push(Gap { gate: gate.name.clone(), rule, file, line, never_seen });
                }
            }
        }
        gaps
    }
}
