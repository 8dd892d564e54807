//! The store in a SQLite file, which any number of processes on one machine may share.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use forestall_core::mutex::locked;
use rusqlite::types::{Assign, ValueRef};
use rusqlite::{Connection, ErrorCode, ToSql, TransactionBehavior, params_from_iter};
use tokio::sync::oneshot;

use super::statement::{Cell, Row, Statement};
use super::{MIGRATIONS, StoreError, pending_migrations};
use crate::fork;

/// "Fstl": marks the file as ours, so that another program's database is never altered.
const APPLICATION_ID: i32 = 0x4673_746c;
const IN_MEMORY: &str = ":memory:";
const BUSY_TIMEOUT: Duration = Duration::from_secs(10);
/// How many waiting transactions share one commit.
const BATCH: usize = 64;

type Results = Result<Vec<Vec<Row>>, StoreError>;

#[derive(Clone, Debug)]
pub(super) struct Sqlite {
    path: Arc<Path>,
    line: Arc<Line>,
    searches: Arc<Line>,
}

/// A connection, and the transactions that wait for it.
#[derive(Debug)]
struct Line {
    /// Absolute, since the process may change its folder before it connects. `None` is in memory.
    file: Option<PathBuf>,
    /// Made at first use, so a store that cannot be opened is tried again.
    connection: Arc<fork::Slot>,
    /// `None` while no thread is serving the line.
    waiting: Mutex<Option<VecDeque<Job>>>,
}

type Job = (Vec<Statement>, oneshot::Sender<Results>);

impl Sqlite {
    pub(super) fn new(path: PathBuf) -> std::io::Result<Self> {
        let file = (path != Path::new(IN_MEMORY)).then(|| std::path::absolute(&path));
        Ok(Self::unconnected(path.into(), file.transpose()?))
    }

    pub(super) fn renewed(&self) -> Self {
        Self::unconnected(Arc::clone(&self.path), self.line.file.clone())
    }

    fn unconnected(path: Arc<Path>, file: Option<PathBuf>) -> Self {
        let line = Line::new(file.clone());
        // A second connection to memory would be a second database.
        let searches = if file.is_some() { Line::new(file) } else { Arc::clone(&line) };
        Self { path, line, searches }
    }

    /// The same file on a connection of its own, which reads while the other writes.
    pub(super) fn for_searches(&self) -> Self {
        Self { line: Arc::clone(&self.searches), ..self.clone() }
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    pub(super) async fn run(&self, statements: Vec<Statement>) -> Results {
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
    fn new(file: Option<PathBuf>) -> Arc<Self> {
        // Closing a database in memory would erase it.
        let connection = if file.is_some() { fork::new_slot() } else { Arc::default() };
        Arc::new(Self { file, connection, waiting: Mutex::default() })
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
        let _no_fork = fork::hold_off();
        let mut slot = locked(&self.connection);
        let connection = match &mut *slot {
            Some(connection) => connection,
            None => slot.insert(open(self.file.as_deref())?),
        };
        let all = run_together(connection, transactions);
        if !connection.is_autocommit() && connection.execute_batch("ROLLBACK").is_err() {
            *slot = None;
        }
        Ok(all?)
    }
}

/// Leaves its transaction open if it fails, or if there is nothing to keep.
fn run_together(
    connection: &Connection,
    transactions: &[Vec<Statement>],
) -> rusqlite::Result<Vec<Results>> {
    let command = |sql| connection.prepare_cached(sql)?.execute([]);
    let run = |statements| Ok(execute(connection, statements)?.ok_or(StoreError::Conflict));
    // A writer takes the lock first: upgrading a reader's fails at once, without waiting.
    let writes = transactions.iter().flatten().any(Statement::writes);
    command(if writes { "BEGIN IMMEDIATE" } else { "BEGIN" })?;
    let all = transactions.iter().map(|statements| {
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
                .map(Row::new)
        })?;
        let rows = rows.collect::<Result<Vec<_>, _>>()?;
        if statement.is_guard && rows.is_empty() {
            return Ok(None);
        }
        results.push(rows);
    }
    Ok(Some(results))
}

fn open(file: Option<&Path>) -> Result<Connection, StoreError> {
    file.map(create_private).transpose().map_err(StoreError::failed)?;
    let mut connection = file.map_or_else(Connection::open_in_memory, Connection::open)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    connection.set_prepared_statement_cache_capacity(64);
    let is_new = !pending_migrations(version(&*connection.transaction()?)?)?.is_empty();
    if is_new {
        use_write_ahead_log(&connection)?;
        migrate(&mut connection)?;
    }
    // With a write-ahead log this survives the death of the process, and spares a flush per call.
    connection.pragma_update(None, "synchronous", "NORMAL")?;
    connection.pragma_update(None, "temp_store", "MEMORY")?;
    connection.pragma_update(None, "journal_size_limit", 64 << 20)?;
    Ok(connection)
}

/// The store holds users' arguments, so a new one is readable by its owner alone.
fn create_private(path: &Path) -> std::io::Result<()> {
    // Closing a second handle would drop the locks that SQLite holds on the file in this process.
    if path.exists() {
        return Ok(());
    }
    path.parent().map(std::fs::create_dir_all).transpose()?;
    let mut options = std::fs::OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    match options.write(true).create_new(true).open(path) {
        Err(error) if error.kind() != std::io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}

fn version(connection: &Connection) -> Result<i64, StoreError> {
    let owner: i32 = connection.pragma_query_value(None, "application_id", |row| row.get(0))?;
    let tables: i64 =
        connection.query_row("SELECT count(*) FROM sqlite_schema", [], |row| row.get(0))?;
    if owner != APPLICATION_ID && tables > 0 {
        return Err(StoreError::failed("the file is another program's database"));
    }
    Ok(connection.pragma_query_value(None, "user_version", |row| row.get(0))?)
}

/// SQLite does not wait for this lock itself, and new processes may race for it.
fn use_write_ahead_log(connection: &Connection) -> rusqlite::Result<()> {
    let started = Instant::now();
    loop {
        match connection.pragma_update(None, "journal_mode", "WAL") {
            Err(error)
                if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
                    && started.elapsed() < BUSY_TIMEOUT =>
            {
                std::thread::sleep(Duration::from_millis(5));
            }
            done => return done,
        }
    }
}

fn migrate(connection: &mut Connection) -> Result<(), StoreError> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    for migration in pending_migrations(version(&transaction)?)? {
        transaction.execute_batch(
            &migration.replace("$GENERATED_ID", "INTEGER PRIMARY KEY AUTOINCREMENT"),
        )?;
    }
    transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
    transaction.execute_batch(&format!("PRAGMA user_version = {}", MIGRATIONS.len()))?;
    Ok(transaction.commit()?)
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
