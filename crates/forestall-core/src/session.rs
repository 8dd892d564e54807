//! One conversation: its history, and its rejections in a row.

use std::collections::HashMap;

use serde_json::Value as Json;

use crate::call::Call;
use crate::decision::Decision;
use crate::facts::Facts;
use crate::history::{History, PastCall};
use crate::policy::Policy;
use crate::rejection_cap::Streak;

/// What the gates remember of one conversation. The default is a session with no id.
#[derive(Clone, Debug, Default)]
pub struct Session {
    id: Option<String>,
    pub(crate) history: History,
    /// Why the history cannot be known, which makes reading it an evaluation error.
    pub(crate) history_unknown: Option<String>,
    pub(crate) streaks: HashMap<String, Streak>,
}

impl Session {
    /// A new session. Rules see `id` as `session`.
    pub fn new(id: impl Into<String>) -> Self {
        Self { id: Some(id.into()), ..Self::default() }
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
        let mut decision = policy.decide(call, self, facts);
        self.remember(call, &mut decision);
        decision
    }

    /// Records what the tool returned, or its error. Does nothing for a call that was blocked.
    pub fn record(&mut self, decision: &Decision, result: Result<Json, String>) {
        let ok = result.is_ok();
        self.record_result(decision, result.unwrap_or_else(Json::String), ok);
    }
}

/// For hosts that keep sessions elsewhere, or that replay them.
#[doc(hidden)]
impl Session {
    pub fn without_history(id: Option<String>, why: String) -> Self {
        Self { id, history_unknown: Some(why), ..Self::default() }
    }

    pub fn remember(&mut self, call: &Call, decision: &mut Decision) {
        if decision.verdict.proceeds() {
            self.streaks.remove(&call.tool);
            decision.entry = Some(self.history.begin(call));
        } else {
            self.streaks.entry(call.tool.clone()).or_default().advance(decision);
        }
    }

    pub fn record_result(&mut self, decision: &Decision, result: Json, ok: bool) {
        if let Some(entry) = decision.entry {
            self.history.finish(entry, result, ok);
        }
    }

    pub fn begin(&mut self, call: &Call) -> usize {
        self.history.begin(call)
    }

    pub fn finish(&mut self, entry: usize, result: Json, ok: bool) {
        self.history.finish(entry, result, ok);
    }

    pub fn streaks(&mut self) -> &mut HashMap<String, Streak> {
        &mut self.streaks
    }
}
