//! The text of the starter policy's tests, which see each gate both pass and object.

use forestall_core::tool_definitions::ToolDefinition;
use serde_json::{Value as Json, json};

use super::plan::{Plan, ReadFirst};
use super::policy::SCHEMA_GATE;
use super::quoting::{commented_out, yaml_text, yaml_value};
use super::{POLICY_FILE, sample};

const ALLOW: &str = "{verdict: allow}";

pub(super) fn draft(plan: &Plan<'_>) -> String {
    let cases: Vec<_> = schema_cases(plan).chain(plan.gates.iter().map(read_first_cases)).collect();
    format!(
        "# Run these with `forestall test {POLICY_FILE}`. An enforced gate gives `reject`, not `warn`.
cases:{}\n{}\n",
        if cases.is_empty() { " []" } else { "" },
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

fn schema_cases(plan: &Plan<'_>) -> impl Iterator<Item = String> {
    let is_ungated =
        |tool: &&ToolDefinition| plan.gates.iter().all(|gate| gate.write.name != tool.name);
    let fitting = plan.tools().filter(is_ungated).find_map(|tool| {
        let args = sample::arguments(tool);
        let call = json!({"tool": tool.name, "args": args});
        jsonschema::is_valid(&tool.input, &args)
            .then(|| case("arguments that fit the schema are allowed", &[], &call, ALLOW))
    });
    let objection = |name, tool: &str| {
        case(name, &[], &json!({"tool": tool, "args": {}}), &warning(SCHEMA_GATE))
    };
    let missing = (plan.tools().filter(is_ungated))
        .find(|tool| tool.required().next().is_some())
        .map(|tool| objection("a missing argument is noticed", &tool.name));
    let unknown = (plan.all_schemas_are_valid)
        .then(|| objection("an invented tool is noticed", "a_tool_that_does_not_exist"));
    [fitting, missing, unknown].into_iter().flatten()
}

fn read_first_cases(gate: &ReadFirst<'_>) -> String {
    let write = &gate.write.name;
    let args = sample::arguments(gate.write);
    let call = json!({"tool": write, "args": args});
    let ids = || gate.ids().map(|id| (id, args.get(id).cloned().unwrap_or_default()));
    let fact = |value: Json| {
        let key: Json = ids().map(|(_, value)| value).collect();
        ("facts", json!({"lookup": gate.read.lookup, "args": key, "value": value}))
    };
    let mut given: Vec<_> =
        gate.may_create.then(|| fact(sample::fact(gate.read.tool))).into_iter().collect();
    let mut cases =
        vec![case(&format!("{write} before a read"), &given, &call, &warning(&gate.name))];
    given.push(("history", json!({"tool": gate.read.tool.name, "args": ids().collect::<Json>()})));
    cases.push(case(&format!("{write} after a read"), &given, &call, ALLOW));
    if gate.may_create {
        cases.push(case(&format!("{write} of something new"), &[fact(Json::Null)], &call, ALLOW));
    }
    let cases = cases.join("\n\n");
    if jsonschema::is_valid(&gate.write.input, &args) {
        return cases;
    }
    let note = "  # Give these cases arguments that fit the tool's schema, then uncomment them.";
    format!("{note}\n{}", commented_out(&cases, "  "))
}
