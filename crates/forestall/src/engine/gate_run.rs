//! One gate's run over one call.

use forestall_expr::{Cause, Evaluator, Failure, Outcome, Workspace};

use super::Question;
use super::host::DecisionHost;
use super::trace::{Finding, GateOutcome, Part};
use crate::custom_gate::{GateInput, Predicate};
use crate::decision::GateError;
use crate::facts::FactKey;
use crate::policy::{Check, Gate, Rule};
use crate::verdict::{Fallback, Mode};

/// The facts without which the run cannot go on.
pub(super) type Needs = Vec<FactKey>;

pub(super) struct GateRun<'r, 'a> {
    gate: &'a Gate,
    question: &'a Question<'a>,
    evaluator: Evaluator<'r, 'a, DecisionHost<'a>>,
    errors: &'r mut Vec<GateError>,
    report: Report,
}

/// What the gate found.
pub(super) struct Report {
    pub(super) finding: Finding,
    pub(super) message: Option<String>,
    met: Vec<usize>,
    unmet: Vec<usize>,
    parts: Vec<Part>,
}

impl Report {
    pub(super) fn new(finding: Finding) -> Self {
        Self { finding, message: None, met: Vec::new(), unmet: Vec::new(), parts: Vec::new() }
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

impl<'r, 'a> GateRun<'r, 'a> {
    pub(super) fn new(
        gate: &'a Gate,
        host: &'r mut DecisionHost<'a>,
        workspace: &'r mut Workspace<'a>,
        errors: &'r mut Vec<GateError>,
    ) -> Self {
        host.start_gate();
        workspace.refill();
        let (question, report) = (host.question, Report::new(Finding::Passed));
        Self { gate, question, evaluator: Evaluator::new(host, workspace), errors, report }
    }

    pub(super) fn run(mut self) -> Result<Report, Needs> {
        if let Some(flaw) = self.question.options.flaw {
            self.fail(None, &flaw.failure());
            return Ok(self.report);
        }
        if let Some(when) = &self.gate.when {
            let applies = self.evaluator.condition(when);
            match self.settle(None, applies)? {
                Some(true) => {}
                Some(false) => return Ok(Report::new(Finding::NotApplicable)),
                None => return Ok(self.report),
            }
        }
        let (gate, setbacks) = (self.gate, self.question.options.setbacks);
        for setback in setbacks.iter().filter(|setback| setback.concerns(gate)) {
            self.fail(None, &setback.failure());
        }
        let ruling = match &gate.check {
            _ if self.has_objected() => Ok(None),
            Check::Rules(rules) => return self.run_rules(rules),
            Check::Schema(schemas) => {
                schemas.check(self.question.call, self.evaluator.host.policy.settings())
            }
            Check::Closure(predicate) => self.run_closure(predicate)?,
            Check::Hosted => self.evaluator.host.ruling(&gate.name),
        };
        if let Some(Some(message)) = self.settle(None, ruling)? {
            self.object(message);
        }
        Ok(self.report)
    }

    fn has_objected(&self) -> bool {
        self.report.finding == Finding::Objected
    }

    fn object(&mut self, message: String) {
        (self.report.finding, self.report.message) = (Finding::Objected, Some(message));
    }

    /// A rule that asks does not end the run: nobody should approve what a later rule rejects.
    fn run_rules(mut self, rules: &'a [Rule]) -> Result<Report, Needs> {
        let options = &self.question.options;
        for (number, rule) in (1..).zip(rules) {
            let holds = self.evaluate(rule);
            match self.settle(Some(number), holds)?.flatten() {
                Some(true) if options.trace => self.report.met.push(number),
                Some(false) if !(rule.asks && options.has_approved(self.gate, number)) => {
                    self.broken(number, rule)?;
                }
                _ => {}
            }
            if self.has_objected() {
                break;
            }
        }
        Ok(self.report)
    }

    /// `None` where the rule does not apply.
    fn evaluate(&mut self, rule: &'a Rule) -> Outcome<Option<bool>> {
        match &rule.when {
            Some(when) if !self.evaluator.condition(when)? => Ok(None),
            _ => self.evaluator.condition(&rule.require).map(Some),
        }
    }

    fn broken(&mut self, number: usize, rule: &'a Rule) -> Result<(), Needs> {
        let options = &self.question.options;
        let message = self.message(number, rule)?;
        if options.trace {
            self.report.unmet.push(number);
        }
        if options.explain {
            let parts = self.evaluator.explain(&rule.require);
            self.report.parts = parts.into_iter().map(Part::from).collect();
            self.evaluator.host.needs.clear();
        }
        match self.report.message.take() {
            // Whoever approves must see everything that they waive.
            Some(earlier) if rule.asks => {
                self.report.message = Some(format!("{earlier} {message}"));
            }
            None if rule.asks => {
                (self.report.finding, self.report.message) = (Finding::Asked, Some(message));
            }
            _ => self.object(message),
        }
        Ok(())
    }

    fn message(&mut self, number: usize, rule: &'a Rule) -> Result<String, Needs> {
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
        let needs = std::mem::take(&mut self.evaluator.host.needs);
        if !failures.is_empty() && !needs.is_empty() {
            return Err(needs);
        }
        for failure in failures {
            self.note_error(Some(number), format!("in the message: {failure}"));
        }
        Ok(message)
    }

    fn run_closure(&mut self, predicate: &Predicate) -> Result<Outcome<Option<String>>, Needs> {
        let Evaluator { host, workspace, .. } = &mut self.evaluator;
        let mut limit = None;
        let lookup = &mut |name: &str, arguments: &[serde_json::Value]| {
            host.look_up_json(name, arguments, workspace).map_err(|failure| {
                let why = failure.to_string();
                if failure.cause() == Cause::Limit {
                    limit = Some(failure);
                }
                why
            })
        };
        let Question { call, session, .. } = self.question;
        let ruling = predicate.run(&mut GateInput { call, session, lookup });
        // A closure may swallow a lookup's error, so its own ruling is not trusted to report these.
        match (std::mem::take(&mut host.needs), limit) {
            (needs, _) if !needs.is_empty() => Err(needs),
            (_, Some(limit)) => Ok(Err(limit)),
            _ => Ok(ruling.map_err(Failure::error)),
        }
    }

    /// The value, or `None` after dealing with an error. A failure that came with facts lacking is
    /// not final: with them the evaluation may go another way.
    #[inline]
    fn settle<T>(&mut self, rule: Option<usize>, outcome: Outcome<T>) -> Result<Option<T>, Needs> {
        let needs = &mut self.evaluator.host.needs;
        match outcome {
            Ok(value) => {
                needs.clear();
                Ok(Some(value))
            }
            Err(_) if !needs.is_empty() => Err(std::mem::take(needs)),
            Err(failure) => {
                self.fail(rule, &failure);
                Ok(None)
            }
        }
    }

    #[cold]
    fn fail(&mut self, rule: Option<usize>, failure: &Failure) {
        self.note_error(rule, failure.to_string());
        let is_limit = failure.cause() == Cause::Limit;
        let fallback = if is_limit { self.gate.on_limit } else { self.gate.on_error };
        if fallback == Fallback::Reject {
            let advice =
                if is_limit { "Send a smaller or simpler call" } else { "Check its arguments" };
            self.report.parts.clear();
            self.object(format!(
                "The call was not carried out, because it could not be checked: {failure}. \
                 {advice}, or hand over to a person."
            ));
        } else if self.report.finding == Finding::Passed {
            self.report.finding = Finding::Errored;
        }
        if is_limit {
            self.evaluator.workspace.refill();
        }
    }

    fn note_error(&mut self, rule: Option<usize>, message: String) {
        self.errors.push(GateError { gate: self.gate.name.clone(), rule, message });
    }
}
