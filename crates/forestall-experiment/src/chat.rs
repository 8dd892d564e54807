//! Messages in the shape of the Chat Completions API.

use forestall_core::json::{json_mistake, parse_strictly};
use forestall_core::{Message, Role};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

/// What the model said.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(crate) struct Reply {
    pub(crate) content: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) tool_calls: Option<Vec<ToolCall>>,
    /// Whether it ended at a limit on tokens.
    #[serde(default)]
    pub(crate) is_cut_off: bool,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub(crate) struct ToolCall {
    #[serde(default)]
    pub(crate) id: String,
    pub(crate) function: Function,
    /// Some providers want their own fields back, such as a signature.
    #[serde(flatten)]
    rest: serde_json::Map<String, Json>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub(crate) struct Function {
    pub(crate) name: String,
    /// JSON as text, though some servers give it parsed.
    #[serde(default)]
    arguments: Json,
}

impl Function {
    /// The arguments, or what to tell the model.
    pub(crate) fn args(&self) -> Result<Json, String> {
        let args = match &self.arguments {
            Json::Null => json!({}),
            Json::String(text) if text.trim().is_empty() => json!({}),
            Json::String(text) => parse_strictly(text.as_bytes())
                .map_err(|why| format!("The arguments are invalid JSON: {}", json_mistake(&why)))?,
            parsed => parsed.clone(),
        };
        if args.is_object() { Ok(args) } else { Err("The arguments must be an object.".to_owned()) }
    }
}

/// One conversation, in the three forms that are needed of it.
#[derive(Debug, Default)]
pub(crate) struct Chat {
    /// As the model gets it.
    pub(crate) sent: Vec<Json>,
    /// As it is saved, which also says which results are errors and which gate objected.
    pub(crate) saved: Vec<Json>,
    /// As rules see it.
    pub(crate) words: Vec<Message>,
}

impl Chat {
    pub(crate) fn new(prompt: &str) -> Self {
        let mut chat = Self::default();
        if !prompt.is_empty() {
            chat.push(json!({"role": "system", "content": prompt}));
        }
        chat
    }

    pub(crate) fn add_user(&mut self, text: &str) {
        self.words.push(Message::new(Role::User, text));
        self.push(json!({"role": "user", "content": text}));
    }

    pub(crate) fn add_reply(&mut self, Reply { content, tool_calls, .. }: &Reply) {
        let text = content.as_deref().filter(|text| !text.is_empty());
        self.words.extend(text.map(|text| Message::new(Role::Assistant, text)));
        self.push(match tool_calls.as_deref() {
            None | Some([]) => json!({"role": "assistant", "content": text.unwrap_or_default()}),
            Some(calls) => json!({"role": "assistant", "content": text, "tool_calls": calls}),
        });
    }

    pub(crate) fn add_result(&mut self, id: &str, text: &str, ok: bool, gate: Option<&str>) {
        self.push(json!({"role": "tool", "tool_call_id": id, "content": text}));
        self.note("error", !ok);
        if let Some(gate) = gate {
            self.note("gate", gate);
        }
    }

    /// A gate's message stands in the user's place, but is not their word.
    pub(crate) fn send_back(&mut self, message: &str, gate: &str) {
        self.push(json!({"role": "user", "content": message}));
        self.note("gate", gate);
    }

    fn push(&mut self, message: Json) {
        self.sent.push(message.clone());
        self.saved.push(message);
    }

    fn note(&mut self, key: &str, value: impl Into<Json>) {
        if let Some(last) = self.saved.last_mut().and_then(Json::as_object_mut) {
            last.insert(key.to_owned(), value.into());
        }
    }
}
