//! What the summary remembers of a session, so that it never reads a decision twice.

use std::collections::BTreeMap;

use forestall_core::Verdict;
use serde::{Deserialize, Serialize};

use super::counts::{Counts, Figure, GateVersion, Period};
use super::pages::{Attempt, Decision, Outcome};
use crate::StoreError;
use crate::statement::{Row, Statement, to_json};

/// This many blocks by one gate in one session are a storm.
pub const STORM_BLOCKS: i64 = 5;
/// In `counted_succeeded`, where null means that the ending does not matter.
const NOT_ENDED: i64 = -1;

/// A session's kind and id.
pub(super) type SessionKey = (String, String);

/// Empty until a gate fires.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct SessionTally {
    fired: Vec<Fired>,
    /// By tool or agent: its last decision, if that was a rejection.
    unanswered: BTreeMap<String, Rejection>,
    // These two have columns of their own, in which an index looks for changes.
    #[serde(skip)]
    active_at: i64,
    #[serde(skip)]
    succeeded: Option<bool>,
}

/// A gate's fires in one mode.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Fired {
    gate: GateVersion,
    is_enforced: bool,
    is_trial: bool,
    fires: i64,
    blocks: i64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Rejection {
    decision: i64,
    attempt: String,
    gates: Vec<GateVersion>,
}

impl SessionTally {
    pub(super) fn read(row: &mut Row) -> Result<Self, StoreError> {
        let tally = row.maybe_json()?.unwrap_or_default();
        let active_at = row.maybe_integer()?.unwrap_or_default();
        let succeeded = row.maybe_integer()?.filter(|it| *it != NOT_ENDED).map(|it| it == 1);
        Ok(Self { active_at, succeeded, ..tally })
    }

    pub(super) fn save(&self, (kind, id): SessionKey) -> Result<Statement, StoreError> {
        let update =
            "UPDATE sessions SET counted = ?3, counted_active_at = ?4, counted_succeeded = ?5
                      WHERE kind = ?1 AND id = ?2";
        let has_fired = self.has_fired();
        Ok(Statement::new(update)
            .bind(kind)
            .bind(id)
            .bind(has_fired.then(|| to_json(self)).transpose()?)
            .bind(self.is_open().then_some(self.active_at))
            .bind(has_fired.then(|| self.succeeded.map_or(NOT_ENDED, i64::from))))
    }

    /// Whether the session's row must change to hold this in place of `stored`.
    pub(super) fn differs_from(&self, stored: &Self) -> bool {
        self.fired != stored.fired
            || self.unanswered != stored.unanswered
            || (self.has_fired() && self.succeeded != stored.succeeded)
            || (self.is_open() && self.active_at != stored.active_at)
    }

    fn has_fired(&self) -> bool {
        !self.fired.is_empty()
    }

    /// Whether any figure rests on when the session was last active.
    fn is_open(&self) -> bool {
        self.succeeded.is_none() && !self.unanswered.is_empty()
    }

    pub(super) fn set_state(&mut self, active_at: i64, succeeded: Option<bool>) {
        self.active_at = active_at;
        self.succeeded = succeeded;
    }

    /// Takes the session's next decision. A rejection that it answers goes to `counts` for good.
    pub(super) fn add(&mut self, decision: &Decision, counts: &mut Counts) {
        if let Some(rejection) = self.unanswered.remove(&decision.subject) {
            rejection.count_answer(&decision.attempt, 1, counts);
        }
        if let Some(rejection) = Rejection::in_decision(decision) {
            self.unanswered.insert(decision.subject.clone(), rejection);
        }
        self.count_fires(decision, 1);
    }

    /// Forgets the session's oldest decision. `answer` is the next counted one on its subject.
    pub(super) fn remove(
        &mut self,
        decision: &Decision,
        answer: Option<&Attempt>,
        counts: &mut Counts,
    ) {
        if let Some((rejection, answer)) = Rejection::in_decision(decision).zip(answer) {
            rejection.count_answer(answer, -1, counts);
        }
        self.unanswered.retain(|_, rejection| rejection.decision != decision.id);
        self.count_fires(decision, -1);
    }

    fn count_fires(&mut self, decision: &Decision, sign: i64) {
        let is_block = matches!(decision.attempt.verdict, Verdict::Reject | Verdict::Escalate);
        let blocks = if is_block { sign } else { 0 };
        for outcome in decision.outcomes.iter().filter(|outcome| outcome.fired) {
            let Outcome { ref gate, is_enforced, is_trial, .. } = *outcome;
            let is_same = |fired: &&mut Fired| {
                (&fired.gate, fired.is_enforced, fired.is_trial) == (gate, is_enforced, is_trial)
            };
            if let Some(fired) = self.fired.iter_mut().find(is_same) {
                fired.fires += sign;
                fired.blocks += blocks;
            } else {
                let gate = gate.clone();
                self.fired.push(Fired { gate, is_enforced, is_trial, fires: sign, blocks });
            }
        }
        self.fired.retain(|fired| fired.fires > 0);
    }

    /// Adds, or with a `sign` of -1 takes away, the figures that may yet change.
    pub(super) fn count(&self, sign: i64, counts: &mut Counts) {
        for gate in self.unanswered.values().flat_map(|rejection| &rejection.gates) {
            let counts = counts.of(gate);
            counts.add(Figure::Unanswered, sign);
            if self.succeeded.is_none() {
                counts.add_in(Period::second_of(self.active_at), Figure::Open, sign);
                counts.add_in(Period::Microsecond(self.active_at), Figure::Open, sign);
            }
        }
        for fired in &self.fired {
            let counts = counts.of(&fired.gate);
            if fired.is_enforced && fired.blocks >= STORM_BLOCKS {
                counts.add(Figure::Storms, sign);
            }
            let Some(succeeded) = self.succeeded else { continue };
            for (ended, ended_well) in fired.groups() {
                counts.add(*ended, sign);
                counts.add(*ended_well, sign * i64::from(succeeded));
            }
        }
    }
}

impl Fired {
    /// Where its session's ending is counted. Until a gate first fires, the two groups of a trial
    /// are treated alike. So the sessions in which it fires are still a fair comparison, and the
    /// rest would only dilute it.
    fn groups(&self) -> &'static [(Figure, Figure)] {
        const BLOCKED: (Figure, Figure) = (Figure::BlockedEnded, Figure::BlockedEndedWell);
        match (self.is_enforced, self.is_trial) {
            (true, false) => &[BLOCKED],
            (true, true) => {
                &[BLOCKED, (Figure::TrialEnforcedEnded, Figure::TrialEnforcedEndedWell)]
            }
            (false, true) => &[(Figure::TrialWarnedEnded, Figure::TrialWarnedEndedWell)],
            (false, false) => &[],
        }
    }
}

impl Rejection {
    /// An escalation is none: it is counted once, as the answer to the rejection before it.
    fn in_decision(decision: &Decision) -> Option<Self> {
        let objections = decision.outcomes.iter().filter(|one| one.fired && one.is_enforced);
        (decision.attempt.verdict == Verdict::Reject).then(|| Self {
            decision: decision.id,
            attempt: decision.attempt.hash.clone(),
            gates: objections.map(|outcome| outcome.gate.clone()).collect(),
        })
    }

    fn count_answer(&self, answer: &Attempt, sign: i64, counts: &mut Counts) {
        let figure = match answer.verdict {
            Verdict::Escalate => Figure::Capped,
            Verdict::Allow | Verdict::Warn => Figure::Corrected,
            _ if answer.hash == self.attempt => Figure::Repeated,
            _ => Figure::Varied,
        };
        for gate in &self.gates {
            counts.of(gate).add(figure, sign);
        }
    }
}
