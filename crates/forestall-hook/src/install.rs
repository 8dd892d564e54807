//! Adding the hook to an agent's settings.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{io, slice};

use forestall_core::diagnostic::read_text;
use forestall_core::json::parse_strictly;
use forestall_core::{Fallback, Policy};
use forestall_store::files::replace;
use serde_json::{Map, Value as Json, json};

use super::protocol::{Agent, Event};
use super::stops::has_status_gate;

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

#[derive(Debug)]
pub struct Installed {
    pub settings: PathBuf,
    pub changed: bool,
}

impl Installation<'_> {
    /// Edits the agent's settings under `folder`, which is a project's or the home folder.
    pub fn apply(&self, folder: &Path) -> Result<Installed, String> {
        let settings = folder.join(self.agent.protocol().settings);
        match self.edit(&settings) {
            Ok(changed) => Ok(Installed { settings, changed }),
            Err(why) => Err(format!("`{}` was left as it is: {why}", settings.display())),
        }
    }

    /// The other policies that the settings under `folder` run on the same store, each after its
    /// settings file.
    pub fn sharing_store(&self, folder: &Path) -> BTreeSet<(PathBuf, PathBuf)> {
        let file = folder.join(self.agent.protocol().settings);
        let mut settings = read(&file).unwrap_or_default();
        let events = settings.get_mut("hooks").and_then(Json::as_object_mut).into_iter().flatten();
        let entries = events.filter_map(|(_, entries)| entries.as_array_mut()).flatten();
        entries
            .flat_map(handlers)
            .filter_map(|handler| self.target_of(handler))
            .filter(|one| one.policy != self.policy_file && one.store.as_deref() == self.store)
            .map(|one| (file.clone(), one.policy))
            .collect()
    }

    fn edit(&self, file: &Path) -> io::Result<bool> {
        let before = read(file)?;
        let mut after = before.clone();
        self.merge(&mut after).map_err(io::Error::other)?;
        if after != before {
            replace(file, &format!("{after:#}\n"))?;
        }
        Ok(after != before)
    }

    fn merge(&self, settings: &mut Json) -> Result<(), String> {
        let (protocol, command) = (self.agent.protocol(), self.command()?);
        let settings = settings.as_object_mut().ok_or("it is not a JSON object")?;
        if self.agent == Agent::Cursor {
            settings.entry("version").or_insert(1.into());
        }
        let hooks = settings.entry("hooks").or_insert(Map::new().into());
        let hooks = hooks.as_object_mut().ok_or("`hooks` is not an object")?;
        let policy = self.policy.settings();
        // An agent lets a call through when its hook times out.
        let seconds = policy.lock_timeout.as_secs().saturating_mul(2).saturating_add(SPARE_SECONDS);
        for &(name, event) in protocol.events {
            if event == Event::SubagentStop && !has_status_gate(self.policy) {
                continue;
            }
            let fails_closed = event == Event::Before && policy.on_error != Some(Fallback::Allow);
            let handler = (protocol.handler)(&command, seconds, fails_closed);
            let entries = hooks.entry(name).or_insert(json!([])).as_array_mut();
            let entries = entries.ok_or_else(|| format!("`hooks.{name}` is not a list"))?;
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

    fn command(&self) -> Result<String, String> {
        let agent = self.agent.protocol().name;
        let mut words =
            vec![text(self.program)?, "hook", text(self.policy_file)?, "--agent", agent];
        if let Some(store) = self.store {
            words.extend(["--store", text(store)?]);
        }
        shlex::try_join(words).map_err(|why| why.to_string())
    }

    fn is_ours(&self, handler: &Json) -> bool {
        self.target_of(handler).is_some_and(|target| target.policy == self.policy_file)
    }

    /// What a handler runs this program on, even if the program has since moved.
    fn target_of(&self, handler: &Json) -> Option<Target> {
        let words = shlex::split(handler.get("command")?.as_str()?)?;
        let [program, command, policy, flags @ ..] = words.as_slice() else { return None };
        let store = flags.iter().skip_while(|word| *word != "--store").nth(1);
        (Path::new(program).file_name() == self.program.file_name() && command == "hook")
            .then(|| Target { policy: policy.into(), store: store.map(PathBuf::from) })
    }
}

/// The files that an installed hook names.
struct Target {
    policy: PathBuf,
    store: Option<PathBuf>,
}

fn read(settings: &Path) -> io::Result<Json> {
    match read_text(settings) {
        Ok(text) if !text.trim().is_empty() => parse_strictly(text.as_bytes())
            .map_err(|why| io::Error::other(format!("it is not valid JSON: {why}"))),
        Err(why) if why.kind() != io::ErrorKind::NotFound => Err(why),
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

fn text(path: &Path) -> Result<&str, String> {
    path.to_str().ok_or_else(|| format!("the path `{}` is not UTF-8", path.display()))
}
