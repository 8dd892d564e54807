//! A conversation as a report shows it, with the gates' objections in their places.

use forestall_core::engine::GateOutcome;
use forestall_core::facts::Fact;
use serde_json::Value as Json;

use super::matching::ScoredCall;
use forestall_traces::{Conversation, Speaker, Turn};

/// A conversation in which a gate objected to a call.
#[derive(Clone, Debug)]
pub(crate) struct BlockedConversation {
    /// The conversation's id.
    pub(crate) session: String,
    /// Its task.
    pub(crate) task: Option<String>,
    /// Whether the run passed, if it was graded.
    pub(crate) passed: Option<bool>,
    /// What was said and called, in order.
    pub(crate) steps: Vec<Step>,
}

/// One thing that happened in a conversation.
#[derive(Clone, Debug)]
pub(crate) enum Step {
    /// The user spoke.
    User {
        /// What they said.
        text: String,
    },
    /// The agent spoke.
    Agent {
        /// What it said.
        text: String,
    },
    /// The agent called a tool.
    Call(CallStep),
}

/// One of the agent's calls, in its conversation.
#[derive(Clone, Debug)]
pub(crate) struct CallStep {
    /// The tool's name.
    pub(crate) tool: String,
    /// Its arguments.
    pub(crate) args: Json,
    /// What the tool returned, if that was recorded.
    pub(crate) result: Option<String>,
    /// Whether the tool carried it out, if that was recorded.
    pub(crate) ok: Option<bool>,
    /// Whether the task expects it, which makes a block false.
    pub(crate) expected: bool,
    /// What the gates said against it. Empty unless it was blocked.
    pub(crate) objections: Vec<Objection>,
    /// The facts that the decision looked up. Empty unless it was blocked.
    pub(crate) facts: Vec<Fact>,
}

/// What one gate said against a call.
#[derive(Clone, Debug)]
pub(crate) struct Objection {
    /// The gate's name.
    pub(crate) gate: String,
    /// Its message.
    pub(crate) message: String,
}

pub(super) fn of(conversation: &Conversation, calls: &[ScoredCall<'_>]) -> BlockedConversation {
    let mut turns = conversation.turns.iter().peekable();
    let mut steps = Vec::new();
    for call in calls {
        while let Some(turn) = turns.next_if(|turn| turn.calls_before <= call.replayed.position) {
            steps.push(said(turn));
        }
        steps.push(called(call, conversation));
    }
    steps.extend(turns.map(said));
    BlockedConversation {
        session: conversation.id.clone(),
        task: conversation.task.clone(),
        passed: conversation.passed(),
        steps,
    }
}

fn said(turn: &Turn) -> Step {
    let text = turn.text.clone();
    match turn.speaker {
        Speaker::User => Step::User { text },
        Speaker::Agent => Step::Agent { text },
    }
}

fn called(call: &ScoredCall<'_>, conversation: &Conversation) -> Step {
    let replayed = call.replayed;
    let result = conversation.calls.get(replayed.position).and_then(|call| call.result.as_ref());
    let objection = |fired: &GateOutcome| Objection {
        gate: fired.gate.clone(),
        message: fired.message.clone().unwrap_or_default(),
    };
    Step::Call(CallStep {
        tool: call.tool().to_owned(),
        args: replayed.call.args.clone(),
        result: result.map(|result| result.text.clone()),
        ok: replayed.ok,
        expected: call.is_expected,
        objections: replayed.trace.fired().map(objection).collect(),
        facts: if call.is_stopped() { replayed.trace.facts.clone() } else { Vec::new() },
    })
}
