//! The calls and messages of a coding agent's session, gathered from its logs.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use forestall_core::record::ToolResult;
use forestall_core::{Message, Role, Timestamp};
use forestall_expr::shorten;
use serde_json::Value as Json;

use super::context::Workplace;
use crate::agents::folders::{Files, resolve};
use crate::agents::outcome::Outcome;
use crate::conversation::{Conversation, RecordedCall, RecordedResult, Speaker, Turn};

/// A call in a [`Session`].
#[derive(Clone, Copy, Debug)]
pub(super) struct CallId(usize);

pub(super) struct Session {
    files: Files,
    pub(super) id: Option<String>,
    pub(super) place: Workplace,
    /// Whether the lines being read are a subagent's, whose prompts and replies are not the user's.
    pub(super) is_subagent: bool,
    skipped: BTreeMap<String, usize>,
    entries: Vec<Entry>,
    seen: HashSet<String>,
    time: Option<Json>,
    /// The latest time in this log so far. Sorting by it keeps each log's own order.
    clock: Timestamp,
    /// What the agent has said since its last call, which is its reply if it stops here.
    draft: Option<Entry>,
    /// The last context, which most calls share.
    context: Option<(Workplace, Arc<Json>)>,
}

struct Entry {
    order: Order,
    item: Item,
}

/// By time, and then as read.
type Order = (Timestamp, usize);

enum Item {
    Call { call: RecordedCall, ended: Option<Order> },
    Turn(Turn),
    Withdrawn,
}

impl Session {
    pub(super) fn new(files: Files) -> Self {
        Self {
            files,
            id: None,
            place: Workplace::default(),
            is_subagent: false,
            skipped: BTreeMap::new(),
            entries: Vec::new(),
            seen: HashSet::new(),
            time: None,
            clock: Timestamp::MIN,
            draft: None,
            context: None,
        }
    }

    /// The lines that follow are from a subagent's own log.
    pub(super) fn begin_subagent(&mut self) {
        self.stop();
        self.is_subagent = true;
        self.clock = Timestamp::MIN;
    }

    pub(super) fn name(&mut self, id: Option<&str>) {
        self.id = self.id.take().or_else(|| id.map(str::to_owned));
    }

    /// False for what has been read before: agents repeat lines when they compact, resume or fork.
    pub(super) fn is_new(&mut self, id: Option<&str>) -> bool {
        id.is_none_or(|id| self.seen.insert(id.to_owned()))
    }

    /// Counts what is neither read nor known to be the agent's bookkeeping.
    pub(super) fn skip(&mut self, kind: &str) {
        *self.skipped.entry(shorten(kind, 40).into_owned()).or_default() += 1;
    }

    pub(super) fn note_time(&mut self, line: &Json) {
        let Some(time) = line.get("timestamp").filter(|time| !time.is_null()) else { return };
        let parsed = time.as_str().and_then(|time| time.parse().ok());
        self.clock = self.clock.max(parsed.unwrap_or(self.clock));
        self.time = Some(time.clone());
    }

    pub(super) fn call(&mut self, tool: &str, args: Json) -> CallId {
        self.call_in(None, tool, args)
    }

    /// A call that may name the folder in which it runs.
    pub(super) fn call_in(&mut self, folder: Option<&str>, tool: &str, args: Json) -> CallId {
        self.break_off();
        let mut place = self.place.clone();
        if let Some((folder, cwd)) = folder.zip(place.cwd.as_ref().or(place.project.as_ref())) {
            place.cwd = Some(resolve(cwd, Path::new(folder)));
        }
        let call = RecordedCall {
            speaker: Speaker::Agent,
            tool: tool.to_owned(),
            args,
            ambiguity: None,
            unrecorded: None,
            at: self.time.clone(),
            result: None,
            context: Some(self.context_of(place)),
            never_ran: false,
            overlaps: 0,
        };
        self.entries.push(Entry { order: self.now(), item: Item::Call { call, ended: None } });
        CallId(self.entries.len() - 1)
    }

    pub(super) fn get(&mut self, CallId(index): CallId) -> Option<&mut RecordedCall> {
        match &mut self.entries.get_mut(index)?.item {
            Item::Call { call, .. } => Some(call),
            _ => None,
        }
    }

    pub(super) fn end(&mut self, id: CallId, outcome: Outcome) {
        let Some(call) = self.get(id) else { return };
        match outcome {
            Outcome::Ran { result, ok } => {
                let text = match ToolResult::new(result, ok).value {
                    Json::String(text) => text,
                    value => value.to_string(),
                };
                call.result = Some(RecordedResult { text, failed: Some(!ok) });
            }
            Outcome::Declined => call.never_ran = true,
            Outcome::Unknown => {}
        }
    }

    /// Like [`end`](Self::end), for a call that was still running when those since were judged.
    pub(super) fn end_late(&mut self, id: CallId, outcome: Outcome) {
        self.end(id, outcome);
        let now = self.now();
        if let Some(Item::Call { ended, .. }) = self.entries.get_mut(id.0).map(|it| &mut it.item) {
            *ended = Some(now);
        }
    }

    /// A hook, the user or the agent's own checks have kept the call from its tool.
    pub(super) fn deny(&mut self, id: CallId, why: &str) {
        self.end(id, Outcome::Ran { result: why.into(), ok: false });
        self.end(id, Outcome::Declined);
    }

    /// The call turns out never to have been made.
    pub(super) fn withdraw(&mut self, CallId(index): CallId) {
        if let Some(entry) = self.entries.get_mut(index) {
            entry.item = Item::Withdrawn;
        }
    }

    /// All that has been read turns out to belong to another session.
    pub(super) fn withdraw_all(&mut self) {
        self.draft = None;
        self.entries.clear();
    }

    /// A message in the user's place, which ends the agent's turn.
    pub(super) fn prompt(&mut self, text: &str) {
        self.stop();
        self.interject(text);
    }

    /// One that comes while the agent is at work.
    pub(super) fn interject(&mut self, text: &str) {
        if !self.is_subagent && !text.is_empty() && !Message::new(Role::User, text).is_relayed() {
            let entry = self.turn(Speaker::User, text, None);
            self.entries.push(entry);
        }
    }

    /// As in a hook, only the last of the agent's messages before it stops is kept.
    pub(super) fn say(&mut self, text: &str) {
        if !self.is_subagent && !text.is_empty() {
            let context = self.context_of(self.place.clone());
            self.draft = Some(self.turn(Speaker::Agent, text, Some(context)));
        }
    }

    /// The agent has ended its turn, if the last thing that it did was to speak.
    pub(super) fn stop(&mut self) {
        if !self.is_subagent {
            self.entries.extend(self.draft.take());
        }
    }

    /// What the agent has just said does not end its turn.
    pub(super) fn break_off(&mut self) {
        if !self.is_subagent {
            self.draft = None;
        }
    }

    pub(super) fn finish(mut self, place: &str) -> Conversation {
        self.entries.extend(self.draft);
        self.entries.sort_by_key(|entry| entry.order);
        let calls = self.entries.iter().filter(|entry| matches!(entry.item, Item::Call { .. }));
        let starts: Vec<_> = calls.map(|entry| entry.order).collect();
        let is_unnamed = self.id.is_none();
        let id = self.id.unwrap_or_else(|| place.to_owned());
        let mut conversation =
            Conversation { id, is_unnamed, skipped: self.skipped, ..Conversation::default() };
        for entry in self.entries {
            let calls_before = conversation.calls.len();
            match entry.item {
                Item::Call { call, ended } => {
                    let begun = ended.map_or(0, |end| starts.partition_point(|it| *it < end));
                    let overlaps = begun.saturating_sub(calls_before + 1);
                    conversation.calls.push(RecordedCall { overlaps, ..call });
                }
                Item::Turn(turn) => conversation.turns.push(Turn { calls_before, ..turn }),
                Item::Withdrawn => {}
            }
        }
        conversation
    }

    fn now(&self) -> Order {
        (self.clock, self.entries.len())
    }

    fn turn(&self, speaker: Speaker, text: &str, context: Option<Arc<Json>>) -> Entry {
        let at = self.time.clone();
        let turn = Turn { speaker, text: text.to_owned(), calls_before: 0, at, context };
        Entry { order: self.now(), item: Item::Turn(turn) }
    }

    fn context_of(&mut self, place: Workplace) -> Arc<Json> {
        let last = self.context.take().filter(|(last, _)| *last == place);
        let context = last.map_or_else(|| Arc::new(place.context(self.files)), |(_, it)| it);
        self.context = Some((place, Arc::clone(&context)));
        context
    }
}
