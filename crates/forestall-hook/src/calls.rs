//! Deciding a call, and recording how it ended.

use forestall_core::admission::Confirmation;
use forestall_core::record::ToolResult;
use forestall_core::{Call, Decision, Policy, Verdict};
use forestall_runtime::{OpenCall, Request, SessionId, Ticket};
use forestall_store::{StoreError, new_id, scoped_id};
use forestall_traces::agents::outcome::Outcome;

use super::lookups::LocalLookups;
use super::protocol::Ruling;
use super::workspace::Workspace;
use super::{Gates, Invocation, messages, unreadable};

const HOW_TO_APPROVE: &str =
    "Tell the user that they can give it with `forestall approve`, in a terminal of their own.";

/// The process ends with its answer, so a call's locks last for one `lock_timeout`.
pub(super) async fn decide(invocation: &Invocation, gates: &Gates) -> Ruling {
    let (tool, args) = match invocation.payload.call() {
        Ok(call) => call,
        Err(error) => return unreadable::decide(invocation, gates, error).await,
    };
    let workspace = Workspace::of(invocation);
    let mut call = Call::new(tool, args, gates.now);
    // The context takes some reading of files, and only a gate would look at it.
    if gates.policy.is_gated(&call.tool) {
        call = call.with_context(workspace.context(invocation, gates));
    }
    let lookups = LocalLookups::new(invocation, &workspace, gates);
    let call = messages::supply(call, invocation, gates).await;
    let mut request = Request::new(call, session_of(invocation));
    // Where the agent gives calls no id, their arguments stand in.
    let id =
        invocation.payload.text("tool_use_id").unwrap_or_else(|| request.call.args.to_string());
    let twin = scoped_id(invocation.session().as_deref(), &format!("{} {id}", request.call.tool));
    let ticket = |call_id| Ticket {
        twin: Some(twin.clone()),
        ..Ticket::new(session_of(invocation), call_id)
    };
    request.ticket = ticket(None);
    let question = question_for_user(invocation, gates, &mut request, &lookups).await;
    request.ticket = ticket(call_id(invocation, &gates.policy));
    loop {
        if let Ok(admitted) = gates.keeper.admit_call(&gates.policy, &request, &lookups).await {
            return question
                .as_deref()
                .into_iter()
                .fold(ruling(&admitted.decision), Ruling::asking);
        }
        // The id belongs to another call, which must not excuse this one from the gates.
        request.ticket = ticket(None);
    }
}

/// No hook runs between the user's yes and the tool. So a call that they must confirm is then
/// admitted as if they had, and the agent's own prompt is what holds it back.
async fn question_for_user(
    invocation: &Invocation,
    Gates { keeper, policy, .. }: &Gates,
    request: &mut Request,
    lookups: &LocalLookups<'_>,
) -> Option<String> {
    policy.gates_for(&request.call).find(|gate| gate.may_ask_user())?;
    invocation.protocol.ask.filter(|_| (invocation.protocol.is_attended)())?;
    let key = new_id();
    request.confirmation = Some(Confirmation { key: key.clone(), answer: None });
    request.only_to_prompt = true;
    let held = keeper.admit_call(policy, request, lookups).await;
    request.only_to_prompt = false;
    let question = held.ok()?.decision.prompt?;
    request.confirmation = Some(Confirmation { key, answer: Some(true) });
    Some(question)
}

pub(super) fn session_of(invocation: &Invocation) -> SessionId {
    let key = invocation.protocol.session_key;
    SessionId::or_unknown(invocation.session().as_deref(), &format!("the payload has no `{key}`"))
}

pub(super) fn ruling(decision: &Decision) -> Ruling {
    let errors = decision
        .errors
        .iter()
        .map(|error| format!("could not evaluate {error} (cause: {})", error.cause.as_str()));
    let warnings = decision.warnings.iter();
    let warnings = warnings.map(|one| format!("gate `{}` warns: {}", one.gate, one.message));
    let mut notices: Vec<_> = errors.chain(warnings).collect();
    if matches!(decision.verdict, Verdict::Escalate | Verdict::Hold) {
        notices.extend(decision.message.clone());
    }
    let ruling =
        if notices.is_empty() { Ruling::default() } else { Ruling::notice(notices.join("\n")) };
    let message = decision.message.as_deref();
    match decision.verdict {
        Verdict::Hold => {
            ruling.objecting(Some(&format!("{} {HOW_TO_APPROVE}", message.unwrap_or_default())))
        }
        verdict if verdict.proceeds() => ruling,
        _ => ruling.objecting(message),
    }
}

/// The policy's file is part of the id, so that a second policy's hook is not taken for a repeat.
fn call_id(invocation: &Invocation, policy: &Policy) -> Option<String> {
    let id = invocation.payload.text("tool_use_id")?;
    Some(scoped_id(invocation.session().as_deref(), &format!("{} {id}", policy.source().name)))
}

pub(super) async fn record(invocation: &Invocation, gates: &Gates) -> Ruling {
    let failure = finish(invocation, gates).await.err().map(|why| why.to_string());
    let unreadable = || Some(invocation.payload.error()?.message.clone());
    let notice = |why| Ruling::notice(format!("a result is missing from the history: {why}"));
    failure.or_else(unreadable).map(notice).unwrap_or_default()
}

async fn finish(invocation: &Invocation, gates: &Gates) -> Result<(), StoreError> {
    // A call that was broken off may have done its work, so it stays pending.
    let payload = &invocation.payload;
    if payload.get("is_interrupt") == Some(true)
        || payload.text("failure_type").as_deref() == Some("timeout")
    {
        return Ok(());
    }
    let outcome =
        (invocation.protocol.outcome)(&invocation.payload, invocation.event, &gates.policy);
    for call in candidates(invocation, gates).await? {
        let was_pending = match &outcome {
            Outcome::Ran { result, ok } => {
                call.finish(ToolResult::new(result.clone(), *ok)).await?
            }
            Outcome::Declined => call.withdraw().await?,
            Outcome::Unknown => break,
        };
        // Another process may have just given this call the result of its twin.
        if was_pending {
            break;
        }
    }
    Ok(())
}

/// The calls that the event may be about, the likeliest first.
async fn candidates(
    invocation: &Invocation,
    Gates { keeper, policy, now }: &Gates,
) -> Result<Vec<OpenCall>, StoreError> {
    if let Some(id) = call_id(invocation, policy) {
        return Ok(vec![keeper.reopen(policy, &id)]);
    }
    let Ok((tool, args)) = invocation.payload.call() else { return Ok(Vec::new()) };
    let request = Request::new(Call::new(tool, args, *now), session_of(invocation));
    keeper.reopen_alike(policy, &request).await
}
