//! Adding the hook to an agent's settings, and taking it out.

use std::path::{Path, PathBuf};
use std::{fs, io, slice};

use forestall_core::diagnostic::read_text;
use forestall_core::json::parse_strictly;
use forestall_core::{Fallback, Policy};
use forestall_store::files::replace;
use serde_json::{Map, Value as Json, json};

use crate::agents::Agent;
use crate::entry::{HookCommand, IN_PROJECT, OR_BLOCK, PROGRAM};
use crate::protocol::Event;
use crate::site::{Site, real};
use crate::team::Team;

/// The time that a hook gets, besides the longest wait for a lock.
const SPARE_SECONDS: u64 = 30;

/// One policy's hook in one settings file. The paths are absolute.
#[derive(Debug)]
pub struct Installation<'a> {
    pub agent: Agent,
    /// With none, it is in the user's own settings, for every project.
    pub project: Option<&'a Path>,
    pub policy_file: &'a Path,
}

#[derive(Debug, thiserror::Error)]
#[error("`{}` was left as it is: {why}", settings.display())]
pub struct InstallError {
    settings: PathBuf,
    why: Obstacle,
}

#[derive(Debug, thiserror::Error)]
enum Obstacle {
    #[error(transparent)]
    File(#[from] io::Error),
    #[error("it is not valid JSON: {0}")]
    Syntax(#[from] serde_json::Error),
    #[error("it is not a JSON object")]
    Root,
    #[error("`hooks` is not an object")]
    Hooks,
    #[error("`hooks.{0}` is not a list")]
    Event(&'static str),
    #[error("the path `{}` is not UTF-8", .0.display())]
    Path(PathBuf),
    #[error(transparent)]
    Quoting(#[from] shlex::QuoteError),
}

#[derive(Debug)]
pub struct Edited {
    pub settings: PathBuf,
    pub changed: bool,
}

impl Installation<'_> {
    pub fn add(
        &self,
        policy: &Policy,
        store: Option<&Path>,
        team: Option<&Team>,
    ) -> Result<Edited, InstallError> {
        self.edit(|settings| self.merge(settings, policy, &self.command(store, team)?))
    }

    pub fn remove(&self) -> Result<Edited, InstallError> {
        self.edit(|settings| {
            let Some(Json::Object(hooks)) = settings.get_mut("hooks") else { return Ok(()) };
            let had_events = !hooks.is_empty();
            hooks.retain(|_, entries| !self.remove_from(entries));
            if had_events && hooks.is_empty() {
                settings.shift_remove("hooks");
                // The file may have been made for the hook alone.
                if settings.keys().all(|key| key == "version") {
                    settings.clear();
                }
            }
            Ok(())
        })
    }

    /// What the user has yet to do before the agent runs a new entry.
    pub fn next_step(&self) -> Option<&'static str> {
        self.agent.protocol().settings.after_install
    }

    fn edit(
        &self,
        change: impl FnOnce(&mut Map<String, Json>) -> Result<(), Obstacle>,
    ) -> Result<Edited, InstallError> {
        let layout = &self.agent.protocol().settings;
        let file = match self.project {
            Some(project) => layout.in_project(project).next(),
            None => layout.of_user(&Site::new(PathBuf::new())).next(),
        };
        let settings = file.unwrap_or_default();
        match edit(&settings, change) {
            Ok(changed) => Ok(Edited { settings, changed }),
            Err(why) => Err(InstallError { settings, why }),
        }
    }

    fn merge(
        &self,
        settings: &mut Map<String, Json>,
        policy: &Policy,
        command: &str,
    ) -> Result<(), Obstacle> {
        let layout = &self.agent.protocol().settings;
        if let Some(version) = layout.version {
            settings.entry("version").or_insert(version.into());
        }
        let hooks = settings.entry("hooks").or_insert(Map::new().into());
        let hooks = hooks.as_object_mut().ok_or(Obstacle::Hooks)?;
        for (name, handler) in handlers_for(self.agent, policy, command) {
            let entries = hooks.entry(name).or_insert(json!([])).as_array_mut();
            let entries = entries.ok_or(Obstacle::Event(name))?;
            match entries.iter_mut().flat_map(handlers).find(|one| self.is_ours(one)) {
                Some(ours) => *ours = handler,
                None if layout.has_groups => {
                    entries.push(json!({"matcher": "*", "hooks": [handler]}))
                }
                None => entries.push(handler),
            }
        }
        Ok(())
    }

    /// Takes our handlers out of a list, with any group that held nothing else. True if that has
    /// emptied the list.
    fn remove_from(&self, entries: &mut Json) -> bool {
        let Some(entries) = entries.as_array_mut().filter(|it| !it.is_empty()) else {
            return false;
        };
        entries.retain_mut(|entry| match entry.get_mut("hooks") {
            Some(group) => !self.remove_from(group),
            None => !self.is_ours(entry),
        });
        entries.is_empty()
    }

    /// A project's entry is committed, so it names nothing that a teammate's machine may lack.
    fn command(&self, store: Option<&Path>, team: Option<&Team>) -> Result<String, Obstacle> {
        let program =
            if self.project.is_some() { PROGRAM.into() } else { std::env::current_exe()? };
        let policy = self.written(self.policy_file)?;
        let mut words = vec![self.written(&program)?, "hook".into(), policy];
        words.extend(["--agent", self.agent.name()].map(String::from));
        words.extend(self.project.map(|_| IN_PROJECT.to_owned()));
        if let Some(store) = store {
            words.extend(["--store".into(), self.written(&real(store))?]);
        }
        if let Some(team) = team {
            words.extend(["--send-to", team.address()].map(String::from));
        }
        Ok(shlex::try_join(words.iter().map(String::as_str))?)
    }

    fn written(&self, path: &Path) -> Result<String, Obstacle> {
        let inside = self.project.and_then(|project| path.strip_prefix(project).ok());
        let text =
            inside.unwrap_or(path).to_str().ok_or_else(|| Obstacle::Path(path.to_owned()))?;
        let text = text.replace(std::path::MAIN_SEPARATOR, "/");
        Ok(if text.starts_with('-') { format!("./{text}") } else { text })
    }

    fn is_ours(&self, handler: &Json) -> bool {
        let Some(command) = HookCommand::of(handler) else { return false };
        let Some(project) = self.project else { return real(&command.policy) == self.policy_file };
        // A committed entry with an absolute path names the clone of whoever installed it.
        let is_from_other_clone = command.policy.is_absolute()
            && !command.policy.exists()
            && self.policy_file.strip_prefix(project).is_ok_and(|it| command.policy.ends_with(it));
        is_from_other_clone || command.policy_in(project) == self.policy_file
    }
}

/// The handler that each event needs, for `command` to enforce the policy.
pub(crate) fn handlers_for(
    agent: Agent,
    policy: &Policy,
    command: &str,
) -> Vec<(&'static str, Json)> {
    let protocol = agent.protocol();
    let settings = policy.settings();
    // An agent lets a call through when its hook times out.
    let seconds = settings.lock_timeout.as_secs().saturating_mul(2).saturating_add(SPARE_SECONDS);
    let events = protocol.events.iter();
    let needed =
        events.filter(|(_, event)| *event != Event::SubagentStop || policy.has_status_gate());
    let handlers = needed.map(|&(name, event)| {
        let fails_closed = event == Event::Before && settings.on_error != Some(Fallback::Allow);
        let command = format!(
            "{command}{}",
            if fails_closed { OR_BLOCK } else { protocol.settings.or_allow }
        );
        (name, (protocol.settings.handler)(&command, seconds, fails_closed))
    });
    handlers.collect()
}

/// Says whether the file has changed.
fn edit(
    file: &Path,
    change: impl FnOnce(&mut Map<String, Json>) -> Result<(), Obstacle>,
) -> Result<bool, Obstacle> {
    let Json::Object(before) = read(file)? else { return Err(Obstacle::Root) };
    let mut after = before.clone();
    change(&mut after)?;
    if after == before {
        return Ok(false);
    }
    if after.is_empty() && !file.is_symlink() {
        fs::remove_file(file)?;
    } else {
        replace(file, &format!("{:#}\n", Json::Object(after)))?;
    }
    Ok(true)
}

fn read(settings: &Path) -> Result<Json, Obstacle> {
    match read_text(settings) {
        Ok(text) if !text.trim().is_empty() => Ok(parse_strictly(text.as_bytes())?),
        Err(why) if why.kind() != io::ErrorKind::NotFound => Err(why.into()),
        _ => Ok(json!({})),
    }
}

/// The handlers in a group, or the entry itself if it is one.
fn handlers(entry: &mut Json) -> &mut [Json] {
    if entry.get("hooks").is_none() {
        return slice::from_mut(entry);
    }
    entry.get_mut("hooks").and_then(Json::as_array_mut).map(Vec::as_mut_slice).unwrap_or_default()
}
