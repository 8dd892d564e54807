//! Deciding a call, and recording how it ended.

use forestall_core::tool_output::ToolOutput;
use forestall_core::{Call, Decision, Policy, Timestamp, Verdict};
use forestall_runtime::{Gatekeeper, Request, SessionId};
use forestall_store::{StoreError, new_id, scoped_id};

use super::protocol::{Outcome, Ruling};
use super::workspace::Workspace;
use super::{Invocation, unreadable};

pub(super) async fn decide(invocation: &Invocation, keeper: &Gatekeeper, now: Timestamp) -> Ruling {
    let edition = keeper.edition();
    let (tool, args) = match invocation.payload.call() {
        Ok(call) => call,
        Err(flaw) => return unreadable::decide(invocation, keeper, flaw, now).await,
    };
    let workspace = Workspace::of(invocation);
    let call = Call::new(tool, args, now).with_context(workspace.context(invocation));
    let mut request = Request::new(call, session_of(invocation));
    if let Some(id) = call_id(invocation, &edition.policy) {
        (request.call_id, request.may_repeat) = (id, true);
    }
    loop {
        if let Ok(admitted) = keeper.admit_once(&edition, &request, &workspace).await {
            return ruling(&admitted.decision);
        }
        // The id belongs to another call, which must not excuse this one from the gates.
        (request.call_id, request.may_repeat) = (new_id(), false);
    }
}

pub(super) fn session_of(invocation: &Invocation) -> SessionId {
    let key = invocation.protocol.session_key;
    let unknown = || SessionId::Unknown(format!("the payload has no `{key}`"));
    invocation.session().map_or_else(unknown, SessionId::Known)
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
    if decision.verdict.proceeds() { ruling } else { ruling.objecting(decision.message.as_deref()) }
}

/// The policy's file is part of the id, so that a second policy's hook is not taken for a repeat.
fn call_id(invocation: &Invocation, policy: &Policy) -> Option<String> {
    let (id, file) = (invocation.payload.text("tool_use_id")?, &policy.document().source.name);
    Some(scoped_id(invocation.session().as_deref(), &format!("{file} {id}")))
}

pub(super) async fn record(invocation: &Invocation, keeper: &Gatekeeper) -> Ruling {
    let failure = finish(invocation, keeper).await.err().map(|why| why.to_string());
    let flaw = || Some(invocation.payload.flaw()?.message.clone());
    let notice = |why| Ruling::notice(format!("a result is missing from the history: {why}"));
    failure.or_else(flaw).map(notice).unwrap_or_default()
}

async fn finish(invocation: &Invocation, keeper: &Gatekeeper) -> Result<(), StoreError> {
    let (policy, call) = (&keeper.edition().policy, invocation.payload.call().ok());
    let ids = match (call_id(invocation, policy), invocation.session(), &call) {
        (Some(id), ..) => vec![id],
        (None, Some(session), Some((tool, args))) => {
            keeper.store().pending_calls(policy, &session, tool, args).await?
        }
        _ => Vec::new(),
    };
    let args = call.as_ref().map(|(_, args)| args);
    let mut outcome = (invocation.protocol.outcome)(&invocation.payload, invocation.event, policy);
    if let Outcome::Ran { result, ok: true } = &mut outcome {
        *result = ToolOutput::relayed(std::mem::take(result));
    }
    let mut ids = ids.iter();
    for id in ids.by_ref() {
        let Outcome::Ran { result, ok } = &outcome else {
            keeper.withdraw(id).await;
            break;
        };
        // Another process may have just given this call the result of its twin.
        if keeper.finish(id, args, result.clone(), *ok).await? {
            break;
        }
    }
    // If the oldest was declined, a later twin is the call that ran and holds the locks.
    for twin in ids {
        keeper.abandon(twin).await;
    }
    Ok(())
}
