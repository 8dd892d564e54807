//! The text of the starter policy.

use std::collections::HashSet;

use forestall_core::tool_definitions::ToolDefinition;

use super::TOOLS_FILE;
use super::plan::{Plan, Read, ReadFirst};
use super::quoting::{
    argument, comment, commented_out, expression_text, identifier, listed, yaml_text,
};

pub(super) const SCHEMA_GATE: &str = "valid_arguments";

const NOT_FOUND: &str = "not found|no such|does not exist";

pub(super) fn draft(plan: &Plan<'_>) -> String {
    let opening = format!(
        "# A first policy, drafted by `forestall init`. Check each change with `lint` and `test`.
version: 1

# In warn mode an objection is only logged (see `forestall log`), and the call goes ahead.
# Set `mode: enforce` on a gate once you trust it.
mode: warn

tools: {TOOLS_FILE}"
    );
    let sections = [opening, left_out(plan), writes(plan), lookups(plan), schema_gate(plan)];
    let sections = sections.into_iter().chain(plan.gates.iter().map(read_first));
    sections.filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n\n") + "\n"
}

fn left_out(plan: &Plan<'_>) -> String {
    let note = |tool: &&ToolDefinition| {
        format!("# Left out, for an unusual name or an invalid schema: {}", comment(&tool.name))
    };
    plan.left_out.iter().map(note).collect::<Vec<_>>().join("\n")
}

fn guess(tool: &ToolDefinition) -> &'static str {
    if tool.read_only.is_none() { "  # judged by its name" } else { "" }
}

fn writes(plan: &Plan<'_>) -> String {
    let mut lines = vec!["# The tools that change state.".to_owned()];
    if plan.tools().any(|tool| tool.read_only.is_none()) {
        lines.push(
            "# Tools with no `readOnlyHint` were told apart by their names, so check this list."
                .to_owned(),
        );
    }
    lines.push(if plan.writes.is_empty() { "writes: []" } else { "writes:" }.to_owned());
    let item = |tool: &&ToolDefinition| format!("  - {}{}", yaml_text(&tool.name), guess(tool));
    lines.extend(plan.writes.iter().map(item));
    lines.join("\n")
}

fn lookups(plan: &Plan<'_>) -> String {
    if plan.reads.is_empty() {
        return String::new();
    }
    let (used, unused): (Vec<_>, Vec<_>) = plan.reads.iter().partition(|read| plan.uses(read));
    let heading = format!(
        "# A lookup lets a rule ask the server for a fact. It gives `null` where the tool's error
# matches `not_found`. Uncomment one when a rule needs it; `lint` reports those that none uses.
{}lookups:",
        if used.is_empty() { "# " } else { "" }
    );
    let entries = (used.into_iter().map(lookup))
        .chain(unused.into_iter().map(|read| commented_out(&lookup(read), "  ")));
    [heading].into_iter().chain(entries).collect::<Vec<_>>().join("\n")
}

fn lookup(Read { tool, lookup }: &Read<'_>) -> String {
    let mut taken = HashSet::from(["result".to_owned(), "state".to_owned()]);
    let params: Vec<_> = tool.required().map(|name| (name, identifier(name, &mut taken))).collect();
    let renamed = params.iter().filter(|(name, param)| name != param);
    let renamed = listed(renamed.map(|(name, param)| format!("{}: {param}", yaml_text(name))));
    let about = tool.description.as_deref().map(|text| format!("  # {}", comment(text)));
    let mut lines = vec![
        format!("  {lookup}:{}", about.unwrap_or_default()),
        format!("    tool: {}{}", yaml_text(&tool.name), guess(tool)),
    ];
    if !params.is_empty() {
        lines.push(format!("    params: [{}]", listed(params.into_iter().map(|(_, param)| param))));
        lines.extend((!renamed.is_empty()).then(|| format!("    args: {{{renamed}}}")));
        lines.push(format!("    not_found: {NOT_FOUND}"));
    }
    lines.join("\n")
}

fn schema_gate(plan: &Plan<'_>) -> String {
    let tools = if plan.all_schemas_are_valid {
        yaml_text("*")
    } else {
        listed(plan.tools().map(|tool| yaml_text(&tool.name)))
    };
    if tools.is_empty() {
        return "gates: []".to_owned();
    }
    format!(
        "gates:
  - name: {SCHEMA_GATE}
    description: The tool exists, and the arguments fit its schema.
    tools: [{tools}]
    schema: true"
    )
}

fn read_first(gate: &ReadFirst<'_>) -> String {
    let name = &gate.name;
    let write = &gate.write.name;
    let read = gate.read.tool.name.as_str();
    let ids = listed(gate.ids().map(|id| format!("{}: {}", expression_text(id), argument(id))));
    let calls = [read].into_iter().chain(gate.alternatives.iter().copied());
    let calls: Vec<_> =
        calls.map(|tool| format!("called({}, {{{ids}}})", expression_text(tool))).collect();
    let record = listed(gate.ids().map(|id| format!("${{{}}}", argument(id))));
    // The names are plain, so they hold no placeholder.
    let message = yaml_text(&format!("Call {read} for {record} first, then try {write} again."));
    let condition = if gate.may_create {
        let exists = format!("{}({}) != null", gate.read.lookup, listed(gate.ids().map(argument)));
        format!(
            "    # It may also create its record, and what does not exist yet cannot be read.
    when: >-\n      {exists}\n"
        )
    } else {
        String::new()
    };
    format!(
        "  - name: {name}
    description: The agent has read what it is about to change.
    tools: [{tool}]
{condition}    rules:
      - require: >-
          {calls}
        message: {message}",
        tool = yaml_text(write),
        calls = calls.join("\n          || "),
    )
}
