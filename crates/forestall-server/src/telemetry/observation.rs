//! The part of a decision that may leave the process. Arguments, statuses and messages are not in
//! it: the decision's id leads to them in the store.

use std::time::{Duration, Instant, SystemTime};

use forestall_core::engine::{Finding, GateOutcome};
use forestall_core::status::STATUS_GATE;
use forestall_core::{Decision, GateError, StatusDecision, Verdict};
use forestall_runtime::{Admitted, Request};

use super::TraceParent;

/// When a decision was asked for, and in which trace.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Start {
    pub(super) parent: Option<TraceParent>,
    pub(super) time: SystemTime,
    instant: Instant,
}

impl Start {
    pub(crate) fn now(parent: Option<TraceParent>) -> Self {
        Self { parent, time: SystemTime::now(), instant: Instant::now() }
    }
}

/// What was decided on. The caller chose these names, so they never become labels.
#[derive(Clone, Copy, Debug)]
pub(super) enum Subject<'a> {
    Call { tool: &'a str },
    Status { agent: &'a str },
}

impl Subject<'_> {
    pub(super) fn kind(self) -> &'static str {
        match self {
            Self::Call { .. } => "tool",
            Self::Status { .. } => "status",
        }
    }
}

#[derive(Debug)]
pub(super) struct Observation<'a> {
    pub(super) start: Start,
    pub(super) duration: Duration,
    pub(super) subject: Subject<'a>,
    /// The session, or a status's run.
    pub(super) session: Option<&'a str>,
    pub(super) id: Option<i64>,
    pub(super) verdict: Verdict,
    /// Each gate that applied, with its own verdict.
    pub(super) gates: Vec<(&'a str, Verdict)>,
    /// The gate of each evaluation error.
    pub(super) errors: Vec<&'a str>,
    pub(super) lookup_times: &'a [(String, Duration)],
}

impl<'a> Observation<'a> {
    /// `None` if nothing was decided: no gate covers the tool, or the request is a repeat.
    pub(super) fn of_call(
        start: Start,
        request: &'a Request,
        admitted: &'a Admitted,
    ) -> Option<Self> {
        let Admitted { decision, trace, id, is_repeat, lookup_times, .. } = admitted;
        let gates =
            trace.gates.iter().filter_map(|one| Some((&*one.gate, verdict_of(one, decision)?)));
        (!is_repeat && !trace.gates.is_empty()).then(|| Self {
            start,
            duration: start.instant.elapsed(),
            subject: Subject::Call { tool: &request.call.tool },
            session: request.ticket.session.id(),
            id: *id,
            verdict: decision.verdict,
            gates: gates.collect(),
            errors: decision.errors.iter().map(|GateError { gate, .. }| &**gate).collect(),
            lookup_times,
        })
    }

    /// A status without an `id` could not be counted toward the cap, which is an evaluation error.
    pub(super) fn of_status(
        start: Start,
        decision: &'a StatusDecision,
        run: Option<&'a str>,
        id: Option<i64>,
    ) -> Self {
        Self {
            start,
            duration: start.instant.elapsed(),
            subject: Subject::Status { agent: &decision.agent },
            session: run,
            id,
            verdict: decision.verdict,
            gates: vec![(STATUS_GATE, decision.verdict)],
            errors: id.is_none().then_some(STATUS_GATE).into_iter().collect(),
            lookup_times: &[],
        }
    }
}

fn verdict_of(outcome: &GateOutcome, decision: &Decision) -> Option<Verdict> {
    match outcome.finding {
        _ if decision.gate.as_ref() == Some(&outcome.gate) => Some(decision.verdict),
        _ if decision.warnings.iter().any(|one| one.gate == outcome.gate) => Some(Verdict::Warn),
        Finding::Passed | Finding::Errored => Some(Verdict::Allow),
        Finding::Objected => Some(Verdict::Reject),
        Finding::Asked => Some(Verdict::Hold),
        Finding::NotApplicable | Finding::NotJudged | Finding::NotReached => None,
    }
}
