//! Tool definitions, in the MCP, OpenAI or Anthropic shape.

use std::path::{Path, PathBuf};

use forestall_expr::did_you_mean;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::diagnostic::read_text;
use crate::json::{json_mistake, mend_surrogates};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ToolDefinitions(pub Vec<ToolDefinition>);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ToolDefinition {
    pub name: String,
    pub description: Option<String>,
    /// The JSON Schema of the arguments.
    pub input: Json,
    pub output: Option<Json>,
    /// The server's own hint, if it gives one.
    pub read_only: Option<bool>,
}

/// JSON that is not a list of tools.
#[derive(Debug, thiserror::Error)]
pub enum ToolsError {
    #[error("expected a list of tools, or a map with `tools`")]
    NotAList,
    /// With the tool's position, from 1.
    #[error("tool {0} has no `name`")]
    Unnamed(usize),
}

#[derive(Debug, thiserror::Error)]
pub enum ToolsFileError {
    #[error("cannot read `{file}`: {why}")]
    Unreadable { file: PathBuf, why: std::io::Error },
    #[error("`{file}` is not valid JSON: {}", json_mistake(.why))]
    NotJson { file: PathBuf, why: serde_json::Error },
    #[error("in `{file}`, {why}")]
    NotTools { file: PathBuf, why: ToolsError },
}

impl ToolDefinitions {
    pub fn read(path: &Path) -> Result<Self, ToolsFileError> {
        let text =
            read_text(path).map_err(|why| ToolsFileError::Unreadable { file: path.into(), why })?;
        let json = serde_json::from_slice(&mend_surrogates(text.as_bytes()))
            .map_err(|why| ToolsFileError::NotJson { file: path.into(), why })?;
        Self::parse(&json).map_err(|why| ToolsFileError::NotTools { file: path.into(), why })
    }

    /// Takes a list, or a request or response that holds one under `tools`.
    pub fn parse(json: &Json) -> Result<Self, ToolsError> {
        let holder = json.get("result").unwrap_or(json);
        let list = holder.get("tools").unwrap_or(holder).as_array().ok_or(ToolsError::NotAList)?;
        let tools =
            (1..).zip(list).filter_map(|(number, tool)| match ToolDefinition::parse(tool) {
                // A provider's built-in tool, such as web search, has a type and no name.
                None if tool.get("type").is_some_and(|kind| kind != "function") => None,
                parsed => Some(parsed.ok_or(ToolsError::Unnamed(number))),
            });
        tools.collect::<Result<_, _>>().map(Self)
    }

    pub fn get(&self, name: &str) -> Option<&ToolDefinition> {
        self.0.iter().find(|tool| tool.name == name)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|tool| tool.name.as_str())
    }

    pub(crate) fn suggest(&self, name: &str) -> Option<String> {
        did_you_mean(name, self.names())
    }
}

impl ToolDefinition {
    fn parse(json: &Json) -> Option<Self> {
        let tool = json.get("function").or_else(|| json.get("custom")).unwrap_or(json);
        let first = |keys: &[&str]| {
            keys.iter().find_map(|key| tool.get(key).filter(|value| !value.is_null())).cloned()
        };
        Some(Self {
            name: tool.get("name")?.as_str()?.to_owned(),
            description: tool.get("description").and_then(Json::as_str).map(str::to_owned),
            input: first(&["inputSchema", "input_schema", "parameters"])
                .unwrap_or(Json::Bool(true)),
            output: first(&["outputSchema", "output_schema"]),
            read_only: tool.pointer("/annotations/readOnlyHint").and_then(Json::as_bool),
        })
    }

    /// The arguments that the schema names, each with its own schema.
    pub fn arguments(&self) -> impl Iterator<Item = (&str, &Json)> {
        let named = self.input.get("properties").and_then(Json::as_object).into_iter().flatten();
        named.map(|(name, schema)| (name.as_str(), schema))
    }

    pub fn required(&self) -> impl Iterator<Item = &str> {
        self.input
            .get("required")
            .and_then(Json::as_array)
            .into_iter()
            .flatten()
            .filter_map(Json::as_str)
    }
}
