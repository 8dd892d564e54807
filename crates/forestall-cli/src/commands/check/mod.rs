//! `forestall check`: answers each line before it reads the next.

mod line;

use std::collections::HashMap;
use std::io::{BufReader, Write};
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use forestall_core::{Call, Decision, Session, Totals};
use forestall_runtime::lookups::BlockingLookups;
use forestall_traces::input::Input;
use serde_json::json;

use self::line::Line;
use crate::exit::Exit;
use crate::flags::{PolicyFlags, StateFlags};
use crate::terminal::{self, BOLD, CAUTION, Plain};

#[derive(Debug, Args)]
pub(crate) struct Check {
    #[command(flatten)]
    policy: PolicyFlags,
    /// A call on each line: `tool`, `args`, and optional `session`, `context`, `result`, `ok`, `now`
    #[arg(default_value = "-")]
    calls: PathBuf,
    #[command(flatten)]
    state: StateFlags,
    /// Print a line of JSON for each call
    #[arg(long)]
    json: bool,
}

impl Check {
    pub(crate) fn run(self) -> Result<Exit> {
        let policy = self.policy.load()?;
        let state = self.state.state()?;
        let now = self.state.now(&policy)?;
        let lookups = BlockingLookups::new(&policy, state.as_ref())?;
        let input = Input::named(&self.calls);
        let mut reader = BufReader::new(input.open()?);
        let mut sessions = HashMap::new();
        let totals = Totals::new();
        let mut exit = Exit::Clean;
        for number in 1_u64.. {
            let line = match line::read(&mut reader).map_err(|why| input.unreadable(why))? {
                None => break,
                Some(Ok(bytes)) if bytes.trim_ascii().is_empty() => continue,
                Some(bytes) => bytes.and_then(|bytes| Line::parse(&bytes, &policy, now)),
            };
            let Line { call, session, result } = match line {
                Ok(line) => line,
                Err(why) => {
                    self.refuse(&why.context(format!("{input}, line {number}")))?;
                    exit = Exit::CouldNotRun;
                    continue;
                }
            };
            let session = match session {
                Some(id) => sessions
                    .entry(id)
                    .or_insert_with_key(|id| Session::new(id).with_totals(&totals)),
                None => &mut Session::default().with_totals(&totals),
            };
            let decision = lookups.decide(&call, session);
            session.record_result(&decision, result);
            if self.json { terminal::json_line(&decision) } else { print(&call, &decision) }?;
            exit = exit.max(decision.verdict.into());
        }
        Ok(exit)
    }

    /// A program that waits for its answer still gets a line, with no verdict.
    fn refuse(&self, why: &anyhow::Error) -> std::io::Result<()> {
        terminal::report_failure(why);
        if self.json {
            let errors = [json!({"gate": null, "rule": null, "message": format!("{why:#}")})];
            let answer = json!({"verdict": null, "gate": null, "message": null, "errors": errors});
            terminal::json_line(&answer)?;
        }
        Ok(())
    }
}

fn print(call: &Call, decision: &Decision) -> std::io::Result<()> {
    let mut out = terminal::out();
    writeln!(out, "{} {}", terminal::verdict(decision.verdict), Plain(&call.tool))?;
    let blocked =
        decision.gate.iter().zip(&decision.message).filter(|_| !decision.verdict.proceeds());
    for (gate, message) in blocked {
        writeln!(out, "         {BOLD}{gate}{BOLD:#}: {}", Plain(message))?;
    }
    for warning in &decision.warnings {
        let gate = &warning.gate;
        let message = Plain(&warning.message);
        writeln!(out, "         {BOLD}{gate}{BOLD:#} warns: {message}")?;
    }
    for error in &decision.errors {
        writeln!(
            out,
            "         {CAUTION}error{CAUTION:#} in {}",
            Plain(&terminal::with_cause(error))
        )?;
    }
    Ok(())
}
