//! One gate's run over one call.

use forestall_expr::{Evaluator, Expression, Failure, FailureKind, UnlikeKinds, Wanted, Workspace};

use super::blame::{self, blame};
use super::host::{DecisionHost, cause_of};
use super::trace::{Finding, GateOutcome, Part};
use super::{EvaluationError, LockError, Question, Setting};
use crate::admission::Step;
use crate::custom_gate::{GateInput, Predicate};
use crate::decision::{Cause, GateError};
use crate::policy::{Check, Gate, Rule};
use crate::verdict::{Fallback, Mode};

/// An objection, or none.
type Checked = Result<Option<String>, EvaluationError>;

struct GateRun<'r, 'a> {
    gate: &'a Gate,
    question: &'a Question<'a>,
    evaluator: Evaluator<'r, 'a, DecisionHost<'a>>,
    errors: &'r mut Vec<GateError>,
    result: GateResult,
}

/// What the gate found.
pub(super) struct GateResult {
    pub(super) finding: Finding,
    pub(super) message: Option<String>,
    met: Vec<usize>,
    unmet: Vec<usize>,
    parts: Vec<Part>,
    /// The `null` argument that a rule failed on.
    null_argument: Option<String>,
}

impl GateResult {
    pub(super) fn new(finding: Finding) -> Self {
        Self {
            finding,
            message: None,
            met: Vec::new(),
            unmet: Vec::new(),
            parts: Vec::new(),
            null_argument: None,
        }
    }

    /// An objection that no rule and no setting has a say in.
    pub(super) fn blocking(
        LockError { gate, error }: &LockError,
        errors: &mut Vec<GateError>,
    ) -> Self {
        let EvaluationError { cause, message, advice, .. } = error.clone();
        errors.push(GateError { gate: gate.clone(), rule: None, cause, message });
        Self { message: Some(advice), ..Self::new(Finding::Objected) }
    }

    pub(super) fn outcome(&self, gate: &Gate, mode: Mode) -> GateOutcome {
        GateOutcome {
            gate: gate.name.clone(),
            version: gate.version.clone(),
            mode,
            trial: gate.enforce_percent.is_some(),
            finding: self.finding,
            met: self.met.clone(),
            unmet: self.unmet.clone(),
            message: self.message.clone(),
            parts: self.parts.clone(),
        }
    }
}

/// Runs a gate, and adds its errors to `errors`.
///
/// A model in strict mode sends `null` for each argument that it leaves out, and `has` finds that
/// present. So where a rule fails on such a `null`, the gate is run again with `has` denying it. If
/// the rule fails even so, it has no fallback, and the error stands.
pub(super) fn run<'a>(
    gate: &'a Gate,
    host: &mut DecisionHost<'a>,
    workspace: &mut Workspace<'a>,
    errors: &mut Vec<GateError>,
) -> Step<GateResult> {
    let earlier_errors = errors.len();
    host.start_budget(Some(gate), workspace);
    loop {
        let result = GateRun::new(gate, host, workspace, errors).run()?;
        match &result.null_argument {
            Some(name)
                if gate.uses.words.contains(name) && !workspace.left_out.contains(&&**name) =>
            {
                let arena = workspace.arena();
                let names = [workspace.left_out, &[arena.alloc_str(name)]].concat();
                workspace.left_out = arena.alloc_slice_copy(&names);
                errors.truncate(earlier_errors);
            }
            _ => return Ok(result),
        }
    }
}

/// What a gate makes of an error from outside its rules.
pub(super) fn fail<'a>(
    gate: &'a Gate,
    error: &EvaluationError,
    host: &mut DecisionHost<'a>,
    workspace: &mut Workspace<'a>,
    errors: &mut Vec<GateError>,
) -> GateResult {
    let mut run = GateRun::new(gate, host, workspace, errors);
    run.fail(None, error);
    run.result
}

impl<'r, 'a> GateRun<'r, 'a> {
    fn new(
        gate: &'a Gate,
        host: &'r mut DecisionHost<'a>,
        workspace: &'r mut Workspace<'a>,
        errors: &'r mut Vec<GateError>,
    ) -> Self {
        workspace.refill();
        Self {
            gate,
            question: host.question,
            evaluator: Evaluator::new(host, workspace),
            errors,
            result: GateResult::new(Finding::Passed),
        }
    }

    fn run(mut self) -> Step<GateResult> {
        let gate = self.gate;
        if let Some(error) = self.question.circumstances.unreadable {
            self.fail(None, error);
            return Ok(self.result);
        }
        if let Some(when) = &gate.when {
            match self.condition(None, when, false)? {
                Some(true) => {}
                Some(false) => return Ok(GateResult::new(Finding::NotApplicable)),
                None => return Ok(self.result),
            }
        }
        self.weigh_circumstances();
        let ruling = match &gate.check {
            _ if self.has_objected() => Ok(None),
            Check::Rules(rules) => return self.run_rules(rules),
            Check::Schema(schemas) => schemas
                .check(self.question.call, self.evaluator.host.policy.settings())
                .map_err(|failure| EvaluationError::too_large(failure.to_string())),
            Check::Closure(predicate) => self.run_closure(predicate)?,
            Check::Hosted => {
                let ruling = self.evaluator.host.ruling(&gate.name);
                self.ask_for_needs()?;
                match ruling {
                    Ok(objection) => Ok(objection),
                    Err(failure) => self.raised(failure.to_string())?,
                }
            }
        };
        match ruling {
            Ok(Some(message)) => self.object(message),
            Ok(None) => {}
            Err(error) => self.fail(None, &error),
        }
        Ok(self.result)
    }

    fn weigh_circumstances(&mut self) {
        let circumstances = &self.question.circumstances;
        let gate = self.gate;
        for lock in circumstances.lock_errors.iter().filter(|lock| lock.gate == gate.name) {
            self.fail(None, &lock.error);
        }
        let Some(why) =
            circumstances.store_failure.filter(|_| self.result.finding == Finding::Passed)
        else {
            return;
        };
        // A gate that needs the history or a lock fails on that. Any other decides as usual.
        if gate.on_error == Some(Fallback::Reject) {
            self.fail(None, &EvaluationError::of_store(why));
        } else {
            self.note_error(None, Cause::Outside, why.to_owned());
            self.result.finding = Finding::Errored;
        }
    }

    fn has_objected(&self) -> bool {
        self.result.finding == Finding::Objected
    }

    fn object(&mut self, message: String) {
        self.result.finding = Finding::Objected;
        self.result.message = Some(message);
    }

    /// A rule that asks does not end the run: nobody should approve what a later rule rejects.
    fn run_rules(mut self, rules: &'a [Rule]) -> Step<GateResult> {
        let Question { options, circumstances, .. } = self.question;
        for (number, rule) in (1..).zip(rules) {
            match self.holds(number, rule)? {
                Some(true) if options.trace => self.result.met.push(number),
                Some(false) if !(rule.asks() && circumstances.waives(self.gate, number)) => {
                    self.broken(number, rule)?;
                }
                _ => {}
            }
            if self.has_objected() {
                break;
            }
        }
        Ok(self.result)
    }

    /// `None` where the rule does not apply, or cannot be evaluated.
    fn holds(&mut self, number: usize, rule: &'a Rule) -> Step<Option<bool>> {
        match &rule.when {
            Some(when) if self.condition(Some(number), when, false)? != Some(true) => Ok(None),
            _ => self.condition(Some(number), &rule.require, true),
        }
    }

    fn broken(&mut self, number: usize, rule: &'a Rule) -> Step<()> {
        let options = &self.question.options;
        let message = self.message(number, rule)?;
        if options.trace {
            self.result.unmet.push(number);
        }
        if options.explain {
            let parts = self.evaluator.explain(&rule.require);
            self.result.parts = parts.into_iter().map(Part::from).collect();
            self.evaluator.host.needs.clear();
        }
        match self.result.message.take() {
            // Whoever approves must see everything that they waive.
            Some(earlier) if rule.asks() => {
                self.result.message = Some(format!("{earlier} {message}"));
            }
            None if rule.asks() => {
                self.result.finding = Finding::Asked;
                self.result.message = Some(message);
            }
            _ => self.object(message),
        }
        Ok(())
    }

    fn message(&mut self, number: usize, rule: &'a Rule) -> Step<String> {
        let Some(template) = &rule.message else {
            let purpose = self.gate.description.as_ref().map(|text| format!("{text} "));
            let requirement = rule.require.source().trim();
            return Ok(format!(
                "{}The call must satisfy `{requirement}`.",
                purpose.unwrap_or_default()
            ));
        };
        self.evaluator.workspace.refill();
        let (message, failures) = template.render(&mut self.evaluator);
        if !failures.is_empty() {
            self.ask_for_needs()?;
        }
        self.evaluator.host.needs.clear();
        for (placeholder, failure) in failures {
            let error = self.blame(&failure, placeholder, Wanted::Value)?;
            self.note_error(Some(number), error.cause, format!("in the message: {failure}"));
        }
        Ok(message)
    }

    fn run_closure(&mut self, predicate: &Predicate) -> Step<Checked> {
        // The closure is handed the whole session.
        drop(self.evaluator.host.history());
        self.ask_for_needs()?;
        let Evaluator { host, workspace, .. } = &mut self.evaluator;
        let mut failures = Vec::new();
        let lookup = &mut |name: &str, arguments: &[serde_json::Value]| {
            host.look_up_json(name, arguments, workspace).map_err(|failure| {
                let why = failure.to_string();
                failures.push(failure);
                why
            })
        };
        let Question { call, session, .. } = self.question;
        let ruling = predicate.run(&mut GateInput { call, session, lookup });
        // A closure may swallow a lookup's error, so its own ruling is not trusted to report these.
        self.ask_for_needs()?;
        if let Some(limit) = failures.iter().find(|failure| failure.kind() == FailureKind::Limit) {
            return Ok(Err(EvaluationError::too_large(limit.to_string())));
        }
        let lookup_failed = failures.iter().any(|failure| cause_of(failure) != Cause::Gate);
        match ruling {
            Ok(objection) => Ok(Ok(objection)),
            Err(why) if lookup_failed => {
                Ok(Err(EvaluationError::unavailable(why, "a lookup failed")))
            }
            Err(why) => self.raised(why),
        }
    }

    /// Whether `condition` holds, or `None` after dealing with its error. `lets_through` is the
    /// value with which the call gets past it.
    #[inline]
    fn condition(
        &mut self,
        rule: Option<usize>,
        condition: &'a Expression,
        lets_through: bool,
    ) -> Step<Option<bool>> {
        self.evaluator.workspace.unlike_kinds = UnlikeKinds::NotSeen;
        let error = match self.evaluator.condition(condition) {
            Ok(holds) => {
                let Evaluator { host, workspace, .. } = &mut self.evaluator;
                host.needs.clear();
                if holds != lets_through || workspace.unlike_kinds == UnlikeKinds::NotSeen {
                    return Ok(Some(holds));
                }
                let mistyped = blame::in_comparison(condition, host, workspace);
                self.ask_for_needs()?;
                let Some(error) = mistyped else { return Ok(Some(holds)) };
                error
            }
            Err(failure) => self.blame(&failure, condition, Wanted::Condition)?,
        };
        self.fail(rule, &error);
        Ok(None)
    }

    /// A predicate that raises has a bug, unless the call breaks its tool's schema.
    fn raised(&mut self, why: String) -> Step<Checked> {
        let mistyped = blame::against_schema(&why, self.evaluator.host);
        self.ask_for_needs()?;
        Ok(Err(mistyped.unwrap_or_else(|| EvaluationError::of_gate(why))))
    }

    /// A failure that came with facts lacking is not final: with them it may go another way.
    fn blame(
        &mut self,
        failure: &Failure,
        expression: &'a Expression,
        wanted: Wanted,
    ) -> Step<EvaluationError> {
        self.ask_for_needs()?;
        let Evaluator { host, workspace, .. } = &mut self.evaluator;
        let error = blame(failure, expression, wanted, host, workspace);
        self.ask_for_needs().map(|()| error)
    }

    fn ask_for_needs(&mut self) -> Step<()> {
        self.evaluator.host.needs.ask()
    }

    #[cold]
    fn fail(&mut self, rule: Option<usize>, error: &EvaluationError) {
        self.note_error(rule, error.cause, error.message.clone());
        self.result.null_argument =
            self.result.null_argument.take().or(error.null_argument.clone());
        if error.lacks_input && self.question.options.setting == Setting::Recording {
            if self.result.message.is_none() {
                self.result.finding = Finding::NotJudged;
            }
        } else if error.blocks(self.gate.on_error, self.gate.on_limit) {
            self.result.parts.clear();
            let is_finish = self.gate.is_finish;
            self.object(if is_finish { error.objection_to_finish() } else { error.objection() });
        } else if self.result.finding == Finding::Passed {
            self.result.finding = Finding::Errored;
        }
        if error.is_limit {
            self.evaluator.workspace.refill();
        }
    }

    fn note_error(&mut self, rule: Option<usize>, cause: Cause, message: String) {
        self.errors.push(GateError { gate: self.gate.name.clone(), rule, cause, message });
    }
}
