//! The ways in which a live source fails.

use std::time::Duration;

use forestall_core::facts::FactError;
use forestall_core::policy::placeholders::SourceError;
use forestall_mcp::UpstreamError;
use forestall_net::postgres::{ConnectError, UrlError, describe};
use forestall_net::root_cause;

use super::MAX_BYTES;
use super::rows::MAX_ROWS;

#[derive(Debug, thiserror::Error)]
pub enum LookupError {
    #[error(transparent)]
    Source(#[from] SourceError),
    #[error("the lookup `{lookup}` took longer than {timeout:?}")]
    Late { lookup: String, timeout: Duration },
    #[error("the answer passes the limit of {} MiB", MAX_BYTES >> 20)]
    TooLarge,
    #[error("the query passes the limit of {MAX_ROWS} rows")]
    TooManyRows,
    #[error("the query gave more than one row; set `many: true` for a list")]
    SeveralRows,

    #[error("the query must only read")]
    NotReadOnly,
    /// With `database` as the policy spells it.
    #[error("cannot open the SQLite file `{0}`")]
    CannotOpen(String),
    /// In the words of our SQLite, or of the host that ran its own.
    #[error("{0}")]
    Sqlite(String),
    #[error(transparent)]
    SqliteThread(#[from] tokio::task::JoinError),
    #[error(transparent)]
    HostReply(serde_json::Error),

    #[error(transparent)]
    PostgresUrl(#[from] UrlError),
    #[error(transparent)]
    PostgresConnection(#[from] ConnectError),
    #[error("{}", describe(.0))]
    Postgres(#[from] tokio_postgres::Error),
    #[error("cannot read a row: {0}")]
    UnreadableRow(serde_json::Error),

    #[error("the header `{0}` has a character that HTTP does not allow")]
    InvalidHeader(String),
    #[error("the request failed: {}", root_cause(.0))]
    Request(reqwest::Error),
    #[error("the answer's `charset` is unknown")]
    UnknownCharset,

    #[error(transparent)]
    CannotStart(#[from] std::io::Error),
    #[error("the lookup's MCP server is still starting")]
    StillStarting,
    /// As text, since every lookup that waited for the server gets it.
    #[error("cannot use the lookup's MCP server: {0}")]
    NoServer(String),
    #[error("the lookup's MCP server was lost: {0}")]
    ServerLost(UpstreamError),
    #[error("the lookup's MCP server has no tool `{tool}`{help}")]
    UnknownTool { tool: String, help: String },
}

/// The URL is left out, since it may hold a secret.
impl From<reqwest::Error> for LookupError {
    fn from(error: reqwest::Error) -> Self {
        Self::Request(error.without_url())
    }
}

impl From<LookupError> for FactError {
    fn from(error: LookupError) -> Self {
        error.to_string().into()
    }
}
