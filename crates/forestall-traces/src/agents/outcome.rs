//! How each agent shows that a call has failed, or has not ended.

use serde_json::{Value as Json, json};

/// Gemini's tool for shell commands.
pub const GEMINI_SHELL: &str = "run_shell_command";
/// How its result begins if the command has not run to its end.
const GEMINI_UNFINISHED: [&str; 4] = [
    "Command moved to background",
    "Command is running in background",
    "Command was cancelled by user",
    "Command was automatically cancelled",
];

/// How a call ended.
#[derive(Clone, Debug)]
pub enum Outcome {
    /// The tool answered.
    Ran {
        /// What it gave.
        result: Json,
        /// Whether it succeeded.
        ok: bool,
    },
    /// It was not let through to the tool.
    Declined,
    /// It has gone to the background or was broken off, so it stays pending.
    Unknown,
}

/// Whether a tool's structured result says that it failed.
pub fn reports_failure(result: &Json) -> bool {
    let mut codes = ["exit_code", "exitCode"].iter().filter_map(|key| result.get(key)?.as_i64());
    codes.any(|code| code != 0) || result.get("isError") == Some(&Json::Bool(true))
}

/// Whether `text` has a line that gives, after `label`, an exit code other than 0.
fn has_failing_code(text: &str, label: &str) -> bool {
    let mut codes = text.lines().filter_map(|line| line.strip_prefix(label)?.trim().parse().ok());
    codes.any(|code: i64| code != 0)
}

/// For Claude Code. `ok` is whether it has reported a success.
pub fn of_claude(result: Json, ok: bool) -> Outcome {
    if result.get("backgroundTaskId").is_some_and(Json::is_string) {
        return Outcome::Unknown;
    }
    Outcome::Ran { ok: ok && !reports_failure(&result), result }
}

/// Whether the text that Codex gives its model has an exit code other than 0.
pub fn codex_has_failed(text: &str) -> bool {
    ["Exit code:", "Process exited with code"].iter().any(|label| has_failing_code(text, label))
}

/// The id under which Codex keeps a command that is still running, if that text says so.
pub fn codex_running_id(text: &str) -> Option<&str> {
    let mut header = text.lines().take_while(|line| *line != "Output:");
    header.find_map(|line| line.strip_prefix("Process running with session ID")).map(str::trim)
}

/// For Copilot, where a shell command that exits badly is a success of the tool: only its last line
/// says so.
pub fn of_copilot(tool: &str, text: &str, mut ok: bool) -> Outcome {
    if tool == "Bash" {
        let last = text.lines().next_back().and_then(|line| line.strip_suffix('>'));
        // With no exit code, the command is in the background or has not ended yet.
        match last.and_then(|line| line.rsplit_once(" with exit code ")) {
            Some((_, code)) => ok &= code == "0",
            None if ok => return Outcome::Unknown,
            None => {}
        }
    }
    Outcome::Ran { result: text.into(), ok }
}

/// For Gemini, where a shell command that exits badly is no error of the tool: only its text says so.
pub fn of_gemini(tool: &str, result: Json, is_mcp: bool) -> Outcome {
    let ok = result.get("error").is_none_or(Json::is_null);
    let content = result.get("llmContent");
    if let Some(content) = content.filter(|_| is_mcp) {
        return Outcome::Ran { result: as_mcp_content(content), ok };
    }
    let text = content.and_then(Json::as_str).filter(|_| tool == GEMINI_SHELL).map(unwrapped);
    let text = text.unwrap_or_default();
    if GEMINI_UNFINISHED.iter().any(|start| text.starts_with(start)) {
        return Outcome::Unknown;
    }
    let failed = has_failing_code(&text, "Exit Code:") || has_failing_code(&text, "Signal:");
    Outcome::Ran { result, ok: ok && !failed }
}

/// The server's own content blocks, which Gemini has rewritten for its model.
fn as_mcp_content(content: &Json) -> Json {
    let block = |part: &Json| match part.get("text").and_then(Json::as_str) {
        Some(text) => json!({"type": "text", "text": unwrapped(text)}),
        None => part.clone(),
    };
    match content {
        Json::Array(parts) => parts.iter().map(block).collect(),
        Json::String(text) => unwrapped(text).into(),
        part => json!([block(part)]),
    }
}

fn unwrapped(text: &str) -> String {
    let inside = || {
        let (_attributes, rest) = text.strip_prefix("<untrusted_context")?.split_once(">\n")?;
        let inside = rest.strip_suffix("\n</untrusted_context>")?;
        Some(inside.replace("&lt;/untrusted_context&gt;", "</untrusted_context>"))
    };
    inside().unwrap_or_else(|| text.to_owned())
}
