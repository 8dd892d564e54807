//! Setting recorded calls against the actions that their task expects.

use forestall_core::policy::ToolPatterns;
use forestall_traces::{Action, Checklist};

use crate::replay::{Replayed, ReplayedCall};

/// What a task makes of a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Expectation {
    Expected,
    /// It expects the call, but after a write that the agent has skipped, and the run failed.
    OutOfOrder,
    Unexpected,
    /// The same, in a run that earned the full reward all the same.
    Unpunished,
}

/// A replayed call, and what its task makes of it.
pub(super) struct ScoredCall<'r> {
    /// Its position among the agent's calls.
    pub(super) index: usize,
    pub(super) replayed: &'r ReplayedCall,
    pub(super) expectation: Expectation,
    pub(super) is_write: bool,
    /// Whether the recorded run kept it from its tool.
    pub(super) never_ran: bool,
}

impl<'r> ScoredCall<'r> {
    pub(super) fn all(run: &'r Replayed, expected: &[Action], writes: &ToolPatterns) -> Vec<Self> {
        let passed = run.conversation.passed();
        let mut done = Checklist::new(expected);
        let score = |(index, replayed): (usize, &'r ReplayedCall)| {
            let call = &replayed.call;
            // Writes by the same tool are mostly to different records, whose order is no matter.
            let follows_skipped = |place| {
                let mut skipped = done.left().take_while(|(at, _)| *at < place);
                skipped.any(|(_, it)| writes.matches(&it.tool) && it.tool != call.tool)
            };
            let mut with_call = done.clone();
            let expectation = match (with_call.tick(&call.tool, &call.args), passed) {
                (Some(place), Some(false)) if follows_skipped(place) => Expectation::OutOfOrder,
                (Some(_), _) => Expectation::Expected,
                (None, Some(true)) => Expectation::Unpunished,
                (None, _) => Expectation::Unexpected,
            };
            let recorded = run.conversation.calls.get(replayed.position);
            let never_ran = recorded.is_some_and(|it| it.never_ran);
            // A read may be repeated, and so may a write that was not carried out.
            let is_write = writes.matches(&call.tool);
            if is_write && !never_ran && replayed.ok != Some(false) {
                done = with_call;
            }
            Self { index, replayed, expectation, is_write, never_ran }
        };
        run.calls.iter().enumerate().map(score).collect()
    }

    pub(super) fn tool(&self) -> &str {
        &self.replayed.call.tool
    }

    /// Whether a gate objected, whatever its mode.
    pub(super) fn is_stopped(&self) -> bool {
        self.replayed.trace.fired().next().is_some()
    }

    pub(super) fn is_refused(&self) -> bool {
        self.replayed.ok == Some(false)
    }

    pub(super) fn is_wrong_write(&self) -> bool {
        self.is_carried_out_write() && self.expectation == Expectation::Unexpected
    }

    pub(super) fn is_unpunished_write(&self) -> bool {
        self.is_carried_out_write() && self.expectation == Expectation::Unpunished
    }

    fn is_carried_out_write(&self) -> bool {
        self.is_write && self.replayed.ok == Some(true)
    }
}

impl Expectation {
    /// A task does not say where a turn should end. Each end is expected unless its run failed.
    pub(super) fn of_finish(passed: Option<bool>) -> Self {
        if passed == Some(false) { Self::Unexpected } else { Self::Expected }
    }
}
