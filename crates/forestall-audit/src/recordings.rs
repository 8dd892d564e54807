//! One replay over several transcripts, with the tasks that it leaves out.

use std::collections::BTreeSet;
use std::io::Read;

use crate::conversation::Conversation;
use crate::replay::{Replayed, Replayer};
use crate::transcript::{ReadError, Transcript};
use crate::wording::counted;

/// Replays transcripts one after another, and notes what would make the result mislead.
#[derive(Debug)]
pub struct Recordings<'a> {
    replayer: Replayer<'a>,
    skip_tasks: &'a [String],
    unmatched_tasks: BTreeSet<&'a String>,
    skipped: usize,
    undated_calls: usize,
    without_calls: Vec<String>,
}

enum Handled<'a> {
    Replayed(Box<Replayed>),
    Skipped(&'a String),
}

impl<'a> Recordings<'a> {
    /// The conversations of `skip_tasks` will be left out.
    pub fn new(replayer: Replayer<'a>, skip_tasks: &'a [String]) -> Self {
        Self {
            replayer,
            skip_tasks,
            unmatched_tasks: skip_tasks.iter().collect(),
            skipped: 0,
            undated_calls: 0,
            without_calls: Vec::new(),
        }
    }

    /// Gives `each` the transcript's replayed conversations, in order.
    pub fn replay<E: From<ReadError>>(
        &mut self,
        transcript: Transcript<impl Read>,
        mut each: impl FnMut(Replayed) -> Result<(), E>,
    ) -> Result<(), E> {
        let Self { replayer, skip_tasks, .. } = *self;
        let work = |conversation: Conversation| match skip_tasks
            .iter()
            .find(|&task| conversation.task.as_ref() == Some(task))
        {
            Some(task) => Ok(Handled::Skipped(task)),
            None => replayer.replay(conversation).map(|done| Handled::Replayed(Box::new(done))),
        };
        let name = transcript.name().to_owned();
        let mut conversations = 0;
        let mut calls = 0;
        let mut skipped = 0;
        for handled in transcript.map(work) {
            conversations += 1_usize;
            match handled? {
                Handled::Replayed(replayed) => {
                    calls += replayed.calls.len();
                    let undated = replayed.calls.iter().filter(|call| call.was_judged_undated());
                    self.undated_calls += undated.count();
                    each(*replayed)?;
                }
                Handled::Skipped(task) => {
                    self.unmatched_tasks.remove(task);
                    skipped += 1;
                }
            }
        }
        if conversations == 0 {
            return Err(ReadError::NoConversations(name).into());
        }
        self.skipped += skipped;
        self.without_calls.extend((calls == 0 && skipped == 0).then_some(name));
        Ok(())
    }

    /// How many conversations were left out.
    pub fn skipped(&self) -> usize {
        self.skipped
    }

    /// What a reader should know before trusting the replay.
    pub fn warnings(&self) -> Vec<String> {
        let idle = |name| format!("`{name}` has no tool calls by the agent");
        let unmatched = |task| format!("`--skip-tasks`: no conversation has the task `{task}`");
        let undated = (self.undated_calls > 0).then(|| {
            let calls = counted(self.undated_calls, "call");
            format!("{calls} had no recorded time, so `now` was the present; set it with `--now`")
        });
        let idle = self.without_calls.iter().map(idle);
        idle.chain(self.unmatched_tasks.iter().map(unmatched)).chain(undated).collect()
    }
}
