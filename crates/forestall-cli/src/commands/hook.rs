//! `forestall hook`: the gates as a coding agent's hook.

use std::io;
use std::path::Path;

use anyhow::Result;
use clap::{ArgGroup, Args};
use encoding_rs_io::DecodeReaderBytes;
use forestall_core::{Policy, Timestamp};
use forestall_hook::{Agent, Invocation, Reply, Team, last_loaded};
use forestall_runtime::Gatekeeper;
use forestall_store::Store;

use super::install;
use crate::exit::Exit;
use crate::flags::{PolicyFlags, StateFlags, StoreFlags};
use crate::terminal::{self, Plain};

#[derive(Debug, Args)]
#[command(group(ArgGroup::new("edit").conflicts_with_all(["agent", "in_project", "only", "without", "state", "now"])))]
pub(crate) struct Hook {
    #[command(flatten)]
    policy: PolicyFlags,
    /// The agent in whose settings the hook stands [default: told from the payload]
    #[arg(long, value_name = "NAME")]
    agent: Option<Agent>,
    /// Take relative paths from the nearest folder that has the agent's settings
    #[arg(long)]
    in_project: bool,
    #[arg(long, value_name = "AGENT", group = "edit", help = format!("Add the hook to an agent's settings in the current folder: {}", Agent::names()))]
    install: Option<Agent>,
    /// Take the hook out of an agent's settings
    #[arg(long, value_name = "AGENT", group = "edit")]
    uninstall: Option<Agent>,
    /// Edit the home folder's settings, which hold for every project
    #[arg(long, requires = "edit")]
    user: bool,
    /// Also send each decision to a team's `forestall serve`, with the token in `FORESTALL_AGENT_TOKEN`
    #[arg(long, value_name = "URL")]
    send_to: Option<Team>,
    #[command(flatten)]
    state: StateFlags,
    #[command(flatten)]
    store: StoreFlags,
}

impl Hook {
    pub(crate) fn run(mut self) -> Result<Exit> {
        if let Some(agent) = self.install {
            let store = self.store.store.as_deref();
            return install::add(agent, self.user, &self.policy, store, self.send_to.as_ref());
        }
        if let Some(agent) = self.uninstall {
            return install::remove(agent, self.user, &self.policy.policy);
        }
        let invocation = Invocation::read(DecodeReaderBytes::new(io::stdin().lock()), self.agent);
        if self.in_project {
            (self.policy.policy, self.store.store) =
                invocation.in_project(&self.policy.policy, self.store.store.as_deref());
        }
        let reply = self.answer(&invocation).unwrap_or_else(|why| {
            invocation.answer_broken(&self.policy.policy, &format!("{why:#}"))
        });
        match reply {
            Reply::Answer { output, notice } => {
                if let Some(notice) = notice {
                    terminal::complain(Plain(&notice));
                }
                terminal::json_line(&output)?;
                Ok(Exit::Clean)
            }
            Reply::Refusal(reason) => {
                terminal::complain(Plain(&reason));
                Ok(Exit::Findings)
            }
        }
    }

    fn answer(&self, invocation: &Invocation) -> Result<Reply> {
        super::block_on(async {
            let store = self.store.open().map(Store::inline);
            // Opening a file takes about as long as compiling, and is done on another thread.
            let opening = async {
                let file = store.as_ref().ok().filter(|it| it.path().is_some_and(Path::exists))?;
                file.ping().await.ok()
            };
            let (_, loaded) = tokio::join!(biased; opening, async { self.policy_in_force() });
            let (policy, warning) = loaded?;
            let now = self.state.now(&policy)?.unwrap_or_else(Timestamp::now);
            let keeper = Gatekeeper::new(store?).with_state(self.state.state()?);
            Ok(invocation
                .answer(keeper, policy, now, warning.as_deref(), self.send_to.as_ref())
                .await)
        })
    }

    /// The policy or, with a warning for the user, the last version of it that loaded.
    fn policy_in_force(&self) -> Result<(Policy, Option<String>)> {
        let PolicyFlags { policy: file, only, without } = &self.policy;
        match self.policy.load() {
            Ok(policy) => {
                save_copy(file, &policy);
                Ok((policy, None))
            }
            Err(why) => {
                let Some(mut policy) = last_loaded::restore(file) else { return Err(why) };
                policy.select(only, without)?;
                let warning =
                    format!("an edit did not load, so the version before it stays: {why:#}");
                Ok((policy, Some(warning)))
            }
        }
    }
}

/// Without a copy the gates still work, but a broken edit would block every call.
pub(super) fn save_copy(file: &Path, policy: &Policy) {
    if let Err(why) = last_loaded::save(file, policy) {
        terminal::warn(format_args!("no copy of the policy could be kept: {why}"));
    }
}
