//! One module for each command.

mod approve;
mod audit;
mod check;
mod compare;
mod completions;
mod contracts;
mod coverage;
mod demo;
mod doctor;
mod eval;
mod experiment;
mod explain;
mod hook;
mod init;
mod install;
mod lint;
mod log;
mod proxy;
mod recordings;
mod replay;
mod report;
mod schema;
mod serve;
mod status;
mod test;

use anyhow::Result;
use clap::Subcommand;

use crate::exit::Exit;

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Show the gates at work on a built-in example
    Demo,
    /// Write a first policy from tool definitions, an MCP server or an example
    Init(init::Init),
    /// Find a policy's mistakes before it runs
    Lint(lint::Lint),
    /// Decide tool calls given as JSON Lines
    Check(check::Check),
    /// Show what the gates would have stopped in recorded conversations
    Replay(replay::Replay),
    /// Score each gate against the actions that tasks expect
    Audit(audit::Audit),
    /// Run a live model on scripted tasks, with and without gates
    Experiment(Box<experiment::ExperimentCommand>),
    /// Compare benchmark arms that ran with and without gates
    Compare(compare::Compare),
    /// Run a policy's test cases
    Test(test::Test),
    /// Show which sentences of the document behind a policy its gates enforce
    Coverage(coverage::Coverage),
    /// Try one expression
    Eval(eval::Eval),
    /// Check that an agent's status routes somewhere
    Status(status::Status),
    /// Check that a registry, its prompts and its schemas agree
    Contracts(contracts::Contracts),
    /// Gate an MCP server
    Proxy(Box<proxy::Proxy>),
    /// Serve both kinds of gate over HTTP
    Serve(Box<serve::Serve>),
    /// Gate a coding agent, such as Claude Code or Codex CLI
    Hook(hook::Hook),
    /// Check that coding agents would really run the hook in this folder
    Doctor(doctor::Doctor),
    /// Answer the calls that are held for a person
    Approve(approve::Approve),
    /// Read the decision log
    Log(log::Log),
    /// Show how a stored decision was reached
    Explain(explain::Explain),
    /// Say which gates deserve to be enforced, from the decision log
    Report(report::ReportCommand),
    /// Print the JSON Schema of a policy file
    Schema,
    /// Print a script that completes commands in a shell
    Completions(completions::Completions),
}

impl Command {
    pub(crate) fn run(self) -> Result<Exit> {
        match self {
            Self::Demo => demo::run(),
            Self::Init(command) => command.run(),
            Self::Schema => schema::run(),
            Self::Completions(command) => command.run(),
            Self::Lint(command) => command.run(),
            Self::Check(command) => command.run(),
            Self::Experiment(command) => command.run(),
            Self::Compare(command) => command.run(),
            Self::Test(command) => command.run(),
            Self::Coverage(command) => command.run(),
            Self::Eval(command) => command.run(),
            Self::Status(command) => command.run(),
            Self::Contracts(command) => command.run(),
            Self::Proxy(command) => command.run(),
            Self::Explain(command) => command.run(),
            Self::Serve(command) => command.run(),
            Self::Hook(command) => command.run(),
            Self::Doctor(command) => command.run(),
            Self::Approve(command) => command.run(),
            Self::Log(command) => command.run(),
            Self::Report(command) => command.run(),
            Self::Replay(command) => command.run(),
            Self::Audit(command) => command.run(),
        }
    }
}

/// Runs asynchronous work on this thread, which starts faster than a pool.
fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let done = runtime.block_on(work);
    // A read of standard input may never return.
    runtime.shutdown_background();
    done
}
