//! Scoring gates against the actions that tasks expect.

mod conclusion;
mod matching;
pub mod report;

use std::collections::BTreeMap;

use forestall_core::engine::Finding;
use forestall_core::policy::Gate;
use forestall_core::{Mode, Policy};

pub(crate) use self::matching::Expectation;
use self::matching::ScoredCall;
use self::report::{AuditReport, Block, GateScore, Runs, SuiteScore, ToolScore};
use crate::excerpt::{self, BlockedConversation};
use crate::interval::wilson;
use crate::replay::{Replayed, ReplayedCall};
use forestall_traces::{Action, Conversation};

/// Adds replayed conversations up into an [`AuditReport`].
#[derive(Debug)]
pub struct Auditor<'p> {
    policy: &'p Policy,
    gates: Vec<(&'p Gate, GateScore)>,
    suite: SuiteScore,
    tools: BTreeMap<String, ToolScore>,
    conversations: Option<Vec<BlockedConversation>>,
}

/// None of the conversations could be scored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("no conversation has expected actions, so no block can be called true or false")]
pub struct NothingToScore;

impl<'p> Auditor<'p> {
    /// With `keep_conversations`, the report holds each conversation that has a blocked call.
    pub fn new(policy: &'p Policy, keep_conversations: bool) -> Self {
        let unscored = |gate: &'p Gate| {
            (gate, GateScore { name: gate.name.clone(), mode: gate.mode, ..GateScore::default() })
        };
        let gates = policy.gates().iter().filter(|gate| gate.mode != Mode::Off);
        Self {
            policy,
            gates: gates.map(|gate| unscored(gate)).collect(),
            suite: SuiteScore::default(),
            tools: BTreeMap::new(),
            conversations: keep_conversations.then(Vec::new),
        }
    }

    /// Scores a conversation. One whose `expected` actions are unknown is only counted.
    pub fn add(&mut self, replayed: &Replayed, expected: Option<&[Action]>) {
        let Some(expected) = expected else {
            self.suite.unscored += 1;
            return;
        };
        let conversation = &replayed.conversation;
        let calls = ScoredCall::all(replayed, expected, &self.policy.settings().writes);
        for call in &calls {
            self.suite.add(call);
            if call.is_write {
                self.tools.entry(call.tool().to_owned()).or_default().add(call);
            }
            for (gate, score) in &mut self.gates {
                if gate.tools.matches(call.tool()) {
                    score.add(call, conversation);
                }
            }
        }
        for (index, finish) in replayed.in_order().filter(|(_, it)| it.call.is_finish()) {
            for (_, score) in self.gates.iter_mut().filter(|(gate, _)| gate.is_finish) {
                score.count(
                    index,
                    finish,
                    Expectation::of_finish(conversation.passed()),
                    conversation,
                );
            }
        }
        self.suite.conversations += 1;
        self.suite.runs.add(conversation.passed(), &calls);
        if let Some(kept) = &mut self.conversations
            && replayed.has_objection()
        {
            kept.push(excerpt::of(replayed, |index, call| {
                let of_finish =
                    call.call.is_finish().then(|| Expectation::of_finish(conversation.passed()));
                of_finish.or_else(|| Some(calls.get(index)?.expectation))
            }));
        }
    }

    /// The report on all that was added.
    pub fn finish(self) -> Result<AuditReport, NothingToScore> {
        if self.suite.conversations == 0 {
            return Err(NothingToScore);
        }
        let tools = self.tools.into_iter().map(|(tool, score)| ToolScore { tool, ..score });
        let suite = SuiteScore { tools: tools.collect(), ..self.suite };
        let gates: Vec<_> = self.gates.into_iter().map(|(_, score)| score.with_rates()).collect();
        let conditions = conclusion::conditions(&suite);
        Ok(AuditReport {
            conclusion: conclusion::conclude(&suite, &gates, &conditions),
            warnings: conclusion::warnings(&suite, self.policy),
            conversations: self.conversations.unwrap_or_default(),
            gates,
            suite,
            conditions,
        })
    }
}

impl GateScore {
    fn add(&mut self, call: &ScoredCall<'_>, conversation: &Conversation) {
        if let Some(block) = self.count(call.index, call.replayed, call.expectation, conversation) {
            let is_alone = call.replayed.trace.fired().count() == 1;
            self.caught += usize::from(call.is_wrong_write());
            self.caught_alone += usize::from(call.is_wrong_write() && is_alone);
            self.fires_on_refused_calls += usize::from(call.is_refused());
            self.unpunished_calls.extend(call.is_unpunished_write().then_some(block));
        }
    }

    /// Gives the block, if the gate fired and the block is true.
    fn count(
        &mut self,
        index: usize,
        ReplayedCall { call, decision, trace, .. }: &ReplayedCall,
        expectation: Expectation,
        conversation: &Conversation,
    ) -> Option<Block> {
        self.expected_calls += usize::from(expectation == Expectation::Expected);
        self.not_judged += usize::from(
            trace.gates.iter().any(|it| it.gate == self.name && it.finding == Finding::NotJudged),
        );
        if let Some(error) = decision.errors.iter().find(|error| error.gate == self.name) {
            self.errors += 1;
            self.first_error.get_or_insert_with(|| error.message.clone());
        }
        let fired = trace.fired().find(|fired| fired.gate == self.name)?;
        self.fires += 1;
        self.fires_in_passed_runs += usize::from(conversation.passed() == Some(true));
        let block = Block {
            session: conversation.id.clone(),
            task: conversation.task.clone(),
            index,
            tool: call.tool.clone(),
            args: call.args.clone(),
            message: fired.message.clone().unwrap_or_default(),
            facts: trace.facts.clone(),
        };
        match expectation {
            Expectation::Expected => self.false_block_calls.push(block),
            Expectation::OutOfOrder => self.out_of_order_calls.push(block),
            Expectation::Unexpected | Expectation::Unpunished => {
                self.true_blocks += 1;
                return Some(block);
            }
        }
        None
    }

    fn with_rates(self) -> Self {
        let share = |part: usize, whole: usize| (whole > 0).then(|| part as f64 / whole as f64);
        let false_blocks = self.false_block_calls.len();
        let settled = self.true_blocks + false_blocks;
        Self {
            false_blocks,
            out_of_order: self.out_of_order_calls.len(),
            unpunished: self.unpunished_calls.len(),
            precision: share(self.true_blocks, settled),
            precision_ci: wilson(self.true_blocks, settled),
            expected_blocked: share(false_blocks, self.expected_calls),
            ..self
        }
    }
}

impl SuiteScore {
    fn add(&mut self, call: &ScoredCall<'_>) {
        let replayed = call.replayed;
        let stopped = call.is_stopped();
        self.calls += 1;
        self.structured_calls += usize::from(replayed.call.args.is_object());
        self.stopped += usize::from(stopped);
        self.false_blocks += usize::from(stopped && call.expectation == Expectation::Expected);
        self.out_of_order += usize::from(stopped && call.expectation == Expectation::OutOfOrder);
        self.unpunished_writes += usize::from(call.is_unpunished_write());
        self.unpunished_stopped += usize::from(call.is_unpunished_write() && stopped);
        self.stopped_and_refused += usize::from(stopped && call.is_refused());
        let has_error = !replayed.decision.errors.is_empty();
        self.errors += usize::from(has_error);
        self.write_errors += usize::from(has_error && call.is_write);
        self.writes += usize::from(call.is_write);
        self.never_ran += usize::from(call.never_ran);
        self.writes_without_result +=
            usize::from(call.is_write && !call.never_ran && replayed.ok.is_none());
        self.wrong_writes += usize::from(call.is_wrong_write());
        self.caught += usize::from(call.is_wrong_write() && stopped);
        self.missed = self.wrong_writes - self.caught;
    }
}

impl ToolScore {
    fn add(&mut self, call: &ScoredCall<'_>) {
        self.writes += 1;
        self.wrong_writes += usize::from(call.is_wrong_write());
        self.caught += usize::from(call.is_wrong_write() && call.is_stopped());
        self.missed = self.wrong_writes - self.caught;
    }
}

impl Runs {
    fn add(&mut self, passed: Option<bool>, calls: &[ScoredCall<'_>]) {
        match passed {
            None => self.ungraded += 1,
            Some(true) => self.passed += 1,
            Some(false) if calls.iter().any(ScoredCall::is_refused) => self.failed_loudly += 1,
            Some(false) => self.failed_silently += 1,
        }
        if calls.iter().any(|call| call.is_wrong_write() || call.is_unpunished_write()) {
            self.passed_with_wrong_write += usize::from(passed == Some(true));
            self.failed_with_wrong_write += usize::from(passed == Some(false));
        }
    }
}
