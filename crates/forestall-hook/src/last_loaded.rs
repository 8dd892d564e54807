//! The last version of a policy that loaded. A hook is a new process for each call, so it keeps
//! that version on disk, to stay in force while an edit is broken.

use std::path::{Path, PathBuf};
use std::{fs, io};

use forestall_core::Policy;
use forestall_core::diagnostic::Source;
use forestall_core::document::Document;
use forestall_core::policy::fingerprint;
use forestall_core::tool_definitions::ToolDefinitions;
use forestall_store::files::{replace, state_folder};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct SavedPolicy {
    text: String,
    tools: Option<ToolDefinitions>,
}

/// Keeps a copy of the policy that has loaded from `file`, which only its owner can read.
pub fn save(file: &Path, policy: &Policy) -> io::Result<()> {
    let text = policy.source().text.to_string();
    let saved = serde_json::to_string(&SavedPolicy { text, tools: policy.tools().cloned() })?;
    let copy = copy_of(file)?;
    if fs::read_to_string(&copy).is_ok_and(|kept| kept == saved) {
        return Ok(());
    }
    replace(&copy, &saved)
}

/// The last policy that loaded from `file`, if any did.
pub fn restore(file: &Path) -> Option<Policy> {
    let saved = fs::read(copy_of(file).ok()?).ok()?;
    let SavedPolicy { text, tools } = serde_json::from_slice(&saved).ok()?;
    let source = Source::new(&file.display().to_string(), &text);
    Policy::with_tools(Document::of_file(source, file).ok()?, tools).ok()
}

fn copy_of(file: &Path) -> io::Result<PathBuf> {
    let folder = state_folder().ok_or_else(|| io::Error::other("there is no home folder"))?;
    let name = fingerprint(&std::path::absolute(file)?.to_string_lossy());
    Ok(folder.join("policies").join(name).with_extension("json"))
}
