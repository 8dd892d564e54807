//! The status gate on a subagent's last message.

use forestall_core::admission::EmittedStatus;
use forestall_core::json::unquoted_text;
use forestall_core::{Reason, StatusGate, Verdict};
use forestall_runtime::{AdmittedStatus, Ticket};

use super::protocol::{Delegation, Ruling};
use super::{Gates, Invocation};

struct Subagent {
    /// Its id in the registry.
    kind: String,
    /// What sets it apart from others of its kind, where that is known.
    id: Option<String>,
}

/// For an agent that reports a subagent's stop.
pub(super) async fn decide(invocation: &Invocation, gates: &Gates) -> Ruling {
    let payload = &invocation.payload;
    let kind = payload.text("agent_type").or_else(|| payload.text("subagent_type"));
    let Some(kind) = kind else { return Ruling::default() };
    let id = payload.text("agent_id").or_else(|| payload.text("subagent_id"));
    let message = payload.text("last_assistant_message").or_else(|| payload.text("summary"));
    // With no count there is no cap, so the subagent is sent back only once.
    let needs_count = invocation.was_sent_back() == Some(true);
    check(invocation, gates, &[Subagent { kind, id }], message.as_slice(), needs_count).await
}

/// For an agent whose subagents end by calling a tool, which does not say who is calling.
pub(super) async fn decide_ending_call(invocation: &Invocation, gates: &Gates) -> Ruling {
    let Gates { keeper, policy, .. } = gates;
    let Some(Delegation { start, type_key, end }) = invocation.protocol.delegation else {
        return Ruling::default();
    };
    let ends =
        policy.has_status_gate() && invocation.payload.text("tool_name").as_deref() == Some(end);
    let Some(session) = invocation.session().filter(|_| ends) else { return Ruling::default() };
    let running = match keeper.store().pending_calls(&session, keeper.server(), start).await {
        Ok(calls) => calls.into_iter(),
        Err(why) => return not_checked(why),
    };
    let running = running.filter_map(|(id, args)| {
        Some(Subagent { kind: args.get(type_key)?.as_str()?.to_owned(), id: Some(id) })
    });
    // The output is one argument, which each subagent may name, and is text or JSON.
    let args = invocation.payload.result("tool_input");
    let outputs = args.as_object().into_iter().flat_map(|args| args.values()).chain([&args]);
    let outputs: Vec<_> = outputs.map(unquoted_text).collect();
    check(invocation, gates, &running.collect::<Vec<_>>(), &outputs, true).await
}

/// Checks the status in `outputs`, which any one of `authors` may have written.
async fn check(
    invocation: &Invocation,
    Gates { keeper, policy, now }: &Gates,
    authors: &[Subagent],
    outputs: &[String],
    needs_count: bool,
) -> Ruling {
    let Some(oldest) = authors.first().filter(|_| policy.has_status_gate()) else {
        return Ruling::default();
    };
    let gate = &match StatusGate::from_policy(policy) {
        Ok(gate) => gate.shared_by(authors.len()),
        Err(why) => return not_checked(why),
    };
    let status = outputs.iter().find_map(|output| gate.status_in(output));
    let status = status.as_deref();
    let may_emit = |it: &&Subagent| gate.decide(&it.kind, status, *now).reason != Reason::Rejected;
    let author = authors.iter().find(may_emit).unwrap_or(oldest);
    let keeper = match keeper.server().zip(author.id.as_deref()) {
        Some((hook, id)) => keeper.clone().with_server(hook.for_subagent(id)),
        None => keeper.clone(),
    };
    let emitted = EmittedStatus { gate, agent: &author.kind, status, at: *now };
    let ticket = Ticket::of_status(invocation.session().as_deref(), None);
    let AdmittedStatus { decision, store_failure, .. } =
        match keeper.admit_status(emitted, &ticket).await {
            Ok(admitted) => admitted,
            Err(why) => return not_checked(why),
        };
    let is_counted = ticket.session.id().is_some() && store_failure.is_none();
    let uncounted = |why| Ruling::notice(format!("the status was not counted: {why}"));
    let ruling = store_failure.map(uncounted).unwrap_or_default();
    match decision.message {
        Some(message) if decision.verdict == Verdict::Reject && (is_counted || !needs_count) => {
            ruling.objecting(Some(&message))
        }
        // Most subagents are no part of the pipeline.
        Some(message) if decision.reason != Reason::UnknownAgent => Ruling::notice(message),
        _ => ruling,
    }
}

pub(super) fn not_checked(why: impl std::fmt::Display) -> Ruling {
    Ruling::notice(format!("the status was not checked: {why}"))
}
