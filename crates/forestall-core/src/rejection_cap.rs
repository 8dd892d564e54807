//! The cap on rejections in a row, which tool gates and status gates share.

use forestall_expr::shorten;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::call::Call;
use crate::decision::Decision;
use crate::status::{Reason, STATUS_GATE, StatusDecision};
use crate::verdict::Verdict;

pub(crate) const DEFAULT_MAX_REJECTIONS: u32 = 3;

/// An agent that ignores an escalation must not grow its session without bound.
const REMEMBERED: usize = 20;

/// One rejection in a row of them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Rejection {
    /// The gate that rejected.
    pub gate: String,
    /// What the agent was told.
    pub message: String,
    /// The status that was rejected, for a status gate.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<String>,
}

/// The rejections since the last accepted action, for one tool or one agent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Streak {
    count: u32,
    recent: Vec<Rejection>,
}

impl Streak {
    pub(crate) const NONE: Self = Self { count: 0, recent: Vec::new() };

    pub fn count(&self) -> u32 {
        self.count
    }

    pub(crate) fn text_bytes(&self) -> usize {
        self.recent.iter().map(|rejection| rejection.message.len()).sum()
    }

    fn extend(&mut self, rejection: Rejection) {
        self.count = self.count.saturating_add(1);
        if self.recent.len() == REMEMBERED {
            self.recent.remove(0);
        }
        self.recent.push(rejection);
    }

    /// The rejections to attach, if `next` would reach the cap.
    pub(crate) fn escalation(&self, next: impl FnOnce() -> Rejection, cap: u32) -> Option<Self> {
        (self.count.saturating_add(1) >= cap).then(|| {
            let mut streak = self.clone();
            streak.extend(next());
            streak
        })
    }

    pub(crate) fn into_rejections(self) -> Vec<Rejection> {
        self.recent
    }

    /// The rejections that count against a call. An agent's new turn starts with none.
    pub(crate) fn against(&self, call: &Call) -> &Self {
        static NONE: Streak = Streak::NONE;
        if call.was_sent_back == Some(false) { &NONE } else { self }
    }

    /// Moves on past the decision on a call. A held one is neither accepted nor rejected.
    pub fn advance(&mut self, call: &Call, decision: &Decision) {
        if call.was_sent_back == Some(false) {
            *self = Self::default();
        }
        // Another policy may send the agent back yet. If each then counted anew, they could take
        // turns at that for ever.
        let counts_whole_turn = call.was_sent_back.is_some();
        match decision.verdict {
            Verdict::Allow | Verdict::Warn if counts_whole_turn => {}
            // The agent stops, and its next turn starts a new count.
            Verdict::Escalate if call.is_finish && !counts_whole_turn => *self = Self::default(),
            Verdict::Allow | Verdict::Warn => *self = Self::default(),
            Verdict::Reject | Verdict::Escalate => self.extend(Rejection::of(decision)),
            Verdict::Hold => {}
        }
    }

    /// A missing status is neither accepted nor rejected.
    pub(crate) fn advance_past_status(&mut self, decision: &StatusDecision) {
        if !decision.verdict.proceeds() {
            self.extend(Rejection::of_status(decision));
        } else if decision.reason != Reason::NoStatus {
            *self = Self::default();
        }
    }
}

impl Rejection {
    /// An escalation's own message adds the hand-over, so the plain one is taken from its history.
    pub(crate) fn of(decision: &Decision) -> Self {
        decision.rejections.last().cloned().unwrap_or_else(|| Self {
            gate: decision.gate.clone().unwrap_or_default(),
            message: decision.message.clone().unwrap_or_default(),
            status: None,
        })
    }

    pub(crate) fn of_status(decision: &StatusDecision) -> Self {
        decision.rejections.last().cloned().unwrap_or_else(|| Self {
            gate: STATUS_GATE.to_owned(),
            message: decision.message.clone().unwrap_or_default(),
            status: decision.status.as_ref().map(|text| shorten(text, 120).into_owned()),
        })
    }
}
