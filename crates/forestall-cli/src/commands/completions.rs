//! `forestall completions`: a script that completes commands and flags in a shell.

use std::io::Write;

use anyhow::Result;
use clap::{Args, CommandFactory};
use clap_complete::Shell;

use crate::exit::Exit;
use crate::{Arguments, terminal};

#[derive(Debug, Args)]
pub(crate) struct Completions {
    /// The shell that will load the script
    shell: Shell,
}

impl Completions {
    pub(crate) fn run(self) -> Result<Exit> {
        // The generator panics if it cannot write, as to a closed pipe.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Arguments::command(), "forestall", &mut script);
        terminal::out().write_all(&script)?;
        Ok(Exit::Clean)
    }
}
