//! Which recorded verdicts a mutant would change.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use forestall_audit::Replayed;
use forestall_audit::wording::counted;
use forestall_core::{Policy, Verdict};
use forestall_traces::input::Input;
use serde::Serialize;

use crate::commands::recordings::{RecordingFlags, ReplayOptions};
use crate::flags::{SkipFlag, StateFlags};
use crate::terminal;

const OPTIONS: ReplayOptions<'_> =
    ReplayOptions { tasks: None, explain: false, show_progress: false };

#[derive(Debug, Args)]
pub(super) struct TraceFlags {
    /// Say which surviving changes would change a verdict in these recordings
    #[arg(long, value_name = "FILE_OR_FOLDER", num_args = 1.., requires = "mutate")]
    traces: Vec<PathBuf>,
    /// For the recordings: a snapshot that answers the lookups' `snapshot` paths
    #[arg(long, value_name = "FILE", requires = "traces")]
    state: Option<PathBuf>,
    /// For the recordings: the time that rules see as `now`, such as 2024-05-15T15:00:00
    #[arg(long, value_name = "TIME", requires = "traces")]
    now: Option<String>,
}

/// Recordings, with the verdicts that the unchanged policy gives their calls.
pub(super) struct Baseline {
    recordings: RecordingFlags,
    verdicts: Vec<Verdict>,
}

/// The recorded calls on which a mutant's verdict differs.
#[derive(Default, Serialize)]
pub(super) struct Flips {
    pub(super) calls: usize,
    /// The first of them.
    pub(super) example: Option<Flip>,
}

#[derive(Serialize)]
pub(super) struct Flip {
    pub(super) session: String,
    pub(super) task: Option<String>,
    pub(super) index: usize,
    pub(super) tool: String,
    pub(super) was: Verdict,
    pub(super) verdict: Verdict,
}

impl Baseline {
    /// `None` if there are no recordings.
    pub(super) fn replay(flags: TraceFlags, policy: &Policy) -> Result<Option<Self>> {
        let TraceFlags { traces, state, now } = flags;
        if traces.is_empty() {
            return Ok(None);
        }
        for path in traces.iter().chain(&state) {
            let is_pipe = match Input::named(path) {
                Input::Standard => true,
                Input::File(path) => path.exists() && !path.is_file() && !path.is_dir(),
            };
            let name = path.display();
            ensure!(!is_pipe, "`{name}` is read again for each survivor: save it as a file");
        }
        let state = StateFlags { state, now };
        let recordings = RecordingFlags { traces, state, skip: SkipFlag { skip_tasks: vec![] } };
        let mut verdicts = Vec::new();
        let mut unjudged = 0;
        let notes = recordings.replay(policy, OPTIONS, |replayed| {
            unjudged += replayed.in_order().filter(|(_, call)| !call.lacked.is_empty()).count();
            verdicts.extend(replayed.in_order().map(|(_, call)| call.decision.verdict));
            Ok(())
        })?;
        notes.warnings.iter().for_each(terminal::warn);
        if unjudged > 0 {
            terminal::warn(format!(
                "for want of facts, a change may go unseen on {}; `--state` gives them, and \
                 `forestall replay` lists them",
                counted(unjudged, "recorded call")
            ));
        }
        Ok(Some(Self { recordings, verdicts }))
    }

    pub(super) fn calls(&self) -> usize {
        self.verdicts.len()
    }

    /// A whole replay, since a change to a total reaches from one conversation into the others.
    pub(super) fn flips(&self, mutant: &Policy) -> Result<Flips> {
        let mut flips = Flips::default();
        let mut before = self.verdicts.iter().copied();
        self.recordings.replay(mutant, OPTIONS, |replayed| {
            flips.add(&replayed, &mut before);
            Ok(())
        })?;
        Ok(flips)
    }
}

impl Flips {
    fn add(&mut self, replayed: &Replayed, before: impl Iterator<Item = Verdict>) {
        for ((index, call), was) in replayed.in_order().zip(before) {
            if call.decision.verdict == was {
                continue;
            }
            self.calls += 1;
            self.example.get_or_insert_with(|| Flip {
                session: replayed.conversation.id.clone(),
                task: replayed.conversation.task.clone(),
                index,
                tool: call.call.tool.clone(),
                was,
                verdict: call.decision.verdict,
            });
        }
    }
}
