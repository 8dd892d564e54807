//! Files besides the store: where they are kept, and writing over one safely.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// Where Forestall keeps this user's files.
pub fn state_folder() -> Option<PathBuf> {
    Some(dirs::state_dir().or_else(dirs::data_local_dir)?.join("forestall"))
}

/// Replaces a file in one step, so that a full disk cannot cost what it held. A link to it stays a
/// link, and its permissions stay too.
pub fn replace(file: &Path, content: &str) -> io::Result<()> {
    let file = file.canonicalize().unwrap_or_else(|_| file.to_owned());
    let folder = file.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(content.as_bytes())?;
    if let Ok(old) = file.metadata() {
        draft.as_file().set_permissions(old.permissions())?;
    }
    draft.as_file().sync_all()?;
    draft.persist(&file)?;
    Ok(())
}
