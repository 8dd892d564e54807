//! A call whose payload cannot be read. No gate can judge it, so one stands in for them all, and
//! the call is logged and counted as that gate's evaluation error.

use forestall::internal::{GateOutcome, Options, Question, Setback};
use forestall::{Call, CustomGate, Facts, Fallback, Mode, Policy, Session, Timestamp};
use forestall_runtime::{Edition, Gatekeeper, Request};
use serde_json::Value as Json;

use super::payload::Flaw;
use super::protocol::Ruling;
use super::{Invocation, calls, unchecked};

const STAND_IN_GATE: &str = "hook_payload";
const UNKNOWN_TOOL: &str = "(unknown)";

pub(super) async fn decide(
    invocation: &Invocation,
    keeper: &Gatekeeper,
    flaw: &Flaw,
    now: Timestamp,
) -> Ruling {
    let (policy, tool) = (&keeper.edition().policy, invocation.payload.text("tool_name"));
    let call = Call::new(tool.as_deref().unwrap_or(UNKNOWN_TOOL), Json::Null, now);
    let blocks = match tool {
        Some(_) => a_gate_blocks(policy, &call, invocation.session(), flaw),
        None => policy_blocks(policy, flaw),
    };
    if let Some(edition) = stand_in(policy, flaw, blocks) {
        let request = Request::new(call, calls::session_of(invocation));
        if let Some(admitted) = keeper.admit(&edition, &request, &()).await {
            // In the history, a call with no arguments would break every rule that reads them.
            keeper.withdraw(&request.call_id).await;
            return calls::ruling(&admitted.decision);
        }
    }
    unchecked::ruling(&flaw.message, blocks)
}

fn policy_blocks(policy: &Policy, flaw: &Flaw) -> bool {
    let settings = policy.settings();
    Fallback::Reject == if flaw.is_limit { settings.on_limit } else { settings.on_error }
}

/// Each gate on the tool applies its own `on_limit` or `on_error`, in its own mode.
fn a_gate_blocks(policy: &Policy, call: &Call, session: Option<String>, flaw: &Flaw) -> bool {
    let Flaw { message, is_limit } = flaw;
    let session = &Session::without_history(session, message.clone());
    let setbacks = &[Setback { gate: None, message: message.clone(), is_limit: *is_limit }];
    let options = Options { setbacks, trace: true, ..Options::default() };
    let question = Question { call, session, facts: &Facts::new(), options };
    let (decision, trace) = policy.decide_with(&question, |_| Err(message.clone()));
    // A gate's `when` comes before the setback, and without the arguments it must excuse nothing.
    let was_excused = |outcome: &GateOutcome| {
        let mut errors = decision.errors.iter().filter(|error| error.gate == outcome.gate);
        outcome.mode == Mode::Enforce && errors.all(|error| error.message != *message)
    };
    !decision.verdict.proceeds()
        || (policy_blocks(policy, flaw) && trace.gates.iter().any(was_excused))
}

/// The policy's settings, with one gate that fails for the flaw's reason.
fn stand_in(policy: &Policy, flaw: &Flaw, blocks: bool) -> Option<Edition> {
    let why = flaw.message.clone();
    let gate = CustomGate::new(STAND_IN_GATE, ["*"], move |_| Err(why.as_str().into()));
    let on_error = if blocks { Fallback::Reject } else { Fallback::Allow };
    let others: Vec<_> = policy.gate_names().map(str::to_owned).collect();
    let mut policy = policy.clone();
    policy.select(&[], &others).ok()?;
    policy.add_gate(gate.mode(Mode::Enforce).on_error(on_error)).ok()?;
    Some(Edition::new(policy))
}
