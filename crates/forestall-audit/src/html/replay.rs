//! The page of a replay.

use std::collections::HashMap;

use askama::Template;

use super::blocked::Blocked;
use crate::excerpt::{self, BlockedConversation};
use crate::replay::Replayed;
use crate::summary::Summary;
use crate::wording::counted;

/// A page must stay small enough to send, however much was replayed.
const CONVERSATIONS_PER_GATE: usize = 50;

/// A replay, which displays as an HTML page.
#[derive(Debug, Template)]
#[template(path = "replay.html")]
pub struct ReplayPage<'a> {
    /// Its totals.
    pub summary: &'a Summary,
    /// The conversations to show.
    pub examples: &'a PageExamples,
    /// What a reader should know before trusting it.
    pub warnings: &'a [String],
}

/// The first conversations in which each gate objects.
#[derive(Debug, Default)]
pub struct PageExamples {
    kept: Vec<BlockedConversation>,
    /// Of all with an objection.
    count: usize,
    by_gate: HashMap<String, usize>,
}

impl PageExamples {
    /// Keeps the conversation, if the page has room for it.
    pub fn add(&mut self, replayed: &Replayed) {
        let fired = replayed.in_order().flat_map(|(_, call)| call.trace.fired());
        let mut gates: Vec<_> = fired.map(|outcome| &outcome.gate).collect();
        gates.sort_unstable();
        gates.dedup();
        self.count += usize::from(!gates.is_empty());
        let mut has_room = false;
        for gate in gates {
            let count = self.by_gate.entry(gate.clone()).or_default();
            *count += 1;
            has_room |= *count <= CONVERSATIONS_PER_GATE;
        }
        self.kept.extend(has_room.then(|| excerpt::of(replayed, |_, _| None)));
    }
}
