//! JSON that is in none of the known formats of conversations.

use forestall_expr::shorten;

/// Follows every complaint about a shape that is not known.
const FORMATS: &str = "the formats are OpenAI chat, OpenAI Responses, Anthropic messages, \
                       τ-bench results and τ²-bench results";

#[derive(Debug, thiserror::Error)]
pub(crate) enum FormatError {
    #[error(
        "this is not a conversation: expected a list of messages, or an object with a list under \
         `messages`, `input`, `output` or `traj`; {FORMATS}"
    )]
    NotAConversation,
    #[error("expected a message, with a `role` or a `type`; {FORMATS}")]
    NotAMessage,
    #[error("unknown {what} `{}`; {FORMATS}", shorten(.name, 40))]
    Unknown { what: &'static str, name: String },
    #[error("messages with `parts` are not a known format; {FORMATS}")]
    Parts,
    #[error("`content` is neither text nor a list")]
    InvalidContent,
    #[error("a block of `content` has no `type`")]
    UntypedBlock,
    #[error("`tool_calls` is not a list")]
    InvalidToolCalls,
    #[error("a tool call has no `name`")]
    UnnamedCall,
    #[error("message {number}: {why}")]
    InMessage { number: usize, why: Box<Self> },
    #[error("in `{key}`, {why}")]
    InField { key: &'static str, why: Box<Self> },
}

impl FormatError {
    pub(crate) fn unknown(what: &'static str, name: &str) -> Self {
        Self::Unknown { what, name: name.to_owned() }
    }
}
