//! The record of how a decision was reached.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::facts::Fact;
use crate::totals::Share;
use crate::verdict::Mode;

/// Every gate's outcome, and the facts that they rest on.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Trace {
    pub gates: Vec<GateOutcome>,
    pub facts: Vec<Fact>,
    /// The rules that a person had waived.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub approved: Vec<RuleId>,
    /// What the call adds to totals, if it goes ahead.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shares: Vec<Share>,
    /// Whether a rule read the conversation, which is then kept with the decision.
    #[serde(skip)]
    pub read_conversation: bool,
}

impl Trace {
    /// The enforced rules that ask for approval.
    pub fn asking_rules(&self) -> Vec<RuleId> {
        let asking = self
            .gates
            .iter()
            .filter(|gate| gate.finding == Finding::Asked && gate.mode == Mode::Enforce);
        let id = |gate: &GateOutcome, rule| RuleId {
            gate: gate.gate.clone(),
            version: gate.version.clone(),
            rule,
        };
        asking.flat_map(|gate| gate.unmet.iter().map(move |&rule| id(gate, rule))).collect()
    }

    /// The approved rules that the call got past without meeting them.
    pub fn waived_rules(&self) -> impl Iterator<Item = &RuleId> {
        self.approved.iter().filter(|id| {
            self.gates.iter().any(|gate| {
                (&gate.gate, &gate.version) == (&id.gate, &id.version)
                    && !matches!(gate.finding, Finding::NotApplicable | Finding::NotReached)
                    && !gate.met.contains(&id.rule)
            })
        })
    }

    /// Whether the policy alone holds the call, whatever a person then said of it.
    pub fn needs_approval(&self) -> bool {
        let found = |finding| {
            self.gates.iter().any(|gate| gate.finding == finding && gate.mode == Mode::Enforce)
        };
        !found(Finding::Objected) && (found(Finding::Asked) || self.waived_rules().next().is_some())
    }

    /// The gates that objected, whatever their mode.
    pub fn fired(&self) -> impl Iterator<Item = &GateOutcome> {
        self.gates.iter().filter(|gate| matches!(gate.finding, Finding::Objected | Finding::Asked))
    }
}

/// One rule of one version of a gate.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct RuleId {
    pub gate: String,
    pub version: String,
    pub rule: usize,
}

/// What one gate made of a call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct GateOutcome {
    pub gate: String,
    /// A hash of the gate's logic.
    pub version: String,
    /// The gate's mode for this call.
    pub mode: Mode,
    /// Whether a trial chose that mode.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub trial: bool,
    pub finding: Finding,
    /// The rules that held, numbered from 1.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub met: Vec<usize>,
    /// The rules that did not: those that ask for approval, then at most one that rejects.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unmet: Vec<usize>,
    /// The objection.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// The parts of the rule that gave the objection.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<Part>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Finding {
    /// Every rule held.
    Passed,
    /// A rule did not hold, or an error was treated as an objection.
    Objected,
    /// A rule asks for a person's approval.
    Asked,
    /// A rule could not be evaluated, and none objected.
    Errored,
    /// The recording lacks a fact that a rule needs, and no other rule objected.
    NotJudged,
    /// The gate's `when` did not hold.
    NotApplicable,
    /// An earlier gate had rejected the call.
    NotReached,
}

/// One part of a rule, and its value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Part {
    /// How many parts enclose this one.
    pub depth: usize,
    pub text: String,
    pub value: String,
}

impl From<forestall_expr::Part> for Part {
    fn from(part: forestall_expr::Part) -> Self {
        Self { depth: part.depth, text: part.text, value: part.value }
    }
}
