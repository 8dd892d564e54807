//! What τ-bench and τ²-bench record beside the messages: tasks and rewards.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value as Json;

use crate::conversation::{Action, Conversation};

pub(crate) type Tasks = HashMap<String, Arc<[Action]>>;

/// The agent's expected actions by task id, from a τ²-bench list of tasks.
pub fn expected_actions(tasks: &Json) -> HashMap<String, Arc<[Action]>> {
    let entry = |task: &Json| {
        let criteria = task.get("evaluation_criteria").filter(|criteria| criteria.is_object())?;
        let expected = actions(criteria.get("actions").unwrap_or(&Json::Null))?;
        Some((identifier(task.get("id")?)?, expected))
    };
    tasks.as_array().into_iter().flatten().filter_map(entry).collect()
}

/// Adds what `record` says of the task and its outcome.
pub(crate) fn annotate(conversation: Conversation, record: &Json, tasks: &Tasks) -> Conversation {
    let task = record.get("task_id").and_then(identifier);
    let listed = task.as_ref().and_then(|task| tasks.get(task)).cloned();
    let reward = record.get("reward").or_else(|| record.pointer("/reward_info/reward"));
    Conversation {
        task,
        reward: reward.and_then(Json::as_f64),
        expected: listed.or_else(|| record.pointer("/info/task/actions").and_then(actions)),
        ..conversation
    }
}

/// An id, which files give as text or as a number.
pub(crate) fn identifier(json: &Json) -> Option<String> {
    match json {
        Json::String(text) if !text.is_empty() => Some(text.clone()),
        Json::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

/// `None` if an action has no name. Leaving just that one out would pass its false blocks as true.
fn actions(list: &Json) -> Option<Arc<[Action]>> {
    let action = |action: &Json| {
        let args = action.get("arguments").or_else(|| action.get("kwargs"));
        Some(Action {
            tool: action.get("name")?.as_str()?.to_owned(),
            args: args.cloned().unwrap_or_else(|| Json::Object(serde_json::Map::new())),
        })
    };
    let is_agents = |action: &&Json| action.get("requestor").is_none_or(|who| who != "user");
    list.as_array().into_iter().flatten().filter(is_agents).map(action).collect()
}
