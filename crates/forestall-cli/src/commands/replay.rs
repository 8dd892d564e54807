//! `forestall replay`: what the gates would have stopped in recorded conversations.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::time::Duration;

use anstyle::Style;
use anyhow::{Result, ensure};
use clap::Args;
use forestall::internal::shorten;
use forestall::{GateError, Policy, Timestamp, Verdict};
use forestall_audit::{Conversation, Replayed, Replayer, Summary, Tally, Transcript};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use serde::Serialize;

use crate::exit::Exit;
use crate::flags::{self, PolicyFlags, StateFlags};
use crate::terminal::{self, BAD, BOLD, CAUTION, DIM, Plain};

/// Work that ends sooner than this shows no progress bar.
const LONG_WORK: Duration = Duration::from_millis(500);

#[derive(Debug, Args)]
pub(crate) struct Replay {
    #[command(flatten)]
    policy: PolicyFlags,
    #[command(flatten)]
    recordings: Recordings,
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
        // A bar would be drawn through lines of JSON on the same terminal.
        let progress = !(self.json && io::stdout().is_terminal());
        let mut summary = Summary::new(&policy, self.examples);
        let skipped = self.recordings.replay(&policy, progress, |replayed| {
            summary.add(&replayed);
            if self.json {
                print_json(&replayed)?;
            }
            Ok(())
        })?;
        if !self.json {
            print_summary(&summary, skipped)?;
        }
        if summary.undated > 0 {
            let calls = counted(summary.undated, "call");
            terminal::warn(format!(
                "{calls} had no recorded time, so `now` was the present; set it with `--now`"
            ));
        }
        Ok(Exit::Clean)
    }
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

impl Recordings {
    /// Gives `each` the replayed conversations in order, and returns how many were skipped.
    pub(crate) fn replay(
        &self,
        policy: &Policy,
        progress: bool,
        mut each: impl FnMut(Replayed) -> Result<()>,
    ) -> Result<usize> {
        let (now, state) = (self.state.now(policy)?, self.state.state()?);
        let clock = Timestamp::now();
        let replayer = Replayer { policy, state: state.as_ref(), now, clock, explain: false };
        let work = |conversation| {
            (!self.skips(&conversation)).then(|| replayer.replay(conversation)).transpose()
        };
        let bar = self.hidden_bar()?;
        let (mut conversations, mut skipped) = (0, 0);
        for path in &self.traces {
            let (name, before) = (path.display().to_string(), conversations);
            for outcome in Transcript::new(&name, bar.wrap_read(flags::open(path)?)).map(work) {
                match outcome? {
                    Some(conversation) => each(conversation)?,
                    None => skipped += 1,
                }
                conversations += 1;
                if progress && bar.is_hidden() && bar.elapsed() > LONG_WORK {
                    bar.set_draw_target(ProgressDrawTarget::stderr());
                }
                bar.set_message(counted(conversations, "conversation"));
            }
            ensure!(conversations > before, "`{name}` holds no conversations");
        }
        Ok(skipped)
    }

    fn skips(&self, conversation: &Conversation) -> bool {
        self.skip_tasks.iter().any(|task| conversation.task.as_deref() == Some(task.trim()))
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

fn print_summary(summary: &Summary, skipped: usize) -> io::Result<()> {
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
    write!(
        out,
        "{BOLD}{} in {}: {} stopped, {} with a warning only.{BOLD:#}",
        counted(summary.calls, "call"),
        counted(summary.conversations, "conversation"),
        summary.stopped,
        summary.warned,
    )?;
    if skipped > 0 {
        write!(out, " Skipped {}.", counted(skipped, "conversation"))?;
    }
    writeln!(out)
}

fn print_tally(out: &mut impl Write, verb: &str, style: Style, tally: &Tally) -> io::Result<()> {
    if tally.count > 0 {
        writeln!(out, "  {style}{verb} {}{style:#}", tally.count)?;
    }
    for example in &tally.examples {
        let args = shorten(&example.call.args.to_string(), 70).to_string();
        writeln!(out, "    {} {}", Plain(&example.call.tool), Plain(&args))?;
        writeln!(out, "      {}", Plain(&shorten(example.message.trim(), 400)))?;
        let task = example.task.as_ref().map(|task| format!("task {task}, ")).unwrap_or_default();
        let place = format!("{task}session {}, call {}", example.session, example.index);
        writeln!(out, "      {DIM}{}{DIM:#}", Plain(&place))?;
    }
    Ok(())
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
