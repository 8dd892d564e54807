//! The `context` that a hook would have given, as far as a log shows it.

use std::path::{Path, PathBuf};

use serde_json::{Value as Json, json};

use crate::agents::folders::{ALL, Files, TEMPORARY, resolve};

/// Stands for a home folder that nothing shows. `shell.commands` writes any unknown variable so.
const UNKNOWN_HOME: &str = "/$HOME";
const STATE_FOLDERS: [&str; 2] =
    [".local/state/forestall", "Library/Application Support/forestall"];

/// Where an agent is at work, as its log has said so far.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Workplace {
    pub(super) project: Option<PathBuf>,
    /// Whether the real project may be a folder above that one.
    pub(super) is_project_inferred: bool,
    pub(super) cwd: Option<PathBuf>,
    /// The home folder, if the log names it.
    pub(super) home: Option<PathBuf>,
    /// The one in which the log itself lies.
    pub(super) home_of_log: Option<PathBuf>,
    pub(super) added: Vec<PathBuf>,
    /// The project's or the session's scratch, from the agent's own folder.
    pub(super) own: Option<PathBuf>,
    pub(super) agent_type: Option<String>,
    pub(super) permission_mode: Option<String>,
}

impl Workplace {
    /// What is not known is left out, so that a rule that needs it is not judged.
    pub(super) fn context(&self, files: Files) -> Json {
        let home = self.home();
        let own = home.join(files.folder);
        let scratch = TEMPORARY.map(PathBuf::from).into_iter().chain(files.scratch_in(&own));
        let scratch = scratch.chain(self.own.iter().map(|folder| own.join(folder)));
        let project = self.project.as_deref();
        let roots = project.filter(|_| !self.is_project_inferred).map(|project| {
            let added = self.added.iter().map(|folder| resolve(project, folder));
            listed([project.to_owned()].into_iter().chain(added))
        });
        let fields = [
            ("cwd", self.cwd.as_deref().or(project).map(text)),
            ("project", project.map(text)),
            ("home", Some(text(&home))),
            ("roots", roots),
            ("scratch", Some(listed(scratch))),
            ("protected", Some(listed(protected(&home, project)))),
            ("agent", Some(files.agent.into())),
            ("has_exit_codes", Some(true.into())),
            ("agent_type", Some(json!(self.agent_type))),
            ("permission_mode", Some(json!(self.permission_mode))),
        ];
        fields.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    }

    /// A log may have been copied from another machine, so its own place counts last.
    fn home(&self) -> PathBuf {
        let home = self.home.clone().or_else(|| home_around(self.project.as_deref()?));
        home.or_else(|| self.home_of_log.clone()).unwrap_or_else(|| UNKNOWN_HOME.into())
    }
}

/// The home folder, if `path` is in the agent's own folder.
pub(super) fn home_in(path: &Path, files: Files) -> Option<PathBuf> {
    Some(path.ancestors().find(|folder| folder.ends_with(files.folder))?.parent()?.to_owned())
}

fn home_around(project: &Path) -> Option<PathBuf> {
    let path = project.to_str()?;
    let parts: Vec<_> = path.split(['/', '\\']).take(3).collect();
    let depth = match parts.as_slice() {
        ["", "root", ..] => 2,
        ["", "home", _] | [_, "Users", _] => 3,
        _ => return None,
    };
    let length: usize = parts.iter().take(depth).map(|part| part.len() + 1).sum();
    Some(path.get(..length - 1)?.into())
}

fn protected(home: &Path, project: Option<&Path>) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for files in ALL {
        paths.extend(files.of_user.iter().map(|file| home.join(files.folder).join(file)));
        paths.extend(files.in_project.iter().filter_map(|file| Some(project?.join(file))));
    }
    paths.extend(STATE_FOLDERS.map(|folder| home.join(folder)));
    paths
}

fn text(path: &Path) -> Json {
    path.to_string_lossy().into()
}

/// Each once.
fn listed(paths: impl IntoIterator<Item = PathBuf>) -> Json {
    let mut listed = Vec::new();
    for path in paths.into_iter().map(|path| text(&path)) {
        if !listed.contains(&path) {
            listed.push(path);
        }
    }
    listed.into()
}
