//! What a stored decision would have been with every trial enforced, as it is in a case.

use forestall_core::engine::{Finding, GateOutcome, Trace};
use forestall_core::{Decision, Mode, Verdict};

/// The decision with every trial enforced, if a trial's warning makes that another.
pub(super) fn if_enforced(decision: &Decision, trace: &Trace) -> Option<Decision> {
    let binding = || trace.fired().filter(|outcome| outcome.trial || outcome.mode == Mode::Enforce);
    // As in the engine, any rejection comes before a request for approval.
    let rejecting = binding().find(|outcome| outcome.finding == Finding::Objected);
    let first = rejecting.or_else(|| binding().next()).filter(|first| first.mode == Mode::Warn)?;
    let mut enforced = decision.clone();
    enforced.gate = Some(first.gate.clone());
    enforced.message.clone_from(&first.message);
    enforced.warnings.retain(|warning| binding().all(|outcome| outcome.gate != warning.gate));
    if rejecting.is_none() {
        enforced.verdict = Verdict::Hold;
        return Some(enforced);
    }
    if decision.verdict != Verdict::Escalate {
        enforced.verdict = Verdict::Reject;
    }
    if let Some(last) = enforced.rejections.last_mut() {
        last.gate.clone_from(&first.gate);
        last.message = first.message.clone().unwrap_or_default();
    }
    let later = trace.gates.iter().skip_while(|outcome| outcome.gate != first.gate).skip(1);
    let unreached: Vec<_> = later.map(|GateOutcome { gate, .. }| gate).collect();
    enforced.errors.retain(|error| !unreached.contains(&&error.gate));
    Some(enforced)
}
