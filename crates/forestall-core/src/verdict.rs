//! Verdicts and modes, which tool gates and status gates share.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What happens to an action.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Verdict {
    /// No gate objects.
    Allow,
    /// A gate in warn mode objects. The action goes ahead.
    Warn,
    /// The action is blocked, and the agent is told why.
    Reject,
    /// The action is blocked, and the cap on rejections in a row is reached.
    Escalate,
    /// The action is blocked until a person approves it.
    Hold,
}

impl Verdict {
    /// Whether the action may go ahead.
    pub fn proceeds(self) -> bool {
        matches!(self, Self::Allow | Self::Warn)
    }

    /// The verdict as JSON spells it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Allow => "allow",
            Self::Warn => "warn",
            Self::Reject => "reject",
            Self::Escalate => "escalate",
            Self::Hold => "hold",
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(self.as_str())
    }
}

/// What a gate does when it objects.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Mode {
    /// The gate is not evaluated.
    Off,
    /// The objection is logged, and the action goes ahead.
    Warn,
    /// The action is blocked.
    #[default]
    Enforce,
}

impl Mode {
    /// The mode as a policy spells it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Off => "off",
            Self::Warn => "warn",
            Self::Enforce => "enforce",
        }
    }
}

/// What happens to a call when a gate cannot be evaluated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Fallback {
    /// Report the error, and go on to the next rule.
    Allow,
    /// Report the error, and treat it as an objection.
    Reject,
}
