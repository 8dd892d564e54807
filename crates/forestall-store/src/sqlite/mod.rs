//! The store in a SQLite file, which any number of processes on one machine may share.

mod anchor;
mod files;
mod open;

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use forestall_core::mutex::locked;
use rusqlite::types::{Assign, ValueRef};
use rusqlite::{Connection, ErrorCode, ToSql, params_from_iter};
use tokio::sync::oneshot;
use tokio::task::coop::consume_budget;
use tokio::task::yield_now;

pub(crate) use self::open::OpenStore;
use super::statement::{Cell, Row, Statement};
use super::{StoreError, fork};

const IN_MEMORY: &str = ":memory:";
/// How many waiting transactions share one commit.
const BATCH: usize = 64;
/// After an inline transaction that took this long, the thread's other tasks get a turn.
const SLOW: Duration = Duration::from_millis(1);

type Results = Result<Vec<Vec<Row>>, StoreError>;

#[derive(Clone, Debug)]
pub(super) struct Sqlite {
    path: Arc<Path>,
    line: Arc<Line>,
    searches: Arc<Line>,
    pub(super) is_inline: bool,
}

/// A connection, and the transactions that wait for it.
#[derive(Debug)]
struct Line {
    /// Absolute, since the process may change its folder before it connects. `None` is in memory.
    file: Option<PathBuf>,
    past: Arc<Past>,
    /// Made at first use, so a store that cannot be opened is tried again.
    connection: Arc<fork::Slot>,
    /// `None` while no thread is serving the line.
    waiting: Mutex<Option<VecDeque<Job>>>,
}

/// What a store's connections have seen of its file.
#[derive(Debug, Default)]
struct Past {
    /// Such a store is not made anew: every history would silently start over.
    has_been_open: AtomicBool,
    /// What is at its path may then be a mix of two stores, so it is checked before it is used.
    was_disturbed: AtomicBool,
}

type Job = (Vec<Statement>, oneshot::Sender<Results>);

impl Sqlite {
    pub(super) fn new(path: PathBuf) -> std::io::Result<Self> {
        let file = (path != Path::new(IN_MEMORY)).then(|| std::path::absolute(&path));
        Ok(Self::unconnected(path.into(), file.transpose()?))
    }

    pub(super) fn renewed(&self) -> Self {
        let renewed = Self::unconnected(Arc::clone(&self.path), self.line.file.clone());
        Self { is_inline: self.is_inline, ..renewed }
    }

    fn unconnected(path: Arc<Path>, file: Option<PathBuf>) -> Self {
        let past = Arc::default();
        let line = Line::new(file.clone(), &past);
        // A second connection to memory would be a second database.
        let searches = if file.is_some() { Line::new(file, &past) } else { Arc::clone(&line) };
        Self { path, line, searches, is_inline: false }
    }

    /// The same file on a connection of its own, which reads while the other writes.
    pub(super) fn for_searches(&self) -> Self {
        Self { line: Arc::clone(&self.searches), is_inline: false, ..self.clone() }
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    /// The absolute path. `None` is in memory.
    pub(super) fn file(&self) -> Option<&Path> {
        self.line.file.as_deref()
    }

    pub(super) async fn run(&self, statements: Vec<Statement>) -> Results {
        if self.is_inline {
            consume_budget().await;
            let started = Instant::now();
            if let Some(results) = self.line.run_inline(&statements) {
                if started.elapsed() > SLOW {
                    yield_now().await;
                }
                return results;
            }
        }
        let (reply, results) = oneshot::channel();
        let is_served = {
            let mut waiting = locked(&self.line.waiting);
            let is_served = waiting.is_some();
            waiting.get_or_insert_default().push_back((statements, reply));
            is_served
        };
        if !is_served {
            let line = Arc::clone(&self.line);
            tokio::task::spawn_blocking(move || line.serve());
        }
        results.await.map_err(StoreError::failed)?
    }
}

impl Line {
    fn new(file: Option<PathBuf>, past: &Arc<Past>) -> Arc<Self> {
        // Closing a database in memory would erase it.
        let connection = if file.is_some() { fork::new_slot() } else { Arc::default() };
        Arc::new(Self { file, past: Arc::clone(past), connection, waiting: Mutex::default() })
    }

    /// `None`, with nothing done, where it would have to open the store or wait for anybody.
    fn run_inline(&self, statements: &[Statement]) -> Option<Results> {
        // Those who wait go first. Whoever comes later waits for the connection.
        if locked(&self.waiting).is_some() {
            return None;
        }
        let no_fork = fork::try_hold_off()?;
        let mut slot = self.connection.try_lock().ok()?;
        let store = slot.as_ref().filter(|store| store.is_in_place())?;
        let all = store.without_waiting(|connection| run_together(connection, &[statements]));
        let is_in_place = settle(&mut slot);
        drop((slot, no_fork));
        match all {
            _ if !is_in_place => Some(Err(self.disturbed())),
            Ok(mut all) => all.pop(),
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) => None,
            Err(error) => Some(Err(error.into())),
        }
    }

    /// A commit costs far more than its statements, so all who wait share one. Each is answered
    /// only after it.
    fn serve(&self) {
        while let Some(jobs) = self.next_batch() {
            let (transactions, replies): (Vec<_>, Vec<_>) = jobs.into_iter().unzip();
            let all = self.commit(&transactions);
            let all = all.unwrap_or_else(|why| replies.iter().map(|_| Err(why.clone())).collect());
            for (reply, results) in replies.into_iter().zip(all) {
                drop(reply.send(results));
            }
        }
    }

    fn next_batch(&self) -> Option<Vec<Job>> {
        let mut waiting = locked(&self.waiting);
        waiting.take_if(|jobs| jobs.is_empty());
        waiting.as_mut().map(|jobs| jobs.drain(..jobs.len().min(BATCH)).collect())
    }

    fn commit(&self, transactions: &[Vec<Statement>]) -> Result<Vec<Results>, StoreError> {
        self.commit_in_place(transactions)?.ok_or_else(|| self.disturbed())
    }

    fn disturbed(&self) -> StoreError {
        self.past.was_disturbed.store(true, Ordering::Relaxed);
        // SQLite shares a file's state between the connections of a process, so all must go.
        drop(fork::prepare());
        StoreError::failed("its files were deleted, moved or replaced while it was open")
    }

    /// `None` if the open files are no longer those at the store's path. SQLite would go on writing
    /// to them, where nobody will ever read.
    fn commit_in_place(
        &self,
        transactions: &[Vec<Statement>],
    ) -> Result<Option<Vec<Results>>, StoreError> {
        let _no_fork = fork::hold_off();
        let mut slot = locked(&self.connection);
        let store = match &mut *slot {
            Some(store) if store.is_in_place() => store,
            Some(_) => return Ok(None),
            None => slot.insert(self.open()?),
        };
        let all = run_together(&store.connection, transactions);
        Ok(settle(&mut slot).then_some(all).transpose()?)
    }

    fn open(&self) -> Result<OpenStore, StoreError> {
        let is_gone = self.file.as_ref().is_some_and(|file| !file.exists());
        if is_gone && self.past.has_been_open.load(Ordering::Relaxed) {
            return Err(StoreError::failed(
                "its file is gone: put it back, or restart for an empty store",
            ));
        }
        let store = OpenStore::new(self.file.as_deref())?;
        if self.past.was_disturbed.load(Ordering::Relaxed) {
            store.check()?;
            self.past.was_disturbed.store(false, Ordering::Relaxed);
        }
        self.past.has_been_open.store(true, Ordering::Relaxed);
        Ok(store)
    }
}

/// Ends a transaction that was left open, and says whether the files are still in place.
fn settle(slot: &mut Option<OpenStore>) -> bool {
    let Some(store) = slot else { return false };
    let is_in_place = store.is_in_place();
    if !store.connection.is_autocommit() && store.connection.execute_batch("ROLLBACK").is_err() {
        *slot = None;
    }
    is_in_place
}

/// Leaves its transaction open if it fails, or if there is nothing to keep.
fn run_together(
    connection: &Connection,
    transactions: &[impl AsRef<[Statement]>],
) -> rusqlite::Result<Vec<Results>> {
    let command = |sql| connection.prepare_cached(sql)?.execute([]);
    let run = |statements| Ok(execute(connection, statements)?.ok_or(StoreError::Conflict));
    // One query is a transaction by itself.
    if let [only] = transactions
        && matches!(only.as_ref(), [query] if !query.writes())
    {
        return Ok(vec![run(only.as_ref())?]);
    }
    // A writer takes the lock first: upgrading a reader's fails at once, without waiting.
    let writes = transactions.iter().flat_map(AsRef::as_ref).any(Statement::writes);
    command(if writes { "BEGIN IMMEDIATE" } else { "BEGIN" })?;
    let all = transactions.iter().map(AsRef::as_ref).map(|statements| {
        // A savepoint copies each page that it changes, and one alone needs none.
        if transactions.len() == 1 {
            return run(statements);
        }
        command("SAVEPOINT job")?;
        let results = run(statements)?;
        if results.is_err() {
            command("ROLLBACK TO job")?;
        }
        command("RELEASE job").map(|_| results)
    });
    let all = all.collect::<rusqlite::Result<Vec<_>>>()?;
    if all.iter().any(Result::is_ok) {
        command("COMMIT")?;
    }
    Ok(all)
}

/// `None` if a guard gave no row.
fn execute(
    connection: &Connection,
    statements: &[Statement],
) -> rusqlite::Result<Option<Vec<Vec<Row>>>> {
    let mut results = Vec::with_capacity(statements.len());
    for statement in statements {
        let mut prepared = connection.prepare_cached(&statement.sql)?;
        let width = prepared.column_count();
        let rows = prepared.query_map(params_from_iter(&statement.parameters), |row| {
            (0..width)
                .map(|column| row.get_ref(column).map(cell))
                .collect::<Result<_, _>>()
                .map(|cells| statement.row(cells))
        })?;
        let rows = rows.collect::<Result<Vec<_>, _>>()?;
        if statement.is_guard && rows.is_empty() {
            return Ok(None);
        }
        results.push(rows);
    }
    Ok(Some(results))
}

fn cell(value: ValueRef<'_>) -> Cell {
    match value {
        ValueRef::Integer(number) => Cell::Integer(number),
        ValueRef::Text(bytes) => Cell::Text(String::from_utf8_lossy(bytes).into_owned()),
        _ => Cell::Null,
    }
}

impl ToSql for Cell {
    fn to_sql(&self, parameter: Assign<'_>) -> rusqlite::Result<()> {
        let value = match self {
            Self::Null => ValueRef::Null,
            Self::Integer(number) => ValueRef::Integer(*number),
            Self::Text(text) => ValueRef::Text(text.as_bytes()),
        };
        value.to_sql(parameter)
    }
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        Self::failed(error)
    }
}
