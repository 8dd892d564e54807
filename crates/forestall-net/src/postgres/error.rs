//! Why there is no connection. The URL may hold a password, so no message quotes a value from it.

use std::time::Duration;

use crate::tls::AuthoritiesError;

const ESCAPE_HINT: &str = "percent-encode any `@`, `/`, `?` or `&` in the password";

/// A URL that cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum UrlError {
    #[error("the PostgreSQL URL is invalid")]
    Invalid,
    #[error("an option in the PostgreSQL URL {0}; {ESCAPE_HINT}")]
    MalformedOption(&'static str),
    /// A part of the address, where a password that lacks its escapes ends up.
    #[error("`{0}` is invalid in the PostgreSQL URL; {ESCAPE_HINT}")]
    InvalidAddress(&'static str),
    #[error("the PostgreSQL option `{0}` is not supported")]
    Unsupported(String),
    #[error("`{0}` has an invalid value")]
    InvalidValue(&'static str),
    #[error("`{name}` must be {choices}")]
    UnknownChoice { name: &'static str, choices: String },
    #[error("the PostgreSQL URL needs a `host`")]
    NoHost,
    #[error("`hostaddr` must be an IP address")]
    InvalidHostaddr,
    #[error("`hostaddr` must have one address for each host")]
    HostaddrCount,
    #[error("`port` must be one port, or one for each host")]
    PortCount,
    #[error("`sslnegotiation=direct` needs `sslmode=require` or stricter")]
    DirectWithoutTls,
    #[error("`sslmode=verify-ca` needs `sslrootcert`")]
    NoRoots,
    #[error("`sslrootcert=system` needs `sslmode=verify-full`")]
    SystemRootsWithoutName,
    #[error("`sslrootcert`: {0}")]
    Roots(AuthoritiesError),
    #[error("`ssl_max_protocol_version` must be at least `TLSv1.2` and the minimum")]
    NoTlsVersion,
    #[error(transparent)]
    Tls(#[from] rustls::Error),
}

#[derive(Debug, thiserror::Error)]
pub enum ConnectError {
    /// With each different reason that a server was passed over.
    #[error("cannot connect to PostgreSQL: {}", joined(.0))]
    NoServer(Vec<ServerError>),
    #[error(transparent)]
    PoolClosed(#[from] tokio::sync::AcquireError),
}

/// Why one server was passed over.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum ServerError {
    #[error("no answer in {0:?}")]
    Timeout(Duration),
    /// What the server or the network said to each way of connecting.
    #[error("{}", joined(.0))]
    Failed(Vec<String>),
    #[error("the server is {0}, which `target_session_attrs` rules out")]
    WrongKind(&'static str),
}

fn joined(reasons: &[impl ToString]) -> String {
    reasons.iter().map(ToString::to_string).collect::<Vec<_>>().join("; ")
}
