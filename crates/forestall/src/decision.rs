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
    /// What went wrong.
    pub message: String,
}

impl fmt::Display for GateError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.rule {
            Some(rule) => write!(out, "gate `{}`, rule {rule}: {}", self.gate, self.message),
            None => write!(out, "gate `{}`: {}", self.gate, self.message),
        }
    }
}
