//! The schema gate, which holds a call to its tool's definition, whatever other rules read.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use forestall_expr::{Arena, Outcome, Value, near_miss, shorten};
use serde_json::Value as Json;

use super::load::Loader;
use super::{Settings, ToolPatterns, fingerprint};
use crate::call::Call;
use crate::diagnostic::Diagnostic;
use crate::document::Place;
use crate::tool_definitions::{ToolDefinition, ToolDefinitions};
use crate::tool_schema::Validator;

/// How many faults one message lists.
const LISTED: usize = 5;

#[derive(Debug)]
pub(crate) struct SchemaGate {
    tools: Arc<ToolDefinitions>,
    /// Each is compiled when its tool is first called, since a hook loads its policy for one call.
    validators: BTreeMap<String, OnceLock<Validator>>,
    version: String,
}

impl SchemaGate {
    pub(super) fn compile(
        gated: &ToolPatterns,
        place: Place<'_>,
        loader: &Loader,
    ) -> Result<Self, Diagnostic> {
        let unnamed = || place.key_error("a schema gate needs the policy's `tools` file");
        let tools = loader
            .tools
            .as_ref()
            .ok_or_else(|| loader.unread_tools.clone().unwrap_or_else(unnamed))?;
        let names = tools.names().filter(|name| gated.matches(name));
        let entries = tools.0.iter().filter_map(|tool| tool.entry.as_ref());
        let entries: Vec<_> = entries.filter(|(name, _)| gated.matches(name)).collect();
        Ok(Self {
            tools: Arc::clone(tools),
            validators: names.map(|name| (name.to_owned(), OnceLock::new())).collect(),
            version: fingerprint(&serde_json::to_string(&entries).unwrap_or_default()),
        })
    }

    pub(super) fn version(&self) -> String {
        self.version.clone()
    }

    /// The definition of a tool that the gate covers, and what checks its arguments.
    pub(crate) fn validator(&self, name: &str) -> Option<(&ToolDefinition, &Validator)> {
        let (tool, validator) = self.tools.get(name).zip(self.validators.get(name))?;
        Some((tool, validator.get_or_init(|| Validator::new(&tool.input))))
    }

    /// The objection, if there is one.
    pub(crate) fn check(&self, call: &Call, settings: &Settings) -> Outcome<Option<String>> {
        let Some((tool, validator)) = self.validator(&call.tool) else {
            return Ok(Some(self.no_such_tool(&call.tool)));
        };
        // Reading the arguments as rules do holds them to the same limits, and spells `3.0` as `3`.
        let arena = Arena::new();
        let workspace = &mut settings.workspace(&arena);
        let args = Value::from_json(&call.args)?.to_json(workspace)?;
        if validator.accepts(&args) {
            return Ok(None);
        }
        Ok(Some(format!(
            "The arguments do not fit {}: {}. Correct them and try again.",
            signature(tool),
            validator.faults(&args, LISTED).join("; ")
        )))
    }

    fn no_such_tool(&self, tool: &str) -> String {
        let advice = match near_miss(tool, self.tools.names()) {
            Some(meant) => format!("Did you mean {meant}?"),
            None => format!("Use one of: {}.", self.tools.names().collect::<Vec<_>>().join(", ")),
        };
        format!("There is no tool {}. {advice}", shorten(tool, 120))
    }
}

/// Such as `refund(order_id: string, note?: string)`.
fn signature(tool: &ToolDefinition) -> String {
    let arguments = tool.arguments().map(|(name, schema)| {
        let optional = if tool.required().any(|required| required == name) { "" } else { "?" };
        let kind = schema.get("type").map(|kinds| format!(": {}", alternatives(kinds)));
        format!("{name}{optional}{}", kind.unwrap_or_default())
    });
    format!("{}({})", tool.name, arguments.collect::<Vec<_>>().join(", "))
}

/// Such as `string | null`.
fn alternatives(types: &Json) -> String {
    let listed = types.as_array().map_or(std::slice::from_ref(types), Vec::as_slice);
    listed.iter().filter_map(Json::as_str).collect::<Vec<_>>().join(" | ")
}
