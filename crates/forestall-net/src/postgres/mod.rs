//! A small pool of connections to PostgreSQL. No error holds the URL.
//!
//! Behind a pooler in transaction mode, such as `PgBouncer`, each transaction may run on another of
//! the server's connections, which other programs use too. So nothing may outlast a transaction:
//! use `SET LOCAL`, and the driver's `_typed` methods, which prepare no named statement.

mod connector;
mod encryption;
mod error;
mod options;
mod url;

use std::ops::Deref;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tokio::sync::{Semaphore, SemaphorePermit};
use tokio_postgres::Client;

use self::connector::{Connector, OpenConnection};
pub use self::error::{ConnectError, ServerError, UrlError};
pub use self::url::is_url;
use crate::cause::root_cause;

/// What the server said, or else why it could not be reached.
pub fn describe(error: &tokio_postgres::Error) -> String {
    error.as_db_error().map_or_else(|| root_cause(error), |said| said.message().to_owned())
}

/// Connections to one database, made as they are needed.
pub struct Pool {
    connector: Connector,
    permits: Semaphore,
    idle: Mutex<Vec<OpenConnection>>,
}

/// Dropping it closes it, so one that is left in mid-query or mid-transaction is never reused.
pub struct Connection<'p> {
    open: OpenConnection,
    is_new: bool,
    pool: &'p Pool,
    _permit: SemaphorePermit<'p>,
}

impl Pool {
    /// Connects to nothing yet. A relative `sslrootcert` is found from `folder`.
    pub fn new(url: &str, folder: &Path, size: usize) -> Result<Self, UrlError> {
        let connector = Connector::new(url, folder)?;
        Ok(Self { connector, permits: Semaphore::new(size), idle: Mutex::default() })
    }

    /// A pool for the same database, which shares nothing with this one.
    #[must_use]
    pub fn renewed(&self, size: usize) -> Self {
        let connector = self.connector.clone();
        Self { connector, permits: Semaphore::new(size), idle: Mutex::default() }
    }

    pub fn password(&self) -> Option<&[u8]> {
        self.connector.servers.first()?.get_password()
    }

    /// Waits for a connection that has just answered.
    pub async fn get(&self) -> Result<Connection<'_>, ConnectError> {
        let permit = self.permits.acquire().await?;
        let idle = self.connector.in_time(self.live_idle_connection()).await;
        let idle = idle.map_err(|why| ConnectError::NoServer(vec![why]))?;
        let is_new = idle.is_none();
        let open = match idle {
            Some(open) => open,
            // Boxed, or every future that uses the pool would be kilobytes larger.
            None => Box::pin(self.connector.connect()).await?,
        };
        Ok(Connection { open, is_new, pool: self, _permit: permit })
    }

    async fn live_idle_connection(&self) -> Option<OpenConnection> {
        loop {
            let open = self.idle().pop()?;
            if open.client.check_connection().await.is_ok() {
                return Some(open);
            }
        }
    }

    fn idle(&self) -> MutexGuard<'_, Vec<OpenConnection>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl std::fmt::Debug for Pool {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Pool").finish_non_exhaustive()
    }
}

impl Connection<'_> {
    /// Whether this is its first use.
    pub fn is_new(&self) -> bool {
        self.is_new
    }

    /// Hands back a connection that is outside any transaction.
    pub fn release(self) {
        self.pool.idle().push(self.open);
    }
}

impl Deref for Connection<'_> {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.open.client
    }
}
