//! The traces that a folder stands for.

use std::io;
use std::path::{Path, PathBuf};

use crate::input::{Input, InputError, is_gzip};

const EXTENSIONS: [&str; 3] = ["json", "jsonl", "ndjson"];

/// The files of JSON in `folder` and below it, by name. Hidden files and folders are left out, and
/// a link to a folder is not followed, since it may lead in a circle.
pub fn files_in(folder: &Path) -> Result<Vec<PathBuf>, InputError> {
    let unreadable = |why| Input::File(folder).unreadable(why);
    let entries = folder.read_dir().and_then(Iterator::collect::<io::Result<Vec<_>>>);
    let mut entries = entries.map_err(unreadable)?;
    entries.retain(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    entries.sort_by_key(std::fs::DirEntry::file_name);
    let mut files = Vec::new();
    for entry in entries {
        let path = entry.path();
        let plain = if is_gzip(&path) { path.with_extension("") } else { path.clone() };
        let extension = plain.extension().unwrap_or_default();
        if entry.file_type().map_err(unreadable)?.is_dir() {
            files.extend(files_in(&path)?);
        } else if path.is_file() && EXTENSIONS.iter().any(|it| extension.eq_ignore_ascii_case(it)) {
            files.push(path);
        }
    }
    Ok(files)
}
