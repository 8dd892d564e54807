//! A recorded conversation, whatever format it came in.

use std::collections::BTreeMap;
use std::sync::Arc;

use forestall_core::json::canonical;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::benchmark::Tasks;

/// One conversation. It holds nothing of the run's configuration, which may have API keys in it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Conversation {
    /// The recording's own id, or else its place in its file.
    pub id: String,
    /// Whether `id` is only its place.
    pub is_unnamed: bool,
    /// The benchmark task that it attempts.
    pub task: Option<String>,
    /// The benchmark's score.
    pub reward: Option<f64>,
    /// What the file says of that task.
    pub task_details: Option<Arc<Task>>,
    /// The agent's and the user's calls, in order.
    pub calls: Vec<RecordedCall>,
    /// What they said, in order.
    pub turns: Vec<Turn>,
    /// How many items of each unknown kind were left out.
    pub skipped: BTreeMap<String, usize>,
}

impl Conversation {
    /// Whether it succeeded, if it was graded.
    pub fn passed(&self) -> Option<bool> {
        self.reward.map(is_success)
    }

    /// Its task, from `tasks` if they are given, and otherwise from its own file.
    pub fn task_among<'a>(&'a self, tasks: Option<&'a Tasks>) -> Option<&'a Task> {
        let task = match tasks {
            Some(tasks) => tasks.get(self.task.as_ref()?),
            None => self.task_details.as_ref(),
        };
        task.map(AsRef::as_ref)
    }

    /// Whether the agent ends its turn with this one of the `turns`.
    pub fn ends_turn(&self, index: usize) -> bool {
        let Some(turn) = self.turns.get(index).filter(|it| it.speaker == Speaker::Agent) else {
            return false;
        };
        if turn.context.is_some() {
            return true;
        }
        let next_turn = self.turns.get(index + 1).filter(|it| it.calls_before == turn.calls_before);
        let next_call = self.calls.get(turn.calls_before);
        let next = next_turn.map(|it| it.speaker).or(next_call.map(|it| it.speaker));
        next != Some(Speaker::Agent)
    }
}

/// Both benchmarks count a reward this near to 1 as a success.
pub fn is_success(reward: f64) -> bool {
    (reward - 1.0).abs() <= 1e-6
}

/// A benchmark's task.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Task {
    /// What it expects of the agent, in order, each with only the arguments that are compared.
    pub expected: Option<Vec<Action>>,
    /// Laid over the snapshot before the conversation begins.
    pub initial_data: Option<Json>,
    /// The benchmark's own functions that then change the state, in ways that no file shows.
    pub set_up: Vec<Action>,
}

/// A call that a task expects or makes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Action {
    /// The tool's name.
    pub tool: String,
    /// Its arguments.
    pub args: Json,
}

/// Who said something, or made a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Speaker {
    /// The agent, whose calls the gates judge.
    Agent,
    /// The person that it serves.
    User,
}

/// A piece of the conversation's text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Turn {
    /// Who said it.
    pub speaker: Speaker,
    /// What they said.
    pub text: String,
    /// How many of the conversation's calls came before it.
    pub calls_before: usize,
    /// Its time, as for a [`RecordedCall`].
    pub at: Option<Json>,
    /// Set for a reply with which the agent stopped, as for a [`RecordedCall`].
    pub context: Option<Arc<Json>>,
}

/// A call that was made.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RecordedCall {
    /// Who made it.
    pub speaker: Speaker,
    /// The tool's name.
    pub tool: String,
    /// Its arguments, or their text where they are not JSON.
    pub args: Json,
    /// Why parsers could read the arguments in different ways, as with a repeated key.
    pub ambiguity: Option<String>,
    /// What the recording left out of it.
    pub unrecorded: Option<Unrecorded>,
    /// The latest time that the recording gives up to this call. It stays as written, because only
    /// a policy knows the zone of a time with no offset.
    pub at: Option<Json>,
    /// What it returned, if that was recorded.
    pub result: Option<RecordedResult>,
    /// What a coding agent's hook would have given as `context`, or what an experiment gave.
    pub context: Option<Arc<Json>>,
    /// Whether it was kept from its tool, as by a gate or the user.
    pub never_ran: bool,
    /// How many of the next calls a hook would have judged before this one's result came.
    pub overlaps: usize,
}

/// Content that a recording lacks, as spans do unless they are told to capture it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unrecorded {
    /// The call's arguments, which stand as `null`.
    Arguments,
    /// The result of a call that ended.
    Result,
}

/// What a tool returned.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RecordedResult {
    /// The result, or the error.
    pub text: String,
    /// Whether the call failed, in a format that says so.
    pub failed: Option<bool>,
}

impl Action {
    /// Whether a call is this action.
    pub fn is_met_by(&self, tool: &str, args: &Json) -> bool {
        self.tool == tool && covers(args, &self.args)
    }
}

/// Whether `actual` has all of `wanted`, at every depth. Fields that the agent added are ignored.
fn covers(actual: &Json, wanted: &Json) -> bool {
    match (actual, wanted) {
        (Json::Object(actual), Json::Object(wanted)) => wanted
            .iter()
            .all(|(name, wanted)| actual.get(name).is_some_and(|found| covers(found, wanted))),
        (Json::Array(actual), Json::Array(wanted)) => {
            actual.len() == wanted.len()
                && actual.iter().zip(wanted).all(|(found, wanted)| covers(found, wanted))
        }
        (Json::Number(_), Json::Number(_)) => canonical(actual) == canonical(wanted),
        _ => actual == wanted,
    }
}
