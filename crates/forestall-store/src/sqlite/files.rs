//! Whether the files that a connection has open are still those at the store's path.

use std::cell::Cell;
use std::fs::Metadata;
use std::path::{Path, PathBuf};

#[derive(Debug)]
pub(super) struct Files {
    database: Seen,
    /// The write-ahead log, and its index in shared memory.
    log: Seen,
    index: Seen,
    /// The most that the database has been seen to hold. Only a `VACUUM` makes that less.
    size: Cell<u64>,
}

/// A path, and the file that was at it.
#[derive(Debug)]
struct Seen {
    path: PathBuf,
    identity: Option<(u64, u64)>,
}

impl Files {
    pub(super) fn at(database: &Path) -> Self {
        let seen = |suffix| {
            let path = with_suffix(database, suffix);
            Seen { identity: identity_at(&path), path }
        };
        Self {
            database: seen(""),
            log: seen("-wal"),
            index: seen("-shm"),
            size: Cell::new(size_of_file(database)),
        }
    }

    pub(super) fn are_in_place(&self) -> bool {
        // A backup that is copied over the file keeps the file's identity.
        let database = self.database.path.metadata().ok();
        let size = database.as_ref().map_or(0, Metadata::len);
        self.size.update(|most| most.max(size));
        size == self.size.get()
            && database.as_ref().and_then(identity) == self.database.identity
            && self.log.is_in_place()
    }

    /// False where others may have written to the database since, through a new log.
    pub(super) fn log_belongs_to_database(&self) -> bool {
        !self.database.is_in_place() || self.index.is_in_place()
    }
}

impl Seen {
    fn is_in_place(&self) -> bool {
        identity_at(&self.path) == self.identity
    }
}

fn size_of_file(path: &Path) -> u64 {
    path.metadata().map_or(0, |file| file.len())
}

pub(super) fn with_suffix(database: &Path, suffix: &str) -> PathBuf {
    let mut path = database.as_os_str().to_owned();
    path.push(suffix);
    path.into()
}

fn identity_at(path: &Path) -> Option<(u64, u64)> {
    identity(&path.metadata().ok()?)
}

#[cfg(unix)]
#[expect(clippy::unnecessary_wraps, reason = "other systems have no identity to give")]
fn identity(file: &Metadata) -> Option<(u64, u64)> {
    use std::os::unix::fs::MetadataExt;
    Some((file.dev(), file.ino()))
}

/// Windows lets nobody delete or replace a file that SQLite has open.
#[cfg(not(unix))]
fn identity(_: &Metadata) -> Option<(u64, u64)> {
    None
}
