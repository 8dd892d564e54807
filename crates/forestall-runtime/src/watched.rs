//! Something loaded from files, and loaded again when they change.

use std::error::Error;
use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use forestall_core::mutex::locked;

/// How often an idle server looks at its files, so that a broken edit is reported before a call.
pub const RELOAD_INTERVAL: Duration = Duration::from_millis(500);

type Load<T> = Arc<dyn Fn() -> Result<(T, Vec<PathBuf>), Box<dyn Error>> + Send + Sync>;

/// The files are looked at on each use, so an edit governs the very next call.
pub struct Watched<T> {
    load: Load<T>,
    current: Arc<Mutex<Loaded<T>>>,
}

/// Another handle on the same value.
impl<T> Clone for Watched<T> {
    fn clone(&self) -> Self {
        Self { load: Arc::clone(&self.load), current: Arc::clone(&self.current) }
    }
}

struct Loaded<T> {
    value: Arc<T>,
    files: Vec<PathBuf>,
    stamps: Vec<Option<(SystemTime, u64)>>,
    /// Why the files as they are now do not load.
    failure: Option<String>,
}

fn stamps(files: &[PathBuf]) -> Vec<Option<(SystemTime, u64)>> {
    let stamp = |file: &PathBuf| {
        let metadata = file.metadata().ok()?;
        Some((metadata.modified().ok()?, metadata.len()))
    };
    files.iter().map(stamp).collect()
}

impl<T> Watched<T> {
    /// `value` came from `files`. `load` gives its successor, and the files that it came from.
    pub fn new(
        value: T,
        files: Vec<PathBuf>,
        load: impl Fn() -> Result<(T, Vec<PathBuf>), Box<dyn Error>> + Send + Sync + 'static,
    ) -> Self {
        let loaded =
            Loaded { value: Arc::new(value), stamps: stamps(&files), files, failure: None };
        Self { load: Arc::new(load), current: Arc::new(Mutex::new(loaded)) }
    }

    /// The latest value that loaded. A broken edit is reported once, and the value before it stays.
    /// It is tried at each use, since what it lacks may be a file that is not being watched.
    pub fn get(&self) -> Arc<T> {
        let mut current = locked(&self.current);
        let seen = stamps(&current.files);
        let is_edited = seen != current.stamps;
        if !is_edited && current.failure.is_none() {
            return Arc::clone(&current.value);
        }
        current.stamps = seen;
        match (self.load)() {
            Ok((value, files)) => {
                current.value = Arc::new(value);
                current.failure = None;
                if files != current.files {
                    current.stamps = stamps(&files);
                    current.files = files;
                }
                tracing::info!(files = ?current.files, "reloaded");
            }
            Err(why) => {
                let why = format!("{why:#}");
                if is_edited || current.failure.as_ref() != Some(&why) {
                    tracing::error!("an edit did not load, so the version before it stays: {why}");
                }
                current.failure = Some(why);
            }
        }
        Arc::clone(&current.value)
    }
}

impl<T> fmt::Debug for Watched<T> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Watched").finish_non_exhaustive()
    }
}
