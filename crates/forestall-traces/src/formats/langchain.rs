//! LangChain's messages, as `dumpd`, `messages_to_dict` and `model_dump()` write them.

use std::collections::HashMap;

use serde_json::{Value as Json, json};

use super::{chat, responses};
use crate::conversation::{RecordedResult, Speaker};
use crate::error::FormatError;
use crate::event::{Call, Event};
use crate::fields::{first_of, id_of, list_field, returned, text_field};
use crate::messages::{MessageReader, Read};

/// Blocks of `content` that repeat an entry of `tool_calls`, in LangChain's form or a provider's.
const CALL_BLOCKS: [&str; 6] = [
    "custom_tool_call",
    "function_call",
    "invalid_tool_call",
    "tool_call",
    "tool_call_chunk",
    "tool_use",
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Human,
    Ai,
    AiChunk,
    Tool,
    /// It has a `role` of its own.
    Chat,
    /// A system message, or an order to remove another.
    Silent,
}

impl Kind {
    /// By its `type`, or by the name of its class.
    fn named(name: &str) -> Option<Self> {
        let class = name.strip_suffix("Chunk").unwrap_or(name);
        Some(match class {
            _ if name == "AIMessageChunk" => Self::AiChunk,
            "human" | "HumanMessage" => Self::Human,
            "ai" | "AIMessage" => Self::Ai,
            "tool" | "ToolMessage" | "function" | "FunctionMessage" => Self::Tool,
            "chat" | "ChatMessage" => Self::Chat,
            "system" | "SystemMessage" | "remove" | "RemoveMessage" => Self::Silent,
            _ => return None,
        })
    }
}

pub(crate) struct Message<'j> {
    kind: Kind,
    fields: &'j Json,
}

impl<'j> Message<'j> {
    pub(crate) fn of(json: &'j Json) -> Option<Self> {
        if let Some([Json::String(_), _]) = json.as_array().map(Vec::as_slice) {
            return Some(Self { kind: Kind::Chat, fields: json });
        }
        let json = json.get("__lc_escaped__").unwrap_or(json);
        let (name, fields) = match text_field(json, "type")? {
            "constructor" => {
                let fields = json.get("kwargs")?;
                (
                    text_field(fields, "type")
                        .or_else(|| list_field(json, "id").last()?.as_str())?,
                    fields,
                )
            }
            _ if json.get("role").is_some() => return None,
            name => (name, json.get("data").filter(|it| it.is_object()).unwrap_or(json)),
        };
        let kind = Kind::named(name)?;
        (kind == Kind::Silent
            || fields.get("content").is_some()
            || fields.get("tool_calls").is_some())
        .then_some(Self { kind, fields })
    }

    /// The id of the call that it answers, and the answer, if it is a tool's message.
    pub(crate) fn answer(&self) -> Option<(String, RecordedResult)> {
        let has_failed = text_field(self.fields, "status") == Some("error");
        (self.kind == Kind::Tool).then(|| {
            (
                id_of(self.fields, &["tool_call_id"]),
                returned(self.fields.get("content"), has_failed),
            )
        })
    }

    pub(crate) fn read(&self, reader: &mut MessageReader) -> Read {
        let &Self { kind, fields } = self;
        let is_whole = list_field(fields, "tool_call_chunks").is_empty() && has_calls(fields);
        if kind == Kind::AiChunk && !is_whole {
            return read_chunk(reader, fields);
        }
        reader.end_stream();
        reader.note_time(fields);
        match kind {
            Kind::Human => read_turn(reader, Speaker::User, fields)?,
            Kind::Ai | Kind::AiChunk => read_turn(reader, Speaker::Agent, fields)?,
            Kind::Tool => {
                self.answer().into_iter().for_each(|(id, result)| reader.answer(id, result))
            }
            Kind::Chat => {
                // `["user", "Hello"]` is short for a message too.
                let role = fields.get("role").or(fields.get(0));
                let content = fields.get("content").or(fields.get(1));
                reader.read(&json!({"role": role, "content": content}))?;
            }
            Kind::Silent => {}
        }
        Ok(())
    }
}

fn calls_of(fields: &Json) -> impl Iterator<Item = &Json> {
    list_field(fields, "tool_calls").iter().chain(list_field(fields, "invalid_tool_calls"))
}

fn has_calls(fields: &Json) -> bool {
    calls_of(fields).next().is_some()
}

fn read_turn(reader: &mut MessageReader, speaker: Speaker, fields: &Json) -> Read {
    if first_of(fields, &["tool_calls"]).is_some_and(|calls| !calls.is_array()) {
        return Err(FormatError::NotAList("tool_calls"));
    }
    reader.push(Event::Round);
    reader.say(speaker, text_field(fields, "content").unwrap_or_default());
    let mut repeated = Vec::new();
    for block in list_field(fields, "content") {
        match (block.as_str(), text_field(block, "type").unwrap_or_default()) {
            (Some(text), _) => reader.say(speaker, text),
            (_, kind) if CALL_BLOCKS.contains(&kind) => repeated.push(block),
            (_, "server_tool_call") => read_call(reader, block)?,
            (_, "server_tool_result") => {
                let result =
                    returned(block.get("output"), text_field(block, "status") == Some("error"));
                reader.answer(id_of(block, &["tool_call_id"]), result);
            }
            (_, kind) if responses::is_item_type(kind) => responses::read(reader, kind, block)?,
            _ => chat::read_block(reader, speaker, block)?,
        }
    }
    if has_calls(fields) {
        calls_of(fields).try_for_each(|call| read_call(reader, call))
    } else if repeated.is_empty() {
        // Before `tool_calls`, the provider's own form was kept here.
        fields.get("additional_kwargs").map_or(Ok(()), |it| chat::read_calls(reader, speaker, it))
    } else {
        repeated.into_iter().try_for_each(|call| read_call(reader, call))
    }
}

fn read_call(reader: &mut MessageReader, call: &Json) -> Read {
    let args = first_of(call, &["args", "arguments", "input"]);
    reader.call(id_of(call, &["call_id", "id"]), text_field(call, "name"), args)
}

/// The chunks of one streamed message. Each has only a piece of the arguments, and its own
/// `tool_calls` is a guess from that piece.
#[derive(Default)]
pub(crate) struct Stream {
    id: String,
    text: String,
    calls: Vec<Call>,
    /// Which of `calls` the pieces with each `index` belong to.
    by_index: HashMap<String, usize>,
}

fn read_chunk(reader: &mut MessageReader, chunk: &Json) -> Read {
    let id = id_of(chunk, &["id"]);
    if reader.stream.as_ref().is_some_and(|it| !id.is_empty() && it.id != id) {
        reader.end_stream();
    }
    let stream = reader.stream.get_or_insert_with(|| Stream { id, ..Stream::default() });
    let blocks = list_field(chunk, "content").iter();
    let texts = blocks.filter_map(|block| block.as_str().or(text_field(block, "text")));
    stream.text.extend(text_field(chunk, "content").into_iter().chain(texts));
    list_field(chunk, "tool_call_chunks").iter().try_for_each(|piece| stream.add(piece))
}

impl Stream {
    fn add(&mut self, piece: &Json) -> Read {
        let id = id_of(piece, &["id"]);
        let index = id_of(piece, &["index"]);
        let args = text_field(piece, "args").unwrap_or_default();
        let begun = self.by_index.get(&index).and_then(|&at| self.calls.get_mut(at));
        let begun = begun.filter(|call| !index.is_empty() && (id.is_empty() || id == call.id));
        if let Some(Call { args: Some(Json::String(text)), .. }) = begun {
            text.push_str(args);
        } else {
            let tool = text_field(piece, "name").ok_or(FormatError::UnnamedCall)?;
            self.by_index.insert(index, self.calls.len());
            self.calls.push(Call::new(id, tool, Some(args.into())));
        }
        Ok(())
    }

    pub(crate) fn end(self, reader: &mut MessageReader) {
        reader.push(Event::Round);
        reader.say(Speaker::Agent, &self.text);
        self.calls.into_iter().for_each(|call| reader.push(Event::Called(call)));
    }
}
