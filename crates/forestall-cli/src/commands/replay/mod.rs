//! `forestall replay`: what the gates would have stopped in recorded conversations.

mod flips;

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anstyle::Style;
use anyhow::{Result, ensure};
use clap::Args;
use forestall::internal::shorten;
use forestall::{GateError, Policy, Timestamp, Verdict};
use forestall_audit::wording::counted;
use forestall_audit::{Conversation, Replayed, Replayer, Summary, Tally, Transcript};
use forestall_runtime::store::Store;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use serde::Serialize;

use crate::exit::Exit;
use crate::flags::{self, PolicyFlags, StateFlags};
use crate::terminal::{self, BAD, BOLD, CAUTION, DIM, Plain};

/// Work that ends sooner than this shows no progress bar.
const LONG_WORK: Duration = Duration::from_millis(500);

#[derive(Debug, Args)]
#[command(mut_arg("traces", |traces| traces.required(false).required_unless_present("store")))]
pub(crate) struct Replay {
    #[command(flatten)]
    policy: PolicyFlags,
    #[command(flatten)]
    recordings: Recordings,
    /// List the decisions in this store that the policy would flip
    #[arg(long, value_name = "PATH_OR_URL", conflicts_with = "traces")]
    store: Option<String>,
    /// How many examples to show for each gate
    #[arg(long, value_name = "N", default_value_t = 3, conflicts_with = "json")]
    examples: usize,
    /// Print a line of JSON for each of the agent's calls
    #[arg(long)]
    json: bool,
}

impl Replay {
    pub(crate) fn run(self) -> Result<Exit> {
        let policy = self.policy.load()?;
        if let Some(store) = self.store()? {
            super::block_on(flips::report(&policy, &store, self.json))?;
            return Ok(Exit::Clean);
        }
        // A bar would be drawn through lines of JSON on the same terminal.
        let progress = !(self.json && io::stdout().is_terminal());
        let mut summary = Summary::new(&policy, self.examples);
        let skipped = self.recordings.replay(&policy, Detail::Verdicts, progress, |replayed| {
            summary.add(&replayed);
            if self.json {
                print_json(&replayed)?;
            }
            Ok(())
        })?;
        if !self.json {
            print_summary(&summary, skipped, self.recordings.state.now(&policy)?)?;
        }
        Ok(Exit::Clean)
    }

    /// The store to replay, whether `--store` names it or it stands in place of a recording.
    fn store(&self) -> Result<Option<Store>> {
        let Recordings { traces, state, skip_tasks } = &self.recordings;
        let as_trace = || Some(traces.iter().find(|path| is_sqlite(path))?.display().to_string());
        let Some(location) = self.store.clone().or_else(as_trace) else { return Ok(None) };
        ensure!(traces.len() <= 1, "`{location}` is a store, which is replayed on its own");
        ensure!(
            state.state.is_none() && state.now.is_none() && skip_tasks.is_empty(),
            "`--state`, `--now` and `--skip-tasks` do not apply to a store, \
             whose decisions keep their own facts and time"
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

/// The recordings to replay, and the world that they took place in.
#[derive(Debug, Args)]
pub(crate) struct Recordings {
    /// Recorded conversations as JSON or JSON Lines, or `-` for standard input
    #[arg(value_name = "TRACE", required = true)]
    traces: Vec<PathBuf>,
    #[command(flatten)]
    state: StateFlags,
    /// Leave out the conversations of these benchmark tasks
    #[arg(long, value_name = "2,7", value_delimiter = ',')]
    skip_tasks: Vec<String>,
}

/// How much a replay keeps of each decision.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Detail {
    Verdicts,
    /// The verdicts, and the facts that they rest on.
    Facts,
}

enum Fate<'r> {
    Replayed(Box<Replayed>),
    Skipped(&'r str),
}

impl Recordings {
    /// Gives `each` the replayed conversations in order, and returns how many were skipped.
    pub(crate) fn replay(
        &self,
        policy: &Policy,
        detail: Detail,
        progress: bool,
        mut each: impl FnMut(Replayed) -> Result<()>,
    ) -> Result<usize> {
        let (now, state) = (self.state.now(policy)?, self.state.state()?);
        let (clock, explain) = (Timestamp::now(), detail == Detail::Facts);
        let replayer = Replayer { policy, state: state.as_ref(), now, clock, explain };
        let work = |conversation| match self.skipped_task(&conversation) {
            Some(task) => Ok(Fate::Skipped(task)),
            None => replayer.replay(conversation).map(|done| Fate::Replayed(Box::new(done))),
        };
        let mut unmatched: BTreeSet<_> = self.skip_tasks.iter().map(|task| task.trim()).collect();
        let bar = self.hidden_bar()?;
        let (mut conversations, mut skipped, mut undated) = (0, 0, 0);
        for path in &self.traces {
            let (name, before) = (path.display().to_string(), conversations);
            let (skipped_before, mut calls) = (skipped, 0);
            for outcome in Transcript::new(&name, bar.wrap_read(flags::open(path)?)).map(work) {
                match outcome? {
                    Fate::Replayed(conversation) => {
                        calls += conversation.calls.len();
                        undated += undated_calls(&conversation);
                        each(*conversation)?;
                    }
                    Fate::Skipped(task) => {
                        unmatched.remove(task);
                        skipped += 1;
                    }
                }
                conversations += 1;
                if progress && bar.is_hidden() && bar.elapsed() > LONG_WORK {
                    bar.set_draw_target(ProgressDrawTarget::stderr());
                }
                bar.set_message(counted(conversations, "conversation"));
            }
            ensure!(conversations > before, "`{name}` holds no conversations");
            if calls == 0 && skipped == skipped_before {
                bar.suspend(|| terminal::warn(format!("`{name}` has no tool calls by the agent")));
            }
        }
        drop(bar);
        for task in unmatched {
            terminal::warn(format!("`--skip-tasks`: no conversation has the task `{task}`"));
        }
        if undated > 0 {
            let calls = counted(undated, "call");
            terminal::warn(format!(
                "{calls} had no recorded time, so `now` was the present; set it with `--now`"
            ));
        }
        Ok(skipped)
    }

    fn skipped_task(&self, conversation: &Conversation) -> Option<&str> {
        let mut tasks = self.skip_tasks.iter().map(|task| task.trim());
        tasks.find(|task| conversation.task.as_deref() == Some(task))
    }

    /// The size of a pipe is unknown, so it gets a spinner.
    fn hidden_bar(&self) -> Result<ProgressBar> {
        let size =
            |path: &PathBuf| Some(path.metadata().ok().filter(std::fs::Metadata::is_file)?.len());
        let total: Option<u64> = self.traces.iter().map(size).sum();
        let template = match total {
            Some(_) => "{wide_bar} {bytes}/{total_bytes}, {msg}, {eta} left",
            None => "{spinner} {bytes}, {msg}",
        };
        Ok(ProgressBar::with_draw_target(total, ProgressDrawTarget::hidden())
            .with_style(ProgressStyle::with_template(template)?)
            .with_finish(ProgressFinish::AndClear))
    }
}

/// How many calls a gate judged at the present time, for want of any other.
fn undated_calls(replayed: &Replayed) -> usize {
    replayed.calls.iter().filter(|call| call.undated && !call.trace.gates.is_empty()).count()
}

#[derive(Serialize)]
struct Line<'a> {
    session: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    task: Option<&'a str>,
    index: usize,
    tool: &'a str,
    fired: Vec<&'a str>,
    errors: &'a [GateError],
    verdict: Verdict,
    message: Option<&'a str>,
}

fn print_json(replayed: &Replayed) -> io::Result<()> {
    replayed.calls.iter().enumerate().try_for_each(|(index, call)| {
        terminal::json_line(&Line {
            session: &replayed.conversation.id,
            task: replayed.conversation.task.as_deref(),
            index,
            tool: &call.call.tool,
            fired: call.trace.fired().map(|outcome| outcome.gate.as_str()).collect(),
            errors: &call.decision.errors,
            verdict: call.decision.verdict,
            message: call.decision.message.as_deref(),
        })
    })
}

fn print_summary(summary: &Summary, skipped: usize, now: Option<Timestamp>) -> io::Result<()> {
    let out = &mut terminal::out();
    for gate in &summary.gates {
        let (name, calls) = (Plain(&gate.name), counted(gate.calls, "call"));
        writeln!(out, "{BOLD}{name}{BOLD:#} judged {calls}")?;
        print_tally(out, "stopped", BAD, &gate.stopped)?;
        print_tally(out, "warned of", CAUTION, &gate.warned)?;
        print_tally(out, "could not evaluate", CAUTION, &gate.errors)?;
        writeln!(out)?;
    }
    if !summary.lacked.is_empty() {
        writeln!(out, "{BOLD}Facts that the replay lacked{BOLD:#}")?;
        for (lookup, lacked) in &summary.lacked {
            let (times, first) = (counted(lacked.count, "time"), lacked.first.to_string());
            writeln!(out, "  {}: {times}, first {}", Plain(lookup), Plain(&first))?;
        }
        writeln!(out, "  Give `--state FILE`, and each of these lookups a `snapshot` path.\n")?;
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

/// Where a call stands in the recordings.
pub(crate) fn place(task: Option<&str>, session: &str, index: usize) -> String {
    let task = task.map(|task| format!("task {task}, ")).unwrap_or_default();
    format!("{task}session {session}, call {index}")
}
