//! The arguments and the progress bar that `replay`, `audit` and `init` share.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;
use forestall_audit::wording::counted;
use forestall_audit::{Recordings, Replayed, Replayer};
use forestall_core::{Policy, Timestamp};
use forestall_traces::input::Input;
use forestall_traces::{Tasks, Transcript, files_in, join_spans, read_with_parents};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use crate::flags::{SkipFlag, StateFlags};

/// Work that ends sooner than this shows no progress bar.
const LONG_WORK: Duration = Duration::from_millis(500);

/// The recordings to replay, and the world that they took place in.
#[derive(Debug, Args)]
pub(super) struct RecordingFlags {
    /// Recorded conversations as JSON or JSON Lines, folders of them, or `-` for standard input
    #[arg(value_name = "TRACE", required = true)]
    pub(super) traces: Vec<PathBuf>,
    #[command(flatten)]
    pub(super) state: StateFlags,
    #[command(flatten)]
    pub(super) skip: SkipFlag,
}

/// How a command wants its replay.
#[derive(Clone, Copy)]
pub(super) struct ReplayOptions<'a> {
    pub(super) tasks: Option<&'a Tasks>,
    /// Keeps the facts that each verdict rests on.
    pub(super) explain: bool,
    pub(super) show_progress: bool,
}

/// What a replay leaves to be said.
pub(super) struct ReplayNotes {
    pub(super) skipped: usize,
    pub(super) warnings: Vec<String>,
}

/// A file of recordings, or a pipe.
struct Trace {
    path: PathBuf,
    /// Whether it was found in a folder, and so may be no recording.
    is_found: bool,
    /// Of a pipe that has to be read twice.
    copy: Option<File>,
}

impl Trace {
    /// What one argument stands for.
    fn all_in(path: &Path, is_read_twice: bool) -> Result<Vec<Self>> {
        if !path.is_dir() {
            return Ok(vec![Self::new(path, is_read_twice)?]);
        }
        let files = files_in(path)?;
        ensure!(!files.is_empty(), "`{}` holds no `.json` or `.jsonl` files", path.display());
        Ok(files.into_iter().map(|path| Self { path, is_found: true, copy: None }).collect())
    }

    fn new(path: &Path, is_read_twice: bool) -> Result<Self> {
        let input = Input::named(path);
        if !is_read_twice || input.size().is_some() {
            return Ok(Self { path: path.to_owned(), is_found: false, copy: None });
        }
        let mut copy = tempfile::tempfile()?;
        io::copy(&mut input.open()?, &mut copy).map_err(|why| input.unreadable(why))?;
        Ok(Self { path: path.to_owned(), is_found: false, copy: Some(copy) })
    }

    fn open(&self, bar: &ProgressBar) -> Result<Transcript<impl Read + use<>>> {
        let input = Input::named(&self.path);
        let text: Box<dyn Read> = match self.copy.as_ref().map(File::try_clone).transpose()? {
            Some(mut copy) => {
                copy.rewind()?;
                Box::new(copy)
            }
            None => Box::new(input.open()?),
        };
        Ok(Transcript::new(self.path.to_string_lossy(), bar.wrap_read(text))
            .with_size(input.size())
            .with_path(input.size().and(Some(&self.path)))
            .optional(self.is_found))
    }
}

impl RecordingFlags {
    /// Gives `each` the replayed conversations, in order.
    pub(super) fn replay(
        &self,
        policy: &Policy,
        ReplayOptions { tasks, explain, show_progress }: ReplayOptions<'_>,
        mut each: impl FnMut(Replayed) -> Result<()>,
    ) -> Result<ReplayNotes> {
        let now = self.state.now(policy)?;
        let state = self.state.state()?;
        let clock = Timestamp::now();
        let replayer = Replayer { policy, state: state.as_ref(), tasks, now, clock, explain };
        let mut recordings = Recordings::new(replayer, &self.skip.skip_tasks);
        let mut conversations = 0;
        let reads_twice = !policy.totals().is_empty();
        let traces = self.traces.iter().map(|path| Trace::all_in(path, reads_twice));
        let mut traces: Vec<_> =
            traces.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
        let subagents = read_with_parents(traces.iter().map(|trace| trace.path.as_path()));
        traces.retain(|trace| !subagents.contains(&trace.path));
        let bar = Self::hidden_bar(&traces)?;
        if reads_twice {
            recordings.count_totals(join_spans(
                traces.iter().map(|it| it.open(&ProgressBar::hidden())),
            ))?;
        }
        for transcript in join_spans(traces.iter().map(|trace| trace.open(&bar))) {
            recordings.replay(transcript?, |replayed| {
                if show_progress && bar.is_hidden() && bar.elapsed() > LONG_WORK {
                    bar.set_draw_target(ProgressDrawTarget::stderr());
                }
                conversations += 1;
                bar.set_message(counted(conversations, "conversation"));
                each(replayed)
            })?;
        }
        ensure!(conversations + recordings.skipped() > 0, "no file there holds a conversation");
        Ok(ReplayNotes { skipped: recordings.skipped(), warnings: recordings.warnings() })
    }

    /// The size of a pipe is unknown, so it gets a spinner.
    fn hidden_bar(traces: &[Trace]) -> Result<ProgressBar> {
        let total: Option<u64> = traces.iter().map(|it| Input::named(&it.path).size()).sum();
        let template = match total {
            Some(_) => "{wide_bar} {bytes}/{total_bytes}, {msg}, {eta} left",
            None => "{spinner} {bytes}, {msg}",
        };
        Ok(ProgressBar::with_draw_target(total, ProgressDrawTarget::hidden())
            .with_style(ProgressStyle::with_template(template)?)
            .with_finish(ProgressFinish::AndClear))
    }
}

/// Gives `each` the conversations in `traces`, read as a replay reads them but judged by no gate.
pub(super) fn read_unjudged(
    traces: &[PathBuf],
    each: impl FnMut(Replayed) -> Result<()>,
) -> Result<ReplayNotes> {
    let flags = RecordingFlags {
        traces: traces.to_vec(),
        // With a time of its own, a replay has no need to understand the recorded ones.
        state: StateFlags { state: None, now: Some(Timestamp::UNIX_EPOCH.to_string()) },
        skip: SkipFlag { skip_tasks: Vec::new() },
    };
    let options = ReplayOptions { tasks: None, explain: false, show_progress: true };
    flags.replay(&Policy::from_yaml("version: 1")?, options, each)
}

/// Where a call stands in the recordings.
pub(super) fn place(task: Option<&str>, session: &str, index: usize) -> String {
    let task = task.map(|task| format!("task {task}, ")).unwrap_or_default();
    format!("{task}session {session}, call {index}")
}
