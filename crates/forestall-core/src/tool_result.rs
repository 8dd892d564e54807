//! How a call ended, as the history holds it.

use std::sync::LazyLock;

use forestall_expr::shorten;
use regex::Regex;
use serde::Serialize;
use serde_json::Value as Json;

use crate::json::{parse_result, unquoted, unquoted_text};
use crate::tool_output::ToolOutput;

/// What an error says when somebody stopped waiting for an answer.
const GAVE_UP: &str = r"(?xi-u)
    timed [\x20_-]? out | timeout \x20? (error | exception | expired | exceeded)
    | (read | request | gateway) [\x20_]? time-?out | deadline [\x20_] exceeded
    | timeout \x20 of \x20 \d | (due \x20 to | i/o) \x20 (a \x20)? timeout
    | (^ | : | \x22) \x20? time-?out [.!]? ($ | \x22) | (http | status | code) [\x20\x22:=]{1,3} 504 \b
    | (request | context) \x20 (was \x20)? cancell?ed | operation \x20 was \x20 aborted
    | connection \x20 (closed | reset | aborted | lost) | closed \x20 (the \x20)? connection
    | econnreset | socket \x20 hang \x20 up | server \x20 disconnected | unexpected \x20 eof $
    | outcome \x20 (is \x20)? unknown | unknown \x20 outcome";
/// What it says when that was before anything was sent.
const NEVER_SENT: &str = r"(?xi-u)
    (connect | connection | pool) [\x20_]? e? timed? [\x20_]? out | (not | to) \x20 connect \b
    | dial \x20 tcp";
/// Further into an error, such words are more likely part of a log than its reason.
const READ_BYTES: usize = 500;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ToolResult {
    pub ok: bool,
    pub value: Json,
}

impl ToolResult {
    /// A result as the history holds it, whichever interface it came through. MCP and recordings
    /// give every value as text, so text that is JSON is read as JSON everywhere.
    pub fn new(given: Json, ok: bool) -> Self {
        let given = unquoted(given);
        let ok = ok && !ToolOutput::is_failure(&given);
        let mut value = ToolOutput::relayed(given);
        while let Some(parsed) = value.as_str().map(parse_result).filter(|parsed| *parsed != value)
        {
            value = parsed;
        }
        Self { ok, value }
    }

    /// Whether it is a failure that only says that somebody stopped waiting, as when the tool's own
    /// backend timed out. The work may have been done, so the call stays pending.
    pub fn leaves_outcome_unknown(&self) -> bool {
        static PATTERNS: LazyLock<[Option<Regex>; 2]> =
            LazyLock::new(|| [GAVE_UP, NEVER_SENT].map(|pattern| Regex::new(pattern).ok()));
        if self.ok {
            return false;
        }
        let whole = unquoted_text(&self.value);
        let text = shorten(&whole, READ_BYTES);
        let [gave_up, never_sent] = PATTERNS
            .each_ref()
            .map(|pattern| pattern.as_ref().is_some_and(|it| it.is_match(&text)));
        gave_up && !never_sent
    }
}
