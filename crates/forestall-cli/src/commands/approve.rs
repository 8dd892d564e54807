//! `forestall approve`: answering held calls at a terminal.

use std::io::{self, IsTerminal, Write};

use anyhow::{Result, ensure};
use clap::Args;
use forestall_core::record::{Entry, Record};
use forestall_store::Store;

use crate::exit::Exit;
use crate::flags::StoreFlags;
use crate::terminal::{self, BOLD, DIM, Plain};

const LISTED: u32 = 200;

#[derive(Debug, Args)]
pub(crate) struct Approve {
    #[command(flatten)]
    store: StoreFlags,
}

impl Approve {
    pub(crate) fn run(self) -> Result<Exit> {
        // An agent that runs it, as it may when it reads the name, must not answer for the user.
        ensure!(io::stdin().is_terminal(), "only a person can approve, at a terminal");
        super::block_on(async { answer_each(&self.store.existing()?).await })?;
        Ok(Exit::Clean)
    }
}

async fn answer_each(store: &Store) -> Result<()> {
    let waiting = store.waiting(LISTED).await?;
    if waiting.is_empty() {
        writeln!(terminal::out(), "No call waits for approval.")?;
    }
    let user = ["USER", "USERNAME"].into_iter().find_map(|name| std::env::var(name).ok());
    for id in waiting.iter().rev().map(|request| request.decision) {
        let Some(record) = store.decision(id).await? else { continue };
        let Some(approves) = ask(&record)? else { continue };
        let outcome = match (store.answer(id, approves, user.as_deref(), None).await?, approves) {
            (false, _) => "It has lapsed, or somebody else has answered.",
            (true, true) => "Approved. Tell the agent to repeat the call.",
            (true, false) => "Refused.",
        };
        writeln!(terminal::out(), "{outcome}\n")?;
    }
    Ok(())
}

/// `None` leaves the call waiting.
fn ask(Record { at, session, entry, .. }: &Record) -> io::Result<Option<bool>> {
    let Entry::Tool(call) = entry else { return Ok(None) };
    let out = &mut terminal::out();
    writeln!(
        out,
        "{DIM}{at:.0}, session {}{DIM:#}",
        Plain(session.as_deref().unwrap_or_default())
    )?;
    writeln!(out, "{BOLD}{}{BOLD:#} {}", Plain(&call.tool), Plain(&call.args.to_string()))?;
    for message in call.trace.fired().filter_map(|gate| gate.message.as_ref()) {
        writeln!(out, "{}", Plain(message.trim()))?;
    }
    write!(out, "Approve it? Type y or n, or nothing to pass: ")?;
    out.flush()?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(match answer.trim().to_lowercase().as_str() {
        "y" | "yes" => Some(true),
        "n" | "no" => Some(false),
        _ => None,
    })
}
