//! The answer to a call.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::rejection_cap::Rejection;
use crate::verdict::Verdict;

/// What the gates made of a call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
#[must_use]
pub struct Decision {
    /// What happens to the call.
    pub verdict: Verdict,
    /// The gate that blocked the call, or else the first that warned.
    pub gate: Option<String>,
    /// That gate's message. A blocked agent gets it in place of the tool's result.
    pub message: Option<String>,
    /// Every rule that could not be evaluated, whatever the verdict.
    pub errors: Vec<GateError>,
    /// Every objection from a gate in warn mode.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Warning>,
    /// On an escalation, the rejections that led to it, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rejections: Vec<Rejection>,
    /// On a hold, what to ask the user, if the host has said that it can.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[doc(hidden)]
    pub prompt: Option<String>,
    /// The call's position in its session's history.
    #[serde(skip)]
    pub(crate) entry: Option<usize>,
}

impl Decision {
    /// The decision on a call that no gate has looked at.
    #[doc(hidden)]
    pub fn allow() -> Self {
        Self {
            verdict: Verdict::Allow,
            gate: None,
            message: None,
            errors: Vec::new(),
            warnings: Vec::new(),
            rejections: Vec::new(),
            prompt: None,
            entry: None,
        }
    }
}

/// An objection that did not block the call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Warning {
    /// The gate's name.
    pub gate: String,
    /// What the agent would have been told.
    pub message: String,
}

/// A rule that could not be evaluated.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct GateError {
    /// The gate's name.
    pub gate: String,
    /// The rule's number in the gate, from 1. Absent where the error concerns the whole gate.
    pub rule: Option<usize>,
    /// Whose fault it is. Unless the policy sets `on_error`, this decides whether the call is blocked.
    #[serde(default)]
    pub cause: Cause,
    /// What went wrong.
    pub message: String,
}

/// Why a rule could not be evaluated.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Cause {
    /// The decision was stored by a release that did not record causes.
    #[default]
    Unknown,
    /// The gate has a bug, such as a misspelt field. By default the call goes ahead.
    Gate,
    /// Something that the gate needs failed, such as a lookup or the store. By default the call is
    /// rejected, and may be tried again.
    Outside,
    /// The agent sent a value that the rule cannot read. By default the call is rejected.
    Call,
}

impl Cause {
    /// The cause as JSON spells it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Unknown => "unknown",
            Self::Gate => "gate",
            Self::Outside => "outside",
            Self::Call => "call",
        }
    }
}

impl fmt::Display for GateError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.rule {
            Some(rule) => write!(out, "gate `{}`, rule {rule}: {}", self.gate, self.message),
            None => write!(out, "gate `{}`: {}", self.gate, self.message),
        }
    }
}
