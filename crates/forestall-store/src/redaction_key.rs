//! The key under which the store keeps what is derived from a redacted value. Every process on one
//! store must have the same, and a copy of the store must not give it away.

use std::io::{self, Write};
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::{env, fs};

use forestall_core::redaction::RedactionKey;
use ring::pbkdf2;

use super::files::state_folder;
use super::{Database, Store, StoreError, new_secret};

const VARIABLE: &str = "FORESTALL_REDACTION_KEY";
/// As many as PostgreSQL uses for its own copy of a password.
const ROUNDS: NonZeroU32 = NonZeroU32::MIN.saturating_add(4095);

impl Store {
    pub fn redaction_key(&self) -> Result<&RedactionKey, StoreError> {
        if let Some(key) = self.redaction_key.get() {
            return Ok(key);
        }
        let secret = self.secret().map_err(|why| {
            StoreError::failed(format!(
                "the store's redaction key cannot be had: {why}; set {VARIABLE}"
            ))
        })?;
        Ok(self.redaction_key.get_or_init(|| RedactionKey::new(&secret)))
    }

    fn secret(&self) -> io::Result<String> {
        if let Some(given) = env::var(VARIABLE).ok().filter(|given| !given.is_empty()) {
            return Ok(given);
        }
        match &self.database {
            Database::Sqlite(sqlite) => {
                sqlite.file().map_or_else(|| Ok(new_secret()), |file| kept_in(&beside(file)))
            }
            Database::Postgres(server) if let Some(password) = server.password() => {
                let mut derived = [0; 32];
                let salt = VARIABLE.as_bytes();
                pbkdf2::derive(pbkdf2::PBKDF2_HMAC_SHA256, ROUNDS, salt, password, &mut derived);
                Ok(format!("{derived:?}"))
            }
            Database::Postgres(_) | Database::Unusable(_) => {
                let folder = state_folder().ok_or(io::Error::other("there is no home folder"))?;
                kept_in(&folder.join("postgres.key"))
            }
        }
    }
}

fn beside(store: &Path) -> PathBuf {
    store.canonicalize().unwrap_or_else(|_| store.to_owned()).with_added_extension("key")
}

/// The first process to ask makes the file, which only its owner can read.
fn kept_in(file: &Path) -> io::Result<String> {
    if !file.exists() {
        let folder = file.parent().unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        draft.write_all(new_secret().as_bytes())?;
        draft.as_file().sync_all()?;
        if let Err(lost) = draft.persist_noclobber(file)
            && !file.exists()
        {
            return Err(lost.error);
        }
    }
    Ok(fs::read_to_string(file)?.trim().to_owned())
}
