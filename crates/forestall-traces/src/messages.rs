//! Giving each message to the reader of its format.
//!
//! The formats do not contradict each other, so each message is known by its own shape, and no
//! format is guessed for a whole file.

use forestall_expr::shorten;
use serde_json::Value as Json;

use crate::conversation::{Conversation, RecordedResult, Speaker};
use crate::error::FormatError;
use crate::event::{self, Answer, Call, Event};
use crate::fields::{first_of, list_field, text_field};
use crate::formats::{chat, gemini, genai, langchain, pydantic_ai, responses, vercel};
use crate::unknown::may_be_call;

const TIME_KEYS: [&str; 4] = ["start_time", "timestamp", "created_at", "created"];

pub(crate) type Read = Result<(), FormatError>;

/// Builds a conversation from its messages.
#[derive(Default)]
pub(crate) struct MessageReader {
    events: Vec<Event>,
    /// The chunks of a message that may not be complete yet.
    pub(crate) stream: Option<langchain::Stream>,
}

impl MessageReader {
    pub(crate) fn finish(self, id: String) -> Conversation {
        event::conversation(id, self.into_events())
    }

    pub(crate) fn into_events(mut self) -> Vec<Event> {
        self.end_stream();
        self.events
    }

    /// Moves the clock on, if this conversation or message has a time.
    pub(crate) fn note_time(&mut self, json: &Json) {
        if let Some(time) = first_of(json, &TIME_KEYS).cloned().or_else(|| vercel::time_of(json)) {
            self.push(Event::Time(time));
        }
    }

    /// Reads what a conversation holds under `key`: messages, one message, or plain text.
    pub(crate) fn read_field(&mut self, key: &str, value: &Json) -> Read {
        match (key, value) {
            (_, Json::Null) => {}
            (_, Json::Array(messages)) => self.read_all(messages)?,
            ("input" | "contents", Json::String(text)) => self.say(Speaker::User, text),
            ("output", Json::String(text)) => self.say(Speaker::Agent, text),
            (_, message) => self.read(message)?,
        }
        Ok(())
    }

    pub(crate) fn read_all(&mut self, messages: &[Json]) -> Read {
        messages.iter().zip(1_usize..).try_for_each(|(message, number)| {
            self.read(message).map_err(|why| FormatError::InMessage { number, why: Box::new(why) })
        })
    }

    pub(crate) fn read(&mut self, message: &Json) -> Read {
        if let Some(message) = langchain::Message::of(message) {
            return message.read(self);
        }
        self.end_stream();
        self.note_time(message);
        // Some clients write a role as the name of a constant, such as `USER`.
        let role = text_field(message, "role").map(|role| role.trim().to_ascii_lowercase());
        match (role.as_deref(), text_field(message, "type")) {
            (_, Some("additional_tools")) | (Some("system" | "developer"), _) => Ok(()),
            (role, _) if has_parts(message) => self.read_parts(role, message),
            (Some(role), _) => chat::read(self, role, message),
            (None, Some(kind)) => responses::read(self, kind, message),
            (None, None) if gemini::is_event(message) => gemini::read_event(self, message),
            // Bedrock's reply, and a message of a Strands session.
            (None, None) => match first_of(message, &["redact_message", "message"]) {
                Some(inner) if inner.is_object() => self.read(inner),
                _ => Err(FormatError::NotAMessage),
            },
        }
    }

    /// Four formats have `parts`, and each names a part's kind in its own way.
    fn read_parts(&mut self, role: Option<&str>, message: &Json) -> Read {
        let parts =
            message.get("parts").and_then(Json::as_array).ok_or(FormatError::NotAList("parts"))?;
        let speaker = match role {
            Some("assistant" | "model") => Speaker::Agent,
            None | Some("" | "user" | "tool" | "function") => Speaker::User,
            Some(role) => return self.skip("role", role, message),
        };
        // Gemini may stream calls that were made together as several messages.
        if role != Some("model") {
            self.push(Event::Round);
        }
        parts.iter().try_for_each(|part| {
            match (text_field(part, "part_kind"), text_field(part, "type")) {
                (Some(kind), _) => pydantic_ai::read_part(self, kind, part),
                (_, Some(kind)) if genai::is_part(kind, part) => {
                    genai::read_part(self, speaker, kind, part)
                }
                (_, Some(kind)) => vercel::read_ui_part(self, speaker, kind, part),
                (None, None) => gemini::read_part(self, speaker, part),
            }
        })
    }

    pub(crate) fn end_stream(&mut self) {
        if let Some(stream) = self.stream.take() {
            stream.end(self);
        }
    }

    pub(crate) fn push(&mut self, event: Event) {
        self.events.push(event);
    }

    pub(crate) fn say(&mut self, speaker: Speaker, text: &str) {
        if !text.is_empty() {
            self.push(Event::Said(speaker, text.to_owned()));
        }
    }

    /// A call by the agent. `args` is `None` if they were not recorded.
    pub(crate) fn call(&mut self, id: String, tool: Option<&str>, args: Option<&Json>) -> Read {
        let tool = tool.ok_or(FormatError::UnnamedCall)?;
        self.push(Event::Called(Call::new(id, tool, args.cloned())));
        Ok(())
    }

    pub(crate) fn answer(&mut self, id: String, result: RecordedResult) {
        self.push(Event::Answered(Answer { id, tool: String::new(), result }));
    }

    /// Counts an item of an unknown kind, or refuses it if it may be a call.
    pub(crate) fn skip(&mut self, what: &'static str, kind: &str, item: &Json) -> Read {
        if may_be_call(kind, item) {
            return Err(FormatError::unknown(what, kind));
        }
        self.push(Event::Skipped(shorten(kind, 40).into_owned()));
        Ok(())
    }
}

/// Version 4 of the Vercel AI SDK repeats the text of its parts as `content`.
fn has_parts(message: &Json) -> bool {
    first_of(message, &["parts"]).is_some()
        && first_of(message, &["tool_calls"]).is_none()
        && first_of(message, &["content"]).is_none_or(|content| {
            content.is_string()
                && list_field(message, "parts").iter().any(|it| it.get("type").is_some())
        })
}
