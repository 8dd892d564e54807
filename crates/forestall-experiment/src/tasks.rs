//! The file of tasks.

use std::collections::HashMap;

use forestall_core::document::{Document, OneOrMany, Place};
use forestall_core::json::unquoted_text;
use forestall_core::{Diagnostic, LoadError, Policy, StatusGate, Timestamp, Verdict};
use forestall_traces::{Action, identifier};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TasksFile {
    #[serde(default)]
    prompt: String,
    tasks: Vec<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TaskFile {
    id: Json,
    prompt: Option<String>,
    user: OneOrMany,
    #[serde(default)]
    context: Map<String, Json>,
    writes: Option<Vec<Write>>,
    agent: Option<String>,
    status: Option<String>,
    output: Option<Json>,
}

#[derive(Debug, Serialize)]
pub struct Task {
    pub id: String,
    pub(crate) prompt: String,
    /// Each is said once the agent has answered the one before.
    pub(crate) user: Vec<String>,
    pub(crate) context: Map<String, Json>,
    pub(crate) writes: Vec<Write>,
    pub(crate) status: Option<ExpectedStatus>,
    /// Stands for the model's first answer.
    pub(crate) output: Option<String>,
}

#[derive(Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Write {
    tool: String,
    #[serde(default)]
    args: Map<String, Json>,
}

#[derive(Debug, Serialize)]
pub(crate) struct ExpectedStatus {
    pub(crate) agent: String,
    pub(crate) status: String,
}

impl Task {
    pub(crate) fn actions(&self) -> Vec<Action> {
        let action = |it: &Write| Action { tool: it.tool.clone(), args: it.args.clone().into() };
        self.writes.iter().map(action).collect()
    }
}

/// Reads the tasks, and checks that an agent could succeed at each under `policy`.
pub fn read_tasks(document: &Document, policy: &Policy) -> Result<Vec<Task>, LoadError> {
    let file: TasksFile = document.root().parse()?;
    let list = document.root().field("tasks");
    if file.tasks.is_empty() {
        return Err(list.key_error("there are no tasks").into());
    }
    let gate = policy.has_status_gate().then(|| StatusGate::from_policy(policy)).transpose()?;
    let mut places = HashMap::new();
    let mut tasks = Vec::new();
    for place in list.items() {
        let task = read_task(place, &file.prompt)?;
        if let Some(other) = places.insert(task.id.clone(), place.field("id")) {
            let mistake = place.field("id").error(format!("another task is `{}`", task.id));
            return Err(mistake.with_related(other.error("the other is here")).into());
        }
        check_writes(&task, place, policy)?;
        if let Some(expected) = &task.status {
            check_status(expected, place, gate.as_ref())?;
        }
        tasks.push(task);
    }
    Ok(tasks)
}

fn read_task(place: Place<'_>, prompt: &str) -> Result<Task, Diagnostic> {
    let file: TaskFile = place.parse()?;
    let id = identifier(&file.id);
    let id = id.ok_or_else(|| place.field("id").error("expected text or a number"))?;
    if file.user.0.is_empty() {
        return Err(place.field("user").error("the user must say something"));
    }
    let status = match (file.agent, file.status) {
        (Some(agent), Some(status)) => Some(ExpectedStatus { agent, status }),
        (None, None) if file.writes.is_some() => None,
        (None, None) => {
            let help = "give `writes`, which may be `[]`, or `agent` and `status`".to_owned();
            return Err(place.error("the task does not say what is expected").with_help(help));
        }
        _ => return Err(place.error("give both `agent` and `status`, or neither")),
    };
    Ok(Task {
        id,
        prompt: file.prompt.unwrap_or_else(|| prompt.to_owned()),
        user: file.user.0,
        context: file.context,
        writes: file.writes.unwrap_or_default(),
        status,
        output: file.output.as_ref().map(unquoted_text),
    })
}

fn check_writes(task: &Task, place: Place<'_>, policy: &Policy) -> Result<(), Diagnostic> {
    for (Write { tool, .. }, place) in task.writes.iter().zip(place.field("writes").items()) {
        if !policy.settings().writes.matches(tool) {
            let message = format!("`{tool}` is not among the policy's `writes:`");
            return Err(place.field("tool").error(message));
        }
    }
    Ok(())
}

fn check_status(
    ExpectedStatus { agent, status }: &ExpectedStatus,
    place: Place<'_>,
    gate: Option<&StatusGate>,
) -> Result<(), Diagnostic> {
    let Some(gate) = gate else {
        return Err(place.field("status").key_error("the policy has no `status:`"));
    };
    if gate.vocabulary(agent).is_none() {
        return Err(place.field("agent").error(format!("`{agent}` is not in the registry")));
    }
    if gate.decide(agent, Some(status), Timestamp::now()).verdict != Verdict::Allow {
        return Err(place.field("status").error(format!("`{agent}` may not emit `{status}`")));
    }
    Ok(())
}
