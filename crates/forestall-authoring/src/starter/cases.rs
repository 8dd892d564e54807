//! The text of the starter policy's tests, which see each gate both pass and object.

use serde_json::{Value as Json, json};

use super::plan::{Existence, Plan, ReadFirst};
use super::policy::SCHEMA_GATE;
use super::quoting::{commented_out, identifier, yaml_text, yaml_value};
use super::sighting::{Key, Match, Sighting};
use super::tool::Tool;
use super::{POLICY_FILE, sample};

const ALLOW: &str = "{verdict: allow}";

pub(super) fn draft(plan: &Plan<'_, '_>) -> String {
    let mut cases: Vec<_> = schema_cases(plan).collect();
    cases.extend(plan.gates.iter().map(read_first_cases));
    let is_empty = cases.iter().flat_map(|it| it.lines()).all(|line| !line.starts_with("  - "));
    format!(
        "# Run these with `forestall test {POLICY_FILE}`. An enforced gate gives `reject`, not `warn`.
cases:{}\n{}\n",
        if is_empty { " []" } else { "" },
        cases.join("\n\n")
    )
}

fn case(name: &str, given: &[(&str, Json)], call: &Json, expect: &str) -> String {
    let mut lines = vec![format!("  - name: {}", yaml_text(name))];
    lines.extend(given.iter().map(|(key, item)| format!("    {key}: [{}]", yaml_value(item))));
    lines.extend([format!("    call: {}", yaml_value(call)), format!("    expect: {expect}")]);
    lines.join("\n")
}

fn warning(gate: &str) -> String {
    format!("{{verdict: warn, gate: {gate}}}")
}

fn schema_cases(plan: &Plan<'_, '_>) -> impl Iterator<Item = String> {
    let is_ungated = |tool: &&Tool<'_>| plan.gates.iter().all(|gate| gate.write.name != tool.name);
    let fitting = plan.draft.tools().filter(is_ungated).find_map(|tool| {
        let args = sample::arguments(tool.definition);
        let call = json!({"tool": tool.name, "args": args});
        tool.accepts(&args)
            .then(|| case("arguments that fit the schema are allowed", &[], &call, ALLOW))
    });
    let objection = |name, tool: &str| {
        case(name, &[], &json!({"tool": tool, "args": {}}), &warning(SCHEMA_GATE))
    };
    let missing = (plan.draft.tools().filter(is_ungated))
        .find(|tool| !tool.accepts(&json!({})))
        .map(|tool| objection("a missing argument is noticed", tool.name));
    let mut names = plan.draft.tools().map(|tool| tool.name.to_owned()).collect();
    let invented = identifier("a_tool_that_does_not_exist", &mut names);
    let unknown = (plan.draft.all_schemas_are_usable())
        .then(|| objection("an invented tool is noticed", &invented));
    [fitting, missing, unknown].into_iter().flatten()
}

fn read_first_cases(gate: &ReadFirst<'_, '_>) -> String {
    let write = gate.write.name;
    let args = sample::arguments(gate.write.definition);
    let call = json!({"tool": write, "args": args});
    let fact = |Existence { lookup, keys }: &Existence<'_, '_>, value: Json| {
        let key: Json = keys.iter().map(|key| value_of(&args, key.write)).collect();
        ("facts", json!({"lookup": lookup.name, "args": key, "value": value}))
    };
    let existence = gate.existence.as_ref();
    let mut given =
        Vec::from_iter(existence.map(|it| fact(it, sample::fact(it.lookup.tool.definition))));
    let mut cases =
        vec![case(&format!("{write} before a read"), &given, &call, &warning(&gate.name))];
    given.push(("history", earlier_call(&gate.sighting, &args)));
    cases.push(case(&format!("{write} after a read"), &given, &call, ALLOW));
    if let Some(existence) = existence {
        let missing = [fact(existence, Json::Null)];
        cases.push(case(&format!("{write} of something new"), &missing, &call, ALLOW));
    }
    let cases = cases.join("\n\n");
    let note = if !gate.write.accepts(&args) {
        "Give these cases arguments that fit the tool's schema, then uncomment them.".to_owned()
    } else if gate.doubt.is_some() {
        format!("Uncomment these cases with the gate {}.", gate.name)
    } else {
        return cases;
    };
    format!("  # {note}\n{}", commented_out(&cases, "  "))
}

/// A call by which the agent has seen the record of a write with `args`.
fn earlier_call(Sighting { tool, by }: &Sighting<'_>, args: &Json) -> Json {
    let value = |key: &Key<'_>| value_of(args, key.write);
    match by {
        Match::Arguments(keys) => {
            let args: Json = keys.iter().map(|key| (key.earlier, value(key))).collect();
            json!({"tool": tool, "args": args})
        }
        Match::List(key) => json!({"tool": tool, "args": {key.earlier: [value(key)]}}),
        Match::Result(id) => json!({"tool": tool, "result": [value_of(args, id)]}),
    }
}

fn value_of(args: &Json, name: &str) -> Json {
    args.get(name).cloned().unwrap_or_default()
}
