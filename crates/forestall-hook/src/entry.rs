//! The entries that run Forestall, as they are found in an agent's settings.

use std::path::{Path, PathBuf};
use std::{env, slice};

use serde_json::Value as Json;

use crate::agents::Agent;
use crate::settings;
use crate::site::{Site, real};

pub(crate) const PROGRAM: &str = "forestall";
/// The flag by which a command's paths start at the project.
pub(crate) const IN_PROJECT: &str = "--in-project";
/// A shell that cannot find the program exits with 127, which may let a call through. 2 blocks it.
pub(crate) const OR_BLOCK: &str = " || exit 2";

/// Our handler for one event.
#[derive(Debug)]
pub(crate) struct Entry {
    pub(crate) file: PathBuf,
    pub(crate) is_in_project: bool,
    pub(crate) event: &'static str,
    /// Its place in the event's list, and in its group there.
    pub(crate) group: usize,
    pub(crate) position: usize,
    pub(crate) matcher: Option<String>,
    pub(crate) handler: Json,
    pub(crate) command: HookCommand,
}

/// A command line that runs `forestall hook`, from this release or an earlier one.
#[derive(Debug)]
pub(crate) struct HookCommand {
    /// The whole line, less an ending such as [`OR_BLOCK`].
    pub(crate) line: String,
    pub(crate) program: PathBuf,
    pub(crate) policy: PathBuf,
    pub(crate) store: Option<String>,
}

impl HookCommand {
    /// The program may have moved since, so only its name counts.
    pub(crate) fn of(handler: &Json) -> Option<Self> {
        let line = handler.get("command")?.as_str()?;
        let words = shlex::split(line)?;
        let [program, command, policy, flags @ ..] = words.as_slice() else { return None };
        let name = Path::new(program).file_stem()?;
        let is_ours = name == PROGRAM || env::current_exe().ok()?.file_stem() == Some(name);
        (is_ours && command == "hook").then(|| Self {
            line: line.rsplit_once(" || exit ").map_or(line, |(line, _code)| line).to_owned(),
            program: program.into(),
            policy: policy.into(),
            store: flags.iter().skip_while(|flag| *flag != "--store").nth(1).cloned(),
        })
    }

    pub(crate) fn policy_in(&self, project: &Path) -> PathBuf {
        real(&project.join(&self.policy))
    }
}

/// Ours in the agent's settings, of the user and of the project.
pub(crate) fn entries(agent: Agent, site: &Site) -> Vec<Entry> {
    let layout = &agent.protocol().settings;
    let of_user: Vec<_> = layout.of_user(site).collect();
    // The home folder is no project, though it has files by the same names.
    let in_project = layout.in_project(&site.project).filter(|file| !of_user.contains(file));
    let files =
        in_project.map(|file| (file, true)).chain(of_user.iter().map(|it| (it.clone(), false)));
    files.flat_map(|(file, is_in_project)| entries_in(agent, &file, is_in_project)).collect()
}

fn entries_in(agent: Agent, file: &Path, is_in_project: bool) -> Vec<Entry> {
    let settings = settings::read(file);
    let mut entries = Vec::new();
    for &(event, _) in agent.protocol().events {
        let groups = settings.get("hooks").and_then(|hooks| hooks.get(event)?.as_array());
        for (group, item) in groups.into_iter().flatten().enumerate() {
            let grouped = item.get("hooks").and_then(Json::as_array);
            let handlers = grouped.map_or(slice::from_ref(item), Vec::as_slice);
            entries.extend(handlers.iter().enumerate().filter_map(|(position, handler)| {
                Some(Entry {
                    command: HookCommand::of(handler)?,
                    file: file.to_owned(),
                    is_in_project,
                    event,
                    group,
                    position,
                    matcher: item.get("matcher").and_then(Json::as_str).map(str::to_owned),
                    handler: handler.clone(),
                })
            }));
        }
    }
    entries
}

/// The folder in which a committed entry of `agent` stands. Agents run a hook in whatever folder
/// they are in, so it is looked for upward from the project that they name, or else from there.
pub(crate) fn project_of(agent: Agent, policy: &Path, named: Option<PathBuf>) -> PathBuf {
    let starts = named.into_iter().chain(env::current_dir().ok());
    let starts: Vec<_> = starts.collect();
    let layout = &agent.protocol().settings;
    let projects = || starts.iter().flat_map(|start| layout.projects_around(start));
    // If the policy is gone, the last version that loaded is still known by its path.
    let project = projects().find(|it| it.join(policy).is_file()).or_else(|| projects().next());
    real(project.or(starts.first().map(PathBuf::as_path)).unwrap_or(Path::new("")))
}
