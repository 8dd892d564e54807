//! Finding the logs that subagents keep apart from their session's.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::{claude, codex, gemini};

/// Deeper than any agent keeps its logs. It ends a loop of links.
const MAX_DEPTH: usize = 3;

/// Those of `paths` that are subagents' files, and will be read with a session's log among them.
pub fn read_with_parents<'p>(paths: impl Iterator<Item = &'p Path> + Clone) -> HashSet<PathBuf> {
    let names: Vec<_> = paths.clone().map(name_of).collect();
    let has_parent = |path: &Path| {
        let path = std::path::absolute(path).ok().filter(|path| path.is_file())?;
        let parent = claude::parent(&path).or_else(|| gemini::parent(&path));
        let ending = parent.or_else(|| codex::parent(&path))?;
        names.iter().find(|name| name.ends_with(&ending))
    };
    paths.filter(|path| has_parent(path).is_some()).map(Path::to_owned).collect()
}

/// The logs in `folder` and under it, by name.
pub(super) fn logs_under(folder: &Path) -> Vec<PathBuf> {
    let mut logs = Vec::new();
    let mut folders = vec![(folder.to_owned(), 0)];
    while let Some((folder, depth)) = folders.pop() {
        for path in fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path()) {
            if is_log(&path) {
                logs.push(path);
            } else if depth < MAX_DEPTH {
                folders.push((path, depth + 1));
            }
        }
    }
    logs.sort();
    logs
}

pub(super) fn name_of(path: &Path) -> &str {
    path.file_stem().and_then(|name| name.to_str()).unwrap_or_default()
}

fn is_log(path: &Path) -> bool {
    path.extension().is_some_and(|it| it == "jsonl") && path.is_file()
}
