//! Our own requests to a server, and how they can fail.

use forestall_net::root_cause;
use futures_util::future::BoxFuture;
use serde_json::Value as Json;

/// The server, as one caller reaches it.
pub trait Upstream: Send + Sync {
    /// Makes a request of our own, which no client of the proxy sees, and gives its result.
    fn request(
        &self,
        method: &'static str,
        params: Json,
    ) -> BoxFuture<'_, Result<Json, UpstreamError>>;
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum UpstreamError {
    /// The message of the server's own JSON-RPC error.
    #[error("{0}")]
    Refused(String),
    #[error("no answer from the server: {0}")]
    Unreachable(String),
    #[error("the server has stopped")]
    Stopped,
    /// Only the number: "session not found" must not read as "record not found".
    #[error("the server answered with HTTP {0}")]
    Status(u16),
    #[error("the server's response, HTTP {0}, holds no answer")]
    NoAnswer(u16),
    #[error("the answer passes the limit of {} MiB", .0 >> 20)]
    TooLarge(usize),
    #[error("the request was cancelled")]
    Cancelled,
    #[error("the list of tools goes on past {0} pages")]
    EndlessList(usize),
}

/// Keeps the root cause, without the URL, which may hold a secret.
impl From<reqwest::Error> for UpstreamError {
    fn from(failure: reqwest::Error) -> Self {
        Self::Unreachable(root_cause(&failure.without_url()))
    }
}
