//! Adding the hook to an agent's settings.

use std::path::{Path, PathBuf};
use std::{io, slice};

use forestall_core::diagnostic::read_text;
use forestall_core::json::parse_strictly;
use forestall_core::{Fallback, Policy};
use forestall_store::files::replace;
use serde_json::{Map, Value as Json, json};

use super::protocol::{Agent, Event};

/// The time that a hook gets, besides the longest wait for a lock.
const SPARE_SECONDS: u64 = 30;

/// The paths are absolute, because agents run hooks from any folder.
#[derive(Debug)]
pub struct Installation<'a> {
    pub agent: Agent,
    pub program: &'a Path,
    pub policy: &'a Policy,
    pub policy_file: &'a Path,
    pub store: Option<&'a Path>,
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
pub struct Installed {
    pub settings: PathBuf,
    pub changed: bool,
}

impl Installation<'_> {
    /// Edits the agent's settings under `folder`, which is a project's or the home folder.
    pub fn apply(&self, folder: &Path) -> Result<Installed, InstallError> {
        let settings = folder.join(self.agent.protocol().settings);
        match self.edit(&settings) {
            Ok(changed) => Ok(Installed { settings, changed }),
            Err(why) => Err(InstallError { settings, why }),
        }
    }

    fn edit(&self, file: &Path) -> Result<bool, Obstacle> {
        let before = read(file)?;
        let mut after = before.clone();
        self.merge(&mut after)?;
        if after != before {
            replace(file, &format!("{after:#}\n"))?;
        }
        Ok(after != before)
    }

    fn merge(&self, settings: &mut Json) -> Result<(), Obstacle> {
        let protocol = self.agent.protocol();
        let command = self.command()?;
        let settings = settings.as_object_mut().ok_or(Obstacle::Root)?;
        if self.agent == Agent::Cursor {
            settings.entry("version").or_insert(1.into());
        }
        let hooks = settings.entry("hooks").or_insert(Map::new().into());
        let hooks = hooks.as_object_mut().ok_or(Obstacle::Hooks)?;
        let policy = self.policy.settings();
        // An agent lets a call through when its hook times out.
        let seconds = policy.lock_timeout.as_secs().saturating_mul(2).saturating_add(SPARE_SECONDS);
        for &(name, event) in protocol.events {
            if event == Event::SubagentStop && !self.policy.has_status_gate() {
                continue;
            }
            let fails_closed = event == Event::Before && policy.on_error != Some(Fallback::Allow);
            let handler = (protocol.handler)(&command, seconds, fails_closed);
            let entries = hooks.entry(name).or_insert(json!([])).as_array_mut();
            let entries = entries.ok_or(Obstacle::Event(name))?;
            match entries.iter_mut().flat_map(handlers).find(|one| self.is_ours(one)) {
                Some(ours) => *ours = handler,
                None if protocol.has_groups => {
                    entries.push(json!({"matcher": "*", "hooks": [handler]}))
                }
                None => entries.push(handler),
            }
        }
        Ok(())
    }

    fn command(&self) -> Result<String, Obstacle> {
        let agent = self.agent.protocol().name;
        let mut words =
            vec![text(self.program)?, "hook", text(self.policy_file)?, "--agent", agent];
        if let Some(store) = self.store {
            words.extend(["--store", text(store)?]);
        }
        Ok(shlex::try_join(words)?)
    }

    /// Whether a handler runs this program on this policy, even if the program has since moved.
    fn is_ours(&self, handler: &Json) -> bool {
        let words = handler.get("command").and_then(Json::as_str).and_then(shlex::split);
        let Some([program, command, policy, ..]) = words.as_deref() else { return false };
        Path::new(program).file_name() == self.program.file_name()
            && command == "hook"
            && Path::new(policy) == self.policy_file
    }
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

fn text(path: &Path) -> Result<&str, Obstacle> {
    path.to_str().ok_or_else(|| Obstacle::Path(path.to_owned()))
}
