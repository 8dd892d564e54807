//! What a tool answered in MCP's shape, which frameworks and coding agents hand on too.

use serde_json::{Value as Json, json};

use crate::json::{parse_result, unquoted};

/// What a tool answered, as history and lookups see it.
#[derive(Debug)]
pub struct ToolOutput {
    pub ok: bool,
    pub value: Json,
    /// The `{"result": …}` that the Python SDK put around a plain value, if it did.
    pub wrapped: Option<Json>,
}

impl ToolOutput {
    /// Reads the result of `tools/call`.
    pub fn read(result: &Json) -> Self {
        let blocks = result.get("content").and_then(Json::as_array).map_or(&[][..], Vec::as_slice);
        let texts: Vec<_> = blocks.iter().filter_map(text_of_block).collect();
        let text = texts.join("\n");
        if result.get("isError") == Some(&Json::Bool(true)) {
            return Self::failed(text);
        }
        let Some(structured) = result.get("structuredContent").filter(|json| !json.is_null())
        else {
            // A picture is no text, but it is an answer, and must not read as "no record".
            let value = if texts.is_empty() && !blocks.is_empty() {
                blocks.into()
            } else {
                as_list(&texts).unwrap_or_else(|| parse_result(&text))
            };
            return Self { ok: true, value, wrapped: None };
        };
        // The SDK's text shows the plain value. A tool's own one-field record is repeated as it is.
        let only_field = structured
            .as_object()
            .filter(|fields| fields.len() == 1)
            .and_then(|fields| fields.get("result"));
        match only_field.filter(|_| parse_result(&text) != *structured) {
            Some(plain) => {
                Self { ok: true, value: unquoted(plain.clone()), wrapped: Some(structured.clone()) }
            }
            None => Self { ok: true, value: structured.clone(), wrapped: None },
        }
    }

    /// The value in what a host hands on: the result, its blocks alone, or its text.
    pub fn relayed(response: Json) -> Json {
        match unquoted(response) {
            blocks if are_blocks(&blocks) => Self::read(&json!({"content": blocks})).value,
            result if is_result(&result) => Self::read(&result).value,
            other => other,
        }
    }

    /// Whether it is the result of an MCP tool, which fails by saying so there.
    pub fn is_failure(response: &Json) -> bool {
        response.get("isError") == Some(&Json::Bool(true))
            && response.get("content").is_some_and(Json::is_array)
    }

    pub fn failed(why: String) -> Self {
        Self { ok: false, value: Json::String(why), wrapped: None }
    }
}

/// The text of a text block, or of an embedded resource.
pub fn text_of_block(block: &Json) -> Option<&str> {
    block.get("text").or_else(|| block.pointer("/resource/text"))?.as_str()
}

fn are_blocks(json: &Json) -> bool {
    let is_text = |block: &Json| {
        block.get("type").is_some_and(|kind| kind == "text" || kind == "resource")
            && text_of_block(block).is_some()
    };
    json.as_array().is_some_and(|blocks| blocks.iter().any(is_text))
}

fn is_result(json: &Json) -> bool {
    let content = json.get("content").filter(|content| content.is_array());
    content.is_some_and(|blocks| are_blocks(blocks) || json.get("structuredContent").is_some())
}

/// With no output schema, the Python SDK sends a list as one block for each item.
fn as_list(texts: &[&str]) -> Option<Json> {
    let item = |text: &&str| Some(parse_result(text)).filter(|item| *item != **text);
    (texts.len() > 1).then(|| texts.iter().map(item).collect::<Option<_>>().map(Json::Array))?
}
