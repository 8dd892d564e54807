//! The usual answer to a tool call, a success that holds one record, read without building its
//! values. Any other answer is read as a [`Message`](super::message::Message).

use forestall_core::record_text::RecordText;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value as Json;
use serde_json::value::RawValue;

use super::message::Id;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct RecordAnswer<'a> {
    #[serde(rename = "jsonrpc")]
    _version: IgnoredAny,
    id: Json,
    #[serde(borrow)]
    result: Output<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Output<'a> {
    #[serde(borrow)]
    content: Vec<&'a RawValue>,
    structured_content: Option<&'a RawValue>,
    is_error: Option<bool>,
    result_type: Option<&'a str>,
    task: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct TextBlock {
    text: String,
}

/// What the Python SDK puts around a plain value.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Wrapped {
    #[serde(rename = "result")]
    _value: IgnoredAny,
}

impl<'a> RecordAnswer<'a> {
    pub(super) fn read(line: &'a str) -> Option<Self> {
        // A struct would also be read from a list, and that is a batch.
        let line = Some(line).filter(|line| line.starts_with('{'))?;
        let answer: Self = serde_json::from_str(line).ok()?;
        let Output { is_error, result_type, task, .. } = answer.result;
        let is_final = task.is_none() && matches!(result_type, None | Some("complete"));
        (is_final && is_error != Some(true)).then_some(answer)
    }

    pub(super) fn id(&self) -> Id {
        Id::of(&self.id)
    }

    /// What [`ToolOutput::read`](forestall_core::tool_output::ToolOutput::read) would find.
    pub(super) fn record(&self) -> Option<RecordText> {
        match (self.result.structured_content, self.result.content.as_slice()) {
            (Some(value), _) if serde_json::from_str::<Wrapped>(value.get()).is_ok() => None,
            (Some(record), _) => RecordText::new(record.get()),
            (None, [block]) => {
                RecordText::new(&serde_json::from_str::<TextBlock>(block.get()).ok()?.text)
            }
            (None, _) => None,
        }
    }
}
