//! `forestall hook --install` and `--uninstall`.

use std::io::Write;
use std::path::{Path, PathBuf, absolute};

use anyhow::{Context, Result};
use forestall_hook::{Agent, Edited, Installation, Team, can_start};

use super::hook::save_copy;
use crate::exit::Exit;
use crate::flags::PolicyFlags;
use crate::terminal::{self, Plain};

pub(super) fn add(
    agent: Agent,
    for_user: bool,
    flags: &PolicyFlags,
    store: Option<&str>,
    team: Option<&Team>,
) -> Result<Exit> {
    let policy = &flags.load()?;
    let named = store.filter(|store| !store.is_empty());
    let file = named.filter(|at| !at.contains("://"));
    if file != named {
        terminal::warn(
            "a store's URL may hold a password, so it is not written to the settings: set `FORESTALL_STORE` for the agent",
        );
    }
    let store = file.map(absolute).transpose()?;
    let project = project(for_user)?;
    let policy_file = &flags.policy.canonicalize()?;
    save_copy(policy_file, policy);
    let installation = Installation { agent, project: project.as_deref(), policy_file };
    let Edited { settings, changed } = installation.add(policy, store.as_deref(), team)?;
    let done = if changed { "Installed the hook in" } else { "The hook is already in" };
    writeln!(terminal::out(), "{done} {}", Plain(&settings.to_string_lossy()))?;
    if let Some(step) = installation.next_step().filter(|_| changed) {
        writeln!(terminal::out(), "{step} `forestall doctor` checks that.")?;
    }
    if let Some(project) = &project {
        warn_unless_portable(project, [policy_file].into_iter().chain(&store));
    }
    if let Some(lookup) = policy.lookups().iter().find(|lookup| lookup.tool.is_some()) {
        terminal::warn(format_args!(
            "a hook cannot call the agent's tools, so the lookup `{}` will fail: give it a `server`, or put the policy behind `forestall proxy`",
            lookup.name
        ));
    }
    Ok(Exit::Clean)
}

/// The policy need not load, or even exist any more.
pub(super) fn remove(agent: Agent, for_user: bool, policy: &Path) -> Result<Exit> {
    let project = project(for_user)?;
    let policy_file = &policy.canonicalize().or_else(|_| absolute(policy))?;
    let installation = Installation { agent, project: project.as_deref(), policy_file };
    let Edited { settings, changed } = installation.remove()?;
    let done = if changed { "Removed the hook from" } else { "The hook is not in" };
    writeln!(terminal::out(), "{done} {}", Plain(&settings.to_string_lossy()))?;
    Ok(Exit::Clean)
}

/// `None` for the user's own settings. Those in the home folder are never a project's.
fn project(for_user: bool) -> Result<Option<PathBuf>> {
    let home = std::env::home_dir();
    if for_user {
        return home.context("there is no home folder").map(|_| None);
    }
    let folder = std::env::current_dir()?.canonicalize()?;
    let is_home = home.is_some_and(|home| home.canonicalize().is_ok_and(|home| home == folder));
    Ok((!is_home).then_some(folder))
}

fn warn_unless_portable<'f>(project: &Path, files: impl Iterator<Item = &'f PathBuf>) {
    for file in files.filter(|file| !file.starts_with(project)) {
        terminal::warn(format_args!(
            "`{}` is outside the project, so the entry will not work for a teammate",
            file.display()
        ));
    }
    if !can_start(Path::new("forestall")) {
        terminal::warn(
            "`forestall` is not on the PATH, where the agent will look for it: add it, or install with `--user`",
        );
    }
}
