//! One module for each command.

mod check;
mod demo;
mod replay;

use anyhow::Result;
use clap::Subcommand;

use crate::exit::Exit;

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Show the gates at work on a built-in example
    Demo,
    /// Decide tool calls given as JSON Lines
    Check(check::Check),
    /// Show what the gates would have stopped in recorded conversations
    Replay(replay::Replay),
}

impl Command {
    pub(crate) fn run(self) -> Result<Exit> {
        match self {
            Self::Demo => demo::run(),
            Self::Check(command) => command.run(),
            Self::Replay(command) => command.run(),
        }
    }
}
