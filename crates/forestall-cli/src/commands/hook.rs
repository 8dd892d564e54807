//! `forestall hook`: the gates as a coding agent's hook.

use std::io::{self, Write};
use std::path::{Path, absolute};

use anyhow::{Context, Result};
use clap::Args;
use encoding_rs_io::DecodeReaderBytes;
use forestall_core::{Policy, Timestamp};
use forestall_hook::{Agent, Installation, Installed, Invocation, Reply, last_loaded};
use forestall_runtime::Gatekeeper;

use crate::exit::Exit;
use crate::flags::{PolicyFlags, StateFlags, StoreFlags};
use crate::terminal::{self, Plain};

#[derive(Debug, Args)]
pub(crate) struct Hook {
    #[command(flatten)]
    policy: PolicyFlags,
    /// The agent that runs the hook: claude, codex, gemini or cursor [default: told from the payload]
    #[arg(long, value_name = "NAME")]
    agent: Option<Agent>,
    /// Add the hook to this agent's settings in the current folder
    #[arg(long, value_name = "AGENT", conflicts_with_all = ["agent", "only", "without", "state", "now"])]
    install: Option<Agent>,
    /// Install in the home folder's settings, for every project
    #[arg(long, requires = "install")]
    user: bool,
    #[command(flatten)]
    state: StateFlags,
    #[command(flatten)]
    store: StoreFlags,
}

impl Hook {
    pub(crate) fn run(self) -> Result<Exit> {
        if let Some(agent) = self.install {
            return self.install(agent);
        }
        let invocation = Invocation::read(DecodeReaderBytes::new(io::stdin().lock()), self.agent);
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
        let (policy, warning) = self.policy_in_force()?;
        let now = self.state.now(&policy)?.unwrap_or_else(Timestamp::now);
        super::block_on(async {
            let keeper = Gatekeeper::new(self.store.open()?).with_state(self.state.state()?);
            Ok(invocation.answer(keeper, policy, now, warning.as_deref()).await)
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

    fn install(&self, agent: Agent) -> Result<Exit> {
        let policy = &self.policy.load()?;
        let named = self.store.store.as_deref().filter(|store| !store.is_empty());
        let file = named.filter(|at| !at.contains("://"));
        if file != named {
            terminal::warn(
                "a store's URL may hold a password, so it is not written to the settings: set `FORESTALL_STORE` for the agent",
            );
        }
        let store = file.map(absolute).transpose()?;
        let folder = if self.user {
            std::env::home_dir().context("there is no home folder")?
        } else {
            std::env::current_dir()?
        };
        let policy_file = &self.policy.policy.canonicalize()?;
        save_copy(policy_file, policy);
        let installation = Installation {
            agent,
            program: &std::env::current_exe()?,
            policy,
            policy_file,
            store: store.as_deref(),
        };
        let Installed { settings, changed } = installation.apply(&folder)?;
        let done = if changed { "Installed the hook in" } else { "The hook is already in" };
        writeln!(terminal::out(), "{done} {}", Plain(&settings.to_string_lossy()))?;
        if changed && agent == Agent::Codex {
            writeln!(terminal::out(), "Codex skips it until you trust it in `/hooks`.")?;
        }
        if let Some(lookup) = policy.lookups().iter().find(|lookup| lookup.tool.is_some()) {
            terminal::warn(format_args!(
                "a hook cannot call tools, so the lookup `{}` will fail: put a policy for an MCP server behind `forestall proxy`",
                lookup.name
            ));
        }
        Ok(Exit::Clean)
    }
}

/// Without a copy the gates still work, but a broken edit would block every call.
fn save_copy(file: &Path, policy: &Policy) {
    if let Err(why) = last_loaded::save(file, policy) {
        terminal::warn(format_args!("no copy of the policy could be kept: {why}"));
    }
}
