//! Reading a SQLite database in WAL mode from a folder that we cannot write.
//!
//! A reader needs the `-wal` and `-shm` files, which the last writer to close deletes, and which we
//! cannot make there. While they are absent the database file holds everything, and can be read as
//! if it never changed. But a writer could come in mid-query, so we hold a shared lock, under which
//! no writer can delete its `-wal` file. If there is none afterwards, no writer came.
//!
//! `python/forestall/_closed_wal.py` does the same with Python's SQLite.

use std::path::Path;
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::{Connection, Error, ErrorCode, OpenFlags, Result, ffi};
use tokio_util::sync::CancellationToken;

const PAUSE: Duration = Duration::from_millis(2);
/// A writer makes its two files within moments. After this many tries, one is missing for good.
const MAX_TRIES_BESIDE_A_WRITER: u32 = 100;

/// Runs `query` on a read-only connection, and again if a writer may have spoiled its answer.
pub(super) fn read<T>(
    path: &Path,
    abandoned: &CancellationToken,
    query: impl Fn(Connection) -> Result<T>,
) -> Result<T> {
    let mut tries = 0;
    loop {
        let error = match query(open(path)?) {
            Err(error) if lacks_wal_files(&error) => error,
            outcome => return outcome,
        };
        // SQLite keeps the files beside the target of a link.
        let Ok(file) = path.canonicalize() else {
            return Err(error);
        };
        match lock_shared(&file) {
            Ok(_lock) => match read_unless_written(&file, &query) {
                Some(outcome) => return outcome,
                None => tries += 1,
            },
            Err(Some(ErrorCode::DatabaseBusy)) => {}
            Err(_) => return Err(error),
        }
        if tries == MAX_TRIES_BESIDE_A_WRITER || abandoned.is_cancelled() {
            return Err(error);
        }
        std::thread::sleep(PAUSE);
    }
}

fn open(path: &Path) -> Result<Connection> {
    Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)
}

fn lacks_wal_files(error: &Error) -> bool {
    let codes = [
        ffi::SQLITE_CANTOPEN,
        ffi::SQLITE_READONLY_CANTINIT,
        ffi::SQLITE_READONLY_DIRECTORY,
        ffi::SQLITE_READONLY_RECOVERY,
    ];
    error.sqlite_extended_error_code().is_some_and(|code| codes.contains(&code))
}

/// A connection that holds a shared lock until it is dropped.
///
/// The lock must be SQLite's own, since closing a file of ours would undo all the locks that this
/// process has on it. In exclusive mode SQLite takes the shared lock, fails to raise it on a file
/// that is open only for reading, and keeps it.
fn lock_shared(file: &Path) -> Result<Connection, Option<ErrorCode>> {
    let connection = open(file).map_err(|error| error.sqlite_error_code())?;
    let script = "PRAGMA busy_timeout = 0; PRAGMA locking_mode = EXCLUSIVE; PRAGMA schema_version";
    match connection.execute_batch(script) {
        Err(error) if error.sqlite_extended_error_code() == Some(ffi::SQLITE_IOERR_LOCK) => {
            Ok(connection)
        }
        outcome => Err(outcome.err().and_then(|error| error.sqlite_error_code())),
    }
}

/// `None` if a writer has the database open, or came during the query.
fn read_unless_written<T>(
    file: &Path,
    query: impl Fn(Connection) -> Result<T>,
) -> Option<Result<T>> {
    let mut wal = file.as_os_str().to_owned();
    wal.push("-wal");
    // The time gives away a file that was replaced, which the lock on the old one does not cover.
    let closed_at = || match Path::new(&wal).try_exists() {
        Ok(false) => file.metadata().and_then(|metadata| metadata.modified()).ok(),
        _ => None,
    };
    let before = closed_at()?;
    let escaped = percent_encode(file.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
    let connection = Connection::open_with_flags(format!("file:{escaped}?immutable=1"), flags);
    let outcome = connection.and_then(query);
    (closed_at()? == before).then_some(outcome)
}
