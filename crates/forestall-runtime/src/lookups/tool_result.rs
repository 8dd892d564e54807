//! Turning what an MCP tool answered into a fact.

use forestall_core::facts::{Answer, Fetched};
use forestall_core::tool_output::ToolOutput;
use forestall_mcp::UpstreamError;
use serde_json::Value as Json;

/// `fact` applies the lookup's `not_found` and `select`.
pub fn fact_from_tool(
    tool: &str,
    outcome: Result<Json, UpstreamError>,
    fact: impl Fn(Answer) -> Fetched,
) -> Fetched {
    let failed = |why: String| format!("`{tool}` failed: {why}");
    let absence = |why: String| {
        if is_about_the_server(&why, tool) {
            return Err(failed(why).into());
        }
        fact(Err(why)).map_err(|error| error.reworded(failed))
    };
    let result = match outcome {
        Ok(result) => result,
        Err(UpstreamError::Refused(why)) => return absence(why),
        // Only the tool can say that there is no record.
        Err(why) => return Err(failed(why.to_string()).into()),
    };
    if result.get("resultType").is_some_and(|kind| kind != "complete") {
        return Err(format!("`{tool}` did not answer at once, which a lookup's tool must").into());
    }
    if ["content", "structuredContent"].iter().all(|key| result.get(key).is_none()) {
        return Err(failed("its answer cannot be read as a tool's result".to_owned()).into());
    }
    match ToolOutput::read(&result) {
        ToolOutput { ok: false, value, .. } => {
            absence(value.as_str().unwrap_or_default().to_owned())
        }
        // A `select` may be written for the plain value, or for the wrapper that is on the wire.
        ToolOutput { value, wrapped, .. } => {
            fact(Ok(value)).or_else(|why| wrapped.map_or(Err(why), |whole| fact(Ok(whole))))
        }
    }
}

/// That the tool, the method or our session was not found must not read as "no such record".
fn is_about_the_server(error: &str, tool: &str) -> bool {
    let text = error.to_lowercase();
    let tool = tool.to_lowercase();
    let plain = text.replace(['\'', '"', '`', ':'], "");
    let naming_the_tool = [
        format!("tool {tool} not found"),
        format!("tool not found {tool}"),
        format!("unknown tool {tool}"),
        format!("no such tool {tool}"),
    ];
    // What follows a prefix such as "MCP error -32001:". Of `get_session`, it is about the record.
    let message = text.strip_prefix("mcp error").unwrap_or(&text);
    let message = message.trim_start_matches(|letter: char| !letter.is_alphabetic());
    let says_missing = |noun: &&str| {
        let phrases = [format!("{noun} not found"), format!("unknown {noun}")];
        !tool.contains(noun) && phrases.iter().any(|phrase| message.starts_with(phrase))
    };
    naming_the_tool.iter().any(|phrase| plain.contains(phrase))
        || ["tool", "method", "session"].iter().any(says_missing)
}
