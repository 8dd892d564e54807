//! A conversation laid out around its blocked calls.

use askama::Template;
use askama::filters::HtmlSafe;

use crate::audit::Expectation;
use crate::excerpt::{BlockedConversation, CallStep, Step};
use crate::wording::counted;

/// How many steps stay in view before a blocked call: mostly the proposal and the user's answer.
const LEAD_UP: usize = 2;

/// One conversation, which is printed once however many of its calls were blocked.
#[derive(Debug, Template)]
#[template(path = "blocked.html")]
pub(super) struct Blocked<'a> {
    conversation: &'a BlockedConversation,
}

impl<'a> Blocked<'a> {
    pub(super) fn new(conversation: &'a BlockedConversation) -> Self {
        Self { conversation }
    }

    pub(super) fn has_block(&self, of: Expectation) -> bool {
        self.calls().any(|call| call.expectation == Some(of))
    }

    fn calls(&self) -> impl Iterator<Item = &'a CallStep> {
        self.conversation.steps.iter().filter_map(blocked_call)
    }

    /// The gates that objected, each once, those behind a false block first.
    fn gates(&self) -> Vec<&'a str> {
        let mut calls: Vec<_> = self.calls().collect();
        calls.sort_by_key(|call| call.expectation != Some(Expectation::Expected));
        let mut gates = Vec::new();
        for objection in calls.into_iter().flat_map(|call| &call.objections) {
            if !gates.contains(&objection.gate.as_str()) {
                gates.push(objection.gate.as_str());
            }
        }
        gates
    }

    /// The steps as pairs of a stretch to fold away and a stretch to show.
    fn passages(&self) -> impl Iterator<Item = (&'a [Step], &'a [Step])> {
        let is_blocked = |step: &Step| blocked_call(step).is_some();
        self.conversation.steps.split_inclusive(is_blocked).map(move |steps| {
            let shown = if steps.last().is_some_and(is_blocked) { LEAD_UP + 1 } else { 0 };
            steps.split_at(steps.len().saturating_sub(shown))
        })
    }
}

// Its own template escapes what it prints.
impl HtmlSafe for Blocked<'_> {}

fn blocked_call(step: &Step) -> Option<&CallStep> {
    match step {
        Step::Call(call) if !call.objections.is_empty() => Some(call),
        _ => None,
    }
}
