//! `forestall contracts`: the status gate's static half.

use std::env;
use std::io::{self, Write};

use anyhow::Result;
use clap::Args;
use forestall_authoring::contracts::{self, Cause, ContractReport, WarnedStatus};
use forestall_store::Store;

use crate::exit::Exit;
use crate::flags::RegistryFlags;
use crate::terminal::{self, BOLD, Plain};

#[derive(Debug, Args)]
pub(crate) struct Contracts {
    #[command(flatten)]
    registry: RegistryFlags,
    /// Also sort the warn-mode entries of this store [default: `$FORESTALL_STORE`, once it exists]
    #[arg(long, value_name = "PATH_OR_URL")]
    store: Option<String>,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    /// Print the routing graph as Mermaid, and check nothing
    #[arg(long, conflicts_with_all = ["json", "schema", "store"])]
    mermaid: bool,
    /// Print this agent's vocabulary as a JSON Schema, and check nothing
    #[arg(long, value_name = "AGENT", conflicts_with = "store")]
    schema: Option<String>,
}

impl Contracts {
    pub(crate) fn run(self) -> Result<Exit> {
        let gate = self.registry.load()?;
        if self.mermaid {
            writeln!(terminal::out(), "{}", contracts::mermaid(&gate))?;
            return Ok(Exit::Clean);
        }
        if let Some(agent) = &self.schema {
            let schema = contracts::output_schema(&gate, agent)?;
            writeln!(io::stdout(), "{schema:#}")?;
            return Ok(Exit::Clean);
        }
        let mut report = contracts::check(&gate, self.registry.now(&gate)?)?;
        if let Some(store) = self.store(&mut report.notes)? {
            super::block_on(async { Ok(report.triage(&gate, &store).await?) })?;
        }
        if self.json {
            terminal::json_line(&report)?;
        } else {
            print(&report, &mut terminal::out())?;
        }
        Ok(if report.findings.is_empty() { Exit::Clean } else { Exit::Findings })
    }

    /// The store to review, or a note on why there is none. The environment's may be unwritten yet.
    fn store(&self, notes: &mut Vec<String>) -> Result<Option<Store>> {
        let location = self.store.clone().or_else(|| env::var("FORESTALL_STORE").ok());
        let Some(location) = location.filter(|location| !location.is_empty()) else {
            notes.push("no `--store` is given, so no warnings were reviewed".to_owned());
            return Ok(None);
        };
        let is_absent = Store::at(Some(&location))?.path().is_some_and(|path| !path.exists());
        if is_absent && self.store.is_none() {
            notes.push(format!(
                "there is no store at `{location}` yet, so no warnings were reviewed"
            ));
            return Ok(None);
        }
        Ok(Some(Store::existing(Some(&location))?))
    }
}

fn print(report: &ContractReport, out: &mut impl Write) -> io::Result<()> {
    terminal::findings(&report.findings, out)?;
    if let Some(warnings) = &report.warnings {
        print_warnings(warnings, out)?;
    }
    terminal::notes_and_count(&report.notes, report.findings.len(), out)
}

fn print_warnings(warnings: &[WarnedStatus], out: &mut impl Write) -> io::Result<()> {
    if warnings.is_empty() {
        return writeln!(out, "The store has no warnings about these agents.");
    }
    let mut cause = None;
    for warned in warnings {
        if cause.replace(warned.cause) != Some(warned.cause) {
            let heading = match warned.cause {
                Cause::Drift => "drift: fix the files",
                Cause::Disobedience => "disobedience: the gate is right",
                Cause::Unsorted => "unsorted: configure these agents' prompts",
                Cause::Resolved => "resolved: now allowed",
            };
            writeln!(out, "{BOLD}{heading}{BOLD:#}")?;
        }
        let WarnedStatus { count, agent, status, taught_at, .. } = warned;
        let line = format!("{count:6}  {agent}  `{status}`  {}", taught_at.join(", "));
        writeln!(out, "{}", Plain(line.trim_end()))?;
    }
    writeln!(out)
}
