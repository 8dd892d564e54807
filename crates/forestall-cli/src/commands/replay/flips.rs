//! `forestall replay` on a store: the past decisions that a policy would flip.

use std::io::{self, Write};

use anyhow::Result;
use forestall_audit::flips::{Change, Counts, Flips, Redecided};
use forestall_audit::wording::counted;
use forestall_core::Policy;
use forestall_core::record::Record;
use forestall_store::Store;
use serde_json::json;

use crate::commands::log;
use crate::terminal::{self, BOLD, CAUTION, Plain};

pub(super) async fn report(policy: &Policy, store: &Store, json: bool) -> Result<()> {
    let mut flips = Flips::start(policy, store).await?;
    while let Some((record, redecided)) = flips.next().await? {
        if json { print_json(&record, &redecided) } else { print(&record, &redecided) }?;
    }
    if !json {
        let Counts { decisions, flipped, unjudged } = flips.counts();
        writeln!(
            terminal::out(),
            "{BOLD}{}, each at its stored time: {flipped} would flip, {unjudged} cannot be judged.{BOLD:#}",
            counted(decisions, "decision"),
        )?;
    }
    Ok(())
}

fn print_json(record: &Record, redecided: &Redecided) -> io::Result<()> {
    let (change, decision, why) = match &redecided.change {
        Change::Unjudged(gap) => ("unjudged", None, Some(gap.to_string())),
        _ => ("flipped", Some(&redecided.decision), None),
    };
    terminal::json_line(&json!({
        "id": record.id,
        "session": record.session,
        "tool": record.entry.subject(),
        "change": change,
        "was": record.entry.verdict(),
        "verdict": decision.map(|decision| decision.verdict),
        "gate": decision.map(|decision| &decision.gate),
        "message": decision.map(|decision| &decision.message),
        "errors": redecided.decision.errors,
        "why": why,
    }))
}

fn print(record: &Record, Redecided { decision, change }: &Redecided) -> io::Result<()> {
    log::print(record)?;
    let out = &mut terminal::out();
    if let Change::Unjudged(gap) = change {
        return writeln!(
            out,
            "       {CAUTION}cannot be judged{CAUTION:#}: {}\n",
            Plain(&gap.to_string())
        );
    }
    write!(out, "       {BOLD}now: {}{BOLD:#}", decision.verdict)?;
    if let Some((gate, message)) = decision.gate.as_ref().zip(decision.message.as_ref()) {
        write!(out, " by {}: {}", Plain(gate), Plain(message))?;
    }
    for error in &decision.errors {
        write!(out, "\n       with an {CAUTION}error{CAUTION:#} in {}", Plain(&error.to_string()))?;
    }
    writeln!(out, "\n")
}
