//! The answer to a status.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::rejection_cap::Rejection;
use crate::verdict::Verdict;

/// What the status gate made of an agent's status.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
#[must_use]
pub struct StatusDecision {
    /// What happens to the status.
    pub verdict: Verdict,
    /// Why.
    pub reason: Reason,
    /// The agent's id.
    pub agent: String,
    /// The status that it emitted. A missing one is never filled in.
    pub status: Option<String>,
    /// The agent's vocabulary: its own statuses, then the shared terminals.
    pub allowed: Vec<String>,
    /// The endings that also make a status allowed.
    pub allowed_suffixes: Vec<String>,
    /// The teaching message, or why the gate does not apply.
    pub message: Option<String>,
    /// On an escalation, the failure event to emit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub event: Option<String>,
    /// On an escalation, the rejections that led to it, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rejections: Vec<Rejection>,
}

/// Why a status got its verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[non_exhaustive]
pub enum Reason {
    /// The status is in the agent's vocabulary.
    Allowed,
    /// The agent is an observer, which is not gated.
    ExemptObserver,
    /// The registry does not know the agent.
    UnknownAgent,
    /// The agent emitted no status.
    NoStatus,
    /// The status is not in the agent's vocabulary.
    Rejected,
}

impl Reason {
    /// The reason as JSON spells it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Allowed => "ALLOWED",
            Self::ExemptObserver => "EXEMPT_OBSERVER",
            Self::UnknownAgent => "UNKNOWN_AGENT",
            Self::NoStatus => "NO_STATUS",
            Self::Rejected => "REJECTED",
        }
    }
}
