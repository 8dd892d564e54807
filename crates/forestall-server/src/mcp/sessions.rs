//! Telling which conversation a call belongs to. The protocol itself has no id for one.

use forestall_runtime::SessionId;
use serde_json::Value as Json;

use super::message::Message;

/// Ours, then those of Codex, ChatGPT and VS Code.
const KNOWN_META_KEYS: [&str; 4] =
    ["forestall/session", "threadId", "openai/session", "vscode.conversationId"];

/// Where session ids are looked for. Setting either switches off the defaults of both.
#[derive(Clone, Debug, Default)]
pub struct SessionSources {
    pub meta_key: Option<String>,
    pub header: Option<String>,
}

impl SessionSources {
    pub(super) fn uses_defaults(&self) -> bool {
        self.meta_key.is_none() && self.header.is_none()
    }

    /// The session that the call names itself.
    pub(super) fn in_meta(&self, call: &Message) -> Option<SessionId> {
        let meta = call.param("_meta")?;
        let defaults = KNOWN_META_KEYS.into_iter().filter(|_| self.uses_defaults());
        self.meta_key.as_deref().into_iter().chain(defaults).find_map(|key| {
            match meta.get(key)? {
                Json::String(id) if !id.is_empty() => Some(SessionId::known(id)),
                Json::Number(id) => Some(SessionId::known(id.as_str())),
                _ => None,
            }
        })
    }
}
