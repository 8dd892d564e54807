//! A conversation as a report shows it, with the gates' objections in their places.

use forestall::internal::GateOutcome;

use super::matching::Scored;
use super::report::{BlockedConversation, CallStep, Objection, Step};
use crate::conversation::{Conversation, Speaker, Turn};

pub(super) fn of(conversation: &Conversation, calls: &[Scored<'_>]) -> BlockedConversation {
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

fn called(call: &Scored<'_>, conversation: &Conversation) -> Step {
    let replayed = call.replayed;
    let result = conversation.calls.get(replayed.position).and_then(|call| call.result.as_ref());
    let objection = |fired: &GateOutcome| Objection {
        gate: fired.gate.clone(),
        message: fired.message.clone().unwrap_or_default(),
    };
    Step::Call(CallStep {
        index: call.index,
        tool: call.tool().to_owned(),
        args: replayed.call.args.clone(),
        result: result.map(|result| result.text.clone()),
        ok: replayed.ok,
        expected: call.is_expected,
        objections: replayed.trace.fired().map(objection).collect(),
        facts: if call.is_stopped() { replayed.trace.facts.clone() } else { Vec::new() },
    })
}
