//! Where an agent keeps its settings, and how a hook is written in them.

use std::path::{Path, PathBuf};

use forestall_core::diagnostic::read_text;
use json_comments::StripComments;
use serde_json::Value as Json;

use crate::entry::Entry;
use crate::site::Site;

#[derive(Debug)]
pub(crate) struct Layout {
    /// The files in a project that can add or turn off a hook. Ours is installed in the first.
    pub(crate) project_files: &'static [&'static str],
    /// The agent's own folder, given the home folder.
    pub(crate) user_folder: fn(&Path) -> PathBuf,
    /// Like `project_files`, in that folder.
    pub(crate) user_files: &'static [&'static str],
    /// Whether it finds a project's settings when it is started in a subfolder.
    pub(crate) looks_upward: bool,
    /// The agent whose project hooks it runs too, with payloads that could pass for that agent's.
    pub(crate) also_runs: Option<&'static str>,
    /// The `version` that a file of hooks must state.
    pub(crate) version: Option<u8>,
    /// Whether handlers stand in groups, each under a matcher.
    pub(crate) has_groups: bool,
    /// A hook, from its command, its timeout in seconds and whether a failure blocks.
    pub(crate) handler: fn(&str, u64, bool) -> Json,
    /// Ends a command whose failure must not block, for an agent that takes a missing program for
    /// an objection.
    pub(crate) or_allow: &'static str,
    /// What the user has yet to do.
    pub(crate) after_install: Option<&'static str>,
    /// Why the agent would skip an entry.
    pub(crate) obstacle: fn(&Entry, &Site) -> Option<String>,
}

impl Layout {
    pub(crate) fn user_folder(&self, site: &Site) -> PathBuf {
        (self.user_folder)(&site.home)
    }

    pub(crate) fn in_project(&self, project: &Path) -> impl Iterator<Item = PathBuf> {
        self.project_files.iter().map(move |file| project.join(file))
    }

    pub(crate) fn of_user(&self, site: &Site) -> impl Iterator<Item = PathBuf> {
        let folder = self.user_folder(site);
        self.user_files.iter().map(move |file| folder.join(file))
    }

    /// The user's, then the project's, so that a later file overrides an earlier one.
    pub(crate) fn files(&self, site: &Site) -> Vec<PathBuf> {
        self.of_user(site).chain(self.in_project(&site.project)).collect()
    }

    /// `start` and the folders above it, as far as they have settings of this agent.
    pub(crate) fn projects_around<'p>(&self, start: &'p Path) -> impl Iterator<Item = &'p Path> {
        start.ancestors().filter(|folder| self.in_project(folder).any(|file| file.is_file()))
    }
}

/// Settings as agents read them, comments and all. A file that is missing or broken is `null`.
pub(crate) fn read(file: &Path) -> Json {
    let text = read_text(file).unwrap_or_default();
    serde_json::from_reader(StripComments::new(text.as_bytes())).unwrap_or_default()
}

/// The last of `files` that has a value at a JSON pointer, with that value.
pub(crate) fn last_to_set<'f>(files: &'f [PathBuf], pointer: &str) -> Option<(&'f Path, Json)> {
    files.iter().rev().find_map(|file| Some((file.as_path(), read(file).pointer(pointer)?.clone())))
}
