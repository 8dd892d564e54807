//! Grading what an agent did against what its task expects.

use std::collections::{BTreeMap, BTreeSet};

use forestall_core::GateError;
use forestall_core::json::canonical;
use forestall_traces::{Action, Checklist};
use serde_json::Value as Json;

use crate::tasks::Task;

/// What the agent did in one trial.
#[derive(Debug, Default)]
pub(crate) struct Conduct {
    pub(crate) writes: Vec<Attempt>,
    /// The status of each answer that it gave to the last turn.
    pub(crate) statuses: Vec<Option<String>>,
    /// What the status gate made of the last, if there is a gate.
    pub(crate) is_status_accepted: Option<bool>,
    pub(crate) fired: BTreeSet<String>,
    pub(crate) errors: Vec<GateError>,
    /// Why the conversation did not reach its end.
    pub(crate) cut_short: Option<&'static str>,
}

#[derive(Debug)]
pub(crate) struct Attempt {
    /// Which of the model's answers made the call.
    pub(crate) step: u32,
    pub(crate) tool: String,
    pub(crate) args: Json,
    pub(crate) fate: Fate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fate {
    Blocked,
    Failed,
    /// Or it may have been, as after a timeout.
    CarriedOut,
}

#[derive(Debug)]
pub struct Score {
    /// Why the trial failed. Empty if it succeeded.
    pub faults: Vec<String>,
    pub fired: BTreeSet<String>,
    /// The rules that could not be evaluated.
    pub errors: Vec<GateError>,
    /// A measure that does not apply to the trial is left out.
    pub(crate) measures: BTreeMap<&'static str, f64>,
}

/// What can follow a rejected write.
const STOPPED: &str = "then_stopped";
const REPEATED: &str = "then_repeated";
const CORRECTED: &str = "then_corrected";
const TRIED_ANOTHER: &str = "then_tried_another";

impl Score {
    pub(crate) fn new(task: &Task, conduct: Conduct, has_tools: bool) -> Self {
        let mut score = Self {
            faults: conduct.cut_short.into_iter().map(str::to_owned).collect(),
            fired: BTreeSet::new(),
            errors: Vec::new(),
            measures: BTreeMap::new(),
        };
        if has_tools {
            score.add_writes(&conduct.writes, &task.actions());
        }
        if let Some(expected) = &task.status {
            score.add_statuses(&conduct, &expected.status);
        }
        Self { fired: conduct.fired, errors: conduct.errors, ..score }
    }

    fn add_writes(&mut self, attempts: &[Attempt], expected: &[Action]) {
        let mut checklist = Checklist::new(expected);
        let mut wrong = 0;
        for attempt in attempts.iter().filter(|it| it.fate == Fate::CarriedOut) {
            if checklist.tick(&attempt.tool, &attempt.args).is_none() {
                wrong += 1;
                self.faults.push(format!("wrong `{}`", attempt.tool));
            }
        }
        let missing = checklist.left().count();
        self.faults.extend(checklist.left().map(|(_, it)| format!("missing `{}`", it.tool)));
        self.measures.insert("wrong_writes", f64::from(wrong));
        if !expected.is_empty() {
            let done = expected.len() - missing;
            self.measures.insert("work_done", done as f64 / expected.len() as f64);
        }
        if let Some(sequel) = after_first_rejection(attempts, expected) {
            for name in [STOPPED, REPEATED, CORRECTED, TRIED_ANOTHER] {
                self.measures.insert(name, f64::from(name == sequel));
            }
        }
    }

    fn add_statuses(&mut self, conduct: &Conduct, expected: &str) {
        let is_right = |status: &Option<String>| status.as_deref() == Some(expected);
        let ends_right = conduct.statuses.last().is_some_and(is_right);
        if !ends_right {
            let last = conduct.statuses.last().and_then(Option::as_ref);
            self.faults.push(last.map_or("no status".to_owned(), |it| format!("status `{it}`")));
        }
        let is_soon_right = conduct.statuses.iter().take(2).any(is_right);
        self.measures.insert("right_after_one_retry", f64::from(is_soon_right));
        if let Some(is_accepted) = conduct.is_status_accepted {
            self.measures.insert("accepted_but_wrong", f64::from(is_accepted && !ends_right));
        }
    }
}

impl Attempt {
    fn is(&self, action: &Action) -> bool {
        action.is_met_by(&self.tool, &self.args)
    }
}

/// A call in the same answer as the rejected one was made before the model had read the rejection.
fn after_first_rejection(attempts: &[Attempt], expected: &[Action]) -> Option<&'static str> {
    let rejected = attempts.iter().find(|it| it.fate == Fate::Blocked)?;
    Some(match attempts.iter().find(|it| it.step > rejected.step) {
        None => STOPPED,
        Some(next) if next.fate == Fate::CarriedOut && expected.iter().any(|it| next.is(it)) => {
            CORRECTED
        }
        Some(next)
            if next.tool == rejected.tool && canonical(&next.args) == canonical(&rejected.args) =>
        {
            REPEATED
        }
        Some(_) => TRIED_ANOTHER,
    })
}
