//! Checking a policy against the definitions of its tools.

use std::collections::BTreeSet;

use forestall_expr::did_you_mean;
use serde_json::Value as Json;

use super::Linter;
use crate::document::Place;
use crate::policy::{Check, Lookup, ToolPatterns};
use crate::tool_definitions::{ToolDefinition, ToolDefinitions};

impl<'p> Linter<'p> {
    pub(super) fn check_tools(&mut self, tools: &'p ToolDefinitions) {
        self.check_tool_names(tools);
        let lookups = self.policy.document.root().field("lookups");
        for lookup in self.policy.lookups.iter() {
            if let Some(tool) = lookup.tool.as_ref().and_then(|name| tools.get(name)) {
                self.check_lookup_call(lookup, tool, lookups.field(&lookup.name));
            }
        }
        tools.0.iter().for_each(|tool| self.explain_calls_of(tool));
        self.check_redacted(tools);
        self.note_unchecked_schemas(tools);
    }

    /// A schema that a gate can only partly check does not keep the policy from loading.
    fn note_unchecked_schemas(&mut self, tools: &ToolDefinitions) {
        for name in tools.names().collect::<BTreeSet<_>>() {
            let checked = self.policy.gates().iter().find_map(|gate| match &gate.check {
                Check::Schema(schemas) => schemas.validator(name),
                _ => None,
            });
            let Some((tool, validator)) = checked else { continue };
            if tool.input == true {
                self.notes.push(format!("`{name}` has no schema, so any arguments fit it"));
            }
            self.notes.extend(validator.unchecked().iter().map(|part| {
                format!("in the schema of `{name}`, the schema gate cannot check {part}")
            }));
        }
    }

    fn check_tool_names(&mut self, tools: &ToolDefinitions) {
        let root = self.policy.document.root();
        let of_gates = root.field("gates").items().map(|gate| gate.field("tools"));
        let of_lookups = root.field("lookups").fields().flat_map(|(_, at)| {
            // The definitions say nothing of another server's tools.
            let own_tool = at.field("server").json.is_null().then(|| at.field("tool"));
            own_tool.into_iter().chain([at.field("returned_by"), at.field("changed_by")])
        });
        let of_totals = root.field("totals").fields().map(|(_, total)| total.field("tools"));
        let others = ["writes", "keep_results"].map(|key| root.field(key));
        let lists = of_gates.chain(of_lookups).chain(of_totals).chain(others);
        for place in lists.flat_map(Place::items) {
            let name = place.json.as_str().unwrap_or_default();
            let Ok(pattern) = ToolPatterns::new(&[name.to_owned()]) else { continue };
            if !tools.names().any(|tool| pattern.matches(tool)) {
                let message = if pattern.names.is_empty() {
                    format!("`{name}` matches no tool")
                } else {
                    format!("unknown tool `{name}`")
                };
                self.report("unknown-tool", place.error(message).with_help(tools.suggest(name)));
            }
        }
    }

    /// A redacted field may be in results that no schema describes, so only a near miss is wrong.
    fn check_redacted(&mut self, tools: &ToolDefinitions) {
        let mut unread: Vec<_> =
            tools.0.iter().flat_map(|tool| tool.output.iter().chain([&tool.input])).collect();
        let mut fields = BTreeSet::new();
        while let Some(schema) = unread.pop() {
            let named = schema.get("properties").and_then(Json::as_object);
            fields.extend(named.into_iter().flatten().map(|(name, _)| name.as_str()));
            unread.extend(schema.as_object().into_iter().flat_map(serde_json::Map::values));
            unread.extend(schema.as_array().into_iter().flatten());
        }
        let redacted = &self.policy.settings.redact;
        let stored =
            fields.iter().copied().filter(|field| redacted.iter().all(|name| name != field));
        for (name, place) in
            redacted.iter().zip(self.policy.document.root().field("redact").items())
        {
            if let Some(help) =
                did_you_mean(name, stored.clone()).filter(|_| !fields.contains(&**name))
            {
                let mistake = place.error(format!("no tool has a field `{name}`"));
                self.report("unknown-field", mistake.with_help(help));
            }
        }
    }

    /// A tool that is called as a function is an unknown function to the loader.
    fn explain_calls_of(&mut self, tool: &ToolDefinition) {
        let name = &tool.name;
        let message = format!("unknown function `{name}`");
        let declared = self.policy.lookups.iter().find(|it| it.tool.as_ref() == Some(name));
        for finding in self.findings.iter_mut().filter(|finding| finding.message() == message) {
            let advice = declared.map_or_else(
                || {
                    let params = tool.required().collect::<Vec<_>>().join(", ");
                    format!("declare it under `lookups` as `{name}: {{tool: {name}, params: [{params}]}}`")
                },
                |lookup| format!("call its lookup, `{}`", lookup.name),
            );
            *finding = finding.clone().with_help(format!("`{name}` is a tool; {advice}"));
        }
    }

    fn check_lookup_call(&mut self, lookup: &Lookup, tool: &ToolDefinition, place: Place<'_>) {
        let known = || tool.arguments().map(|(name, _)| name);
        let mut unknown = lookup
            .tool_params
            .iter()
            .enumerate()
            .filter(|(_, name)| known().all(|one| one != *name));
        if let Some((index, name)) =
            unknown.next().filter(|_| tool.input.get("properties").is_some())
        {
            let help = did_you_mean(name, known()).unwrap_or_else(|| {
                "name the tool's own argument with `args: {argument: parameter}`".to_owned()
            });
            let mistake = place
                .field("params")
                .item(index)
                .error(format!("`{}` has no argument `{name}`", tool.name));
            self.report("unknown-field", mistake.with_help(help));
        } else if let Some(missing) =
            tool.required().find(|name| lookup.tool_params.iter().all(|given| given != name))
        {
            let message = format!(
                "`{}` requires `{missing}`, which is not among the lookup's `params`",
                tool.name
            );
            self.report("missing-argument", place.field("tool").error(message));
        }
    }
}
