//! What τ-bench and τ²-bench record beside the messages: tasks and rewards.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value as Json;

use crate::conversation::{Action, Conversation, Task};

/// Tasks by their ids.
pub type Tasks = HashMap<String, Arc<Task>>;

/// Reads a τ²-bench list of tasks.
pub fn read_tasks(tasks: &Json) -> Tasks {
    let entry = |task: &Json| {
        let criteria = task.get("evaluation_criteria").filter(|criteria| criteria.is_object());
        let initial = |path| task.get("initial_state")?.pointer(path).filter(|it| !it.is_null());
        let own = Task {
            expected: criteria.and_then(|it| actions(it.get("actions").unwrap_or(&Json::Null))),
            initial_data: initial("/initialization_data/agent_data").cloned(),
            set_up: initial("/initialization_actions").map(set_up).unwrap_or_default(),
        };
        Some((identifier(task.get("id")?)?, Arc::new(own)))
    };
    tasks.as_array().into_iter().flatten().filter_map(entry).collect()
}

/// Adds what `record` says of the task and its outcome.
pub(crate) fn annotate(
    mut conversation: Conversation,
    record: &Json,
    tasks: &Tasks,
) -> Conversation {
    if let Some(context) = record.pointer("/info/task/context").filter(|it| it.is_object()) {
        set_context(&mut conversation, &Arc::new(context.clone()));
    }
    let task = record.get("task_id").and_then(identifier);
    let listed = task.as_ref().and_then(|task| tasks.get(task)).cloned();
    let inline = || {
        let expected = record.pointer("/info/task/actions").and_then(actions);
        expected.is_some().then(|| Arc::new(Task { expected, ..Task::default() }))
    };
    let reward = record.get("reward").or_else(|| record.pointer("/reward_info/reward"));
    Conversation {
        task,
        reward: reward.and_then(Json::as_f64),
        task_details: listed.or_else(inline),
        ..conversation
    }
}

/// An experiment gives one context to every call and to the end of every turn.
fn set_context(conversation: &mut Conversation, context: &Arc<Json>) {
    let ends: Vec<_> = (0..conversation.turns.len()).map(|at| conversation.ends_turn(at)).collect();
    for (turn, is_end) in conversation.turns.iter_mut().zip(ends) {
        turn.context = is_end.then(|| Arc::clone(context));
    }
    for call in &mut conversation.calls {
        call.context = Some(Arc::clone(context));
    }
}

/// An id, which files give as text or as a number.
pub fn identifier(json: &Json) -> Option<String> {
    match json {
        Json::String(text) if !text.is_empty() => Some(text.clone()),
        Json::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

/// `None` if an action has no name. Leaving just that one out would pass its false blocks as true.
fn actions(list: &Json) -> Option<Vec<Action>> {
    let action = |action: &Json| {
        let args = action.get("arguments").or_else(|| action.get("kwargs"));
        let mut args = args.cloned().unwrap_or_else(|| Json::Object(serde_json::Map::new()));
        let compared = action.get("compare_args").and_then(Json::as_array);
        if let Some((args, compared)) = args.as_object_mut().zip(compared) {
            args.retain(|name, _| compared.iter().any(|it| it == name));
        }
        Some(Action { tool: action.get("name")?.as_str()?.to_owned(), args })
    };
    let is_agents = |action: &&Json| action.get("requestor").is_none_or(|who| who != "user");
    list.as_array().into_iter().flatten().filter(is_agents).map(action).collect()
}

/// Those on the user's side set up their device, which no lookup reads.
fn set_up(list: &Json) -> Vec<Action> {
    let steps = list.as_array().into_iter().flatten();
    let steps = steps.filter(|step| step.get("env_type").is_none_or(|side| side != "user"));
    let action = |step: &Json| Action {
        tool: step.get("func_name").and_then(Json::as_str).unwrap_or_default().to_owned(),
        args: step.get("arguments").cloned().unwrap_or_default(),
    };
    steps.map(action).collect()
}
