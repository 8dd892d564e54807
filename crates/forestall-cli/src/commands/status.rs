//! `forestall status`: the gate on one agent's status.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Args, ValueEnum};
use forestall_core::admission::EmittedStatus;
use forestall_core::{Mode, Reason, StatusDecision, StatusGate, Verdict};
use forestall_runtime::{AdmittedStatus, Gatekeeper, Ticket};
use forestall_store::Store;
use forestall_traces::input::Input;

use crate::exit::Exit;
use crate::flags::{RegistryFlags, StoreFlags};
use crate::terminal::{self, Plain};

#[derive(Debug, Args)]
pub(crate) struct Status {
    #[command(flatten)]
    registry: RegistryFlags,
    /// The agent's id in the registry
    #[arg(long, value_name = "ID")]
    agent: String,
    /// The status that it emitted
    #[arg(long = "status", value_name = "STATUS", allow_hyphen_values = true)]
    emitted: Option<String>,
    /// Take the status from the agent's JSON output (`-` for standard input)
    #[arg(long, value_name = "FILE", conflicts_with = "emitted")]
    output: Option<PathBuf>,
    /// Count rejections per agent in this run, and escalate at the cap
    #[arg(long, value_name = "ID", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    run: Option<String>,
    /// Override the configured mode
    #[arg(long)]
    mode: Option<ModeFlag>,
    #[command(flatten)]
    store: StoreFlags,
    /// Print the decision as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum ModeFlag {
    Off,
    Warn,
    Enforce,
}

impl Status {
    pub(crate) fn run(self) -> Result<Exit> {
        let gate = self.registry.load()?;
        let gate = match self.mode {
            Some(ModeFlag::Off) => gate.with_mode(Mode::Off),
            Some(ModeFlag::Warn) => gate.with_mode(Mode::Warn),
            Some(ModeFlag::Enforce) => gate.with_mode(Mode::Enforce),
            None => gate,
        };
        let status = match &self.output {
            Some(path) => status_in_output(&gate, path)?,
            None => self.emitted,
        };
        let at = self.registry.now(&gate)?;
        let emitted =
            EmittedStatus { gate: &gate, agent: &self.agent, status: status.as_deref(), at };
        let ticket = Ticket::of_status(self.run.as_deref(), None);
        let keeper = Gatekeeper::new(Store::at_or_failing(self.store.store.as_deref()));
        let AdmittedStatus { decision, store_failure, .. } =
            super::block_on(async { Ok(keeper.admit_status(emitted, &ticket).await?) })?;
        // The verdict does not depend on the store, so a broken store must not stop the pipeline.
        if let Some(why) = store_failure {
            terminal::warn(format_args!("the decision was neither logged nor counted: {why}"));
        }
        report(&decision, self.json)?;
        warn_if_unrouted(&gate, &decision);
        Ok(decision.verdict.into())
    }
}

/// Only `enforce` may stop a pipeline over what an agent wrote.
fn status_in_output(gate: &StatusGate, path: &Path) -> Result<Option<String>> {
    match Input::named(path).json() {
        Ok(output) => Ok(gate.status_of(&output)),
        Err(why) if why.is_in_content() && gate.mode() != Mode::Enforce => {
            terminal::warn(why);
            Ok(None)
        }
        Err(why) => Err(why.into()),
    }
}

/// A rejection has said so already, and no run waits for an observer.
fn warn_if_unrouted(gate: &StatusGate, decision: &StatusDecision) {
    if matches!(decision.reason, Reason::Allowed | Reason::UnknownAgent)
        && let Some(status) = &decision.status
        && gate.is_dead_end(status)
    {
        let status = forestall_expr::shorten(status, 120);
        terminal::warn(format_args!(
            "`{status}` passes, but nothing consumes it and it is not terminal: the pipeline stops here."
        ));
    }
}

fn report(decision: &StatusDecision, json: bool) -> std::io::Result<()> {
    match &decision.message {
        Some(message) if !decision.verdict.proceeds() => terminal::complain(Plain(message)),
        Some(message) => terminal::warn(message),
        None => {}
    }
    if json {
        return terminal::json_line(decision);
    }
    match (decision.verdict, &decision.event) {
        (_, Some(event)) => writeln!(terminal::out(), "{}", Plain(event)),
        (Verdict::Reject, _) => Ok(()),
        (Verdict::Warn, _) => {
            writeln!(terminal::out(), "{} (warn mode)", Reason::Rejected.as_str())
        }
        _ => writeln!(terminal::out(), "{}", decision.reason.as_str()),
    }
}
