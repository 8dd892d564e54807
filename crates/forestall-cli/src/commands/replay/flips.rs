//! `forestall replay` on a store: the past decisions that a policy would flip.

use std::io::{self, Write};

use anyhow::Result;
use forestall::Policy;
use forestall_audit::wording::counted;
use forestall_audit::{Change, Reviewed, review};
use forestall_runtime::lookups::Redefined;
use forestall_runtime::store::{Filter, Kind, Record, Store};
use serde_json::json;

use crate::commands::log;
use crate::terminal::{self, BOLD, CAUTION, Plain};

pub(super) async fn report(policy: &Policy, store: &Store, json: bool) -> Result<()> {
    // Decisions that arrive meanwhile are left out, so that a busy store's replay ends.
    let mut filter = Filter { kind: Some(Kind::Tool), ..Filter::default() };
    filter.before_id = Some(store.newest(&filter, 1).await?.first().map_or(0, |last| last.id + 1));
    let (mut decisions, mut flipped, mut unjudged) = (0, 0, 0);
    let mut redefined = Redefined::default();
    loop {
        let page = store.oldest(&filter, log::PAGE).await?;
        let Some(last) = page.last() else { break };
        filter.after_id = Some(last.id);
        for record in &page {
            let Some(reviewed) = review(policy, store, record, &mut redefined).await? else {
                continue;
            };
            decisions += 1;
            match reviewed.change {
                Change::Same => continue,
                Change::Flipped => flipped += 1,
                Change::Unjudged(_) => unjudged += 1,
            }
            if json { print_json(record, &reviewed) } else { print(record, &reviewed) }?;
        }
    }
    if !json {
        writeln!(
            terminal::out(),
            "{BOLD}{}, each at its stored time: {flipped} would flip, {unjudged} cannot be judged.{BOLD:#}",
            counted(decisions, "decision"),
        )?;
    }
    Ok(())
}

fn print_json(record: &Record, reviewed: &Reviewed) -> io::Result<()> {
    let (change, decision, why) = match &reviewed.change {
        Change::Unjudged(gap) => ("unjudged", None, Some(gap.to_string())),
        _ => ("flipped", Some(&reviewed.decision), None),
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
        "errors": reviewed.decision.errors,
        "why": why,
    }))
}

fn print(record: &Record, Reviewed { decision, change }: &Reviewed) -> io::Result<()> {
    log::print(record)?;
    let out = &mut terminal::out();
    if let Change::Unjudged(gap) = change {
        return writeln!(
            out,
            "       {CAUTION}cannot be judged{CAUTION:#}: {}\n",
            Plain(&gap.to_string())
        );
    }
    write!(out, "       {BOLD}would be {}{BOLD:#}", decision.verdict)?;
    if let Some((gate, message)) = decision.gate.as_ref().zip(decision.message.as_ref()) {
        write!(out, " by {}: {}", Plain(gate), Plain(message))?;
    }
    for error in &decision.errors {
        write!(out, "\n       with an {CAUTION}error{CAUTION:#} in {}", Plain(&error.to_string()))?;
    }
    writeln!(out, "\n")
}
