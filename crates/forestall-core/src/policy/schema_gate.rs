//! The schema gate, which holds a call to its tool's definition, whatever other rules read.

use std::collections::BTreeMap;
use std::sync::Arc;

use forestall_expr::{Arena, Outcome, Value, near_miss, shorten};
use jsonschema::{ValidationError, Validator};
use serde_json::Value as Json;

use super::load::Loader;
use super::{Settings, ToolPatterns, fingerprint};
use crate::call::Call;
use crate::diagnostic::Diagnostic;
use crate::document::Place;
use crate::tool_definitions::{ToolDefinition, ToolDefinitions};

/// How many faults one message lists.
const LISTED: usize = 5;

#[derive(Debug)]
pub(crate) struct SchemaGate {
    tools: Arc<ToolDefinitions>,
    validators: BTreeMap<String, Validator>,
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
        let validators = tools.0.iter().filter(|tool| gated.matches(&tool.name)).map(|tool| {
            let validator = jsonschema::validator_for(&tool.input);
            let invalid =
                |why| place.key_error(format!("the schema of `{}` is invalid: {why}", tool.name));
            Ok((tool.name.clone(), validator.map_err(invalid)?))
        });
        Ok(Self {
            tools: Arc::clone(tools),
            validators: validators.collect::<Result<_, Diagnostic>>()?,
        })
    }

    pub(super) fn version(&self) -> String {
        let gated = self.tools.0.iter().filter(|tool| self.validators.contains_key(&tool.name));
        fingerprint(
            &gated
                .map(|tool| serde_json::json!([tool.name, tool.input]))
                .collect::<Json>()
                .to_string(),
        )
    }

    /// The objection, if there is one.
    pub(crate) fn check(&self, call: &Call, settings: &Settings) -> Outcome<Option<String>> {
        let Some((tool, validator)) =
            self.tools.get(&call.tool).zip(self.validators.get(&call.tool))
        else {
            return Ok(Some(self.no_such_tool(&call.tool)));
        };
        // Reading the arguments as rules do holds them to the same limits, and spells `3.0` as `3`.
        let arena = Arena::new();
        let workspace = &mut settings.workspace(&arena);
        let args = Value::from_json(&call.args)?.to_json(workspace)?;
        if validator.is_valid(&args) {
            return Ok(None);
        }
        let faults: Vec<_> =
            validator.iter_errors(&args).take(LISTED).map(|fault| describe(&fault)).collect();
        Ok(Some(format!(
            "The arguments do not fit {}: {}. Correct them and try again.",
            signature(tool),
            faults.join("; ")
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

fn describe(fault: &ValidationError<'_>) -> String {
    let path = fault.instance_path().to_string().replace('/', ".");
    let given = shorten(&fault.instance().to_string(), 60).into_owned();
    let message = fault.masked_with(given).to_string();
    format!("args{}: {}", shorten(&path, 120), shorten(&message, 300))
}

/// Such as `refund(order_id: string, note?: string)`.
fn signature(tool: &ToolDefinition) -> String {
    let arguments = tool.arguments().map(|(name, schema)| {
        let optional = if tool.required().any(|required| required == name) { "" } else { "?" };
        let kind = schema.get("type").and_then(Json::as_str).map(|kind| format!(": {kind}"));
        format!("{name}{optional}{}", kind.unwrap_or_default())
    });
    format!("{}({})", tool.name, arguments.collect::<Vec<_>>().join(", "))
}
