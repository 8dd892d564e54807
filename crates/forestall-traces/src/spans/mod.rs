//! Exports of spans: OTLP JSON and LangSmith's runs.
//!
//! Any span may belong to any conversation, so none is complete before the export's end. `scan`
//! cuts the text into spans, a reader for each format keeps what matters of each, `spool` holds
//! that on disk, `grouping` sorts it into conversations, and `merge` tells each call once.

mod genai;
mod grouping;
mod langsmith;
mod merge;
mod openinference;
mod otlp;
pub(crate) mod scan;
pub(crate) mod sniff;
pub(crate) mod spool;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::conversation::RecordedResult;
use crate::error::FormatError;
use crate::event::{Call, Event};
use crate::fields::returned;
use crate::formats::langchain;

/// Since the Unix epoch.
type Nanoseconds = u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Otlp,
    LangSmith,
}

impl Format {
    /// A run may hold its children.
    fn read(self, json: &Json) -> Result<Vec<Span>, FormatError> {
        match self {
            Self::Otlp => Ok(vec![otlp::read(json)?]),
            Self::LangSmith => langsmith::read(json),
        }
    }
}

/// An id that is not given is empty.
struct Span {
    trace: String,
    id: String,
    parent: String,
    conversation: String,
    start: Nanoseconds,
    end: Nanoseconds,
    work: Work,
}

#[derive(Serialize, Deserialize)]
enum Work {
    Model(Exchange),
    /// A whole turn of an agent, which repeats what its model and its tools did.
    Agent(Exchange),
    Tool(ToolRun),
    /// Neither words nor calls. It may still name the conversation, or stand between two spans.
    Other,
    /// Of this kind.
    Unknown(String),
}

#[derive(Default, Serialize, Deserialize)]
struct Exchange {
    input: Vec<Event>,
    output: Vec<Event>,
}

#[derive(Serialize, Deserialize)]
struct ToolRun {
    call: Call,
    /// Why it failed, which stands in for a result that is not recorded.
    error: Option<String>,
}

impl ToolRun {
    /// Only a map will do as the arguments. Anything else was cut short, masked, or is the bare
    /// value of the only argument.
    fn new(id: String, tool: &str, args: Option<Json>, error: Option<String>) -> Self {
        let args = args.filter(|it| forestall_core::json::unquoted(it.clone()).is_object());
        Self { call: Call { has_ended: true, ..Call::new(id, tool, args) }, error }
    }

    fn with_result(mut self, result: Option<RecordedResult>) -> Self {
        self.call.result = result;
        self
    }

    /// A LangChain tool gives a message, which names its call and may report a failure.
    fn with_output(mut self, output: Option<&Json>) -> Self {
        let Some(output) = output else { return self };
        let answer = langchain::Message::of(output).and_then(|message| message.answer());
        let (id, result) = answer.unwrap_or_else(|| (String::new(), returned(Some(output), false)));
        if self.call.id.is_empty() {
            self.call.id = id;
        }
        self.with_result(Some(result))
    }
}

impl Work {
    fn has_content(&self) -> bool {
        match self {
            Self::Model(it) | Self::Agent(it) => !(it.input.is_empty() && it.output.is_empty()),
            Self::Tool(run) => run.call.args.is_some(),
            Self::Other | Self::Unknown(_) => false,
        }
    }
}
