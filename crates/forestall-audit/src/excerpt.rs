//! A conversation as a report shows it, with the gates' objections in their places.

use forestall_core::engine::GateOutcome;
use forestall_core::facts::Fact;
use serde_json::Value as Json;

use crate::audit::Expectation;
use crate::replay::{Replayed, ReplayedCall};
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
    /// What its task makes of it, in an audit.
    pub(crate) expectation: Option<Expectation>,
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

/// `expectation` is given each call's number among the agent's.
pub(crate) fn of(
    replayed: &Replayed,
    expectation: impl Fn(usize, &ReplayedCall) -> Option<Expectation>,
) -> BlockedConversation {
    let conversation = &replayed.conversation;
    let mut turns = conversation.turns.iter().peekable();
    let mut steps = Vec::new();
    for (index, call) in replayed.in_order() {
        let is_finish = call.call.is_finish();
        if is_finish && call.trace.fired().next().is_none() {
            continue;
        }
        // What the user says next comes after the end of the agent's turn.
        let reply = call.call.args.get("reply").filter(|_| is_finish);
        while let Some(turn) = turns.next_if(|turn| turn.calls_before <= call.position) {
            steps.push(said(turn));
            if turn.calls_before == call.position && reply.is_some_and(|it| *it == *turn.text) {
                break;
            }
        }
        steps.push(called(call, expectation(index, call), conversation));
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

fn called(
    replayed: &ReplayedCall,
    expectation: Option<Expectation>,
    conversation: &Conversation,
) -> Step {
    let recorded = conversation.calls.get(replayed.position).filter(|_| !replayed.call.is_finish());
    let result = recorded.and_then(|call| call.result.as_ref());
    let is_stopped = replayed.trace.fired().next().is_some();
    let objection = |fired: &GateOutcome| Objection {
        gate: fired.gate.clone(),
        message: fired.message.clone().unwrap_or_default(),
    };
    Step::Call(CallStep {
        tool: replayed.call.tool.clone(),
        args: replayed.call.args.clone(),
        result: result.map(|result| result.text.clone()),
        ok: replayed.ok,
        expectation,
        objections: replayed.trace.fired().map(objection).collect(),
        facts: if is_stopped { replayed.trace.facts.clone() } else { Vec::new() },
    })
}
