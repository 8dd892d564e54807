//! Judging the calls of a recorded conversation.

use forestall_core::admission::ToolCall;
use forestall_core::engine::{EvaluationError, Finding, Options, Ruling, Setting, Trace};
use forestall_core::facts::{Fetched, KnownFacts};
use forestall_core::json::{parse_result, unquoted_text};
use forestall_core::record::ToolResult;
use forestall_core::tool_output::ToolOutput;
use forestall_core::totals::{Moment, RecordedTotals, Share, Uncounted};
use forestall_core::{Call, Cause, Decision, Policy, Session, Timestamp};
use forestall_expr::shorten;
use serde_json::Value as Json;

use crate::dialogue::{Dated, Dialogue};
use crate::gaps::Gaps;
use crate::knowledge::{Knowledge, Lack, lay_over};
use forestall_traces::{Conversation, RecordedCall, Speaker, Task, Tasks};

const UNDATED: &str = "the call has no recorded time, so which others share its window is not \
                       known; `--now` puts all calls at one time";

/// Runs a policy's gates over conversations that took place without them.
#[derive(Clone, Copy, Debug)]
pub struct Replayer<'a> {
    /// The gates.
    pub policy: &'a Policy,
    /// The snapshot that every conversation starts from.
    pub state: Option<&'a Json>,
    /// Tasks that stand in place of the recordings' own.
    pub tasks: Option<&'a Tasks>,
    /// The time of every call, in place of the recording's own.
    pub now: Option<Timestamp>,
    /// The time of a call that has no other.
    pub clock: Timestamp,
    /// Whether traces keep their facts, and the parts of each rule that did not hold.
    pub explain: bool,
}

/// A conversation, and what the gates made of it.
#[derive(Clone, Debug)]
pub struct Replayed {
    /// The recording.
    pub conversation: Conversation,
    /// The agent's calls, in order.
    pub calls: Vec<ReplayedCall>,
    /// The ends of its turns, if the policy has a finish gate. The `position` of each is that of the
    /// next call.
    pub finishes: Vec<ReplayedCall>,
}

/// One of the agent's calls, judged.
#[derive(Clone, Debug)]
pub struct ReplayedCall {
    /// Its position in the conversation's calls, which include the user's.
    pub position: usize,
    /// The call as the gates saw it.
    pub call: Call,
    /// Whether its time is the replayer's clock, for want of any other.
    pub undated: bool,
    /// Whether the tool carried it out, if it was called and the recording shows that.
    pub ok: Option<bool>,
    /// What would have happened to it.
    pub decision: Decision,
    /// Every gate's outcome, those after a rejection too.
    pub trace: Trace,
    /// The facts that were unknown, or may have been out of date.
    pub lacked: Vec<Lack>,
}

impl Replayed {
    /// Whether any gate objected to anything, whatever its mode.
    pub fn has_objection(&self) -> bool {
        self.calls.iter().chain(&self.finishes).any(|call| call.trace.fired().next().is_some())
    }

    /// The calls and the finishes as they came, each with how many of the agent's calls came before.
    pub fn in_order(&self) -> impl Iterator<Item = (usize, &ReplayedCall)> {
        let calls_before =
            |it: &ReplayedCall| self.calls.partition_point(|call| call.position < it.position);
        let finishes = self.finishes.iter().map(|finish| (calls_before(finish), finish));
        let mut all: Vec<_> = finishes.chain(self.calls.iter().enumerate()).collect();
        all.sort_by_key(|(index, _)| *index);
        all.into_iter()
    }
}

impl ReplayedCall {
    /// The gates that could not judge it, for want of a fact or of the context.
    pub fn not_judged(&self) -> impl Iterator<Item = &str> {
        let gates = self.trace.gates.iter().filter(|gate| gate.finding == Finding::NotJudged);
        gates.map(|gate| gate.gate.as_str())
    }

    /// Whether a gate judged it at the present time, for want of any other.
    pub(crate) fn was_judged_undated(&self) -> bool {
        self.undated && !self.trace.gates.is_empty()
    }
}

/// A recorded time in no known spelling.
#[derive(Debug, thiserror::Error)]
#[error("cannot read the time `{0}`; give one with `--now`")]
pub struct UnreadableTime(String);

/// A share of a total, with the place of its call among its conversation's.
pub(crate) struct RecordedShare {
    at: Timestamp,
    position: usize,
    share: Result<Share, Uncounted>,
}

impl RecordedShare {
    /// For the conversation of this number.
    pub(crate) fn placed(self, number: usize) -> (Moment, Result<Share, Uncounted>) {
        (Moment::by_time(self.at, (number, self.position)), self.share)
    }
}

/// The totals that a conversation is judged with.
#[derive(Clone, Copy)]
pub(crate) struct Among<'a> {
    pub(crate) totals: &'a RecordedTotals,
    /// Its number among the conversations that add to them. `None` where it is the only one.
    pub(crate) number: Option<usize>,
}

/// One of the agent's calls, with all that was known when it was made.
struct Made<'a> {
    position: usize,
    event: ToolCall<'a>,
    session: &'a Session,
    knowledge: &'a Knowledge<'a>,
    undated: bool,
    outcome: Option<&'a ToolResult>,
}

impl Replayer<'_> {
    /// Judges each of the agent's calls. The recorded call did run, so history and state move on as
    /// recorded whatever the verdict, before the next call is judged. Only its own calls count in
    /// totals.
    pub fn replay(&self, conversation: Conversation) -> Result<Replayed, UnreadableTime> {
        let totals = &self.shares(&conversation)?.into_iter().map(|it| it.placed(0)).collect();
        self.replay_among(conversation, Among { totals, number: None })
    }

    pub(crate) fn replay_among(
        &self,
        conversation: Conversation,
        among: Among<'_>,
    ) -> Result<Replayed, UnreadableTime> {
        let mut judged = Vec::new();
        self.walk(&conversation, |made| judged.push(self.judge(&made, among)))?;
        let (finishes, calls) = judged.into_iter().partition(|it| it.call.is_finish());
        Ok(Replayed { conversation, calls, finishes })
    }

    /// What the calls that did not fail add to totals.
    pub(crate) fn shares(
        &self,
        conversation: &Conversation,
    ) -> Result<Vec<RecordedShare>, UnreadableTime> {
        let mut shares = Vec::new();
        if self.policy.totals().is_empty() {
            return Ok(shares);
        }
        self.walk(conversation, |made| {
            let Made { position, event, session, knowledge, outcome, .. } = made;
            let has_failed = outcome.is_some_and(|it| !it.ok && !it.leaves_outcome_unknown());
            let never_ran = conversation.calls.get(position).is_some_and(|it| it.never_ran);
            if has_failed || never_ran || event.call.is_finish() {
                return;
            }
            // A share that is wrong in itself would not have been counted live either.
            let is_wrong = |uncounted: &Uncounted| uncounted.error.cause != Cause::Outside;
            let own =
                event.shares(session, |key| knowledge.fact(key).unwrap_or_else(|it| unknown(&it)));
            let own = own.into_iter().filter(|share| !share.as_ref().is_err_and(is_wrong));
            shares.extend(own.map(|share| RecordedShare { at: event.call.at, position, share }));
        })?;
        Ok(shares)
    }

    fn walk(
        &self,
        conversation: &Conversation,
        mut visit: impl FnMut(Made<'_>),
    ) -> Result<(), UnreadableTime> {
        let mut session = Session::new(&conversation.id);
        let task = conversation.task_among(self.tasks);
        let own_state = self.state_for(task);
        let mut knowledge = Knowledge::new(self.policy, own_state.as_ref().or(self.state), task);
        let mut gaps = Gaps::default();
        let mut dialogue = Dialogue::new(self, conversation);
        // Results, each with the position of the last call that was judged without it.
        let mut underway: Vec<(usize, _, _)> = Vec::new();
        for position in 0..=conversation.calls.len() {
            for (_, entry, result) in underway.extract_if(.., |(last, ..)| *last < position) {
                session.finish(entry, result);
            }
            while let Some(Dated { call, undated }) = dialogue.next_finish_before(position)? {
                let gap = gaps.in_history(self.policy, &call);
                let event = self.event(&call, &knowledge, gap.as_ref());
                let (session, knowledge) = (&session, &knowledge);
                visit(Made { position, event, session, knowledge, undated, outcome: None });
            }
            let Some(recorded) = conversation.calls.get(position) else { break };
            let outcome = self.outcome(recorded);
            let mut entry = None;
            // What the user does changes the records, but is no part of the agent's history.
            if recorded.speaker == Speaker::Agent {
                let Dated { call, undated } = dialogue.call(recorded)?;
                let gap = gaps.meet(self.policy, recorded, &call);
                let unreadable =
                    recorded.ambiguity.as_ref().map(EvaluationError::ambiguous_arguments).or(gap);
                let event = self.event(&call, &knowledge, unreadable.as_ref());
                visit(Made {
                    position,
                    event,
                    session: &session,
                    knowledge: &knowledge,
                    undated,
                    outcome: outcome.as_ref(),
                });
                if recorded.never_ran {
                    continue;
                }
                entry = Some(session.begin(call));
            }
            knowledge.learn(recorded, outcome.as_ref());
            let Some(outcome) = outcome else { continue };
            if let Some(entry) = entry.filter(|_| !outcome.leaves_outcome_unknown()) {
                let result = ToolResult::new(outcome.value, outcome.ok);
                underway.push((position + recorded.overlaps, entry, result));
            }
        }
        Ok(())
    }

    fn event<'e>(
        &'e self,
        call: &'e Call,
        knowledge: &Knowledge<'e>,
        unreadable: Option<&'e EvaluationError>,
    ) -> ToolCall<'e> {
        let facts = KnownFacts { state: knowledge.untouched_snapshot(), ..KnownFacts::default() };
        let options = Options {
            every_gate: true,
            trace: true,
            explain: self.explain,
            setting: Setting::Recording,
            ..Options::default()
        };
        ToolCall { unreadable, ..ToolCall::new(self.policy, call, facts, options) }
    }

    fn judge(&self, made: &Made<'_>, Among { totals, number }: Among<'_>) -> ReplayedCall {
        let &Made { position, event, session, knowledge, undated, outcome } = made;
        let moment = Moment::by_time(event.call.at, (number.unwrap_or(0), position));
        let mut lacked = Vec::new();
        let Ruling { decision, trace } =
            event.rule_with(session, |key| match self.policy.total(&key.lookup) {
                Some(total) if undated && number.is_some() && total.window.is_some() => {
                    Err(UNDATED.into())
                }
                Some(total) => totals.read(total, key, moment).map(Json::from),
                None => knowledge.fact(key).unwrap_or_else(|lack| unknown(lacked.push_mut(lack))),
            });
        let call = event.call.clone().without_conversation();
        let ok = outcome.filter(|it| !it.leaves_outcome_unknown()).map(|it| it.ok);
        ReplayedCall { position, call, undated, ok, decision, trace, lacked }
    }

    fn outcome(&self, call: &RecordedCall) -> Option<ToolResult> {
        let recorded = call.result.as_ref().filter(|_| !call.never_ran)?;
        let failed = recorded.failed.unwrap_or_else(|| self.policy.is_error_text(&recorded.text));
        let value = parse_result(&recorded.text);
        Some(ToolResult { ok: !failed && !ToolOutput::is_failure(&value), value })
    }

    /// `None` unless the task starts from a snapshot of its own.
    fn state_for(&self, task: Option<&Task>) -> Option<Json> {
        let data = task?.initial_data.as_ref()?;
        let mut state = self.state?.clone();
        lay_over(&mut state, data);
        Some(state)
    }

    pub(crate) fn time_of(&self, at: Option<&Json>) -> Result<Option<Timestamp>, UnreadableTime> {
        let (None, Some(written)) = (self.now, at) else { return Ok(self.now) };
        let text = unquoted_text(written);
        let time = match written {
            Json::Number(seconds) => seconds.as_f64().and_then(from_unix_seconds),
            _ => self.policy.parse_time(&text).ok(),
        };
        time.map(Some).ok_or_else(|| UnreadableTime(shorten(&text, 40).into_owned()))
    }
}

fn unknown(lack: &Lack) -> Fetched {
    Err(lack.to_string().into())
}

fn from_unix_seconds(seconds: f64) -> Option<Timestamp> {
    Timestamp::UNIX_EPOCH.checked_add(std::time::Duration::try_from_secs_f64(seconds).ok()?).ok()
}
