//! What each gate did over many conversations, in memory that does not grow with them.

use std::collections::BTreeMap;

use forestall_core::{Mode, Policy, Timestamp};

use crate::knowledge::Lack;
use crate::replay::{Replayed, ReplayedCall};

/// The totals of a replay.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    /// The conversations that were replayed.
    pub conversations: usize,
    /// The agent's calls in them.
    pub calls: usize,
    /// The ends of its turns that a finish gate judged.
    pub finishes: usize,
    /// Those at which it would have been sent back.
    pub sent_back: usize,
    /// The calls that would have been blocked.
    pub stopped: usize,
    /// The calls that would have gone ahead with a warning.
    pub warned: usize,
    /// The calls on which a rule could not be evaluated, whatever their verdict.
    pub errored: usize,
    /// The earliest and the latest time of the calls that had one.
    pub recorded_times: Option<(Timestamp, Timestamp)>,
    /// The gated calls that were judged at the present time, for want of any other.
    pub undated: usize,
    /// The gates that are not off, in the policy's order.
    pub gates: Vec<GateSummary>,
    /// The facts that were lacking, by lookup.
    pub lacked: BTreeMap<String, LackedFacts>,
    /// Those that may have been out of date.
    pub stale: BTreeMap<String, LackedFacts>,
    examples: usize,
}

/// One gate's totals.
#[derive(Clone, Debug, Default)]
pub struct GateSummary {
    /// The gate's name.
    pub name: String,
    /// Whether it judges the ends of turns in place of calls.
    pub is_finish: bool,
    /// The calls to its tools.
    pub calls: usize,
    /// The calls that it objected to while enforcing.
    pub stopped: Tally,
    /// The calls that it objected to in warn mode.
    pub warned: Tally,
    /// The calls on which one of its rules could not be evaluated.
    pub errors: Tally,
}

/// A count of calls, and the first few of them.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// How many there were.
    pub count: usize,
    /// The first of them, at most one a conversation.
    pub examples: Vec<Example>,
}

/// A call, and what a gate said of it.
#[derive(Clone, Debug)]
pub struct Example {
    /// The conversation's id.
    pub session: String,
    /// Its task.
    pub task: Option<String>,
    /// The call's position among the agent's calls, from 0.
    pub index: usize,
    /// The call.
    pub call: forestall_core::Call,
    /// The objection, or the error.
    pub message: String,
}

/// How often one lookup went unanswered.
#[derive(Clone, Debug)]
pub struct LackedFacts {
    /// How many times.
    pub count: usize,
    /// The first question that it could not answer.
    pub first: Lack,
}

impl Summary {
    /// An empty summary, whose tallies will keep up to `examples` calls each.
    pub fn new(policy: &Policy, examples: usize) -> Self {
        let gates = policy.gates().iter().filter(|gate| gate.mode != Mode::Off);
        let gates = gates.map(|gate| GateSummary {
            name: gate.name.clone(),
            is_finish: gate.is_finish,
            ..Default::default()
        });
        Self { gates: gates.collect(), examples, ..Self::default() }
    }

    /// Counts a conversation in.
    pub fn add(&mut self, replayed: &Replayed) {
        self.conversations += 1;
        replayed.calls.iter().for_each(|call| self.count(call));
        self.finishes += replayed.finishes.len();
        let blocked = replayed.finishes.iter().filter(|it| !it.decision.verdict.proceeds());
        self.sent_back += blocked.count();
        for (index, call) in replayed.in_order() {
            let example = |message: &str| Example {
                session: replayed.conversation.id.clone(),
                task: replayed.conversation.task.clone(),
                index,
                call: call.call.clone(),
                message: message.to_owned(),
            };
            for gate in &mut self.gates {
                gate.add(call, self.examples, example);
            }
        }
    }

    fn count(&mut self, call: &ReplayedCall) {
        let proceeds = call.decision.verdict.proceeds();
        self.calls += 1;
        self.stopped += usize::from(!proceeds);
        self.warned += usize::from(proceeds && !call.decision.warnings.is_empty());
        self.errored += usize::from(!call.decision.errors.is_empty());
        if !call.undated {
            let at = call.call.at;
            let (first, last) = self.recorded_times.unwrap_or((at, at));
            self.recorded_times = Some((first.min(at), last.max(at)));
        }
        self.undated += usize::from(call.was_judged_undated());
        for lack in &call.lacked {
            let all =
                if matches!(lack, Lack::Unseen(_)) { &mut self.lacked } else { &mut self.stale };
            let none_yet = || LackedFacts { count: 0, first: lack.clone() };
            all.entry(lack.key().lookup.clone()).or_insert_with(none_yet).count += 1;
        }
    }
}

impl GateSummary {
    fn add(&mut self, call: &ReplayedCall, max_examples: usize, example: impl Fn(&str) -> Example) {
        self.calls += usize::from(call.trace.gates.iter().any(|ran| ran.gate == self.name));
        if let Some(fired) = call.trace.fired().find(|fired| fired.gate == self.name) {
            let tally = if fired.mode == Mode::Warn { &mut self.warned } else { &mut self.stopped };
            tally.add(max_examples, || example(fired.message.as_deref().unwrap_or_default()));
        }
        if let Some(error) = call.decision.errors.iter().find(|error| error.gate == self.name) {
            self.errors.add(max_examples, || example(&error.message));
        }
    }
}

impl Tally {
    fn add(&mut self, max_examples: usize, example: impl FnOnce() -> Example) {
        self.count += 1;
        if self.examples.len() < max_examples {
            let example = example();
            // An agent that retries would otherwise fill the examples with one mistake.
            if self.examples.last().is_none_or(|last| last.session != example.session) {
                self.examples.push(example);
            }
        }
    }
}
