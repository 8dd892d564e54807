//! The text of the starter policy.

use std::collections::HashSet;

use forestall_core::tool_definitions::ToolDefinition;

use super::pairing::Doubt;
use super::plan::{Existence, Lookup, Plan, ReadFirst, Support};
use super::quoting::{argument, comment, commented_out, identifier, listed, yaml_text};
use super::sighting::Sighting;
use super::tool::{Tool, ToolFault};
use super::{Draft, TOOLS_FILE};

pub(super) const SCHEMA_GATE: &str = "valid_arguments";

const NOT_FOUND: &str = "not found|no such|does not exist";

pub(super) fn draft(plan: &Plan<'_, '_>) -> String {
    let opening = format!(
        "# A first policy, drafted by `forestall init`. Check each change with `lint` and `test`.
version: 1

# In warn mode an objection is only logged (see `forestall log`), and the call goes ahead.
# Set `mode: enforce` on a gate once you trust it.
mode: warn

tools: {TOOLS_FILE}"
    );
    let tools = plan.draft;
    let sections = [opening, left_out(tools), writes(tools), lookups(plan), schema_gate(tools)];
    let sections = sections.into_iter().chain(plan.gates.iter().map(read_first));
    sections.filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n\n") + "\n"
}

fn left_out(draft: &Draft<'_>) -> String {
    let note = |(tool, fault): &(&ToolDefinition, ToolFault)| {
        format!("# Left out, for {fault}: {}", comment(&tool.name))
    };
    draft.left_out.iter().map(note).collect::<Vec<_>>().join("\n")
}

fn guess(tool: &Tool<'_>) -> &'static str {
    match tool.definition.read_only {
        None => "  # judged by its name",
        Some(_) if tool.has_wrong_hint() => "  # judged by its name, against its `readOnlyHint`",
        Some(_) => "",
    }
}

fn writes(draft: &Draft<'_>) -> String {
    let mut lines = vec!["# The tools that change state.".to_owned()];
    if draft.tools().any(|tool| tool.definition.read_only.is_none()) {
        lines.push(
            "# Tools with no `readOnlyHint` were told apart by their names, so check this list."
                .to_owned(),
        );
    }
    lines.push(if draft.writes.is_empty() { "writes: []" } else { "writes:" }.to_owned());
    let item = |tool: &Tool<'_>| format!("  - {}{}", yaml_text(tool.name), guess(tool));
    lines.extend(draft.writes.iter().map(item));
    lines.join("\n")
}

fn lookups(plan: &Plan<'_, '_>) -> String {
    if plan.lookups.is_empty() {
        return String::new();
    }
    let (used, unused): (Vec<_>, Vec<_>) = plan.lookups.iter().partition(|it| plan.uses(it));
    let heading = format!(
        "# A lookup lets a rule ask the server for a fact. It gives `null` where the tool's error
# matches `not_found`. Uncomment one when a rule needs it; `lint` reports those that none uses.
{}lookups:",
        if used.is_empty() { "# " } else { "" }
    );
    let entries = (used.into_iter().map(lookup))
        .chain(unused.into_iter().map(|it| commented_out(&lookup(it), "  ")));
    [heading].into_iter().chain(entries).collect::<Vec<_>>().join("\n")
}

fn lookup(Lookup { name: lookup, tool, arguments }: &Lookup<'_, '_>) -> String {
    let mut taken = HashSet::from(["result".to_owned(), "state".to_owned()]);
    let params: Vec<_> =
        arguments.iter().map(|&name| (name, identifier(name, &mut taken))).collect();
    let renamed = params.iter().filter(|(name, param)| name != param);
    let renamed = listed(renamed.map(|(name, param)| format!("{}: {param}", yaml_text(name))));
    let about = tool.definition.description.as_deref().map(|text| format!("  # {}", comment(text)));
    let mut lines = vec![
        format!("  {lookup}:{}", about.unwrap_or_default()),
        format!("    tool: {}{}", yaml_text(tool.name), guess(tool)),
    ];
    if !params.is_empty() {
        lines.push(format!("    params: [{}]", listed(params.into_iter().map(|(_, param)| param))));
        lines.extend((!renamed.is_empty()).then(|| format!("    args: {{{renamed}}}")));
        lines.push(format!("    not_found: {NOT_FOUND}"));
    }
    lines.join("\n")
}

fn schema_gate(draft: &Draft<'_>) -> String {
    let tools = if draft.all_schemas_are_usable() {
        yaml_text("*")
    } else {
        listed(draft.tools().map(|tool| yaml_text(tool.name)))
    };
    format!(
        "gates:
  - name: {SCHEMA_GATE}
    description: The tool exists, and the arguments fit its schema.
    tools: [{tools}]
    schema: true"
    )
}

fn read_first(gate: &ReadFirst<'_, '_>) -> String {
    let sightings = [&gate.sighting].into_iter().chain(&gate.alternatives);
    let text = format!(
        "  - name: {name}
    description: The agent has read the record that it acts on.
    tools: [{tool}]
{condition}    rules:
      - require: >-
          {sightings}
        message: {message}",
        name = gate.name,
        tool = yaml_text(gate.write.name),
        condition = gate.existence.as_ref().map(condition).unwrap_or_default(),
        sightings = sightings.map(Sighting::expression).collect::<Vec<_>>().join("\n          || "),
        message = yaml_text(&message(gate)),
    );
    let mut lines = Vec::from_iter(gate.support.map(evidence));
    match gate.doubt {
        Some(doubt) => lines.extend([caution(gate, doubt), commented_out(&text, "  ")]),
        None => lines.push(text),
    }
    lines.join("\n")
}

fn condition(Existence { lookup, keys }: &Existence<'_, '_>) -> String {
    format!(
        "    # It may also create its record, and what does not exist yet cannot be read.
    when: >-\n      {}({}) != null\n",
        lookup.name,
        listed(keys.iter().map(|key| argument(key.write)))
    )
}

/// The names of the tools are plain, so they hold no placeholder.
fn message(gate: &ReadFirst<'_, '_>) -> String {
    let read = gate.sighting.tool;
    let write = gate.write.name;
    let ids = gate.sighting.compared().into_iter();
    let record = listed(ids.map(|id| format!("${{{}}}", argument(id))));
    if gate.sighting.is_by_result() {
        format!("Find {record} with {read} first, then try {write} again.")
    } else {
        format!("Call {read} for {record} first, then try {write} again.")
    }
}

fn evidence(Support { written, seen }: Support) -> String {
    format!("  # In the recordings, this held for {seen} of {written} written records.")
}

fn caution(gate: &ReadFirst<'_, '_>, doubt: Doubt) -> String {
    let read = gate.sighting.tool;
    let write = gate.write.name;
    let why = match doubt {
        Doubt::MayCreate => format!("{write} may create its record, which cannot be read before"),
        Doubt::OtherRecord => format!("{write} may act on another record than {read} shows"),
        Doubt::ReadsMany => {
            format!("{read} lists records, and the agent may learn of one elsewhere")
        }
        Doubt::ReadsOther => format!("{read} may not show what {write} changes"),
        Doubt::RarelyRead => format!("agents mostly call {write} without it"),
        Doubt::FewCases => "so few records do not show a habit".to_owned(),
    };
    let lookup = gate.existence.as_ref().map(|it| format!(", with the lookup {},", it.lookup.name));
    format!(
        "  # Unsure: {why}.\n  # Uncomment this gate{} if it is right.",
        lookup.unwrap_or_default()
    )
}
