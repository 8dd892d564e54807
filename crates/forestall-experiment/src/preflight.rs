//! Setting the policy and the tasks against the server's tools, so that no run measures a typo.

use forestall_core::document::{Document, Place};
use forestall_core::lint::Lint;
use forestall_core::tool_definitions::{ToolDefinition, ToolDefinitions};
use forestall_core::tool_schema::Validator;
use forestall_core::{Diagnostic, LoadError, Mode, Policy};
use forestall_expr::did_you_mean;
use serde_json::Value as Json;

/// Fails on the mistakes that would make the grades wrong.
pub(crate) fn check(
    policy: &Policy,
    tasks: &Document,
    tools: &ToolDefinitions,
) -> Result<(), LoadError> {
    let tasks = tasks.root().field("tasks").items();
    let expected = tasks.flat_map(|task| task.field("writes").items());
    let unmeetable = expected.filter_map(|write| check_expected(write, tools).err());
    LoadError::check(misspelt_writes(policy, tools).chain(unmeetable).collect())
}

/// What may keep the gates from doing as their author meant.
pub(crate) fn warnings(policy: &Policy, tools: &ToolDefinitions) -> Vec<String> {
    let lint = Lint::with_tools(policy.root().document().clone(), None, Some(tools.clone()));
    let placed = |it: &Diagnostic| format!("{}:{}: {}", it.file(), it.line(), it.message());
    let mut warnings: Vec<_> = lint.findings.iter().map(placed).collect();
    for gate in policy.active_gates() {
        let name = &gate.name;
        if gate.mode == Mode::Warn {
            warnings.push(format!("`{name}` is in warn mode, so it blocks nothing in `full`"));
        } else if gate.may_hold() {
            warnings.push(format!("`{name}` asks a person, and here nobody answers"));
        }
    }
    for tool in tools.0.iter().filter(|tool| may_write_ungraded(policy, tool)) {
        let name = &tool.name;
        warnings.push(format!("`{name}` is not among the policy's `writes:`, so it is not graded"));
    }
    warnings
}

fn may_write_ungraded(
    policy: &Policy,
    ToolDefinition { name, read_only, .. }: &ToolDefinition,
) -> bool {
    let is_named = || policy.active_gates().any(|gate| gate.tools.names.contains(name));
    let is_lookup = || policy.lookups().iter().any(|it| it.tool.as_ref() == Some(name));
    !policy.settings().writes.matches(name)
        && read_only.map_or_else(|| is_named() && !is_lookup(), |read_only| !read_only)
}

/// A policy may also serve other servers, so only a near miss of a tool that it lacks is a mistake.
fn misspelt_writes(policy: &Policy, tools: &ToolDefinitions) -> impl Iterator<Item = Diagnostic> {
    let lacked = || tools.names().filter(|name| !policy.settings().writes.matches(name));
    policy.root().field("writes").items().filter_map(move |place| {
        let name = place.json.as_str().filter(|name| tools.get(name).is_none())?;
        let is_plain = policy.settings().writes.names.iter().any(|it| it == name);
        let help = did_you_mean(name, lacked()).filter(|_| is_plain)?;
        Some(no_such_tool(place, name).with_help(help))
    })
}

/// Fails unless a valid call could be this write.
fn check_expected(write: Place<'_>, tools: &ToolDefinitions) -> Result<(), Diagnostic> {
    let name = write.field("tool").json.as_str().unwrap_or_default();
    let tool = tools.get(name).ok_or_else(|| {
        no_such_tool(write.field("tool"), name).with_help(did_you_mean(name, tools.names()))
    })?;
    let args = write.field("args");
    let known = || tool.arguments().map(|(name, _)| name);
    let takes_any = known().next().is_none()
        || tool.input.get("additionalProperties").is_some_and(|it| *it != Json::Bool(false));
    let mut unknown = args.fields().filter(|(given, _)| known().all(|name| name != *given));
    if let Some((given, place)) = unknown.next().filter(|_| !takes_any) {
        let mistake = place.key_error(format!("`{name}` has no argument `{given}`"));
        return Err(mistake.with_help(did_you_mean(given, known())));
    }
    match Validator::new(&tool.input).fault_in_part(args.json).filter(|_| args.json.is_object()) {
        Some(fault) => Err(args.error(format!("`{name}` does not take this: {fault}"))),
        None => Ok(()),
    }
}

fn no_such_tool(place: Place<'_>, name: &str) -> Diagnostic {
    place.error(format!("the server has no tool `{name}`"))
}
