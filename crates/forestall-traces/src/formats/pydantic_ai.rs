//! Parts of Pydantic AI's requests and responses.

use serde_json::Value as Json;

use crate::conversation::Speaker;
use crate::event::no_arguments;
use crate::fields::{first_of, id_of, list_field, returned, text_field};
use crate::messages::{MessageReader, Read};

const PASSED_OVER: [&str; 12] = [
    "capability",
    "capability-load-delta",
    "compaction",
    "file",
    "instruction",
    "instruction-baseline",
    "instruction-delta",
    "model-settings-delta",
    "retry-feedback",
    "system-prompt",
    "thinking",
    "tool-availability-delta",
];

pub(crate) fn read_part(reader: &mut MessageReader, kind: &str, part: &Json) -> Read {
    reader.note_time(part);
    let id = id_of(part, &["tool_call_id"]);
    let tool = text_field(part, "tool_name");
    let text = text_field(part, "content").unwrap_or_default();
    match kind {
        "user-prompt" => {
            reader.say(Speaker::User, text);
            let items = list_field(part, "content").iter();
            let texts = items.filter_map(|item| item.as_str().or(text_field(item, "content")));
            texts.for_each(|text| reader.say(Speaker::User, text));
        }
        "text" => reader.say(Speaker::Agent, text),
        "speech" => {
            let by_user = text_field(part, "speaker") == Some("user");
            let speaker = if by_user { Speaker::User } else { Speaker::Agent };
            reader.say(speaker, text_field(part, "transcript").unwrap_or_default());
        }
        "tool-call" | "builtin-tool-call" => {
            // `null` stands for a call with no arguments.
            let none = part.get("args").map(|_| no_arguments());
            reader.call(id, tool, first_of(part, &["args"]).or(none.as_ref()))?;
        }
        "tool-return" | "builtin-tool-return" => {
            match text_field(part, "outcome").unwrap_or("success") {
                // The tool may or may not have done its work.
                "interrupted" => {}
                outcome => reader.answer(id, returned(part.get("content"), outcome != "success")),
            }
        }
        "retry-prompt" if tool.is_some() => reader.answer(id, returned(part.get("content"), true)),
        _ if kind == "retry-prompt" || PASSED_OVER.contains(&kind) => {}
        _ => reader.skip("kind of part", kind, part)?,
    }
    Ok(())
}
