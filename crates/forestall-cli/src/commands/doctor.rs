//! `forestall doctor`: whether coding agents are really gated in this folder.

use std::io::Write;

use anyhow::Result;
use clap::Args;
use forestall_hook::{Agent, Check, Health};

use crate::exit::Exit;
use crate::flags::StoreFlags;
use crate::terminal::{self, BAD, DIM, GOOD, Plain};

#[derive(Debug, Args)]
pub(crate) struct Doctor {
    /// Check only this agent, which must have a hook [default: each one on this machine]
    #[arg(long, value_name = "NAME")]
    agent: Option<Agent>,
    #[command(flatten)]
    store: StoreFlags,
    /// Print each check as a line of JSON
    #[arg(long)]
    json: bool,
}

impl Doctor {
    pub(crate) fn run(self) -> Result<Exit> {
        let doctor = forestall_hook::Doctor {
            folder: &std::env::current_dir()?,
            agent: self.agent,
            store: self.store.store.as_deref(),
        };
        let checks = super::block_on(async { Ok(doctor.examine().await) })?;
        for check in &checks {
            if self.json { terminal::json_line(check) } else { print(check) }?;
        }
        let has_problem = checks.iter().any(|check| check.health == Health::Problem);
        Ok(if has_problem { Exit::Findings } else { Exit::Clean })
    }
}

fn print(Check { subject, health, message }: &Check) -> std::io::Result<()> {
    let (style, word) = match health {
        Health::Ok => (GOOD, "ok"),
        Health::Problem => (BAD, "problem"),
        Health::Skipped => (DIM, "skipped"),
    };
    writeln!(terminal::out(), "{style}{word:8}{style:#} {subject:8} {}", Plain(message))
}
