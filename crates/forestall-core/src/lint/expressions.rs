//! Type-checking a policy's expressions: each gate once for each of its tools.

use std::collections::{BTreeSet, HashMap, HashSet};

use forestall_expr::{Checker, Expression, Kinds, Mistake, Shape, Signature, Template, Uses};
use serde_json::Value as Json;

use super::Linter;
use super::types::{CallTypes, OneVariable, output_shape};
use crate::document::Place;
use crate::policy::{Gate, Lookup, Rule, ToolPatterns, Total};
use crate::tool_definitions::ToolDefinitions;
use crate::tool_schema::shape_of;

/// One pass over a gate or a total.
struct Pass<'p> {
    mistakes: Vec<Mistake<'p>>,
    visited: HashSet<usize>,
    /// By the index of each rule that can run, its value if that is known.
    rules: HashMap<usize, Option<bool>>,
    /// The lookups whose fields are read.
    read_into: BTreeSet<usize>,
    null_tested: BTreeSet<usize>,
}

impl<'p> Linter<'p> {
    pub(super) fn check_expressions(&mut self, state: Option<&Json>) {
        let policy = self.policy;
        let state = state.map(Shape::observed);
        let mut functions: Vec<_> =
            policy.lookups.iter().map(|lookup| self.signature(lookup, state.as_ref())).collect();
        let of_total = Signature { takes: Vec::new(), gives: Shape::NUMBER };
        functions.extend(policy.totals.iter().map(|_| of_total.clone()));
        let tools = policy.tools.as_deref();
        for total in policy.totals.iter() {
            let types = call_types(&total.tools, &total.uses, tools, &functions);
            let passes: Vec<_> = types.iter().map(|types| total_pass(total, types)).collect();
            self.report_certain_mistakes(&passes);
        }
        let mut reads = Vec::new();
        let mut null_tested = BTreeSet::new();
        for (gate, place) in policy.gates.iter().zip(policy.document.root().field("gates").items())
        {
            let types = call_types(&gate.tools, &gate.uses, tools, &functions);
            let passes: Vec<_> = types.iter().map(|types| pass(gate, types)).collect();
            self.report_certain_mistakes(&passes);
            self.report_constant_rules(gate, place, &passes);
            reads.push((gate, passes.iter().flat_map(|pass| &pass.read_into).copied().collect()));
            null_tested.extend(passes.iter().flat_map(|pass| &pass.null_tested));
        }
        for (gate, read_into) in &reads {
            self.note_unguarded_lookups(gate, read_into, &null_tested);
        }
    }

    /// Only a note: the record may be sure to exist, or the tool may refuse the call itself.
    fn note_unguarded_lookups(
        &mut self,
        gate: &Gate,
        read_into: &BTreeSet<usize>,
        null_tested: &BTreeSet<usize>,
    ) {
        let lookups = &self.policy.lookups;
        for lookup in read_into.difference(null_tested).filter_map(|id| lookups.get(*id)) {
            self.notes.push(format!(
                "gate `{}` cannot be evaluated where `{name}` finds no record: \
                 nothing tests `{name}(…) != null`",
                gate.name,
                name = lookup.name
            ));
        }
    }

    /// A part may be meant for only some of a gate's tools, behind a condition that cannot be
    /// decided here. Its mistake is certain only if every tool that reaches it shares it.
    fn report_certain_mistakes(&mut self, passes: &[Pass<'p>]) {
        for mistake in passes.iter().flat_map(|pass| &pass.mistakes) {
            let shares = |pass: &Pass<'_>| {
                pass.mistakes
                    .iter()
                    .any(|other| (other.part, other.code) == (mistake.part, mistake.code))
            };
            if !mistake.is_conditional
                || passes.iter().all(|pass| !pass.visited.contains(&mistake.part) || shares(pass))
            {
                self.report_mistake(mistake);
            }
        }
    }

    fn report_constant_rules(&mut self, gate: &Gate, place: Place<'_>, passes: &[Pass<'_>]) {
        for ((index, rule), place) in
            gate.rules().iter().enumerate().zip(place.field("rules").items())
        {
            let values: HashSet<_> =
                passes.iter().filter_map(|pass| pass.rules.get(&index)).collect();
            // `require: false` is how a policy bans a tool, or bans it under a `when`.
            let is_ban = rule.require.source().trim() == "false";
            let (key, message) = match (
                values.into_iter().collect::<Vec<_>>().as_slice(),
                self.is_constant(&rule.require),
            ) {
                ([], _) => ("when", "this rule never applies"),
                _ if is_ban => continue,
                ([Some(true)], _) => {
                    ("require", "this rule always holds, so it never stops a call")
                }
                ([Some(false)], _) => ("require", "this rule never holds, so it stops every call"),
                (_, true) => ("require", "this rule is the same for every call"),
                _ => continue,
            };
            self.report("constant-rule", place.field(key).error(message));
        }
    }

    fn is_constant(&self, expression: &Expression) -> bool {
        let Uses { variables, functions, .. } = expression.uses();
        !self.has_load_mistakes && variables.is_empty() && functions.is_empty()
    }

    /// A declared shape comes first, then the tool's output schema, then what the snapshot shows.
    fn signature(&mut self, lookup: &'p Lookup, state: Option<&Shape>) -> Signature {
        let tool = lookup.tool.as_ref().and_then(|name| self.policy.tools.as_ref()?.get(name));
        let input = tool.map_or(Shape::ANY, |tool| Shape::of_schema(&tool.input));
        let takes = lookup
            .tool_params
            .iter()
            .map(|name| input.field(name).cloned().unwrap_or(Shape::ANY))
            .collect();
        let observed = lookup
            .snapshot
            .as_ref()
            .zip(state)
            .map(|(path, state)| self.check_over(path, state.clone()));
        let output = tool.and_then(output_shape).filter(|shape| !shape.is_vague());
        let live = match (&lookup.select, output) {
            // A `select` may also be written for an SDK's wrapper.
            (Some(select), _) if select.uses().words.contains("result") => None,
            (Some(select), Some(output)) => Some(self.check_over(select, output)),
            (_, output) => output,
        };
        let declared = lookup.shape.as_ref().map(shape_of);
        let gives = declared.or(live).or(observed).unwrap_or_else(|| {
            self.notes.push(format!(
                "the fields of lookup `{}` were not checked: pass `--state`, or give it a `shape`",
                lookup.name
            ));
            Shape::ANY
        });
        Signature { takes, gives }
    }

    fn check_over(&mut self, expression: &'p Expression, variable: Shape) -> Shape {
        let types = OneVariable(variable);
        let mut checker = Checker::new(&types);
        let shape = checker.check(expression);
        checker.mistakes.iter().for_each(|mistake| self.report_mistake(mistake));
        shape
    }
}

/// The types for each defined tool that is `covered`, or else those for any tool.
fn call_types<'l>(
    covered: &ToolPatterns,
    uses: &'l Uses,
    tools: Option<&'l ToolDefinitions>,
    functions: &'l [Signature],
) -> Vec<CallTypes<'l>> {
    let types_for = |tool, args| CallTypes { tools, tool, uses, args, functions };
    let defined = tools.into_iter().flat_map(|tools| &tools.0);
    let all: Vec<_> = defined
        .filter(|tool| covered.matches(&tool.name))
        .map(|tool| types_for(Some(tool.name.as_str()), Shape::of_arguments(&tool.input)))
        .collect();
    if all.is_empty() { vec![types_for(None, Shape::ANY)] } else { all }
}

fn total_pass<'p>(total: &'p Total, types: &CallTypes<'_>) -> Pass<'p> {
    let mut checker = Checker::new(types);
    total.key.iter().for_each(|key| drop(checker.check(key)));
    total.amount.iter().for_each(|amount| drop(checker.giving(amount, Kinds::NUMBER)));
    let Checker { mistakes, visited, read_into, null_tested, .. } = checker;
    Pass { mistakes, visited, rules: HashMap::new(), read_into, null_tested }
}

fn pass<'p>(gate: &'p Gate, types: &CallTypes<'_>) -> Pass<'p> {
    let mut checker = Checker::new(types);
    let mut rules = HashMap::new();
    let applies = gate.when.as_ref().map_or(Some(true), |when| checker.condition(when));
    if applies != Some(false) {
        checker.is_conditional = applies.is_none();
        for lock in &gate.locks {
            checker.check(lock);
        }
        for (index, rule) in gate.rules().iter().enumerate() {
            check_rule(rule, &mut checker, |value| _ = rules.insert(index, value));
        }
    }
    // Names that no rule uses, or none for this tool.
    checker.is_conditional = true;
    for (_, unused) in gate.lets.iter().filter(|(name, _)| !gate.uses.names.contains(*name)) {
        checker.check(unused);
    }
    let Checker { mistakes, visited, read_into, null_tested, .. } = checker;
    Pass { mistakes, visited, rules, read_into, null_tested }
}

fn check_rule<'p>(rule: &'p Rule, checker: &mut Checker<'p, '_>, found: impl FnOnce(Option<bool>)) {
    let was_conditional = checker.is_conditional;
    let mut guarded = checker.guarded.clone();
    let applies = rule.when.as_ref().map_or(Some(true), |when| checker.condition(when));
    if applies != Some(false) {
        checker.is_conditional |= applies.is_none();
        found(checker.condition(&rule.require));
        for (placeholder, _) in rule.message.iter().flat_map(Template::placeholders) {
            checker.check(placeholder);
        }
    }
    // Only a rule that demands a field, as in `require: has(args.x)`, guards the rules after it.
    let demand = rule.require.source();
    if rule.when.is_none() && !demand.contains("||") && !demand.contains('?') {
        guarded.append(&mut checker.guarded);
    }
    checker.is_conditional = was_conditional;
    checker.guarded = guarded;
}
