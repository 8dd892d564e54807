//! Something loaded from files, and loaded again when they change.

use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use forestall_core::mutex::locked;

/// How often an idle server looks at its files, so that a broken edit is reported before a call.
pub const RELOAD_INTERVAL: Duration = Duration::from_millis(500);

type Load<T> = Box<dyn Fn() -> Result<(T, Vec<PathBuf>), String> + Send + Sync>;

/// The files are looked at on each use, so an edit governs the very next call.
pub struct Watched<T> {
    load: Option<Load<T>>,
    current: Mutex<Loaded<T>>,
}

struct Loaded<T> {
    value: Arc<T>,
    files: Vec<PathBuf>,
    stamps: Vec<Option<(SystemTime, u64)>>,
}

fn stamps(files: &[PathBuf]) -> Vec<Option<(SystemTime, u64)>> {
    let stamp = |file: &PathBuf| {
        let metadata = file.metadata().ok()?;
        Some((metadata.modified().ok()?, metadata.len()))
    };
    files.iter().map(stamp).collect()
}

impl<T> Watched<T> {
    /// A value that never changes.
    pub fn fixed(value: T) -> Self {
        let loaded = Loaded { value: Arc::new(value), files: Vec::new(), stamps: Vec::new() };
        Self { load: None, current: Mutex::new(loaded) }
    }

    /// `value` came from `files`. `load` gives its successor, and the files that it came from.
    pub fn new(
        value: T,
        files: Vec<PathBuf>,
        load: impl Fn() -> Result<(T, Vec<PathBuf>), String> + Send + Sync + 'static,
    ) -> Self {
        let loaded = Loaded { value: Arc::new(value), stamps: stamps(&files), files };
        Self { load: Some(Box::new(load)), current: Mutex::new(loaded) }
    }

    /// The latest value that loaded. A broken edit is reported once, and the value before it stays.
    pub fn get(&self) -> Arc<T> {
        let mut current = locked(&self.current);
        let seen = stamps(&current.files);
        if let Some(load) = self.load.as_ref().filter(|_| seen != current.stamps) {
            current.stamps = seen;
            match load() {
                Ok((value, files)) => {
                    current.value = Arc::new(value);
                    if files != current.files {
                        (current.stamps, current.files) = (stamps(&files), files);
                    }
                    tracing::info!(files = ?current.files, "reloaded");
                }
                Err(why) => {
                    tracing::error!("an edit did not load, so the version before it stays: {why}")
                }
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
