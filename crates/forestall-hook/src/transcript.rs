//! An agent's own log of its session, in JSON Lines. It holds some facts that payloads leave out.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use memchr::{memchr, memmem, memrchr};
use serde_json::Value as Json;

use crate::payload::Payload;

const WINDOW_BYTES: u64 = 256 << 10;
const POLL: Duration = Duration::from_millis(10);

/// One that is missing or cannot be read has no lines.
pub(crate) struct Transcript(PathBuf);

impl Transcript {
    pub(crate) fn of(payload: &Payload) -> Self {
        Self(payload.get("transcript_path").unwrap_or_default())
    }

    pub(crate) fn at(file: PathBuf) -> Self {
        Self(file)
    }

    /// What `pick` finds in the last line where it finds anything. Only lines that hold `mark` are
    /// parsed, and the file is read from its end, since a day's work leaves many megabytes.
    pub(crate) fn last<T>(&self, mark: &str, pick: impl Fn(Json) -> Option<T>) -> Option<T> {
        // Only a regular file is sure to end.
        let mut file = File::open(self.0.is_file().then_some(&self.0)?).ok()?;
        let mut end = file.metadata().ok()?.len();
        let mut size = WINDOW_BYTES;
        let mut window = Vec::new();
        while end > 0 {
            let start = end.saturating_sub(size);
            window.resize(usize::try_from(end - start).ok()?, 0);
            file.seek(SeekFrom::Start(start)).ok()?;
            file.read_exact(&mut window).ok()?;
            // The window may begin inside a line, which is left for the next one.
            let after_first_line = memchr(b'\n', &window).map_or(window.len(), |at| at + 1);
            let (partial, lines) = window.split_at(if start == 0 { 0 } else { after_first_line });
            let mut marked = lines_with(lines, mark).into_iter().rev();
            if let Some(found) = marked.find_map(|line| pick(serde_json::from_slice(line).ok()?)) {
                return Some(found);
            }
            size = if lines.is_empty() { size * 2 } else { WINDOW_BYTES };
            end = start + partial.len() as u64;
        }
        None
    }

    /// Like [`last`](Self::last), for a line that the agent may be about to write.
    pub(crate) fn wait_for<T>(
        &self,
        mark: &str,
        patience: Duration,
        pick: impl Fn(Json) -> Option<T>,
    ) -> Option<T> {
        let is_kept = self.0.parent().is_some_and(Path::is_dir);
        poll(if is_kept { patience } else { Duration::ZERO }, || self.last(mark, &pick))
    }
}

/// Looks at least once, and then until something is found or the time is up.
pub(crate) fn poll<T>(patience: Duration, look: impl Fn() -> Option<T>) -> Option<T> {
    let started = Instant::now();
    loop {
        let found = look();
        if found.is_some() || started.elapsed() >= patience {
            return found;
        }
        thread::sleep(POLL);
    }
}

fn lines_with<'t>(mut text: &'t [u8], mark: &str) -> Vec<&'t [u8]> {
    let mut lines = Vec::new();
    while let Some(at) = memmem::find(text, mark.as_bytes()).filter(|_| !text.is_empty()) {
        let (before, after) = text.split_at(at);
        let (through_line, rest) =
            text.split_at(memchr(b'\n', after).map_or(text.len(), |end| at + end + 1));
        lines.push(through_line.split_at(memrchr(b'\n', before).map_or(0, |end| end + 1)).1);
        text = rest;
    }
    lines
}
