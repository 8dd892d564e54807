//! The decision store: the log, histories, rejection counts and locks.
//!
//! This crate is internal to Forestall and changes without notice. Depend on `forestall`.

#![expect(missing_docs, reason = "an internal crate documents what its names do not say")]

pub mod approvals;
mod calls;
mod evidence;
pub mod files;
pub mod fork;
mod labels;
mod leases;
mod log;
mod pending;
mod postgres;
mod prune;
mod redefined;
mod rewind;
mod sessions;
mod sqlite;
mod statement;
mod statuses;
mod timeline;

use std::fmt::Display;
use std::path::{Path, PathBuf};

pub use self::approvals::Waiting;
pub use self::calls::{Commit, SessionCopy};
pub use self::evidence::{Endings, Evidence, GateEvidence, LabelCounts, STORM_BLOCKS, Sequels};
pub use self::labels::{Judgement, Label};
pub use self::log::Filter;
use self::postgres::Postgres;
pub use self::prune::Pruned;
pub use self::redefined::Redefined;
pub use self::rewind::Rewind;
use self::sqlite::Sqlite;
pub use self::statement::Statement as Change;
use self::statement::{Row, Statement};
pub use self::timeline::UngatedCall;

/// Each script takes the schema from its position to the next version. Released ones never change.
const MIGRATIONS: [&str; 1] = [include_str!("schema.sql")];

/// A handle on the store. Clones share their connections.
#[derive(Clone, Debug)]
pub struct Store {
    database: Database,
}

#[derive(Clone, Debug)]
enum Database {
    Sqlite(Sqlite),
    Postgres(Postgres),
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    /// Another writer came first, and nothing was written.
    #[error("the store changed in the meantime")]
    Conflict,
    #[error("{0}")]
    Failed(String),
}

impl StoreError {
    fn failed(why: impl Display) -> Self {
        Self::Failed(why.to_string())
    }

    fn damaged(why: impl Display) -> Self {
        Self::Failed(format!("the store holds a damaged entry: {why}"))
    }
}

impl Store {
    /// The store at `location`, or else the one in the user's state directory. Nothing is opened
    /// or created until it is used.
    pub fn at(location: Option<&str>) -> Result<Self, StoreError> {
        let path = match location.filter(|location| !location.is_empty()) {
            Some(url) if forestall_net::postgres::is_url(url) => {
                return Ok(Self { database: Database::Postgres(Postgres::new(url)?) });
            }
            Some(url) if url.contains("://") => {
                return Err(StoreError::failed(
                    "the store must be the path of a file, or a `postgres://` URL",
                ));
            }
            Some(path) => PathBuf::from(path),
            None => default_path()?,
        };
        Ok(Self { database: Database::Sqlite(Sqlite::new(path).map_err(StoreError::failed)?) })
    }

    /// Like [`at`](Self::at), for readers: a mistyped path is an error, not a new, empty store.
    pub fn existing(location: Option<&str>) -> Result<Self, StoreError> {
        let store = Self::at(location)?;
        match store.path() {
            Some(path) if !path.exists() => {
                Err(StoreError::failed(format!("there is no store at `{}` yet", path.display())))
            }
            _ => Ok(store),
        }
    }

    /// The same store through connections of its own, as a forked child needs.
    #[must_use]
    pub fn renewed(&self) -> Self {
        let database = match &self.database {
            Database::Sqlite(file) => Database::Sqlite(file.renewed()),
            Database::Postgres(server) => Database::Postgres(server.renewed()),
        };
        Self { database }
    }

    /// The store's file, if it is one.
    pub fn path(&self) -> Option<&Path> {
        match &self.database {
            Database::Sqlite(file) => Some(file.path()),
            Database::Postgres(_) => None,
        }
    }

    /// Whether the store can be reached.
    pub async fn ping(&self) -> Result<(), StoreError> {
        self.run(vec![Statement::new("SELECT id FROM decisions LIMIT 1")]).await.map(drop)
    }

    /// Runs the statements as one transaction, and gives the rows of each.
    async fn run(&self, statements: Vec<Statement>) -> Result<Vec<Vec<Row>>, StoreError> {
        let results = match &self.database {
            Database::Sqlite(file) => file.run(statements).await,
            Database::Postgres(server) => server.run(&statements).await,
        };
        results.map_err(|error| match error {
            StoreError::Failed(why) => StoreError::Failed(match self.path() {
                Some(path) => format!("the store `{}` failed: {why}", path.display()),
                None => format!("the PostgreSQL store failed: {why}"),
            }),
            conflict @ StoreError::Conflict => conflict,
        })
    }

    /// Runs a query that may read much of the log, without making decisions wait for it.
    async fn search(&self, query: Statement) -> Result<Vec<Row>, StoreError> {
        match &self.database {
            Database::Sqlite(file) => {
                Self { database: Database::Sqlite(file.for_searches()) }.rows([query]).await
            }
            Database::Postgres(_) => self.rows([query]).await,
        }
    }

    /// The rows of the last of the statements.
    async fn rows(&self, statements: impl Into<Vec<Statement>>) -> Result<Vec<Row>, StoreError> {
        Ok(self.run(statements.into()).await?.pop().unwrap_or_default())
    }
}

fn default_path() -> Result<PathBuf, StoreError> {
    let no_home = || StoreError::failed("there is no home folder: set `--store`");
    Ok(state_folder().ok_or_else(no_home)?.join("decisions.db"))
}

/// Where Forestall keeps this user's files.
pub fn state_folder() -> Option<PathBuf> {
    Some(dirs::state_dir().or_else(dirs::data_local_dir)?.join("forestall"))
}

fn pending_migrations(version: i64) -> Result<&'static [&'static str], StoreError> {
    usize::try_from(version).ok().and_then(|version| MIGRATIONS.get(version..)).ok_or_else(|| {
        StoreError::failed(format!(
            "its schema version, {version}, is from a later release of Forestall"
        ))
    })
}

/// An id that is unique across processes and sorts by time, which keeps indexes compact.
pub fn new_id() -> String {
    uuid::Uuid::now_v7().simple().to_string()
}

/// The store's id for a call that a client named. Clients number their calls within a session.
pub fn scoped_id(session: Option<&str>, call_id: &str) -> String {
    forestall_core::policy::fingerprint(&serde_json::json!([session, call_id]).to_string())
}

/// A token that cannot be guessed.
pub fn new_secret() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

/// A session's or a run's id as the store keeps it. One too long for an index becomes its hash.
pub fn session_key(id: &str) -> String {
    const MAX_BYTES: usize = 256;
    if id.len() > MAX_BYTES { forestall_core::policy::fingerprint(id) } else { id.to_owned() }
}
