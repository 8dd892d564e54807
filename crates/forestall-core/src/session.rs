//! One conversation: its history, and its rejections in a row.

use std::collections::HashMap;

use serde_json::Value as Json;

use crate::admission::{Admission, ToolCall};
use crate::call::Call;
use crate::decision::Decision;
use crate::engine::{Options, Ruling};
use crate::facts::{FactKey, Facts, Fetched};
use crate::history::{Absence, History, PastCall};
use crate::policy::{Policy, Total};
use crate::record::ToolResult;
use crate::rejection_cap::Streak;
use crate::totals::{Reading, Receipt, Totals};

const NO_TOTALS: &str = "the session has no totals: make it with `Session::with_totals`";

/// What the gates remember of one conversation. The default is a session with no id.
#[derive(Clone, Debug, Default)]
pub struct Session {
    id: Option<String>,
    pub(crate) history: History,
    pub(crate) history_state: HistoryState,
    /// By tool or, in a pipeline's run, by agent.
    pub(crate) streaks: HashMap<String, Streak>,
    /// How many times a store has changed it.
    revision: i64,
    totals: Option<Totals>,
    /// For each pending call that has added to the `totals`, by its entry in the history.
    receipts: HashMap<usize, Receipt>,
}

#[derive(Clone, Debug, Default)]
pub(crate) enum HistoryState {
    #[default]
    Read,
    /// This copy has what these gates can read. Admission asks for more if another needs it.
    ReadFor(Vec<String>),
    /// It cannot be known, for this reason, so reading it is an evaluation error.
    Unknown(String),
}

impl Session {
    /// A new session. Rules see `id` as `session`.
    pub fn new(id: impl Into<String>) -> Self {
        Self { id: Some(id.into()), ..Self::default() }
    }

    /// Shares `totals` with other sessions. A policy that has `totals:` needs this.
    #[must_use]
    pub fn with_totals(self, totals: &Totals) -> Self {
        Self { totals: Some(totals.clone()), ..self }
    }

    /// The session's id.
    pub fn id(&self) -> Option<&str> {
        self.id.as_deref()
    }

    /// The calls that were let through, oldest first.
    pub fn history(&self) -> &[PastCall] {
        &self.history.calls
    }

    /// Decides `call` and remembers the decision. A rejection counts toward the cap. A call that
    /// proceeds enters the history as pending, until you [`record`](Self::record) its result.
    pub fn decide(&mut self, policy: &Policy, call: &Call, facts: &Facts<'_>) -> Decision {
        let event = ToolCall::new(policy, call, facts.known(), Options::default());
        self.admit(event, |keys| policy.answers(keys, facts))
    }

    /// Records what the tool returned, or its error. Does nothing for a call that was blocked.
    pub fn record(&mut self, decision: &Decision, result: Result<Json, String>) {
        let ok = result.is_ok();
        self.record_result(decision, ToolResult::new(result.unwrap_or_else(Json::String), ok));
    }

    /// Rules on a call with the session's totals, and notes what it `read` of those.
    #[inline]
    pub(crate) fn rule(
        &self,
        event: ToolCall<'_>,
        mut fetch: impl FnMut(&[FactKey]) -> Vec<Fetched>,
        read: &mut Vec<Reading>,
    ) -> Ruling {
        let ToolCall { policy, call, .. } = event;
        let mut read_total = |total: &Total, key: &FactKey| {
            let totals = self.totals.as_ref().ok_or(NO_TOTALS)?;
            let reading = totals.read(key, total.window_start(call.at));
            Ok(read.push_mut(reading).sum.into())
        };
        let cannot_count = self.totals.is_none().then_some(NO_TOTALS);
        Admission::new(ToolCall { cannot_count, ..event }).run_in_memory(self, |keys| {
            let lookups = keys.iter().filter(|key| policy.total(&key.lookup).is_none());
            let mut facts = fetch(&lookups.cloned().collect::<Vec<_>>()).into_iter();
            let answers = keys.iter().filter_map(|key| match policy.total(&key.lookup) {
                Some(total) => Some(read_total(total, key)),
                None => facts.next(),
            });
            answers.collect()
        })
    }

    pub(crate) fn streak(&self, name: &str) -> &Streak {
        static NONE: Streak = Streak::NONE;
        self.streaks.get(name).unwrap_or(&NONE)
    }

    pub(crate) fn why_history_is_unknown(&self) -> Option<&str> {
        match &self.history_state {
            HistoryState::Unknown(why) => Some(why),
            _ => None,
        }
    }

    /// What fixes the history that a decision saw. `None` where that is not known.
    pub(crate) fn revision(&self) -> Option<i64> {
        self.why_history_is_unknown().is_none().then_some(self.revision)
    }
}

/// For hosts that keep sessions elsewhere, or that replay them.
#[doc(hidden)]
impl Session {
    pub fn without_history(id: Option<&str>, why: String) -> Self {
        let history_state = HistoryState::Unknown(why);
        Self { id: id.map(str::to_owned), history_state, ..Self::default() }
    }

    /// Decides a call and commits the decision to memory. `fetch` answers lookups.
    pub fn admit(
        &mut self,
        event: ToolCall<'_>,
        mut fetch: impl FnMut(&[FactKey]) -> Vec<Fetched>,
    ) -> Decision {
        let call = event.call;
        let (mut decision, receipt) = loop {
            let mut read = Vec::new();
            let Ruling { decision, trace } = self.rule(event, &mut fetch, &mut read);
            let Some(totals) = self.totals.as_ref().filter(|_| !trace.shares.is_empty()) else {
                break (decision, None);
            };
            // Where another thread has changed a total meanwhile, the call is decided again.
            if let Some(receipt) = totals.add(&trace.shares, call.at, &read) {
                break (decision, Some(receipt));
            }
        };
        if decision.verdict.proceeds() {
            self.streaks.remove(&call.tool);
        } else {
            self.streaks.entry(call.tool.clone()).or_default().advance(call, &decision);
        }
        if decision.verdict.proceeds() && !call.is_finish {
            let entry = self.begin(call.clone());
            self.receipts.extend(receipt.map(|receipt| (entry, receipt)));
            decision.entry = Some(entry);
        }
        decision
    }

    pub fn record_result(&mut self, decision: &Decision, result: ToolResult) {
        let Some(entry) = decision.entry.filter(|_| !result.leaves_outcome_unknown()) else {
            return;
        };
        if let Some((totals, receipt)) = self.totals.as_ref().zip(self.receipts.remove(&entry))
            && !result.ok
        {
            totals.give_back(&receipt);
        }
        self.finish(entry, result);
    }

    pub fn begin(&mut self, call: Call) -> usize {
        self.history.begin(call)
    }

    pub fn finish(&mut self, entry: usize, ToolResult { ok, value }: ToolResult) {
        self.history.finish(entry, ok, Ok(value));
    }

    /// Like [`finish`](Self::finish), where the result may not be at hand.
    pub fn end(&mut self, entry: usize, ok: bool, result: Result<Json, Absence>) {
        self.history.finish(entry, ok, result);
    }

    /// Supplies a result that had not been read. `None` if the store does not have it.
    pub fn supply_result(&mut self, entry: usize, result: Option<Json>) {
        self.history.set_result(entry, result.ok_or(Absence::NotKept));
    }

    pub fn has_kept_result(&self, entry: usize) -> bool {
        self.history.absence(entry) != Some(Absence::NotKept)
    }

    /// About how many bytes it holds.
    pub fn size_in_memory(&self) -> usize {
        let messages = self.streaks.iter().map(|(name, streak)| name.len() + streak.text_bytes());
        self.history.bytes + messages.sum::<usize>()
    }

    pub fn set_streaks(&mut self, streaks: HashMap<String, Streak>) {
        self.streaks = streaks;
    }

    /// Notes the store's revision of the session, and the gates whose history this copy has.
    pub fn set_revision(&mut self, revision: i64, read_for: Vec<String>) {
        self.revision = revision;
        self.history_state = HistoryState::ReadFor(read_for);
    }
}
