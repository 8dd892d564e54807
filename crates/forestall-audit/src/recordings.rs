//! One replay over several transcripts, with the tasks that it leaves out.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;

use forestall_core::policy::Gate;
use forestall_core::totals::RecordedTotals;
use forestall_traces::{Conversation, ReadError, Transcript};

use crate::replay::{Among, Replayed, Replayer};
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
    /// The files in a folder that are other JSON.
    not_traces: Vec<String>,
    /// How many items of each unknown kind were left out.
    unknown_items: BTreeMap<String, usize>,
    /// `None` unless conversations count toward each other's totals.
    totals: Option<RecordedTotals>,
    /// How many of those have been replayed.
    counted: usize,
}

enum Handled<'a> {
    Replayed(Box<Replayed>),
    /// It shares totals with others, so it is replayed once its number is known.
    Waiting(Box<Conversation>),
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
            not_traces: Vec::new(),
            unknown_items: BTreeMap::new(),
            totals: None,
            counted: 0,
        }
    }

    /// A first pass over all transcripts, in the order of their replay, for a policy with totals.
    /// A call counts toward those after it in time, wherever they stand in the files.
    pub fn count_totals<R: Read, E: From<ReadError>>(
        &mut self,
        transcripts: impl Iterator<Item = Result<Transcript<R>, E>>,
    ) -> Result<(), E> {
        let replayer = self.replayer;
        let work = |it: Conversation| shares_totals(&it).then(|| replayer.shares(&it)).transpose();
        let mut shares = Vec::new();
        let mut number = 0;
        for transcript in transcripts {
            for own in transcript?.map(work).filter_map(Result::transpose) {
                shares.extend(own?.into_iter().map(|share| share.placed(number)));
                number += 1;
            }
        }
        self.totals = Some(shares.into_iter().collect());
        Ok(())
    }

    /// Gives `each` the transcript's replayed conversations, in order.
    pub fn replay<E: From<ReadError>>(
        &mut self,
        transcript: Transcript<impl Read>,
        mut each: impl FnMut(Replayed) -> Result<(), E>,
    ) -> Result<(), E> {
        let Self { replayer, skip_tasks, .. } = *self;
        let has_totals = self.totals.is_some();
        let work = |conversation: Conversation| match skip_tasks
            .iter()
            .find(|&task| conversation.task.as_ref() == Some(task))
        {
            Some(task) => Ok(Handled::Skipped(task)),
            None if has_totals && shares_totals(&conversation) => {
                Ok(Handled::Waiting(Box::new(conversation)))
            }
            None => replayer.replay(conversation).map(|done| Handled::Replayed(Box::new(done))),
        };
        let name = transcript.name().to_owned();
        let is_optional = transcript.is_optional();
        let mut conversations = 0;
        let mut calls = 0;
        let mut skipped = 0;
        for handled in transcript.map(work) {
            conversations += 1_usize;
            let replayed = match handled? {
                Handled::Replayed(replayed) => *replayed,
                Handled::Waiting(conversation) => self.replay_next(*conversation, &name)?,
                Handled::Skipped(task) => {
                    self.unmatched_tasks.remove(task);
                    skipped += 1;
                    continue;
                }
            };
            calls += replayed.calls.len();
            let undated = replayed.calls.iter().filter(|call| call.was_judged_undated());
            self.undated_calls += undated.count();
            for (kind, count) in &replayed.conversation.skipped {
                *self.unknown_items.entry(kind.clone()).or_default() += count;
            }
            each(replayed)?;
        }
        if conversations == 0 && is_optional {
            self.not_traces.push(name);
            return Ok(());
        }
        if conversations == 0 {
            return Err(ReadError::NoConversations(name).into());
        }
        self.skipped += skipped;
        self.without_calls.extend((calls == 0 && skipped == 0).then_some(name));
        Ok(())
    }

    fn replay_next(
        &mut self,
        conversation: Conversation,
        file: &str,
    ) -> Result<Replayed, ReadError> {
        let among =
            Among { totals: self.totals.get_or_insert_default(), number: Some(self.counted) };
        self.counted += 1;
        // The first pass has read every time in the file.
        let replayed = self.replayer.replay_among(conversation, among);
        replayed.map_err(|_| ReadError::Changed(file.to_owned()))
    }

    /// How many conversations were left out.
    pub fn skipped(&self) -> usize {
        self.skipped
    }

    /// What a reader should know before trusting the replay.
    pub fn warnings(&self) -> Vec<String> {
        let idle = |name| format!("`{name}` has no tool calls by the agent");
        let unmatched = |task| format!("`--skip-tasks`: no conversation has the task `{task}`");
        let time_matters = self.replayer.policy.active_gates().any(Gate::reads_time);
        let undated = (time_matters && self.undated_calls > 0).then(|| {
            let calls = counted(self.undated_calls, "call");
            format!("{calls} had no recorded time, so `now` was the present; set it with `--now`")
        });
        let idle = self.without_calls.iter().map(idle);
        let idle = idle.chain(self.left_out());
        idle.chain(self.unmatched_tasks.iter().map(unmatched)).chain(undated).collect()
    }

    fn left_out(&self) -> impl Iterator<Item = String> {
        let files = self.not_traces.iter().map(|name| format!("`{name}`"));
        let kinds = self.unknown_items.iter().map(|(kind, count)| format!("`{kind}` ({count})"));
        let items = counted(self.unknown_items.values().sum::<usize>(), "item");
        let no_traces = counted(self.not_traces.len(), "file");
        let files = listed(&format!("skipped {no_traces} with no conversations"), files);
        files.into_iter().chain(listed(&format!("skipped {items} of an unknown kind"), kinds))
    }
}

/// Each attempt at a benchmark's task starts from the same world, and so shares nothing.
fn shares_totals(conversation: &Conversation) -> bool {
    conversation.task.is_none()
}

/// A warning with the first few `names`, if there are any.
fn listed(warning: &str, mut names: impl Iterator<Item = String>) -> Option<String> {
    let first: Vec<_> = names.by_ref().take(10).collect();
    let more = if names.next().is_some() { " and more" } else { "" };
    (!first.is_empty()).then(|| format!("{warning}: {}{more}", first.join(", ")))
}
