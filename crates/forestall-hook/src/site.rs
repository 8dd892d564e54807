//! The two folders from which agents find their settings, and ways to name others.

use std::path::{Component, Path, PathBuf};
use std::{env, fs};

use serde_json::Value as Json;

#[derive(Clone, Debug)]
pub(crate) struct Site {
    pub(crate) home: PathBuf,
    pub(crate) project: PathBuf,
}

impl Site {
    pub(crate) fn new(project: PathBuf) -> Self {
        // In a container a user may have no home, and then shells take `~` for the root.
        Self { home: env::home_dir().unwrap_or_else(|| "/".into()), project }
    }

    /// A path from an agent's settings, which may start at the project or at `~`.
    pub(crate) fn resolve(&self, path: &Path) -> PathBuf {
        match path.strip_prefix("~") {
            Ok(rest) => resolve(&self.home, rest),
            Err(_) => resolve(&self.project, path),
        }
    }

    /// The location of a store, whose file a committed entry names from the project.
    pub(crate) fn store(&self, location: &str) -> String {
        if location.is_empty() || location.contains("://") {
            return location.to_owned();
        }
        self.project.join(location).to_string_lossy().into_owned()
    }
}

/// `path` as seen from `folder`, with no `.` or `..`. The disk is not read.
pub(crate) fn resolve(folder: &Path, path: &Path) -> PathBuf {
    // Cursor writes a Windows folder as in a URL, `/c:/Users`, but its files as `c:\Users`.
    let text = path.to_str().unwrap_or_default();
    let text = text.strip_prefix('/').unwrap_or(text);
    if matches!(text.as_bytes(), [drive, b':', b'/' | b'\\', ..] if drive.is_ascii_alphabetic()) {
        return text.into();
    }
    let mut resolved = PathBuf::new();
    for component in folder.join(path).components() {
        if component == Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(component);
        }
    }
    resolved
}

/// Whether `path` is `folder` or under it, once links are followed.
pub(crate) fn is_inside(path: &Path, folder: &Path) -> bool {
    real(path).starts_with(real(folder))
}

/// With links followed, as far as the path exists.
pub(crate) fn real(path: &Path) -> PathBuf {
    let through_parent = || Some(real(path.parent()?).join(path.file_name()?));
    path.canonicalize().ok().or_else(through_parent).unwrap_or_else(|| path.to_owned())
}

pub(crate) fn repository_around(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|folder| folder.join(".git").exists())
}

/// The repository around a folder or, if that is a linked worktree, the one that it was made from.
pub(crate) fn main_checkout(folder: &Path) -> Option<PathBuf> {
    let repository = repository_around(folder)?;
    let link = fs::read_to_string(repository.join(".git")).unwrap_or_default();
    let main = link.strip_prefix("gitdir: ").and_then(|it| it.split_once("/.git/worktrees/"));
    Some(resolve(repository, main.map_or(Path::new(""), |(main, _)| Path::new(main))))
}

/// The path in an environment variable, unless it is empty.
pub(crate) fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

pub(crate) fn paths_in(list: Option<&Json>) -> Vec<PathBuf> {
    let items = list.and_then(Json::as_array).into_iter().flatten();
    items.filter_map(Json::as_str).map(PathBuf::from).collect()
}
