//! A replay's totals as people read them in a terminal.

use std::io::{self, Write};

use anstyle::Style;
use forestall_audit::wording::counted;
use forestall_audit::{Summary, Tally};
use forestall_core::Timestamp;
use forestall_expr::shorten;

use crate::commands::recordings::place;
use crate::terminal::{self, BAD, BOLD, CAUTION, DIM, Plain};

pub(super) fn print(summary: &Summary, skipped: usize, now: Option<Timestamp>) -> io::Result<()> {
    let out = &mut terminal::out();
    for gate in &summary.gates {
        let name = Plain(&gate.name);
        let calls = counted(gate.calls, if gate.is_finish { "turn" } else { "call" });
        writeln!(out, "{BOLD}{name}{BOLD:#} judged {calls}")?;
        print_tally(out, "stopped", BAD, &gate.stopped)?;
        print_tally(out, "warned of", CAUTION, &gate.warned)?;
        print_tally(out, "could not evaluate", CAUTION, &gate.errors)?;
        writeln!(out)?;
    }
    if !summary.lacked.is_empty() {
        writeln!(out, "{BOLD}Facts that the replay lacked{BOLD:#}")?;
        for (lookup, lacked) in &summary.lacked {
            let times = counted(lacked.count, "time");
            let first = lacked.first.key().to_string();
            writeln!(out, "  {}: {times}, first {}", Plain(lookup), Plain(&first))?;
        }
        writeln!(out, "  Give `--state FILE`, and each of these lookups a `snapshot` path.\n")?;
    }
    if !summary.stale.is_empty() {
        writeln!(out, "{BOLD}Facts that may have been out of date{BOLD:#}")?;
        for (lookup, stale) in &summary.stale {
            let times = counted(stale.count, "time");
            writeln!(
                out,
                "  {}: {times}, first {}",
                Plain(lookup),
                Plain(&stale.first.to_string())
            )?;
        }
        writeln!(
            out,
            "  A lookup's `returned_by` and `changed_by` say what its tools do to a record.\n"
        )?;
    }
    writeln!(out, "Time used: {}.", time_used(summary, now))?;
    write!(
        out,
        "{BOLD}{} in {}: {} stopped, {} with a warning only, {} could not be evaluated.{BOLD:#}",
        counted(summary.calls, "call"),
        counted(summary.conversations, "conversation"),
        summary.stopped,
        summary.warned,
        summary.errored,
    )?;
    if summary.finishes > 0 {
        let turns = counted(summary.finishes, "turn");
        write!(out, " Sent back at the end of {} of {turns}.", summary.sent_back)?;
    }
    if skipped > 0 {
        write!(out, " Skipped {}.", counted(skipped, "conversation"))?;
    }
    writeln!(out)
}

fn time_used(summary: &Summary, now: Option<Timestamp>) -> String {
    let recorded = summary.recorded_times.map(|(first, last)| {
        if first == last {
            format!("as recorded, {first}")
        } else {
            format!("as recorded, {first} to {last}")
        }
    });
    match (now, recorded, summary.undated) {
        (Some(now), ..) => format!("{now}, from `--now`"),
        (None, None, _) => "the present, because none is recorded".to_owned(),
        (None, Some(recorded), 0) => recorded,
        (None, Some(recorded), _) => format!("{recorded}, and the present where none is"),
    }
}

fn print_tally(out: &mut impl Write, verb: &str, style: Style, tally: &Tally) -> io::Result<()> {
    if tally.count > 0 {
        writeln!(out, "  {style}{verb} {}{style:#}", tally.count)?;
    }
    for example in &tally.examples {
        let args = shorten(&example.call.args.to_string(), 70).to_string();
        writeln!(out, "    {} {}", Plain(&example.call.tool), Plain(&args))?;
        writeln!(out, "      {}", Plain(&shorten(example.message.trim(), 400)))?;
        let place = place(example.task.as_deref(), &example.session, example.index);
        writeln!(out, "      {DIM}{}{DIM:#}", Plain(&place))?;
    }
    Ok(())
}
