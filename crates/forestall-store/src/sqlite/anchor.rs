//! Keeps a second SQLite in this process, such as Python's, from deleting the store's log.
//!
//! SQLite's locks belong to the process, so that second copy would believe itself the last user of
//! the store. Linux also has locks that belong to an open file, and these are taken on the same
//! bytes. Elsewhere the deleted log is noticed at the next use, and the store is opened again.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use forestall_core::mutex::locked;

use super::files::with_suffix;

/// Closing any handle on a file drops SQLite's own locks on it, so a store's connections share one
/// set of handles, which closes with the last of them.
static HELD: Mutex<BTreeMap<PathBuf, Held>> = Mutex::new(BTreeMap::new());

#[derive(Default)]
struct Held {
    connections: usize,
    handles: Vec<File>,
}

/// The bytes that SQLite locks for as long as it uses a file.
struct InUseBytes {
    suffix: &'static str,
    start: i32,
    length: i32,
}

const IN_USE: [InUseBytes; 2] = [
    InUseBytes { suffix: "", start: 0x4000_0002, length: 510 },
    InUseBytes { suffix: "-shm", start: 128, length: 1 },
];

#[derive(Debug)]
pub(super) struct Anchor(PathBuf);

impl Anchor {
    /// Comes before the connection is opened.
    pub(super) fn new(database: &Path) -> Self {
        locked(&HELD).entry(database.to_owned()).or_default().connections += 1;
        Self(database.to_owned())
    }

    /// Comes after, when the files exist.
    pub(super) fn hold(&self) {
        let mut all = locked(&HELD);
        let Some(held) = all.get_mut(&self.0).filter(|held| held.handles.is_empty()) else {
            return;
        };
        for bytes in &IN_USE {
            if let Ok(handle) = File::open(with_suffix(&self.0, bytes.suffix)) {
                lock_for_reading(&handle, bytes);
                held.handles.push(handle);
            }
        }
    }
}

impl Drop for Anchor {
    fn drop(&mut self) {
        let mut all = locked(&HELD);
        all.entry(self.0.clone()).and_modify(|held| held.connections -= 1);
        all.retain(|_, held| held.connections > 0);
    }
}

#[cfg(target_os = "linux")]
fn lock_for_reading(handle: &File, bytes: &InUseBytes) {
    use nix::fcntl::{FcntlArg, fcntl};
    use nix::libc;

    let lock = libc::flock {
        l_type: libc::F_RDLCK.try_into().unwrap_or_default(),
        l_whence: libc::SEEK_SET.try_into().unwrap_or_default(),
        l_start: bytes.start.into(),
        l_len: bytes.length.into(),
        l_pid: 0,
    };
    // A file system without such locks is as well off as other systems.
    fcntl(handle, FcntlArg::F_OFD_SETLK(&lock)).ok();
}

#[cfg(not(target_os = "linux"))]
fn lock_for_reading(_: &File, InUseBytes { start: _, length: _, .. }: &InUseBytes) {}
