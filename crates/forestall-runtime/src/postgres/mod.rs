//! Connections to PostgreSQL: its URLs, its TLS modes and a small pool. No error holds the URL.

use std::ops::Deref;
use std::path::Path;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use percent_encoding::percent_decode_str;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio_postgres::config::SslMode;
use tokio_postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;
use tokio_util::task::AbortOnDropHandle;

use crate::cause::root_cause;
use crate::locked;
use crate::tls::{self, Authorities, Like, Trust};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

pub fn is_url(text: &str) -> bool {
    text.starts_with("postgres://") || text.starts_with("postgresql://")
}

/// What the server said, or else why it could not be reached.
pub fn describe(error: &tokio_postgres::Error) -> String {
    error.as_db_error().map_or_else(|| root_cause(error), |said| said.message().to_owned())
}

/// Connections to one database, made as they are needed.
pub struct Pool {
    config: Config,
    tls: MakeRustlsConnect,
    permits: Semaphore,
    idle: Mutex<Vec<Link>>,
}

struct Link {
    client: Client,
    is_new: bool,
    _socket: AbortOnDropHandle<Result<(), tokio_postgres::Error>>,
}

/// Dropping it closes it, so one that is left in mid-query or mid-transaction is never reused.
pub struct Connection<'p> {
    link: Link,
    pool: &'p Pool,
    _permit: SemaphorePermit<'p>,
}

impl Pool {
    /// Connects to nothing yet. A relative `sslrootcert` is found from `folder`.
    pub fn new(url: &str, folder: &Path, size: usize) -> Result<Self, String> {
        let (address, query) = url.split_once('?').unwrap_or((url, ""));
        let mut options: Vec<_> = query.split('&').filter(|option| !option.is_empty()).collect();
        // The driver knows only some of libpq's modes, and nothing of certificates.
        let mut take = |key: &str| {
            let option = options.extract_if(.., |option| option.starts_with(key)).last()?;
            Some(percent_decode_str(option.strip_prefix(key)?).decode_utf8_lossy().into_owned())
        };
        let (mode, roots) = (take("sslmode="), take("sslrootcert="));
        let (mode, trust) = security(mode.as_deref(), roots.as_deref(), folder)?;
        // The driver's own message may quote part of a password that lacks its escapes.
        let mut config: Config = format!("{address}?{}", options.join("&"))
            .parse()
            .map_err(|_| "the PostgreSQL URL is invalid, or has an option that is not supported")?;
        config.ssl_mode(mode);
        if config.get_application_name().is_none() {
            config.application_name("forestall");
        }
        let tls = tls::client_config(trust, Like::Psql, rustls::DEFAULT_VERSIONS);
        let tls = MakeRustlsConnect::new(tls.map_err(|why| why.to_string())?);
        Ok(Self { config, tls, permits: Semaphore::new(size), idle: Mutex::default() })
    }

    /// A pool for the same database, which shares nothing with this one.
    pub(crate) fn renewed(&self, size: usize) -> Self {
        let (config, tls) = (self.config.clone(), self.tls.clone());
        Self { config, tls, permits: Semaphore::new(size), idle: Mutex::default() }
    }

    /// Waits for a connection that has just answered.
    pub async fn get(&self) -> Result<Connection<'_>, String> {
        let permit = self.permits.acquire().await.map_err(|closed| closed.to_string())?;
        let limit = self.config.get_connect_timeout().copied().unwrap_or(CONNECT_TIMEOUT);
        let link = tokio::time::timeout(limit, self.live_link())
            .await
            .map_err(|_| format!("no answer in {limit:?}"))
            .and_then(|link| link.map_err(|error| describe(&error)))
            .map_err(|why| format!("cannot connect to PostgreSQL: {why}"))?;
        Ok(Connection { link, pool: self, _permit: permit })
    }

    async fn live_link(&self) -> Result<Link, tokio_postgres::Error> {
        let next_idle = || self.idle().pop();
        while let Some(link) = next_idle() {
            if link.client.check_connection().await.is_ok() {
                return Ok(link);
            }
        }
        let (client, socket) = self.config.connect(self.tls.clone()).await?;
        Ok(Link { client, is_new: true, _socket: AbortOnDropHandle::new(tokio::spawn(socket)) })
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Link>> {
        locked(&self.idle)
    }
}

impl std::fmt::Debug for Pool {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Pool").finish_non_exhaustive()
    }
}

impl Connection<'_> {
    /// Whether this is its first use.
    pub(crate) fn is_new(&self) -> bool {
        self.link.is_new
    }

    /// Hands back a connection that is outside any transaction.
    pub fn release(mut self) {
        self.link.is_new = false;
        self.pool.idle().push(self.link);
    }
}

impl Deref for Connection<'_> {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.link.client
    }
}

/// The meaning of libpq's `sslmode` and `sslrootcert`.
fn security(
    mode: Option<&str>,
    roots: Option<&str>,
    folder: &Path,
) -> Result<(SslMode, Trust), String> {
    let file = |path| {
        Authorities::in_file(&folder.join(path)).map_err(|why| format!("`sslrootcert`: {why}"))
    };
    let chain = || roots.map_or(Ok(Trust::Anyone), |path| file(path).map(Trust::SignedBy));
    Ok(match (mode, roots) {
        (Some("disable"), _) => (SslMode::Disable, Trust::Anyone),
        (Some("verify-full"), None) | (None | Some("verify-full"), Some("system")) => {
            (SslMode::Require, Trust::NamedBy(Authorities::system()))
        }
        (Some("verify-full"), Some(path)) => (SslMode::Require, Trust::NamedBy(file(path)?)),
        (_, Some("system")) => {
            return Err("`sslrootcert=system` needs `sslmode=verify-full`".into());
        }
        (Some("verify-ca"), None) => return Err("`sslmode=verify-ca` needs `sslrootcert`".into()),
        (Some("require" | "verify-ca"), _) => (SslMode::Require, chain()?),
        (None | Some("allow" | "prefer"), _) => (SslMode::Prefer, chain()?),
        _ => {
            let modes = "`disable`, `allow`, `prefer`, `require`, `verify-ca` or `verify-full`";
            return Err(format!("`sslmode` must be {modes}"));
        }
    })
}
