//! What a mutant changes, in the words of both the report and the cases file.

use forestall_core::json::unquoted_text;
use serde::Serialize;
use serde_json::Value as Json;

/// Its texts are on one line, so that folding an expression anew leaves a mark valid.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum Change {
    Drop { drop: String },
    Replace { from: String, to: String },
}

/// The word of a cases file that no case could notice a change.
#[derive(Clone, Debug, Serialize)]
pub struct Mark {
    /// Its line in the cases file.
    pub line: usize,
    #[serde(rename = "in")]
    pub owner: String,
    #[serde(flatten)]
    pub change: Change,
    pub reason: String,
}

impl Change {
    /// With nothing in its place, `from` is dropped.
    pub(super) fn new(from: &str, to: Option<&str>) -> Self {
        match to {
            Some(to) => Self::Replace { from: one_line(from), to: one_line(to) },
            None => Self::Drop { drop: one_line(from) },
        }
    }

    pub(crate) fn of_values(from: &Json, to: Option<&Json>) -> Self {
        Self::new(&unquoted_text(from), to.map(unquoted_text).as_deref())
    }
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
