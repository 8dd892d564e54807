//! Facts about a repository, from the user's own `git`. Nothing is changed, and no remote is asked.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use forestall_core::Timestamp;
use serde::Serialize;
use tokio::process::Command;

use crate::site::real;

/// A fact is stored with its decision, so a list of files is cut here.
const MAX_FILES: usize = 500;

#[derive(Debug, thiserror::Error)]
pub(super) enum GitError {
    #[error("`git` cannot be run: {0}")]
    Start(#[from] io::Error),
    #[error("`git` failed: {0}")]
    Failed(String),
}

pub(super) struct Repository<'a> {
    root: &'a Path,
    /// Where the command in question runs.
    folder: &'a Path,
}

/// Paths from the repository's root.
#[derive(Debug, Default, Serialize)]
pub(super) struct Uncommitted {
    changed: Vec<String>,
    untracked: Vec<String>,
}

impl<'a> Repository<'a> {
    pub(super) fn around(folder: &'a Path) -> Option<Self> {
        let root = folder.ancestors().find(|it| it.join(".git").exists())?;
        folder.is_dir().then_some(Self { root, folder })
    }

    pub(super) fn root(&self) -> PathBuf {
        real(self.root)
    }

    /// The files in which a branch differs from what is checked out. `None` if there is no such.
    pub(super) async fn differences(&self, branch: &str) -> Option<Vec<String>> {
        let branch = format!("refs/heads/{branch}");
        let files =
            git(self.root, &["diff", "-z", "--name-only", "HEAD", &branch, "--"]).await.ok()?;
        Some(files.split_terminator('\0').take(MAX_FILES).map(str::to_owned).collect())
    }

    /// `None` on a detached head.
    pub(super) async fn branch(&self) -> Result<Option<String>, GitError> {
        let name = git(self.root, &["branch", "--show-current"]).await?;
        Ok(Some(name.trim().to_owned()).filter(|name| !name.is_empty()))
    }

    /// The remote's branch that a push of `branch` updates, where the command names no other.
    pub(super) async fn push_target(&self, branch: &str) -> Result<String, GitError> {
        let local = format!("refs/heads/{branch}");
        let target = git(self.root, &["for-each-ref", "--format=%(push:lstrip=3)", &local]).await?;
        Ok(target.lines().next().filter(|name| !name.is_empty()).unwrap_or(branch).to_owned())
    }

    /// Under `paths`, which are as Git takes them, or everywhere if there are none.
    pub(super) async fn uncommitted(&self, paths: &[String]) -> Result<Uncommitted, GitError> {
        let mut args = vec!["status", "--porcelain", "-z", "--no-renames", "-unormal", "--"];
        args.extend(paths.iter().map(String::as_str).filter(|path| !path.is_empty()));
        let mut work = Uncommitted::default();
        for entry in git(self.folder, &args).await?.split('\0') {
            let Some((status, path)) = entry.split_at_checked(3) else { continue };
            let list = if status == "?? " { &mut work.untracked } else { &mut work.changed };
            if list.len() < MAX_FILES {
                list.push(path.to_owned());
            }
        }
        Ok(work)
    }

    /// The files that Git does not ignore and that were written or deleted after `time`. It goes by
    /// their times, so that nothing need be recorded at each earlier call.
    pub(super) async fn changed_since(&self, time: Timestamp) -> Result<Vec<String>, GitError> {
        let present = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];
        let present = git(self.root, &present).await?;
        // The reflog counts in seconds. With no commit there is none, and nothing was deleted.
        let then =
            format!("HEAD@{{{:.0}}}", time.checked_sub(Duration::from_secs(1)).unwrap_or(time));
        let gone = ["diff", "-z", "--name-only", "--no-renames", "--diff-filter=D", &then, "--"];
        let gone = git(self.root, &gone).await.unwrap_or_default();
        let files = present.split_terminator('\0').chain(gone.split_terminator('\0'));
        let changed = files.filter(|file| is_newer(&self.root.join(file), time));
        let changed: BTreeSet<_> = changed.take(MAX_FILES).map(str::to_owned).collect();
        Ok(changed.into_iter().collect())
    }
}

fn is_newer(file: &Path, time: Timestamp) -> bool {
    let changed = match file.symlink_metadata() {
        // A submodule.
        Ok(found) if found.is_dir() => return false,
        Ok(found) => Some(found),
        // Deleting a file changes its folder.
        Err(_) => file.ancestors().find_map(|folder| folder.metadata().ok()),
    };
    let modified = changed.and_then(|it| Timestamp::try_from(it.modified().ok()?).ok());
    modified.is_some_and(|modified| modified > time)
}

async fn git(folder: &Path, args: &[&str]) -> Result<String, GitError> {
    let mut git = Command::new("git");
    // With a lock on the index, the agent's own `git` could fail meanwhile.
    git.args(["--no-optional-locks", "-c", "core.fsmonitor=false"]).args(args);
    let output = git.current_dir(folder).stdin(Stdio::null()).kill_on_drop(true).output().await?;
    if !output.status.success() {
        return Err(GitError::Failed(String::from_utf8_lossy(&output.stderr).trim().to_owned()));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
