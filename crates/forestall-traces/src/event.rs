//! What messages tell, in the one form that every format is read into.

use std::collections::BTreeMap;

use forestall_core::json::{parse_result, parse_strictly};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::conversation::{Conversation, RecordedCall, RecordedResult, Speaker, Turn, Unrecorded};
use crate::pairing::Pairing;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Event {
    /// The time of what follows.
    Time(Json),
    /// The calls that follow were not made together with those before.
    Round,
    Said(Speaker, String),
    Called(Call),
    Answered(Answer),
    /// A gate answered in the tool's place.
    Blocked(Answer),
    /// An item of this unknown kind was left out.
    Skipped(String),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Call {
    pub(crate) speaker: Speaker,
    /// It may be empty or repeated.
    pub(crate) id: String,
    pub(crate) tool: String,
    /// As a value or as JSON in a string. `None` if they were not recorded.
    pub(crate) args: Option<Json>,
    /// Where the format keeps it with the call.
    pub(crate) result: Option<RecordedResult>,
    /// Whether it is known to have ended, with or without a result.
    pub(crate) has_ended: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Answer {
    pub(crate) id: String,
    /// Empty unless the format pairs by name.
    pub(crate) tool: String,
    pub(crate) result: RecordedResult,
}

impl Call {
    /// One of the agent's.
    pub(crate) fn new(id: String, tool: &str, args: Option<Json>) -> Self {
        let tool = tool.to_owned();
        Self { speaker: Speaker::Agent, id, tool, args, result: None, has_ended: false }
    }

    fn recorded(self, at: Option<Json>) -> RecordedCall {
        let Self { speaker, tool, args, result, has_ended, .. } = self;
        let unrecorded = match (&args, &result) {
            (None, _) => Some(Unrecorded::Arguments),
            (_, None) if has_ended => Some(Unrecorded::Result),
            _ => None,
        };
        let mut ambiguity = None;
        let args = match args.unwrap_or_default() {
            Json::String(text) if text.trim().is_empty() => no_arguments(),
            Json::String(text) => parse_strictly(text.as_bytes()).unwrap_or_else(|why| {
                ambiguity = why.is_data().then(|| why.to_string());
                parse_result(&text)
            }),
            args => args,
        };
        RecordedCall {
            speaker,
            tool,
            args,
            ambiguity,
            unrecorded,
            at,
            result,
            context: None,
            never_ran: false,
            overlaps: 0,
        }
    }
}

pub(crate) fn no_arguments() -> Json {
    Json::Object(serde_json::Map::new())
}

/// The conversation that `events` tell of.
pub(crate) fn conversation(id: String, events: impl IntoIterator<Item = Event>) -> Conversation {
    let mut pairing = Pairing::default();
    let mut turns = Vec::new();
    let mut skipped = BTreeMap::new();
    let mut time = None;
    for event in events {
        match event {
            Event::Time(at) => time = Some(at),
            Event::Round => pairing.end_round(),
            Event::Said(speaker, text) => {
                let calls_before = pairing.calls.len();
                turns.push(Turn { speaker, text, calls_before, at: time.clone(), context: None });
            }
            Event::Called(mut call) => {
                pairing.call(&std::mem::take(&mut call.id), call.recorded(time.clone()));
            }
            Event::Answered(Answer { id, tool, result }) if id.is_empty() && !tool.is_empty() => {
                pairing.result_of_tool(&tool, result);
            }
            Event::Answered(Answer { id, result, .. }) => pairing.result(&id, result, false),
            Event::Blocked(Answer { id, result, .. }) => pairing.result(&id, result, true),
            Event::Skipped(kind) => *skipped.entry(kind).or_default() += 1,
        }
    }
    Conversation { id, calls: pairing.calls, turns, skipped, ..Conversation::default() }
}
