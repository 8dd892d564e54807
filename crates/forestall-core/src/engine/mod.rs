//! Runs a policy's gates over a call. Where a rule lacks a fact or the history, the engine names the
//! need and is run again.

mod blame;
mod eval;
mod evaluation_error;
mod gate_run;
mod host;
mod locks;
mod question;
mod settle;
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
use crate::decision::{Decision, Warning};
use crate::facts::FactTable;
use crate::policy::{Gate, Policy};
use crate::verdict::{Mode, Verdict};

/// Enough for most decisions, so that their values take one allocation.
const ARENA_BYTES: usize = 900;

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
        for gate in self.gates_for(call) {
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
        if !self.totals.is_empty() && !call.is_finish && ruling.decision.verdict != Verdict::Reject
        {
            self.count(&mut ruling, &mut host, workspace)?;
        }
        let Ruling { decision, trace } = &mut ruling;
        if options.explain {
            trace.facts = host.facts(workspace);
            trace.approved = circumstances.approved().to_vec();
        }
        trace.read_conversation = host.has_read_conversation;
        if decision.verdict != Verdict::Allow || circumstances.confirmation.is_some() {
            self.settle(&mut ruling, question);
        }
        Ok(ruling)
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
