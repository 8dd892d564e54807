//! The two folders from which agents find their settings, and ways to name others.

use std::path::{Path, PathBuf};
use std::{env, fs};

use forestall_traces::agents::folders::resolve;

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
