//! The `forestall` command: arguments and printing. The work is done in the libraries.

mod commands;
mod exit;
mod flags;
mod logging;
mod terminal;

use std::process::ExitCode;

use clap::Parser;

use crate::commands::Command;
use crate::exit::Exit;

/// Deterministic gates for LLM agents.
#[derive(Debug, Parser)]
#[command(name = "forestall", version, after_help = exit::HELP)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

fn main() -> ExitCode {
    let exit = match Arguments::try_parse() {
        Ok(arguments) => arguments.command.run().unwrap_or_else(|error| {
            terminal::report_failure(&error);
            Exit::CouldNotRun
        }),
        // Clap's own code for a usage error is 2, which would read as a rejection.
        Err(usage) if usage.print().is_err() || usage.use_stderr() => Exit::CouldNotRun,
        Err(_) => Exit::Clean,
    };
    forestall_runtime::lookups::close_servers();
    exit.into()
}
