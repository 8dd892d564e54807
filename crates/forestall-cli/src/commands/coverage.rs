//! `forestall coverage`: the document behind a policy, with what its gates make of each sentence.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use clap::Args;
use forestall_audit::wording::counted;
use forestall_authoring::coverage::{self, Citations, Counts, CoveredPassage, Status};

use crate::exit::Exit;
use crate::flags::{self, PolicyFlags, SourceFlag};
use crate::terminal::{self, BAD, BOLD, CAUTION, DIM, GOOD, Plain};

/// Fits the longest status, and a gap.
const MARGIN: usize = 11;

#[derive(Debug, Args)]
pub(crate) struct Coverage {
    #[command(flatten)]
    policy: PolicyFlags,
    #[command(flatten)]
    source: SourceFlag,
    /// Show only the uncovered sentences, and fail if there are any
    #[arg(long)]
    uncovered: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// Also write the document to this file, as one self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

impl Coverage {
    pub(crate) fn run(self) -> Result<Exit> {
        let policy = self.policy.load()?;
        let citations = Citations::of(policy.root(), &self.source.read()?);
        if let Some(url) = citations.unread.first() {
            bail!("the source {url} is not fetched: save it, and pass `--source FILE`");
        }
        let coverage = coverage::Coverage::of(&policy, citations)?;
        ensure!(!coverage.documents.is_empty(), "the policy names no document under `source`");
        if let Some(path) = &self.html {
            flags::write(path, &coverage.page())?;
        }
        if self.json { terminal::json_line(&coverage) } else { self.print(&coverage) }?;
        let fails = self.uncovered && coverage.counts.uncovered > 0;
        Ok(if fails { Exit::Findings } else { Exit::Clean })
    }

    fn print(&self, coverage: &coverage::Coverage) -> io::Result<()> {
        let out = &mut terminal::out();
        for document in &coverage.documents {
            let file = Plain(&document.file);
            if !self.uncovered {
                writeln!(out, "{DIM}{file}{DIM:#}")?;
            }
            for passage in &document.passages {
                if !self.uncovered {
                    print_passage(out, passage)?;
                } else if passage.status == Some(Status::Uncovered) {
                    writeln!(out, "{DIM}{file}:{}{DIM:#}  {}", passage.line, Plain(&passage.text))?;
                }
            }
        }
        let Counts { enforced, warned, waived, uncovered } = coverage.counts;
        let all = counted(coverage.counts.sentences(), "sentence");
        let counts =
            format!("{enforced} enforced, {warned} warned, {waived} waived, {uncovered} uncovered");
        writeln!(out, "\n{BOLD}{all}: {counts}{BOLD:#}")
    }
}

fn print_passage(out: &mut impl Write, passage: &CoveredPassage) -> io::Result<()> {
    let text = Plain(&passage.text);
    if passage.heading.is_some() {
        return writeln!(out, "\n{:MARGIN$}{BOLD}{text}{BOLD:#}", "");
    }
    let style = match passage.status {
        Some(Status::Enforced) => GOOD,
        Some(Status::Warned) => CAUTION,
        Some(Status::Uncovered) => BAD,
        Some(Status::Waived) | None => DIM,
    };
    let status = passage.status.map(Status::as_str).unwrap_or_default();
    let indent = "  ".repeat(passage.depth);
    write!(out, "{style}{status:MARGIN$}{style:#}{indent}{text}")?;
    for note in passage.gates().into_iter().chain(passage.reasons.iter().map(String::as_str)) {
        write!(out, "  {DIM}[{}]{DIM:#}", Plain(note))?;
    }
    writeln!(out)
}
