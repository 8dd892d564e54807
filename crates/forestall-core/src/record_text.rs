//! A large result that goes to the store as the text that it came as. Building its values only to
//! write them out again would cost more than the rest of the call.

use crate::json::{RESERVED, is_unambiguous, parse_result};
use crate::record::ToolResult;

/// The JSON of a map or a list that [`ToolResult::new`] would leave as it is.
#[derive(Debug)]
pub struct RecordText(String);

impl RecordText {
    /// `None` for any other text, and in case of doubt.
    pub fn new(text: &str) -> Option<Self> {
        let text = text.trim_ascii();
        // No string of JSON spans lines, so this drops only indentation.
        (is_bare_record(text) && is_unambiguous(text))
            .then(|| Self(text.lines().map(str::trim_ascii).collect()))
    }

    /// Spares the check for text that Forestall has just written: valid JSON, with no key twice and
    /// no more than 127 levels.
    pub fn of_own_writing(text: String) -> Option<Self> {
        (is_bare_record(&text) && !holds(&text, RESERVED)).then_some(Self(text))
    }

    pub fn into_text(self) -> String {
        self.0
    }

    pub fn to_result(&self) -> ToolResult {
        ToolResult { ok: true, value: parse_result(&self.0) }
    }
}

/// MCP's result and its list of blocks are unwrapped. Each has a key that it cannot do without.
fn is_bare_record(json: &str) -> bool {
    let key_of_wrapper = match json.as_bytes().first() {
        Some(b'{') => "\"content\"",
        Some(b'[') => "\"text\"",
        _ => return false,
    };
    // The escapes are those of lower-case letters.
    ![key_of_wrapper, "\\u006", "\\u007"].iter().any(|part| holds(json, part))
}

fn holds(text: &str, part: &str) -> bool {
    memchr::memmem::find(text.as_bytes(), part.as_bytes()).is_some()
}
