//! `forestall replay`: what the gates would have stopped in recorded conversations.

mod flips;
mod summary;
mod target;

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::Args;
use forestall_audit::html::{PageExamples, ReplayPage};
use forestall_audit::{Replayed, Summary};
use forestall_core::{GateError, Verdict};
use forestall_store::Store;
use serde::Serialize;

use self::target::Target;
use super::recordings::{RecordingFlags, ReplayOptions};
use crate::exit::Exit;
use crate::flags::{self, PolicyFlags};
use crate::terminal;

#[derive(Debug, Args)]
#[command(mut_arg("traces", |traces| traces.required(false).required_unless_present("store")))]
#[command(
    override_usage = "forestall replay [OPTIONS] <POLICY> <TRACE>...\n       forestall replay [OPTIONS] <POLICY> --store <PATH_OR_URL>"
)]
pub(crate) struct Replay {
    #[command(flatten)]
    policy: PolicyFlags,
    #[command(flatten)]
    recordings: RecordingFlags,
    /// List the decisions in this store that the policy would flip
    #[arg(long, value_name = "PATH_OR_URL", conflicts_with = "traces")]
    store: Option<String>,
    /// How many examples to show for each gate
    #[arg(long, value_name = "N", default_value_t = 3, conflicts_with = "json")]
    examples: usize,
    /// Print a line of JSON for each of the agent's calls
    #[arg(long)]
    json: bool,
    /// Also write the report to this file, as one self-contained page
    #[arg(long, value_name = "FILE", conflicts_with = "store")]
    html: Option<PathBuf>,
    /// Put the decisions into this store, to review them and get each gate's precision
    #[arg(long, value_name = "PATH_OR_URL", conflicts_with = "store")]
    into: Option<String>,
}

impl Replay {
    pub(crate) fn run(self) -> Result<Exit> {
        let policy = self.policy.load()?;
        if let Some(store) = self.store()? {
            super::block_on(flips::report(&policy, &store, self.json))?;
            return Ok(Exit::Clean);
        }
        // A bar would be drawn through lines of JSON on the same terminal.
        let show_progress = !(self.json && io::stdout().is_terminal());
        let explain = self.html.is_some() || self.into.is_some();
        let options = ReplayOptions { tasks: None, explain, show_progress };
        let mut summary = Summary::new(&policy, self.examples.max(self.html.iter().len()));
        let mut examples = PageExamples::default();
        let mut target = self.into.as_deref().map(Target::open).transpose()?;
        let notes = self.recordings.replay(&policy, options, |replayed| {
            summary.add(&replayed);
            if self.html.is_some() {
                examples.add(&replayed);
            }
            if self.json {
                print_json(&replayed)?;
            }
            target.iter_mut().try_for_each(|target| target.add(&replayed, &policy))
        })?;
        if let Some(path) = &self.html {
            let page =
                ReplayPage { summary: &summary, examples: &examples, warnings: &notes.warnings };
            flags::write(path, &page)?;
        }
        notes.warnings.iter().for_each(terminal::warn);
        if !self.json {
            summary::print(&summary, notes.skipped, self.recordings.state.now(&policy)?)?;
            target.iter().try_for_each(Target::print)?;
        }
        Ok(Exit::Clean)
    }

    /// The store to replay, whether `--store` names it or it stands in place of a recording.
    fn store(&self) -> Result<Option<Store>> {
        let RecordingFlags { traces, state, skip } = &self.recordings;
        let as_trace = || Some(traces.iter().find(|path| is_sqlite(path))?.display().to_string());
        let Some(location) = self.store.clone().or_else(as_trace) else { return Ok(None) };
        ensure!(traces.len() <= 1, "`{location}` is a store, which is replayed on its own");
        ensure!(
            state.state.is_none() && state.now.is_none() && skip.skip_tasks.is_empty(),
            "`--state`, `--now` and `--skip-tasks` do not apply to a store, \
             whose decisions keep their own facts and time"
        );
        ensure!(
            self.html.is_none() && self.into.is_none(),
            "`--html` and `--into` need recordings, not a store"
        );
        Ok(Some(Store::existing(Some(&location))?))
    }
}

/// A pipe is not looked into, because what is read from it is gone.
fn is_sqlite(path: &Path) -> bool {
    let mut header = [0; 16];
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut header)).is_ok()
        && header == *b"SQLite format 3\0"
}

#[derive(Serialize)]
struct Line<'a> {
    session: &'a str,
    task: Option<&'a str>,
    index: usize,
    tool: &'a str,
    fired: Vec<&'a str>,
    not_judged: Vec<&'a str>,
    errors: &'a [GateError],
    verdict: Verdict,
    message: Option<&'a str>,
}

fn print_json(replayed: &Replayed) -> io::Result<()> {
    replayed.in_order().try_for_each(|(index, call)| {
        terminal::json_line(&Line {
            session: &replayed.conversation.id,
            task: replayed.conversation.task.as_deref(),
            index,
            tool: &call.call.tool,
            fired: call.trace.fired().map(|outcome| outcome.gate.as_str()).collect(),
            not_judged: call.not_judged().collect(),
            errors: &call.decision.errors,
            verdict: call.decision.verdict,
            message: call.decision.message.as_deref(),
        })
    })
}
