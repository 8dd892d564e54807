//! The last version of a policy that loaded. A hook is a new process for each call, so it keeps
//! that version on disk, to stay in force while an edit is broken.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use forestall_core::Policy;
use forestall_core::diagnostic::Source;
use forestall_core::document::Document;
use forestall_core::policy::{fingerprint, include};
use forestall_core::tool_definitions::ToolDefinitions;
use forestall_store::files::{replace, state_folder};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct SavedPolicy {
    text: String,
    /// The texts of the files that it includes.
    #[serde(default)]
    included: BTreeMap<PathBuf, String>,
    tools: Option<ToolDefinitions>,
}

/// Keeps a copy of the policy that has loaded from `file`, which only its owner can read.
pub fn save(file: &Path, policy: &Policy) -> io::Result<()> {
    let text = policy.source().text.to_string();
    let files = policy.included().iter().filter(|it| !include::is_pack(&it.name));
    let included = files.map(|it| (include::identity(&it.name), it.text.to_string())).collect();
    let tools = policy.tools().cloned();
    let saved = serde_json::to_string(&SavedPolicy { text, included, tools })?;
    let copy = copy_of(file)?;
    if fs::read_to_string(&copy).is_ok_and(|kept| kept == saved) {
        return Ok(());
    }
    replace(&copy, &saved)
}

/// The last policy that loaded from `file`, if any did.
pub fn restore(file: &Path) -> Option<Policy> {
    let saved = fs::read(copy_of(file).ok()?).ok()?;
    let SavedPolicy { text, included, tools } = serde_json::from_slice(&saved).ok()?;
    let source = Source::new(&file.display().to_string(), &text);
    let read = |path: &Path| {
        let name = path.display().to_string();
        let kept = included.get(&include::identity(&name));
        kept.map_or_else(|| Source::read(path), |text| Ok(Source::new(&name, text)))
    };
    let document = include::join(Document::of_file(source, file).ok()?, &read).ok()?;
    Policy::with_tools(document, tools).ok()
}

fn copy_of(file: &Path) -> io::Result<PathBuf> {
    let folder = state_folder().ok_or_else(|| io::Error::other("there is no home folder"))?;
    let name = fingerprint(&std::path::absolute(file)?.to_string_lossy());
    Ok(folder.join("policies").join(name).with_extension("json"))
}
