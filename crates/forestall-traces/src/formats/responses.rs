//! Items of OpenAI Responses.

use forestall_core::tool_definitions::name_in_namespace;
use serde_json::Value as Json;

use super::chat::{call, result};
use crate::conversation::Speaker;
use crate::event::{Call, Event};
use crate::fields::{first_of, id_of, text_field};
use crate::messages::{MessageReader, Read};

/// The provider's built-in tools, which have no name, and items that are no calls. The calls that
/// a `program` makes are items of their own.
const PASSED_OVER: [&str; 25] = [
    "additional_tools",
    "apply_patch_call",
    "clock_call",
    "code_interpreter_call",
    "compaction",
    "compaction_trigger",
    "computer_call",
    "configuration_update",
    "current_time_reminder",
    "file_search_call",
    "image_generation_call",
    "item_reference",
    "local_shell_call",
    "mcp_approval_request",
    "mcp_approval_response",
    "mcp_list_tools",
    "program",
    "reasoning",
    "reasoning_deadline",
    "shell_call",
    "tool_search_call",
    "tool_search_output",
    "video_metadata_call",
    "video_read_call",
    "web_search_call",
];

/// Whether `kind` has the form of an item's `type`.
pub(crate) fn is_item_type(kind: &str) -> bool {
    PASSED_OVER.contains(&kind)
        || kind.starts_with("mcp_")
        || kind.ends_with("_call")
        || kind.ends_with("_output")
}

fn is_passed_over(kind: &str) -> bool {
    PASSED_OVER.contains(&kind.strip_suffix("_output").unwrap_or(kind))
        || PASSED_OVER.contains(&kind)
}

pub(crate) fn read(reader: &mut MessageReader, kind: &str, item: &Json) -> Read {
    let id = id_of(item, &["call_id"]);
    match kind {
        "function_call" | "custom_tool_call" => {
            let made = call(Speaker::Agent, id, item)?;
            let tool = name_in_namespace(text_field(item, "namespace"), &made.tool);
            reader.push(Event::Called(Call { tool, ..made }));
        }
        "function_call_output" | "custom_tool_call_output" => {
            reader.answer(id, result(item.get("output"), None));
        }
        "mcp_call" => {
            let has_failed = first_of(item, &["error"]).is_some()
                || text_field(item, "status") == Some("failed");
            let given = first_of(item, &["error", "output"]);
            let result = (has_failed || given.is_some()).then(|| result(given, Some(has_failed)));
            reader.push(Event::Called(Call { result, ..call(Speaker::Agent, id, item)? }));
        }
        _ if is_passed_over(kind) => {}
        _ => reader.skip("type of message", kind, item)?,
    }
    Ok(())
}
