//! JSON that is in none of the known formats of conversations.

use forestall_expr::shorten;

/// Follows every complaint about a shape that is not known.
const FORMATS: &str = "the formats are OpenAI chat, OpenAI Responses, Anthropic, Gemini and ADK, \
                       Bedrock and Strands, LangChain, Pydantic AI, the Vercel AI SDK, OTLP JSON, \
                       LangSmith runs, the logs of Claude Code, Codex, Gemini CLI and Copilot CLI, \
                       τ-bench results and τ²-bench results";

#[derive(Debug, thiserror::Error)]
pub(crate) enum FormatError {
    #[error(
        "this is not a conversation: expected a list of messages, or an object with a list under \
         `messages`, `input`, `output`, `contents`, `events` or `traj`; {FORMATS}"
    )]
    NotAConversation,
    #[error("expected a message, with a `role` or a `type`; {FORMATS}")]
    NotAMessage,
    #[error("unknown {what} `{}`, which may be a tool call; {FORMATS}", shorten(.name, 40))]
    Unknown { what: &'static str, name: String },
    #[error("`content` is neither text nor a list")]
    InvalidContent,
    #[error("a block or a part has no `type`")]
    UntypedBlock,
    #[error("`{0}` is not a list")]
    NotAList(&'static str),
    #[error("a tool call has no `name`")]
    UnnamedCall,
    #[error("a span has no `{0}`")]
    IncompleteSpan(&'static str),
    #[error("`{key}` is not a time: {written}")]
    InvalidTime { key: &'static str, written: String },
    #[error(
        "`{0}` is cut short, and may have lost a tool call; raise the exporter's limit on the length of attributes"
    )]
    CutShort(&'static str),
    #[error("`{key}` is not valid JSON: {why}")]
    InvalidAttribute { key: &'static str, why: String },
    #[error(
        "the span `{0}` may be a tool call, but follows neither the GenAI convention nor OpenInference"
    )]
    ForeignToolSpan(String),
    #[error("message {number}: {why}")]
    InMessage { number: usize, why: Box<Self> },
    #[error("in `{key}`, {why}")]
    InField { key: &'static str, why: Box<Self> },
}

impl FormatError {
    pub(crate) fn unknown(what: &'static str, name: &str) -> Self {
        Self::Unknown { what, name: name.to_owned() }
    }

    pub(crate) fn time(key: &'static str, written: &serde_json::Value) -> Self {
        Self::InvalidTime { key, written: shorten(&written.to_string(), 40).into_owned() }
    }

    pub(crate) fn in_field(self, key: &'static str) -> Self {
        Self::InField { key, why: Box::new(self) }
    }
}
