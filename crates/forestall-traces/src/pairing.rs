//! Giving each call its result, though ids may be empty or repeated.

use std::collections::{HashMap, VecDeque};

use crate::conversation::{RecordedCall, RecordedResult};

/// A round is the calls that were made together. An id belongs to the latest round that used it,
/// so a call that was never answered cannot take a later call's result.
#[derive(Default)]
pub(crate) struct Pairing {
    pub(crate) calls: Vec<RecordedCall>,
    by_id: HashMap<String, VecDeque<usize>>,
    latest_round: VecDeque<usize>,
    /// Where the open round starts, or will start, in `calls`.
    round_start: usize,
}

impl Pairing {
    pub(crate) fn end_round(&mut self) {
        self.round_start = self.calls.len();
    }

    pub(crate) fn call(&mut self, id: &str, call: RecordedCall) {
        let same_id = self.by_id.entry(id.to_owned()).or_default();
        for waiting in [same_id, &mut self.latest_round] {
            if waiting.back().is_some_and(|&last| last < self.round_start) {
                waiting.clear();
            }
            waiting.push_back(self.calls.len());
        }
        self.calls.push(call);
    }

    /// For a result that names its tool, and has no id.
    pub(crate) fn result_of_tool(&mut self, tool: &str, result: RecordedResult) {
        self.end_round();
        let is_waiting = |call: &RecordedCall| call.tool == tool && call.result.is_none();
        let mut round = self.latest_round.iter();
        let found = round.position(|&at| self.calls.get(at).is_some_and(is_waiting));
        let at = found.and_then(|position| self.latest_round.remove(position));
        if let Some(call) = at.and_then(|at| self.calls.get_mut(at)) {
            call.result = Some(result);
        }
    }

    /// Where either side has no id, order decides. A result that answers no call is left out.
    pub(crate) fn result(&mut self, id: &str, result: RecordedResult, never_ran: bool) {
        self.end_round();
        let waiting = match id {
            "" => Some(&mut self.latest_round),
            _ if self.by_id.contains_key(id) => self.by_id.get_mut(id),
            _ => self.by_id.get_mut(""),
        };
        let Some(waiting) = waiting else { return };
        while let Some(at) = waiting.pop_front() {
            if let Some(call) = self.calls.get_mut(at).filter(|call| call.result.is_none()) {
                call.result = Some(result);
                call.never_ran = never_ran;
                return;
            }
        }
    }
}
