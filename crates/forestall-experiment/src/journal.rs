//! A file of JSON Lines that a run adds to, and resumes from.

use std::fs::{File, TryLockError};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::ExperimentError;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

#[derive(Debug)]
pub(crate) struct Journal {
    file: File,
    pub(crate) path: PathBuf,
}

impl Journal {
    /// Locks the file, and gives what it holds.
    pub(crate) fn open<T: DeserializeOwned>(
        path: &Path,
    ) -> Result<(Self, Vec<T>), ExperimentError> {
        let failed = |why| ExperimentError::File { path: path.to_owned(), why };
        let mut options = File::options();
        // It holds whole conversations.
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let file = options.read(true).append(true).create(true).open(path).map_err(failed)?;
        file.try_lock().map_err(|failure| match failure {
            TryLockError::WouldBlock => ExperimentError::InUse(path.to_owned()),
            TryLockError::Error(why) => failed(why),
        })?;
        let mut reader = BufReader::new(&file);
        let mut entries = Vec::new();
        let mut length = 0;
        for line in 1.. {
            let mut bytes = Vec::new();
            if reader.read_until(b'\n', &mut bytes).map_err(failed)? == 0 {
                break;
            }
            let is_ended = bytes.ends_with(b"\n");
            let text = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&bytes).trim_ascii();
            match serde_json::from_slice(text) {
                Ok(entry) => entries.push(entry),
                Err(_) if text.is_empty() => {}
                // A run was killed as it wrote this line.
                Err(why) if why.is_eof() && !is_ended => {
                    file.set_len(length).map_err(failed)?;
                    break;
                }
                Err(_) => return Err(ExperimentError::Foreign { path: path.to_owned(), line }),
            }
            if !is_ended {
                (&file).write_all(b"\n").map_err(failed)?;
            }
            length += bytes.len() as u64;
        }
        Ok((Self { file, path: path.to_owned() }, entries))
    }

    pub(crate) fn add(&self, entry: &impl Serialize) -> Result<(), ExperimentError> {
        let write = || -> io::Result<()> {
            let mut line = serde_json::to_vec(entry)?;
            line.push(b'\n');
            (&self.file).write_all(&line)
        };
        write().map_err(|why| ExperimentError::File { path: self.path.clone(), why })
    }
}
