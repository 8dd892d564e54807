//! Tool definitions, in the shape of MCP, OpenAI, Anthropic, Gemini or Bedrock.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use forestall_expr::did_you_mean;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::diagnostic::read_text;
use crate::json::{json_mistake, mend_surrogates};
use crate::tool_schema::{translate, translate_alternatives};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ToolDefinitions(pub Vec<ToolDefinition>);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ToolDefinition {
    pub name: String,
    pub description: Option<String>,
    /// The schema of the arguments, translated into JSON Schema 2020-12, as is that of the result.
    pub input: Json,
    pub output: Option<Json>,
    /// The server's own hint, if it gives one.
    pub read_only: Option<bool>,
    /// The name and the untranslated schema of its entry in the list, from which a schema gate's
    /// version is made. A namespace is one entry with no schema, which its first tool carries.
    pub(crate) entry: Option<(String, Json)>,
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
        let holder = first_of(json, &["result", "toolConfig"])
            .filter(|it| it.get("tools").is_some() || it.is_array());
        let holder = holder.unwrap_or(json);
        let entries = match holder.get("tools").unwrap_or(holder) {
            Json::Array(entries) => entries.as_slice(),
            one if first_of(one, &DECLARATIONS).is_some() => std::slice::from_ref(one),
            _ => return Err(ToolsError::NotAList),
        };
        let mut listed = Vec::new();
        for (number, entry) in (1..).zip(entries) {
            listed.extend(Listed::all_in(entry).ok_or(ToolsError::Unnamed(number))?);
        }
        let mut namesakes = HashMap::<_, Vec<_>>::new();
        for tool in &listed {
            namesakes.entry(&tool.name).or_default().push(tool.input);
        }
        let define =
            |tool: &Listed<'_>| tool.define(namesakes.get(&tool.name).map_or(&[], Vec::as_slice));
        Ok(Self(listed.iter().map(define).collect()))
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

/// Where Gemini lists its functions.
const DECLARATIONS: [&str; 2] = ["functionDeclarations", "function_declarations"];
/// Where OpenAI and Bedrock put a definition, within an entry.
const WRAPPERS: [&str; 3] = ["function", "custom", "toolSpec"];
const INPUT: [&str; 3] = ["inputSchema", "input_schema", "parameters"];

/// A tool as its file has it.
struct Listed<'j> {
    name: String,
    fields: &'j Json,
    input: &'j Json,
    entry: Option<(String, &'j Json)>,
}

impl<'j> Listed<'j> {
    /// The tools in one entry of a list. `None` if one lacks its name.
    fn all_in(entry: &'j Json) -> Option<Vec<Self>> {
        let items = |list: &'j Json| list.as_array().into_iter().flatten();
        if let Some(declarations) = DECLARATIONS.iter().find_map(|key| entry.get(key)) {
            let schema = ["parametersJsonSchema", "parameters_json_schema", "parameters"];
            return items(declarations).map(|one| Self::new(one, first_of(one, &schema))).collect();
        }
        let Some(tool) = Self::of(entry) else { return is_built_in(entry).then(Vec::new) };
        let is_namespace = entry.get("type").is_some_and(|kind| kind == "namespace");
        let Some(members) = entry.get("tools").filter(|_| is_namespace) else {
            return Some(vec![tool]);
        };
        let Self { name: namespace, mut entry, .. } = tool;
        let member = |member| {
            let member = Self::of(member)?;
            let name = name_in_namespace(Some(&namespace), &member.name);
            Some(Self { name, entry: entry.take(), ..member })
        };
        items(members).map(member).collect()
    }

    fn of(entry: &'j Json) -> Option<Self> {
        let fields = first_of(entry, &WRAPPERS).unwrap_or(entry);
        let input = entry.pointer("/toolSpec/inputSchema/json");
        Self::new(fields, input.or_else(|| first_of(fields, &INPUT)))
    }

    fn new(fields: &'j Json, input: Option<&'j Json>) -> Option<Self> {
        let name = fields.get("name")?.as_str()?.to_owned();
        let input = input.unwrap_or(&Json::Bool(true));
        Some(Self { entry: Some((name.clone(), input)), name, fields, input })
    }

    /// `inputs` are the schemas of all tools with this name, as two namespaces may have. A call
    /// does not tell them apart, so it may fit any.
    fn define(&self, inputs: &[&Json]) -> ToolDefinition {
        let is_alone = inputs.iter().all(|input| *input == self.input);
        ToolDefinition {
            name: self.name.clone(),
            description: self.fields.get("description").and_then(Json::as_str).map(str::to_owned),
            input: if is_alone { translate(self.input) } else { translate_alternatives(inputs) },
            output: first_of(self.fields, &["outputSchema", "output_schema"]).map(translate),
            read_only: self.fields.pointer("/annotations/readOnlyHint").and_then(Json::as_bool),
            entry: self.entry.clone().map(|(name, input)| (name, input.clone())),
        }
    }
}

/// A provider's own tool or setting has no name. It has a type, as in `{"type": "web_search"}`, or
/// it is a lone key, as in `{"googleSearch": {}}`.
fn is_built_in(entry: &Json) -> bool {
    if let Some(kind) = entry.get("type") {
        return kind != "function" && kind != "namespace";
    }
    entry.as_object().is_some_and(|keys| keys.len() == 1 && keys.values().all(Json::is_object))
        && first_of(entry, &WRAPPERS).or_else(|| first_of(entry, &INPUT)).is_none()
}

fn first_of<'j>(json: &'j Json, keys: &[&str]) -> Option<&'j Json> {
    keys.iter().find_map(|key| json.get(key).filter(|value| !value.is_null()))
}

/// The name by which gates know a function in one of OpenAI's namespaces. It is the function's
/// own, except in the namespaces that Codex joins to the name that it gives a hook.
pub fn name_in_namespace(namespace: Option<&str>, name: &str) -> String {
    match namespace {
        Some(server) if server.starts_with("mcp__") => {
            format!("{}__{}", server.trim_end_matches('_'), name.trim_start_matches('_'))
        }
        Some(namespace @ "collaboration") => format!("{namespace}{name}"),
        _ => name.to_owned(),
    }
}
