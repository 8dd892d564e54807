//! Expressions evaluated outside a decision, mostly for the people who write them.

use std::sync::Arc;

use forestall_expr::{
    Arena, Evaluator, Expression, Failure, Problem, Scope, Symbol, Value, Workspace,
};
use serde::Serialize;
use serde_json::Value as Json;

use super::Part;
use super::host::DecisionHost;
use crate::admission::{Need, ToolCall};
use crate::diagnostic::{Diagnostic, Source};
use crate::facts::{FactKey, FactTable};
use crate::policy::{Gate, Policy, decision_scope};
use crate::session::Session;

/// What one expression came to.
#[derive(Debug)]
pub struct Evaluation {
    /// A value that JSON cannot hold is given as its text.
    pub value: Result<Json, Diagnostic>,
    /// Mistakes in parts that did not bear on the value.
    pub warnings: Vec<Diagnostic>,
    /// Filled in if the question's options ask for an explanation.
    pub parts: Vec<Part>,
}

/// The values of a rule's parts, or of the `when` that kept it from applying.
#[derive(Debug, Serialize)]
pub struct RuleParts {
    pub gate: String,
    /// `None` for the gate's own `when`.
    pub rule: Option<usize>,
    /// `require` or `when`.
    pub key: &'static str,
    pub parts: Vec<Part>,
}

impl ToolCall<'_> {
    /// Evaluates `text` as a rule would be, with `state` in sight too. Nothing is fetched.
    pub fn evaluate(&self, text: &str, session: &Session) -> Evaluation {
        let policy = self.policy;
        let question = &self.question(session);
        let source = Source::new("expression", text);
        let mut problems = Vec::new();
        let scope = policy.scope(question.facts.state);
        let expression = Expression::compile(&source.text, &[], &scope, &mut problems);
        let mut lacking = FactTable::new();
        loop {
            let arena = Arena::new();
            let workspace = &mut policy.settings.workspace(&arena);
            let mut host = DecisionHost::new(policy, question, &lacking, &arena);
            let mut evaluator = Evaluator::new(&mut host, workspace);
            let outcome = evaluator.evaluate(&expression, &[]);
            if let (Err(_), Err(Need::Facts(needs))) = (&outcome, evaluator.host.needs.ask()) {
                drop(host);
                lacking.extend(
                    needs.into_iter().map(|key| (key.clone(), Err(unanswered(&key).into()))),
                );
                continue;
            }
            let value = outcome
                .map(|value| as_json(value, evaluator.workspace))
                .map_err(|failure| blame(&failure, &source, &mut problems));
            let parts = question.options.explain.then(|| evaluator.explain(&expression));
            return Evaluation {
                value,
                warnings: problems.into_iter().map(|problem| locate(problem, &source)).collect(),
                parts: parts.into_iter().flatten().map(Part::from).collect(),
            };
        }
    }

    /// Whether a condition on the call alone holds. One that fails does not.
    pub(crate) fn meets(&self, condition: &Expression) -> bool {
        let session = Session::default();
        let question = &self.question(&session);
        let facts = FactTable::new();
        let arena = Arena::new();
        let workspace = &mut self.policy.settings.workspace(&arena);
        let mut host = DecisionHost::new(self.policy, question, &facts, &arena);
        Evaluator::new(&mut host, workspace).condition(condition).unwrap_or(false)
    }

    /// The parts of each of a gate's rules, whether or not it holds. Nothing more is fetched.
    pub fn explain_gate(
        &self,
        gate: &Gate,
        session: &Session,
        fetched: &FactTable,
    ) -> Vec<RuleParts> {
        let policy = self.policy;
        let question = &self.question(session);
        let arena = Arena::new();
        let workspace = &mut policy.settings.workspace(&arena);
        let mut host = DecisionHost::new(policy, question, fetched, &arena);
        let mut evaluator = Evaluator::new(&mut host, workspace);
        let mut is_unmet = |when| {
            evaluator.workspace.refill();
            !evaluator.condition(when).unwrap_or(false)
        };
        let decisive: Vec<_> = match &gate.when {
            Some(when) if is_unmet(when) => vec![(None, "when", when)],
            _ => (1..)
                .zip(gate.rules())
                .map(|(number, rule)| match &rule.when {
                    Some(when) if is_unmet(when) => (Some(number), "when", when),
                    _ => (Some(number), "require", &rule.require),
                })
                .collect(),
        };
        let explained = decisive.into_iter().map(|(rule, key, expression)| {
            let parts = evaluator.explain(expression).into_iter().map(Part::from).collect();
            RuleParts { gate: gate.name.clone(), rule, key, parts }
        });
        explained.collect()
    }
}

impl Policy {
    /// The names that all gates share, and `state` unless the policy has taken that name.
    fn scope(&self, state: Option<&Json>) -> Scope<'static> {
        let mut scope = decision_scope(&self.settings.zone);
        scope.define("state", Symbol::Constant(Arc::new(state.cloned().unwrap_or_default())));
        for (name, value) in &self.constants {
            scope.define(name, Symbol::Constant(Arc::clone(value)));
        }
        for (id, lookup) in self.lookups.iter().enumerate() {
            let count = lookup.params.len();
            scope.define(&lookup.name, Symbol::Function(id, count..=count));
        }
        for (id, total) in (self.lookups.len()..).zip(self.totals.iter()) {
            let count = usize::from(total.has_key());
            scope.define(&total.name, Symbol::Function(id, count..=count));
        }
        for (name, body) in &self.definitions {
            scope.define(name, Symbol::Definition(Arc::clone(body)));
        }
        scope
    }
}

fn unanswered(key: &FactKey) -> String {
    // JSON's own escape keeps an apostrophe from ending the shell's quotes.
    let quotable = key.to_string().replace('\'', "\\u0027");
    format!(
        "no snapshot answers the lookup `{key}`; give its value with `--fact '{quotable}=JSON'`"
    )
}

fn as_json<'a>(value: Value<'a>, workspace: &mut Workspace<'a>) -> Json {
    const TEXT_BYTES: usize = 1 << 16;
    workspace.refill();
    value.to_json(workspace).unwrap_or_else(|_| value.quoted(TEXT_BYTES).into())
}

/// Takes out the problem that caused the failure, or else underlines the part that it quotes.
fn blame(failure: &Failure, source: &Source, problems: &mut Vec<Problem>) -> Diagnostic {
    let message = failure.to_string();
    if let Some(at) = problems.iter().position(|problem| message.starts_with(&problem.message)) {
        return locate(problems.remove(at), source);
    }
    let quoted = message.strip_suffix('`').and_then(|text| text.rsplit_once(" in `"));
    let found = quoted.and_then(|(why, part)| {
        source.text.find(part).map(|start| source.at(start..start + part.len(), why))
    });
    found.unwrap_or_else(|| source.at(0..source.text.len(), &message))
}

fn locate(problem: Problem, source: &Source) -> Diagnostic {
    source.at(problem.span, problem.message).with_help(problem.help)
}
