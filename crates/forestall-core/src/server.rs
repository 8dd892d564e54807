//! Whose tools a call is to, where several servers or hooks share a session in one store.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::policy::fingerprint;

const UNNAMED: char = '#';
const HOOK: char = '@';

/// Each keeps its own history, rejection counts and approvals. What is recorded with none, as
/// Python and the service do, belongs to all.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Server(String);

#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("a server's name has only letters, digits, `-`, `_` and `.`")]
pub struct BadServerName;

impl FromStr for Server {
    type Err = BadServerName;

    fn from_str(name: &str) -> Result<Self, BadServerName> {
        let is_plain = name.chars().all(|it| it.is_alphanumeric() || "-_.".contains(it));
        (is_plain && !name.is_empty()).then(|| Self(name.to_owned())).ok_or(BadServerName)
    }
}

impl Server {
    /// A server that is known by its command or URL alone, which may hold a password.
    pub fn unnamed(address: &str) -> Self {
        Self(format!("{UNNAMED}{}", fingerprint(address)))
    }

    /// A coding agent's tools, as the hook of one policy file sees them.
    pub fn of_hook(policy_file: &str) -> Self {
        Self(format!("{HOOK}{}", fingerprint(policy_file)))
    }

    /// The same hook as it sees one subagent, whose rejections are counted apart from others'.
    #[must_use]
    pub fn for_subagent(&self, id: &str) -> Self {
        Self(format!("{}{HOOK}{}", self.0, fingerprint(id)))
    }

    /// The inverse of [`as_str`](Self::as_str).
    pub fn from_stored(text: String) -> Self {
        Self(text)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_unnamed(&self) -> bool {
        self.0.starts_with(UNNAMED)
    }

    pub fn is_hook(&self) -> bool {
        self.0.starts_with(HOOK)
    }

    /// Whose totals its calls add to. All share them but hooks, since each of those sees every call
    /// of its agent.
    pub fn totals_scope(server: Option<&Self>) -> &str {
        server.filter(|server| server.is_hook()).map_or("", Self::as_str)
    }

    pub fn qualify(&self, tool: &str) -> String {
        format!("{}/{tool}", self.0)
    }

    /// What one of this server's tools is called in the history of `reader`, if it is there at all.
    pub fn name_for(&self, reader: Option<&Self>, tool: &str) -> Option<String> {
        match reader {
            _ if reader == Some(self) => Some(tool.to_owned()),
            // A hook sees every call of its agent by itself.
            _ if self.is_hook() || reader.is_some_and(Self::is_hook) => None,
            None if self.is_unnamed() => Some(tool.to_owned()),
            Some(_) if self.is_unnamed() => None,
            _ => Some(self.qualify(tool)),
        }
    }
}
