//! What a call adds to the totals that count it.

use forestall_expr::{Arena, Evaluator, Expression, FailureKind, Value, Wanted, Workspace};

use super::blame::blame;
use super::host::{DecisionHost, KEY_KINDS, total_key};
use super::{EvaluationError, Finding, Question, Ruling, Setting, gate_run, weigh};
use crate::admission::{Need, Step, ToolCall};
use crate::decision::{Cause, GateError};
use crate::facts::{FactKey, FactTable, Fetched};
use crate::policy::{Gate, Policy, Total};
use crate::session::Session;
use crate::totals::{Amount, Share, Uncounted};
use crate::verdict::Mode;

type Evaluated<T> = Result<T, EvaluationError>;

impl ToolCall<'_> {
    /// The call's shares, whatever its gates would say. For a call that has been made already.
    pub fn shares(
        &self,
        session: &Session,
        mut fetch: impl FnMut(&FactKey) -> Fetched,
    ) -> Vec<Result<Share, Uncounted>> {
        let question = &self.question(session);
        let mut fetched = FactTable::new();
        let mut evaluate = |total: &Total| loop {
            let arena = Arena::new();
            let workspace = &mut self.policy.settings.workspace(&arena);
            let step = share_of(
                total,
                &mut DecisionHost::new(self.policy, question, &fetched, &arena),
                workspace,
            );
            match step {
                Ok(share) => return share,
                Err(Need::Facts(keys)) => {
                    fetched.extend(keys.into_iter().map(|key| (key.clone(), fetch(&key))));
                }
                Err(_) => return Err(EvaluationError::outside("a total reads only facts")),
            }
        };
        let totals = self.policy.totals_of(&self.call.tool);
        let uncounted = |total: &Total, error| Uncounted { total: total.name.clone(), error };
        totals.map(|total| evaluate(total).map_err(|error| uncounted(total, error))).collect()
    }
}

impl Policy {
    /// Adds the call's shares to a ruling that has not rejected it.
    pub(super) fn count<'a>(
        &'a self,
        ruling: &mut Ruling,
        host: &mut DecisionHost<'a>,
        workspace: &mut Workspace<'a>,
    ) -> Step<()> {
        let question = host.question;
        for total in self.totals_of(&question.call.tool) {
            match (share_of(total, host, workspace)?, self.reader_of(total, question)) {
                (Ok(share), _) => ruling.trace.shares.push(share),
                (Err(error), Some(gate)) => blame_gate(gate, &error, ruling, host, workspace),
                // With no gate to mislead, it matters only to one that a live store may get later.
                (Err(_), None) if question.options.setting != Setting::Live => {}
                (Err(EvaluationError { cause, message, .. }), None) => {
                    let gate = total.name.clone();
                    ruling.decision.errors.push(GateError { gate, rule: None, cause, message });
                }
            }
        }
        Ok(())
    }

    /// The gate that would be misled if a call went uncounted. An enforced one comes first.
    fn reader_of(&self, total: &Total, question: &Question<'_>) -> Option<&Gate> {
        self.active_gates().filter(|gate| gate.uses.names.contains(&total.name)).min_by_key(
            |gate| {
                (question.mode_of(gate) != Mode::Enforce, !gate.tools.matches(&question.call.tool))
            },
        )
    }
}

/// Treats the error as one of the gate's own, unless that has warned of the call already.
fn blame_gate<'a>(
    gate: &'a Gate,
    error: &EvaluationError,
    Ruling { decision, trace }: &mut Ruling,
    host: &mut DecisionHost<'a>,
    workspace: &mut Workspace<'a>,
) {
    let result = gate_run::fail(gate, error, host, workspace, &mut decision.errors);
    if decision.warnings.iter().any(|warning| warning.gate == gate.name) {
        return;
    }
    let mode = host.question.mode_of(gate);
    if host.question.options.trace {
        let outcome = result.outcome(gate, mode);
        match trace.gates.iter_mut().find(|earlier| earlier.gate == gate.name) {
            Some(earlier) if earlier.message.is_some() && result.finding != Finding::Objected => {}
            Some(earlier) => *earlier = outcome,
            None => trace.gates.push(outcome),
        }
    }
    weigh(decision, gate, mode, result);
}

fn share_of<'a>(
    total: &'a Total,
    host: &mut DecisionHost<'a>,
    workspace: &mut Workspace<'a>,
) -> Step<Evaluated<Share>> {
    let circumstances = &host.question.circumstances;
    let store_failure = circumstances.store_failure.map(EvaluationError::of_store);
    let cannot_count = circumstances.cannot_count.map(EvaluationError::outside);
    if let Some(error) = circumstances.unreadable.cloned().or(store_failure).or(cannot_count) {
        return Ok(Err(error));
    }
    host.start_budget(None, workspace);
    let key = match &total.key {
        Some(key) => Some(evaluate(key, host, workspace)?.and_then(|value| {
            total_key(value, workspace).map_err(|failure| match failure.kind() {
                FailureKind::Limit => EvaluationError::too_large(failure.to_string()),
                _ => unusable(key, KEY_KINDS, value),
            })
        })),
        None => None,
    };
    let amount = match &total.amount {
        Some(amount) => evaluate(amount, host, workspace)?.and_then(|value| {
            Amount::of_share(value).ok_or_else(|| unusable(amount, Amount::RANGE, value))
        }),
        None => Ok(Amount::ONE),
    };
    let share = match (key.transpose(), amount) {
        (Ok(key), Ok(amount)) => {
            Ok(Share { total: total.name.clone(), args: key.into_iter().collect(), amount })
        }
        // A bug in one part must not excuse a bad argument in the other.
        (Err(one), Err(other)) => Err(if other.cause > one.cause { other } else { one }),
        (Err(error), _) | (_, Err(error)) => Err(error),
    };
    Ok(share.map_err(|mut error| {
        error.message = format!("in the total `{}`: {}", total.name, error.message);
        error
    }))
}

fn evaluate<'a>(
    expression: &'a Expression,
    host: &mut DecisionHost<'a>,
    workspace: &mut Workspace<'a>,
) -> Step<Evaluated<Value<'a>>> {
    let failure = match Evaluator::new(host, workspace).evaluate(expression, &[]) {
        Ok(value) => {
            host.needs.clear();
            return Ok(Ok(value));
        }
        Err(failure) => failure,
    };
    host.needs.ask()?;
    let error = blame(&failure, expression, Wanted::Value, host, workspace);
    host.needs.ask().map(|()| Err(error))
}

/// The value may come from a fact, so the agent is not shown it.
fn unusable(expression: &Expression, wanted: &str, value: Value<'_>) -> EvaluationError {
    let problem = format!("`{}` must be {wanted}", expression.source().trim());
    let message = format!("{problem}, and is {}", value.describe());
    EvaluationError::new(Cause::Call, message, format!("{problem}. Correct it, and try again."))
}
