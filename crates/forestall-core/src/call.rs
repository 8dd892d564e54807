//! A tool call, or an attempt to finish.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Value as Json, json};

use crate::conversation::Message;

/// Stands for the tool of an attempt to finish, in the log and in the count of rejections.
pub const FINISH: &str = "(finish)";
/// The one argument of such an attempt.
pub(crate) const REPLY: &str = "reply";

/// A tool call that an agent wants to make, or its attempt to [`finish`](Self::finish).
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
    pub(crate) conversation: Option<Arc<[Message]>>,
    pub(crate) is_finish: bool,
    /// Whether any check has sent the agent back in this turn, where the host says.
    pub(crate) was_sent_back: Option<bool>,
}

impl Call {
    /// A call with an empty context.
    pub fn new(tool: impl Into<String>, args: Json, at: Timestamp) -> Self {
        let context = Json::Object(serde_json::Map::new());
        let tool = tool.into();
        Self { tool, args, at, context, conversation: None, is_finish: false, was_sent_back: None }
    }

    /// The agent's attempt to end its turn with `reply`, which gates with `event: finish` judge.
    pub fn finish(reply: &str, at: Timestamp) -> Self {
        Self { is_finish: true, ..Self::new(FINISH, json!({REPLY: reply}), at) }
    }

    /// Sets the messages so far, which rules see as `conversation`.
    #[must_use]
    pub fn with_conversation(self, messages: impl IntoIterator<Item = Message>) -> Self {
        let own = messages.into_iter().filter(|it| !it.is_relayed());
        Self { conversation: Some(own.collect()), ..self }
    }

    #[doc(hidden)]
    pub fn is_finish(&self) -> bool {
        self.is_finish
    }

    #[doc(hidden)]
    #[must_use]
    pub fn without_conversation(self) -> Self {
        Self { conversation: None, ..self }
    }

    #[doc(hidden)]
    #[must_use]
    pub fn after_send_back(self, was_sent_back: Option<bool>) -> Self {
        Self { was_sent_back, ..self }
    }

    /// Sets what rules see as `context`.
    #[must_use]
    pub fn with_context(self, context: Json) -> Self {
        Self { context, ..self }
    }
}
