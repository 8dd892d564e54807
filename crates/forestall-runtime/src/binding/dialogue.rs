//! What a call brings of the user: their messages, and their answer to a question.

use std::fmt::Display;

use forestall_core::admission::Confirmation;
use forestall_core::conversation::WrittenMessage;
use forestall_core::{Call, Policy};
use serde::Deserialize;
use serde_json::Value as Json;

use crate::Request;

#[derive(Debug, thiserror::Error)]
#[error("in the conversation: {0}")]
pub struct DialogueError(String);

#[derive(Debug, Deserialize)]
pub struct Dialogue {
    /// Makes the call an attempt to finish.
    reply: Option<String>,
    conversation: Option<Vec<WrittenMessage>>,
    /// Set where the user can be asked.
    key: Option<String>,
    answer: Option<bool>,
    #[serde(default)]
    only_to_prompt: bool,
}

fn invalid(why: impl Display) -> DialogueError {
    DialogueError(why.to_string())
}

impl Dialogue {
    pub fn read(json: Json) -> Result<Self, DialogueError> {
        serde_json::from_value(json).map_err(invalid)
    }

    pub fn add_to(self, request: Request, policy: &Policy) -> Result<Request, DialogueError> {
        let mut call = request.call;
        if let Some(reply) = self.reply {
            call = Call::finish(&reply, call.at).with_context(call.context);
        }
        if let Some(written) = self.conversation {
            let messages: Result<Vec<_>, _> =
                written.into_iter().map(|it| it.read(policy)).collect();
            call = call.with_conversation(messages.map_err(invalid)?);
        }
        let confirmation = self.key.map(|key| Confirmation { key, answer: self.answer });
        Ok(Request { call, confirmation, only_to_prompt: self.only_to_prompt, ..request })
    }
}
