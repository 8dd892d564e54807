//! The decision store: the log, histories, rejection counts and locks.
//!
//! This crate is internal to Forestall and changes without notice. Depend on `forestall`.

#![expect(missing_docs, reason = "an internal crate documents what its names do not say")]

mod alerts;
mod approvals;
mod calls;
mod commit;
mod evidence;
pub mod files;
pub mod fork;
mod history;
mod history_copy;
mod ids;
mod labels;
mod leases;
mod log;
mod messages;
mod postgres;
mod prune;
mod ran;
mod redaction_key;
mod redefined;
mod rewind;
mod search;
mod sessions;
mod settled;
mod sqlite;
mod statement;
mod summary;
mod timeline;
mod totals;
mod trim;
mod versions;

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use forestall_core::Timestamp;
use forestall_core::redaction::RedactionKey;

pub use self::alerts::{Alert, Delivery, Watch};
pub use self::approvals::Waiting;
pub use self::commit::Commit;
pub use self::evidence::{AfterRejection, Endings, Evidence, GateEvidence, LabelCounts};
pub use self::history::Reach;
pub use self::ids::{new_id, new_secret, scoped_id, session_key};
pub use self::labels::{Judgement, Label};
pub use self::leases::{Claim, Renewed};
pub use self::log::Filter;
use self::postgres::Postgres;
pub use self::prune::Pruned;
pub use self::ran::{Ran, RanPage};
pub use self::redefined::Redefined;
pub use self::rewind::Rewind;
pub use self::search::{Search, SearchError};
pub use self::sessions::{Readers, SessionCopy, SessionRef};
use self::sqlite::Sqlite;
use self::statement::{Row, Statement};
pub use self::summary::STORM_BLOCKS;
use self::summary::Upkeep;
pub use self::timeline::UngatedCall;
pub use self::totals::Reading;

/// Each script takes the schema from its position to the next version. Released ones never change.
const MIGRATIONS: [&str; 2] = [include_str!("migrations/1.sql"), include_str!("migrations/2.sql")];

/// A handle on the store. Clones share their connections.
#[derive(Clone)]
pub struct Store {
    database: Database,
    clock: Arc<dyn Fn() -> Timestamp + Send + Sync>,
    redaction_key: Arc<OnceLock<RedactionKey>>,
    upkeep: Arc<Upkeep>,
}

impl fmt::Debug for Store {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Store").field("database", &self.database).finish_non_exhaustive()
    }
}

#[derive(Clone, Debug)]
enum Database {
    Sqlite(Sqlite),
    Postgres(Postgres),
    /// Its location makes no sense.
    Unusable(StoreError),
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
                return Ok(Self::new(Database::Postgres(Postgres::new(url)?)));
            }
            Some(url) if url.contains("://") => {
                return Err(StoreError::failed(
                    "the store must be the path of a file, or a `postgres://` URL",
                ));
            }
            Some(path) => PathBuf::from(path),
            None => default_path()?,
        };
        Ok(Self::new(Database::Sqlite(Sqlite::new(path).map_err(StoreError::failed)?)))
    }

    /// Like [`at`](Self::at), for callers that go on without a store: a bad location fails at use.
    pub fn at_or_failing(location: Option<&str>) -> Self {
        Self::at(location).unwrap_or_else(|why| Self::new(Database::Unusable(why)))
    }

    fn new(database: Database) -> Self {
        Self {
            database,
            clock: Arc::new(Timestamp::now),
            redaction_key: Arc::default(),
            upkeep: Arc::default(),
        }
    }

    /// Sets the clock by which leases and approvals run out.
    #[must_use]
    pub fn with_clock(self, clock: impl Fn() -> Timestamp + Send + Sync + 'static) -> Self {
        Self { clock: Arc::new(clock), ..self }
    }

    /// For a process that mostly has one call at a time. SQLite then runs on the caller's thread
    /// whenever it need not wait, which is quicker than waking another, but shares fewer commits.
    #[must_use]
    pub fn inline(mut self) -> Self {
        if let Database::Sqlite(file) = &mut self.database {
            file.is_inline = true;
        }
        self
    }

    pub fn now(&self) -> Timestamp {
        (self.clock)()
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
            unusable @ Database::Unusable(_) => unusable.clone(),
        };
        Self { database, ..self.clone() }
    }

    /// The store's file, if it is one.
    pub fn path(&self) -> Option<&Path> {
        match &self.database {
            Database::Sqlite(file) => Some(file.path()),
            Database::Postgres(_) | Database::Unusable(_) => None,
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
            Database::Unusable(why) => return Err(why.clone()),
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
                Self::new(Database::Sqlite(file.for_searches())).rows([query]).await
            }
            Database::Postgres(_) | Database::Unusable(_) => self.rows([query]).await,
        }
    }

    /// Like [`search`](Self::search), for queries that see one state of the store and join few rows.
    async fn look_up(&self, queries: Vec<Statement>) -> Result<Vec<Vec<Row>>, StoreError> {
        if let Database::Sqlite(file) = &self.database {
            return Self::new(Database::Sqlite(file.for_searches())).run(queries).await;
        }
        let statements = [Statement::new(postgres::JOIN_BY_INDEX)].into_iter().chain(queries);
        Ok(self.run(statements.collect()).await?.into_iter().skip(1).collect())
    }

    /// The rows of the last of the statements.
    async fn rows(&self, statements: impl Into<Vec<Statement>>) -> Result<Vec<Row>, StoreError> {
        Ok(self.run(statements.into()).await?.pop().unwrap_or_default())
    }
}

fn default_path() -> Result<PathBuf, StoreError> {
    let no_home = || StoreError::failed("there is no home folder: set `--store`");
    Ok(files::state_folder().ok_or_else(no_home)?.join("decisions.db"))
}

fn pending_migrations(version: i64) -> Result<&'static [&'static str], StoreError> {
    usize::try_from(version).ok().and_then(|version| MIGRATIONS.get(version..)).ok_or_else(|| {
        StoreError::failed(format!(
            "its schema version, {version}, is from a later release of Forestall"
        ))
    })
}
