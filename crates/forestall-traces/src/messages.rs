//! Messages of τ²-bench, OpenAI chat, OpenAI Responses and Anthropic.
//!
//! The formats do not contradict each other, so one reader takes them all and none is guessed.

use forestall_core::json::{parse_result, parse_strictly};
use forestall_core::tool_output::text_of_block;
use serde_json::Value as Json;

use crate::benchmark::identifier;
use crate::conversation::{Conversation, RecordedCall, RecordedResult, Speaker, Turn};
use crate::error::FormatError;
use crate::pairing::Pairing;

const TIME_KEYS: [&str; 4] = ["start_time", "timestamp", "created_at", "created"];

/// Whether `kind` is the `type` of an item of OpenAI Responses.
pub(crate) fn is_item_type(kind: &str) -> bool {
    matches!(kind, "reasoning" | "item_reference" | "compaction")
        || kind.starts_with("mcp_")
        || kind.ends_with("_call")
        || kind.ends_with("_output")
}

/// Builds a conversation from its messages.
#[derive(Default)]
pub(crate) struct MessageReader {
    pairing: Pairing,
    turns: Vec<Turn>,
    time: Option<Json>,
}

impl MessageReader {
    pub(crate) fn finish(self, id: String) -> Conversation {
        Conversation { id, calls: self.pairing.calls, turns: self.turns, ..Conversation::default() }
    }

    /// Moves the clock on, if this conversation or message has a time.
    pub(crate) fn note_time(&mut self, json: &Json) {
        if let Some(time) = first_of(json, &TIME_KEYS) {
            self.time = Some(time.clone());
        }
    }

    /// Reads what a conversation holds under `key`: messages, one message, or plain text.
    pub(crate) fn read_field(&mut self, key: &str, value: &Json) -> Result<(), FormatError> {
        match (key, value) {
            (_, Json::Null) => {}
            (_, Json::Array(messages)) => self.read_all(messages)?,
            ("input", Json::String(text)) => self.say(Speaker::User, text),
            ("output", Json::String(text)) => self.say(Speaker::Agent, text),
            (_, message) => self.read(message)?,
        }
        Ok(())
    }

    pub(crate) fn read_all(&mut self, messages: &[Json]) -> Result<(), FormatError> {
        messages.iter().zip(1_usize..).try_for_each(|(message, number)| {
            self.read(message).map_err(|why| FormatError::InMessage { number, why: Box::new(why) })
        })
    }

    pub(crate) fn read(&mut self, message: &Json) -> Result<(), FormatError> {
        self.note_time(message);
        match (text_at(message, "role"), text_at(message, "type")) {
            (Some("assistant"), _) => self.read_turn(Speaker::Agent, message),
            (Some("user"), _) => self.read_turn(Speaker::User, message),
            (Some("tool" | "function"), _) => {
                let several = message.get("tool_messages").and_then(Json::as_array);
                for result in several.map_or(std::slice::from_ref(message), Vec::as_slice) {
                    let failed = first_of(result, &["error", "is_error"]).and_then(Json::as_bool);
                    self.result(
                        &id_of(result, &["tool_call_id", "id"]),
                        result.get("content"),
                        failed,
                    );
                }
                Ok(())
            }
            (Some("system" | "developer"), _) => Ok(()),
            (Some(role), _) => Err(FormatError::unknown("role", role)),
            (None, Some(kind)) => self.read_item(kind, message),
            (None, None) => Err(FormatError::NotAMessage),
        }
    }

    fn read_turn(&mut self, speaker: Speaker, message: &Json) -> Result<(), FormatError> {
        self.pairing.end_round();
        match first_of(message, &["content"]) {
            Some(Json::String(text)) => self.say(speaker, text),
            Some(Json::Array(blocks)) => {
                blocks.iter().try_for_each(|block| self.read_block(speaker, block))?;
            }
            Some(_) => return Err(FormatError::InvalidContent),
            None if message.get("parts").is_some() => {
                return Err(FormatError::Parts);
            }
            None => {}
        }
        if let Some(calls) = first_of(message, &["tool_calls"]) {
            for call in calls.as_array().ok_or(FormatError::InvalidToolCalls)? {
                let by_user = text_at(call, "requestor") == Some("user");
                let body = first_of(call, &["function", "custom"]).unwrap_or(call);
                self.call(
                    if by_user { Speaker::User } else { speaker },
                    &id_of(call, &["id"]),
                    body,
                )?;
            }
        }
        first_of(message, &["function_call"]).map_or(Ok(()), |call| self.call(speaker, "", call))
    }

    /// Blocks that are neither text nor tool use, such as images and thinking, are passed over.
    fn read_block(&mut self, speaker: Speaker, block: &Json) -> Result<(), FormatError> {
        match text_at(block, "type").ok_or(FormatError::UntypedBlock)? {
            "text" | "input_text" | "output_text" => {
                self.say(speaker, text_at(block, "text").unwrap_or_default());
            }
            kind if kind.ends_with("tool_use") => {
                self.call(speaker, &id_of(block, &["id"]), block)?;
            }
            kind if kind.ends_with("tool_result") => {
                let status = text_at(block, "status");
                let flagged = block.get("is_error").is_some_and(|flag| flag == true);
                if status != Some("running") {
                    let failed = Some(flagged || status == Some("failed"));
                    self.result(&id_of(block, &["tool_use_id"]), block.get("content"), failed);
                }
            }
            // Passing over another format's call would report a clean run that was never judged.
            kind if kind.to_ascii_lowercase().ends_with("call") => {
                return Err(FormatError::unknown("type of block", kind));
            }
            _ => {}
        }
        Ok(())
    }

    /// The provider's built-in tools, such as web search, have no name and are passed over.
    fn read_item(&mut self, kind: &str, item: &Json) -> Result<(), FormatError> {
        match kind {
            "function_call" | "custom_tool_call" => {
                self.call(Speaker::Agent, &id_of(item, &["call_id"]), item)?;
            }
            "function_call_output" | "custom_tool_call_output" => {
                self.result(&id_of(item, &["call_id"]), item.get("output"), None);
            }
            "mcp_call" => {
                self.call(Speaker::Agent, "", item)?;
                let failed = Some(first_of(item, &["error"]).is_some());
                if let Some(call) = self.pairing.calls.last_mut() {
                    let given = first_of(item, &["error", "output"]);
                    call.result =
                        given.map(|given| RecordedResult { text: text_of(given), failed });
                }
            }
            _ if is_item_type(kind) && kind != "tool_call" => {}
            _ => return Err(FormatError::unknown("type of message", kind)),
        }
        Ok(())
    }

    fn say(&mut self, speaker: Speaker, text: &str) {
        if !text.is_empty() {
            let calls_before = self.pairing.calls.len();
            self.turns.push(Turn {
                speaker,
                text: text.to_owned(),
                calls_before,
                at: self.time.clone(),
            });
        }
    }

    fn call(&mut self, speaker: Speaker, id: &str, body: &Json) -> Result<(), FormatError> {
        let tool = text_at(body, "name").ok_or(FormatError::UnnamedCall)?.to_owned();
        let mut ambiguity = None;
        let args = match first_of(body, &["arguments", "input", "args"]) {
            Some(Json::String(text)) if !text.trim().is_empty() => parse_strictly(text.as_bytes())
                .unwrap_or_else(|why| {
                    ambiguity = why.is_data().then(|| why.to_string());
                    parse_result(text)
                }),
            Some(Json::String(_)) | None => Json::Object(serde_json::Map::new()),
            Some(args) => args.clone(),
        };
        let at = self.time.clone();
        self.pairing.call(id, RecordedCall { speaker, tool, args, ambiguity, at, result: None });
        Ok(())
    }

    fn result(&mut self, id: &str, content: Option<&Json>, failed: Option<bool>) {
        let text = content.map(text_of).unwrap_or_default();
        self.pairing.result(id, RecordedResult { text, failed });
    }
}

/// The first of these fields that has a value.
fn first_of<'j>(json: &'j Json, keys: &[&str]) -> Option<&'j Json> {
    keys.iter().find_map(|key| json.get(key).filter(|value| !value.is_null()))
}

fn text_at<'j>(json: &'j Json, key: &str) -> Option<&'j str> {
    json.get(key)?.as_str()
}

fn id_of(json: &Json, keys: &[&str]) -> String {
    first_of(json, keys).and_then(identifier).unwrap_or_default()
}

/// A result as text: itself, its text parts, or else its JSON.
fn text_of(content: &Json) -> String {
    let is_text = |part: &&Json| {
        matches!(text_at(part, "type"), Some("text" | "input_text" | "output_text" | "resource"))
    };
    let parts = content.as_array().into_iter().flatten().filter(is_text);
    let texts: Vec<_> = parts.filter_map(text_of_block).collect();
    match content {
        Json::String(text) => text.clone(),
        Json::Array(parts) if parts.is_empty() => String::new(),
        _ if texts.is_empty() => content.to_string(),
        _ => texts.join("\n"),
    }
}
