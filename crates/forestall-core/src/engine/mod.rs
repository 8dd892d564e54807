//! Runs a policy's gates over a call. Where a rule lacks a fact or the history, the engine names the
//! need and is run again.

mod blame;
mod eval;
mod evaluation_error;
mod gate_run;
mod host;
mod locks;
mod question;
mod shares;
mod trace;

use forestall_expr::Arena;

pub(crate) use self::blame::cause_in_lookup;
pub use self::eval::{Evaluation, RuleParts};
pub use self::evaluation_error::EvaluationError;
use self::gate_run::GateResult;
use self::host::DecisionHost;
pub use self::locks::{LockError, Locks};
pub(crate) use self::question::{Circumstances, Question};
pub use self::question::{Options, Setting};
pub use self::trace::{Finding, GateOutcome, Part, RuleId, Trace};
use crate::admission::Step;
use crate::decision::{Cause, Decision, GateError, Warning};
use crate::facts::FactTable;
use crate::policy::file::Messages;
use crate::policy::{Gate, Policy};
use crate::rejection_cap::Rejection;
use crate::verdict::{Mode, Verdict};

/// Enough for most decisions, so that their values take one allocation.
const ARENA_BYTES: usize = 900;
const BARE_MESSAGE: &str = "The call was rejected.";

/// A decision, and how it was reached.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ruling {
    pub decision: Decision,
    pub trace: Trace,
}

impl Ruling {
    /// The ruling on a call that no gate has looked at.
    pub fn allow() -> Self {
        Self { decision: Decision::allow(), trace: Trace::default() }
    }
}

impl Policy {
    pub(crate) fn rule(&self, question: &Question<'_>, fetched: &FactTable) -> Step<Ruling> {
        let Question { call, options, circumstances, .. } = question;
        let arena = Arena::with_capacity(ARENA_BYTES);
        let workspace = &mut self.settings.workspace(&arena);
        let mut host = DecisionHost::new(self, question, fetched, &arena);
        let Ruling { mut decision, mut trace } = Ruling::allow();
        for gate in self.gates_on(&call.tool) {
            let mode = question.mode_of(gate);
            let result = match circumstances.lapse {
                // No other objection may hide a lapse, since later calls are not told of it.
                Some(lapse) if lapse.gate == gate.name => {
                    GateResult::blocking(lapse, &mut decision.errors)
                }
                Some(_) => GateResult::new(Finding::NotReached),
                None if decision.verdict == Verdict::Reject && !options.every_gate => {
                    GateResult::new(Finding::NotReached)
                }
                None => gate_run::run(gate, &mut host, workspace, &mut decision.errors)?,
            };
            if options.trace {
                trace.gates.push(result.outcome(gate, mode));
            }
            weigh(&mut decision, gate, mode, result);
        }
        let mut ruling = Ruling { decision, trace };
        if !self.totals.is_empty() && ruling.decision.verdict != Verdict::Reject {
            self.count(&mut ruling, &mut host, workspace)?;
        }
        let Ruling { decision, trace } = &mut ruling;
        if options.explain {
            trace.facts = host.facts(workspace);
            trace.approved = circumstances.approved().to_vec();
        }
        if decision.verdict == Verdict::Hold {
            settle_hold(decision, circumstances);
        }
        if decision.verdict == Verdict::Reject {
            self.settle_rejection(decision, question);
        }
        if !decision.verdict.proceeds() {
            trace.shares.clear();
        }
        Ok(ruling)
    }

    /// Applies `messages: bare` and the cap.
    fn settle_rejection(&self, decision: &mut Decision, question: &Question<'_>) {
        let Question { call, session, circumstances, .. } = question;
        if self.settings.messages == Messages::Bare && circumstances.lapse.is_none() {
            decision.message = Some(BARE_MESSAGE.to_owned());
        }
        let cap = self.settings.max_rejections;
        if let Some(streak) = session.streak(&call.tool).escalation(|| Rejection::of(decision), cap)
        {
            decision.verdict = Verdict::Escalate;
            decision.message = Some(format!(
                "{} This is rejection {} in a row for `{}`. Stop retrying, and hand over to a person.",
                decision.message.take().unwrap_or_default(),
                streak.count(),
                call.tool,
            ));
            decision.rejections = streak.into_rejections();
        }
    }
}

/// A hold becomes a rejection if a person has refused the call, or if nobody can be asked.
fn settle_hold(decision: &mut Decision, circumstances: &Circumstances<'_>) {
    let message = decision.message.get_or_insert_default();
    if let Some(note) = circumstances.approvals.and_then(|state| state.refusal.as_ref()) {
        decision.verdict = Verdict::Reject;
        let refused = format!(" Approval was not given, so do not repeat the call. {note}");
        message.push_str(refused.trim_end());
    } else if let Some(why) = circumstances.cannot_ask {
        decision.verdict = Verdict::Reject;
        message.extend([" ", &EvaluationError::outside(why).objection()]);
        decision.errors.push(GateError {
            gate: decision.gate.clone().unwrap_or_default(),
            rule: None,
            cause: Cause::Outside,
            message: why.to_owned(),
        });
    } else {
        message.push_str(
            " The call was not carried out: approval by a person is pending. \
             Once it is given, repeat the call with the same arguments.",
        );
    }
}

/// The first rejection wins. A hold gives way only to a rejection, and a warning to either.
fn weigh(decision: &mut Decision, gate: &Gate, mode: Mode, result: GateResult) {
    let Some(message) = result.message else { return };
    let verdict = match (mode, result.finding) {
        (Mode::Enforce, Finding::Asked) => Verdict::Hold,
        (Mode::Enforce, _) => Verdict::Reject,
        _ => {
            decision.warnings.push(Warning { gate: gate.name.clone(), message: message.clone() });
            Verdict::Warn
        }
    };
    match (decision.verdict, verdict) {
        (Verdict::Hold, Verdict::Hold) => {
            decision.message.get_or_insert_default().extend([" ", &message]);
        }
        (Verdict::Reject, _) | (Verdict::Warn | Verdict::Hold, Verdict::Warn) => {}
        _ => {
            decision.verdict = verdict;
            decision.gate = Some(gate.name.clone());
            decision.message = Some(message);
        }
    }
}
