//! A tool call.

use jiff::Timestamp;
use serde_json::Value as Json;

/// A tool call that an agent wants to make.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Call {
    /// The tool's name.
    pub tool: String,
    /// Its arguments.
    pub args: Json,
    /// The time of the call, which rules see as `now`.
    pub at: Timestamp,
    /// What the host knows and the agent cannot set, such as the signed-in user.
    pub context: Json,
}

impl Call {
    /// A call with an empty context.
    pub fn new(tool: impl Into<String>, args: Json, at: Timestamp) -> Self {
        Self { tool: tool.into(), args, at, context: Json::Object(serde_json::Map::new()) }
    }

    /// Sets what rules see as `context`.
    #[must_use]
    pub fn with_context(self, context: Json) -> Self {
        Self { context, ..self }
    }
}
