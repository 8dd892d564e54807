//! Finding the conversations in a JSON value.

use std::collections::HashMap;
use std::fmt::Display;
use std::ops::Range;

use rayon::prelude::*;
use serde_json::Value as Json;
use serde_json::value::RawValue;

use crate::benchmark::{self, Tasks};
use crate::conversation::Conversation;
use crate::error::FormatError;
use crate::formats::{gemini, langchain, responses};
use crate::lines::Chunk;
use crate::messages::MessageReader;
use crate::transcript::{BATCH_BYTES, BATCH_LENGTH, Batch, Mistake};

/// The keys under which an object holds its messages, in the order that they were exchanged.
const MESSAGE_LISTS: [&str; 4] = ["traj", "messages", "input", "output"];
/// Gemini's and ADK's, which count only where none of those does, as other formats use the names.
const GEMINI_LISTS: [&str; 3] = ["contents", "events", "history"];
/// Where a provider's response has the model's message.
const REPLIES: [&str; 2] = ["/choices/0/message", "/candidates/0/content"];
const ID_KEYS: [&str; 4] = ["id", "session", "session_id", "conversation_id"];

/// An object whose values are not parsed yet. Those that nobody asks for never are.
type RawFields<'a> = HashMap<String, &'a RawValue>;

/// Whether an object with this key is one conversation or many.
pub(crate) fn is_conversation_key(key: &str) -> bool {
    MESSAGE_LISTS.contains(&key) || ["simulations", "choices", "contents"].contains(&key)
}

#[derive(PartialEq, Eq)]
enum Shape {
    Message,
    /// It has a `type` that no format knows, and no messages.
    UnknownItem,
    Other,
}

fn shape_of(text: &str) -> Shape {
    let Ok(fields) = serde_json::from_str::<RawFields<'_>>(text) else { return Shape::Other };
    let has = |key| fields.contains_key(key);
    let kind = fields.get("type").and_then(|kind| serde_json::from_str::<&str>(kind.get()).ok());
    if has("messages") {
        return Shape::Other;
    }
    if has("role") || kind.is_some_and(responses::is_item_type) {
        return Shape::Message;
    }
    let holds_list = |(key, value): (&String, &&RawValue)| {
        (is_conversation_key(key) || GEMINI_LISTS.contains(&key.as_str()))
            && value.get().starts_with('[')
    };
    if fields.iter().any(holds_list) {
        return Shape::Other;
    }
    match serde_json::from_str(text) {
        Ok(json) if is_roleless_message(&json) => Shape::Message,
        _ if kind.is_some() => Shape::UnknownItem,
        _ => Shape::Other,
    }
}

fn is_roleless_message(json: &Json) -> bool {
    json.get("parts").is_some_and(Json::is_array)
        || json.get("message_id").is_some() && json.pointer("/message/role").is_some()
        || gemini::is_event(json)
        || langchain::Message::of(json).is_some()
}

/// Whether `text` is one message, as opposed to a conversation or many.
pub(crate) fn is_message(text: &str) -> bool {
    shape_of(text) != Shape::Other
}

/// The conversations in a chunk, which are parsed a batch at a time.
pub(crate) struct Conversations {
    chunk: Chunk,
    /// Names a conversation that has no id of its own.
    place: String,
    unread: std::vec::IntoIter<Unread>,
    tasks: Tasks,
}

struct Unread {
    /// Where the conversation lies in the chunk.
    span: Range<usize>,
    /// Its position from 1, if it is one of a collection.
    number: Option<usize>,
}

impl Conversations {
    pub(crate) fn find(chunk: Chunk, place: String) -> Result<Self, Mistake> {
        let (unread, tasks) = match split(&chunk)? {
            Some((items, tasks)) => {
                let spans = items.iter().map(|item| chunk.span(item.get()));
                let unread =
                    spans.zip(1..).map(|(span, number)| Unread { span, number: Some(number) });
                (unread.collect(), tasks)
            }
            None => (vec![Unread { span: 0..chunk.text.len(), number: None }], Tasks::new()),
        };
        Ok(Self { chunk, place, unread: unread.into_iter(), tasks })
    }

    /// Does `work` on the next few, if there are any.
    pub(crate) fn next_batch<T: Send, E: Display>(
        &mut self,
        work: &(impl Fn(Conversation) -> Result<T, E> + Sync),
    ) -> Option<Batch<T>> {
        let Self { chunk, place, unread, tasks } = self;
        let end = unread.as_slice().first()?.span.start + BATCH_BYTES;
        let length = unread.as_slice().partition_point(|next| next.span.start < end);
        let batch: Vec<_> = unread.take(length.min(BATCH_LENGTH)).collect();
        let one = |Unread { span, number }| {
            let text = chunk.text.get(span).unwrap_or_default();
            let place = number.map_or_else(|| place.clone(), |number| format!("{place}#{number}"));
            let read = conversation(&chunk.parse_strictly(text)?, place, tasks);
            let conversation = read.map_err(|why| chunk.mistake(text, why))?;
            work(conversation).map_err(|why| chunk.mistake(text, why))
        };
        Some(batch.into_par_iter().map(one).collect())
    }
}

/// The conversations of a collection, with its tasks, or `None` if `chunk` is not a collection.
fn split(chunk: &Chunk) -> Result<Option<(Vec<&RawValue>, Tasks)>, Mistake> {
    match chunk.text.trim_start().chars().next() {
        Some('[') => {
            let items: Vec<&RawValue> = chunk.parse(&chunk.text)?;
            let mut shapes = items.iter().map(|item| shape_of(item.get()));
            let are_messages = shapes.find(|it| *it != Shape::UnknownItem) == Some(Shape::Message);
            Ok((!are_messages).then(|| (items, Tasks::new())))
        }
        Some('{') => {
            let fields: RawFields<'_> = chunk.parse(&chunk.text)?;
            let Some(list) = fields.get("simulations").map(|list| list.get()) else {
                return Ok(None);
            };
            if !list.starts_with('[') {
                return Err(chunk.mistake(list, "`simulations` is not a list"));
            }
            let tasks = fields.get("tasks").map(|tasks| chunk.parse(tasks.get())).transpose()?;
            Ok(Some((chunk.parse(list)?, benchmark::read_tasks(&tasks.unwrap_or_default()))))
        }
        _ => Ok(None),
    }
}

fn conversation(json: &Json, place: String, tasks: &Tasks) -> Result<Conversation, FormatError> {
    let mut reader = MessageReader::default();
    if let Some(messages) = json.as_array() {
        reader.read_all(messages)?;
        return Ok(Conversation { is_unnamed: true, ..reader.finish(place) });
    }
    reader.note_time(json);
    let field = |key| json.get(key).unwrap_or(&Json::Null);
    let reply = REPLIES.into_iter().find_map(|path| json.pointer(path));
    let is_list = |key: &&str| json.get(key).is_some_and(Json::is_array);
    let has_messages = MESSAGE_LISTS.iter().chain(&["choices"]).any(is_list);
    let gemini_list = GEMINI_LISTS.into_iter().find(is_list).filter(|_| !has_messages);
    let is_bedrock_reply = json.pointer("/output/message").is_some();
    if MESSAGE_LISTS.iter().any(is_list)
        || gemini_list.is_some()
        || reply.is_some()
        || is_bedrock_reply
    {
        for key in gemini_list.into_iter().chain(MESSAGE_LISTS) {
            reader.read_field(key, field(key)).map_err(|why| why.in_field(key))?;
        }
        reply.map(|reply| reader.read(reply)).transpose()?;
    } else if field("role").is_string() || is_roleless_message(json) {
        reader.read(json)?;
    } else {
        return Err(FormatError::NotAConversation);
    }
    let id = ID_KEYS.into_iter().find_map(|key| benchmark::identifier(field(key)));
    let is_unnamed = id.is_none();
    let conversation = Conversation { is_unnamed, ..reader.finish(id.unwrap_or(place)) };
    Ok(benchmark::annotate(conversation, json, tasks))
}
