//! The arguments and the progress bar that `replay` and `audit` share.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use forestall_audit::input::Input;
use forestall_audit::wording::counted;
use forestall_audit::{Recordings, Replayed, Replayer, Transcript};
use forestall_core::{Policy, Timestamp};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use crate::flags::{SkipFlag, StateFlags};

/// Work that ends sooner than this shows no progress bar.
const LONG_WORK: Duration = Duration::from_millis(500);

/// The recordings to replay, and the world that they took place in.
#[derive(Debug, Args)]
pub(super) struct RecordingFlags {
    /// Recorded conversations as JSON or JSON Lines, or `-` for standard input
    #[arg(value_name = "TRACE", required = true)]
    pub(super) traces: Vec<PathBuf>,
    #[command(flatten)]
    pub(super) state: StateFlags,
    #[command(flatten)]
    pub(super) skip: SkipFlag,
}

/// How a command wants its replay.
#[derive(Clone, Copy)]
pub(super) struct ReplayOptions {
    /// Keeps the facts that each verdict rests on.
    pub(super) explain: bool,
    pub(super) show_progress: bool,
}

/// What a replay leaves to be said.
pub(super) struct ReplayNotes {
    pub(super) skipped: usize,
    pub(super) warnings: Vec<String>,
}

impl RecordingFlags {
    /// Gives `each` the replayed conversations, in order.
    pub(super) fn replay(
        &self,
        policy: &Policy,
        ReplayOptions { explain, show_progress }: ReplayOptions,
        mut each: impl FnMut(Replayed) -> Result<()>,
    ) -> Result<ReplayNotes> {
        let now = self.state.now(policy)?;
        let state = self.state.state()?;
        let clock = Timestamp::now();
        let replayer = Replayer { policy, state: state.as_ref(), now, clock, explain };
        let mut recordings = Recordings::new(replayer, &self.skip.skip_tasks);
        let bar = self.hidden_bar()?;
        let mut conversations = 0;
        for path in &self.traces {
            let input = Input::named(path);
            let transcript = Transcript::new(path.to_string_lossy(), bar.wrap_read(input.open()?));
            recordings.replay(transcript.with_size(input.size()), |replayed| {
                if show_progress && bar.is_hidden() && bar.elapsed() > LONG_WORK {
                    bar.set_draw_target(ProgressDrawTarget::stderr());
                }
                conversations += 1;
                bar.set_message(counted(conversations, "conversation"));
                each(replayed)
            })?;
        }
        Ok(ReplayNotes { skipped: recordings.skipped(), warnings: recordings.warnings() })
    }

    /// The size of a pipe is unknown, so it gets a spinner.
    fn hidden_bar(&self) -> Result<ProgressBar> {
        let total: Option<u64> = self.traces.iter().map(|path| Input::named(path).size()).sum();
        let template = match total {
            Some(_) => "{wide_bar} {bytes}/{total_bytes}, {msg}, {eta} left",
            None => "{spinner} {bytes}, {msg}",
        };
        Ok(ProgressBar::with_draw_target(total, ProgressDrawTarget::hidden())
            .with_style(ProgressStyle::with_template(template)?)
            .with_finish(ProgressFinish::AndClear))
    }
}

/// Where a call stands in the recordings.
pub(super) fn place(task: Option<&str>, session: &str, index: usize) -> String {
    let task = task.map(|task| format!("task {task}, ")).unwrap_or_default();
    format!("{task}session {session}, call {index}")
}
