//! Whether the agents on this machine would really run the hook, and whether it would work.

use std::collections::BTreeSet;
use std::env;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use forestall_core::policy::Lookup;
use forestall_core::{Policy, StatusGate};
use forestall_runtime::LoadedPolicy;
use forestall_store::Store;
use serde::Serialize;
use serde_json::Value as Json;

use crate::agents::Agent;
use crate::entry::{Entry, entries};
use crate::install::handlers_for;
use crate::lookups::is_local;
use crate::settings;
use crate::site::Site;

#[derive(Debug, Serialize)]
pub struct Check {
    /// An agent's name, `policy`, `store` or `lookup`.
    pub subject: &'static str,
    pub health: Health,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Health {
    Ok,
    Problem,
    Skipped,
}

impl Check {
    fn of(subject: &'static str, name: impl Display, outcome: Result<&str, String>) -> Self {
        let health = if outcome.is_ok() { Health::Ok } else { Health::Problem };
        let message = format!("{name}: {}", outcome.map_or_else(|why| why, str::to_owned));
        Self { subject, health, message }
    }
}

#[derive(Debug)]
pub struct Doctor<'a> {
    /// The folder in which an agent would be started.
    pub folder: &'a Path,
    /// With none, every agent that this machine has is checked.
    pub agent: Option<Agent>,
    /// The store of an entry that names none.
    pub store: Option<&'a str>,
}

/// One policy's entries in one settings file.
struct Hook<'e> {
    /// The agent whose settings those are.
    owner: Agent,
    site: &'e Site,
    first: &'e Entry,
    entries: Vec<&'e Entry>,
}

impl Doctor<'_> {
    pub async fn examine(&self) -> Vec<Check> {
        let mut checks = Vec::new();
        let mut policies = BTreeSet::new();
        let mut stores = BTreeSet::new();
        for &agent in self.agent.as_ref().map_or(Agent::ALL, std::slice::from_ref) {
            let (owner, site, entries) = self.entries_run_by(agent);
            let is_here = self.agent.is_some() || is_on_machine(agent, &site);
            if entries.is_empty() || !is_here {
                checks.push(self.without_hook(agent, is_here, &site));
                continue;
            }
            for hook in hooks(owner, &site, &entries) {
                let Entry { file, command, .. } = hook.first;
                let runs = format!("runs `{}`", command.policy.display());
                let outcome = self.obstacle(agent, &hook).map_or(Ok(runs.as_str()), Err);
                checks.push(Check::of(agent.name(), self.shown(file), outcome));
                policies.insert(command.policy_in(&site.project));
                stores.insert(command.store.as_deref().or(self.store).map(|at| site.store(at)));
            }
        }
        if policies.is_empty() && checks.iter().all(|check| check.health != Health::Problem) {
            let why = "none is in force here: that needs an agent on this machine, and `forestall hook POLICY --install AGENT`";
            checks.push(Check { subject: "policy", health: Health::Problem, message: why.into() });
        }
        for file in policies {
            checks.extend(self.check_policy(&file).await);
        }
        for location in stores {
            checks.push(self.check_store(location.as_deref()).await);
        }
        checks
    }

    /// Those in the agent's own settings or, if there are none, in others that it reads.
    fn entries_run_by(&self, agent: Agent) -> (Agent, Site, Vec<Entry>) {
        let of = |owner: Agent| {
            let projects = owner.protocol().settings.projects_around(self.folder);
            let mut sites = projects.map(|project| Site::new(project.to_owned()));
            let site = sites.find(|site| entries(owner, site).iter().any(|it| it.is_in_project));
            let site = site.unwrap_or_else(|| Site::new(self.folder.to_owned()));
            let mut found = entries(owner, &site);
            found.retain(|entry| entry.is_in_project || owner.name() == agent.name());
            (owner, site, found)
        };
        let others = Agent::ALL.iter().copied().filter(|&other| agent.also_runs(other));
        let mut sources = [agent].into_iter().chain(others).map(of);
        sources.find(|(_, _, found)| !found.is_empty()).unwrap_or_else(|| of(agent))
    }

    /// A team need not gate every agent, so a missing hook is a problem only if it was asked about.
    fn without_hook(&self, agent: Agent, is_here: bool, site: &Site) -> Check {
        let subject = agent.name();
        let layout = &agent.protocol().settings;
        let mut files =
            layout.in_project(&site.project).take(1).chain(layout.of_user(site).take(1));
        let is_broken = |file: &PathBuf| file.is_file() && !settings::read(file).is_object();
        if let Some(file) = files.find(|file| is_here && is_broken(file)) {
            return Check::of(subject, self.shown(&file), Err("it is not valid JSON".to_owned()));
        }
        let message = if is_here {
            format!("it has no hook: run `forestall hook POLICY --install {subject}`")
        } else {
            "it is not on this machine".to_owned()
        };
        let health = if self.agent.is_some() { Health::Problem } else { Health::Skipped };
        Check { subject, health, message }
    }

    fn obstacle(&self, agent: Agent, hook: &Hook<'_>) -> Option<String> {
        let Hook { site, first, entries, .. } = hook;
        let layout = &agent.protocol().settings;
        if first.is_in_project && !layout.looks_upward && site.project != self.folder {
            let project = site.project.display();
            return Some(format!("it is read only if the agent is started in `{project}`"));
        }
        if let Some(why) = hook.staleness() {
            let user = if first.is_in_project { "" } else { " --user" };
            return Some(format!("{why}: run `--install {}{user}` again", hook.owner.name()));
        }
        let program = &first.command.program;
        if !can_start(program) {
            let place = if program.is_absolute() { "there" } else { "on the PATH" };
            return Some(format!("`{}` is not {place}", program.display()));
        }
        let takes_all = |matcher: &str| ["", "*", ".*"].contains(&matcher);
        if let Some(entry) = entries.iter().find(|it| !it.matcher.as_deref().is_none_or(takes_all))
        {
            return Some(format!("the matcher of `{}` leaves calls out: make it `*`", entry.event));
        }
        entries.iter().find_map(|entry| (layout.obstacle)(entry, site))
    }

    async fn check_policy(&self, file: &Path) -> Vec<Check> {
        let loaded = Policy::load(file).and_then(|policy| {
            policy.has_status_gate().then(|| StatusGate::from_policy(&policy)).transpose()?;
            Ok(LoadedPolicy::new(policy))
        });
        let outcome = loaded.as_ref().map(|_| "it loads").map_err(ToString::to_string);
        let mut checks = vec![Check::of("policy", self.shown(file), outcome)];
        let Ok(policy) = loaded else { return checks };
        for lookup in policy.lookups() {
            checks.push(Check::of("lookup", &lookup.name, try_lookup(&policy, lookup).await));
        }
        checks
    }

    async fn check_store(&self, location: Option<&str>) -> Check {
        let store = Store::at_or_failing(location);
        // A URL may hold a password.
        let name = store.path().map_or_else(|| "the database".to_owned(), |it| self.shown(it));
        Check::of(
            "store",
            name,
            store.ping().await.map(|()| "it opens").map_err(|it| it.to_string()),
        )
    }

    fn shown(&self, file: &Path) -> String {
        file.strip_prefix(self.folder).unwrap_or(file).display().to_string()
    }
}

fn hooks<'e>(owner: Agent, site: &'e Site, entries: &'e [Entry]) -> Vec<Hook<'e>> {
    let mut hooks: Vec<Hook<'e>> = Vec::new();
    for entry in entries {
        let is_same = |hook: &&mut Hook<'e>| {
            hook.first.file == entry.file && hook.first.command.policy == entry.command.policy
        };
        match hooks.iter_mut().find(is_same) {
            Some(hook) => hook.entries.push(entry),
            None => hooks.push(Hook { owner, site, first: entry, entries: vec![entry] }),
        }
    }
    hooks
}

impl Hook<'_> {
    /// How the entries fall short of what `--install` would write today.
    fn staleness(&self) -> Option<String> {
        let Entry { command, is_in_project, .. } = self.first;
        if *is_in_project && command.program.is_absolute() {
            return Some("it names paths that a teammate's machine lacks".to_owned());
        }
        let policy = Policy::load(command.policy_in(&self.site.project)).ok()?;
        handlers_for(self.owner, &policy, &command.line).into_iter().find_map(|(event, needed)| {
            match self.entries.iter().find(|entry| entry.event == event) {
                None => Some(format!("it has no entry for `{event}`")),
                Some(entry) if covers(&entry.handler, &needed) => None,
                Some(_) => Some(format!("its entry for `{event}` is out of date")),
            }
        })
    }
}

/// A user may add fields to a handler, and may raise its timeout.
fn covers(handler: &Json, needed: &Json) -> bool {
    needed.as_object().into_iter().flatten().all(|(key, needed)| {
        let is_longer = |given: &Json| needed.is_u64() && given.as_u64() > needed.as_u64();
        handler.get(key).is_some_and(|given| given == needed || is_longer(given))
    })
}

fn is_on_machine(agent: Agent, site: &Site) -> bool {
    agent.protocol().settings.user_folder(site).is_dir() || can_start(Path::new(agent.name()))
}

/// Whether a shell would find the program.
pub fn can_start(program: &Path) -> bool {
    let mut program = program.as_os_str().to_owned();
    if !program.to_string_lossy().ends_with(env::consts::EXE_SUFFIX) {
        program.push(env::consts::EXE_SUFFIX);
    }
    // Joined to a folder, an absolute path stays as it is.
    let folders = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&folders).any(|folder| folder.join(&program).is_file())
}

async fn try_lookup(policy: &LoadedPolicy, lookup: &Lookup) -> Result<&'static str, String> {
    if is_local(lookup) {
        if lookup.name.starts_with("git_") && !can_start(Path::new("git")) {
            return Err("`git` is not on the PATH".to_owned());
        }
        return Ok("the hook answers it");
    }
    if !lookup.is_live() {
        let advice = match lookup.tool {
            Some(_) => "give its `tool` a `server`",
            None => "give it an `sql` or `http` source",
        };
        return Err(format!("a hook cannot answer it: {advice}"));
    }
    policy.probe(lookup).await.map(|()| "its source answers").map_err(|error| error.message)
}
