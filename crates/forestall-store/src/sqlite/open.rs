//! Opening the file, bringing its schema up to date, and closing it.

use std::path::Path;
use std::time::{Duration, Instant};

use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, TransactionBehavior};

use super::anchor::Anchor;
use super::files::Files;
use crate::{MIGRATIONS, StoreError, pending_migrations};

/// "Fstl": marks the file as ours, so that another program's database is never altered.
const APPLICATION_ID: i32 = 0x4673_746c;
const BUSY_TIMEOUT: Duration = Duration::from_secs(10);
/// How long to wait for another process's upgrade, which builds indexes over the whole store.
const UPGRADE_TIMEOUT: Duration = Duration::from_mins(10);

#[derive(Debug)]
pub(crate) struct OpenStore {
    /// Dropped first, so that the last connection can fold the log into the file.
    _anchor: Option<Anchor>,
    pub(super) connection: Connection,
    /// `None` in memory.
    files: Option<Files>,
}

impl OpenStore {
    pub(super) fn new(file: Option<&Path>) -> Result<Self, StoreError> {
        let Some(file) = file else {
            let connection = set_up(Connection::open_in_memory()?)?;
            return Ok(Self { _anchor: None, connection, files: None });
        };
        let file =
            create_private(file).and_then(|()| file.canonicalize()).map_err(StoreError::failed)?;
        let anchor = Anchor::new(&file);
        let connection = set_up(Connection::open(&file)?)?;
        anchor.hold();
        Ok(Self { _anchor: Some(anchor), connection, files: Some(Files::at(&file)) })
    }

    pub(super) fn check(&self) -> Result<(), StoreError> {
        let finding = self.connection.query_row("PRAGMA quick_check(1)", [], |row| row.get(0));
        if finding.is_ok_and(|finding: String| finding == "ok") {
            return Ok(());
        }
        Err(StoreError::failed(
            "its file was written over while it was open, and is damaged: stop every process that \
             uses it, delete its `-wal` and `-shm` files, and copy the backup again",
        ))
    }

    /// Runs `work` so that it fails at once, as busy, where it would wait for another process.
    pub(super) fn without_waiting<T>(
        &self,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> rusqlite::Result<T> {
        self.connection.busy_timeout(Duration::ZERO)?;
        let outcome = work(&self.connection);
        self.connection.busy_timeout(BUSY_TIMEOUT).and(outcome)
    }

    pub(super) fn is_in_place(&self) -> bool {
        self.files.as_ref().is_none_or(Files::are_in_place)
    }
}

impl Drop for OpenStore {
    fn drop(&mut self) {
        let Some(files) = self.files.as_ref().filter(|files| !files.are_in_place()) else { return };
        // This keeps the last decisions with their own file, and out of one that took its place.
        if files.log_belongs_to_database() {
            drop(self.connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)"));
        }
        // Closing would otherwise delete whichever log is now at the path.
        drop(self.connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true));
    }
}

fn set_up(mut connection: Connection) -> Result<Connection, StoreError> {
    connection.busy_timeout(BUSY_TIMEOUT)?;
    connection.set_prepared_statement_cache_capacity(64);
    let version = version(&*connection.transaction()?)?;
    if !pending_migrations(version)?.is_empty() {
        use_write_ahead_log(&connection)?;
        if version > 0 {
            connection.busy_timeout(UPGRADE_TIMEOUT)?;
        }
        migrate(&mut connection)?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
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
        let script = migration
            .replace("$GENERATED_ID", "INTEGER PRIMARY KEY AUTOINCREMENT")
            .replace("$IN_BYTE_ORDER", "")
            .replace("$ONLY_ITS_KEY", "WITHOUT ROWID");
        transaction.execute_batch(&script)?;
    }
    transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
    transaction.execute_batch(&format!("PRAGMA user_version = {}", MIGRATIONS.len()))?;
    Ok(transaction.commit()?)
}
