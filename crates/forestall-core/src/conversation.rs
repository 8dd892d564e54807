//! What the user and the agent have said.

use forestall_expr::{Arena, Failure, Outcome, Value, Workspace};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::mention::Sought;
use crate::policy::{Policy, fingerprint};

/// Begins the message that sends an agent back. Hosts pass that on as if the user had written it,
/// and it may quote what the model made up.
pub const SEND_BACK_MARK: &str = "[Forestall]";

/// Claude Code passes on reports of tasks, other agents' messages and its own notes in such tags.
const RELAYED: [&str; 3] = ["<task-notification", "<agent-message", "<system-reminder"];

/// Who wrote a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Role {
    /// The person whom the agent serves.
    User,
    /// The agent.
    Assistant,
}

/// One message of a conversation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Message {
    /// Who wrote it.
    pub role: Role,
    /// What it says.
    pub text: String,
    /// When it was written, if that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at: Option<Timestamp>,
}

impl Message {
    /// A message of which the time is not known.
    pub fn new(role: Role, text: impl Into<String>) -> Self {
        Self { role, text: text.into(), at: None }
    }

    /// Sets its time.
    #[must_use]
    pub fn at(self, at: Timestamp) -> Self {
        Self { at: Some(at), ..self }
    }

    /// Names it in its session, so that the store keeps it once however many decisions read it.
    #[doc(hidden)]
    pub fn id(&self) -> String {
        format!("{:.16}", fingerprint(&format!("{:?} {:?} {}", self.role, self.at, self.text)))
    }

    /// Whether a host has put it in the user's place, though they did not write it.
    #[doc(hidden)]
    pub fn is_relayed(&self) -> bool {
        let has_tag = || RELAYED.iter().any(|tag| self.text.trim_start().starts_with(tag));
        self.role == Role::User && (self.text.contains(SEND_BACK_MARK) || has_tag())
    }
}

/// A message as a request or a file gives it.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a message with `role` and `text`")]
#[schemars(rename = "Message")]
pub struct WrittenMessage {
    role: Role,
    #[serde(alias = "content")]
    text: String,
    /// When it was written.
    at: Option<String>,
}

impl WrittenMessage {
    /// Its time is read as the policy's rules would read it.
    pub fn read(self, policy: &Policy) -> Result<Message, Failure> {
        let at = self.at.map(|text| policy.parse_time(&text)).transpose()?;
        Ok(Message { role: self.role, text: self.text, at })
    }
}

/// The conversation as expressions see it.
pub(crate) fn value<'a>(messages: &'a [Message], arena: &'a Arena) -> Value<'a> {
    Value::List(arena.alloc_slice_fill_iter(messages.iter().map(|Message { role, text, at }| {
        let fields = [
            ("role", Value::String(if *role == Role::User { "user" } else { "assistant" })),
            ("text", Value::String(text)),
            ("at", at.map_or(Value::Null, Value::from_timestamp)),
        ];
        Value::Map(arena.alloc(fields.map(|(name, value)| (Value::String(name), value))))
    })))
}

pub(crate) fn user_said(
    messages: &[Message],
    sought: &Sought,
    workspace: &mut Workspace<'_>,
) -> Outcome<bool> {
    for message in messages.iter().rev().filter(|message| message.role == Role::User) {
        if sought.is_in_text(&message.text, workspace)? {
            return Ok(true);
        }
    }
    Ok(false)
}
