//! Reading an arm's results. Only outcomes are parsed, never messages or configuration.

use std::collections::{BTreeMap, HashMap};
use std::io::Read;

use forestall_core::json::json_mistake;
use serde::Deserialize;
use serde_json::Value as Json;
use serde_json::value::RawValue;

use super::CompareError;
use super::arm::Arm;
use forestall_traces::input::read_document;
use forestall_traces::is_success;

/// A record that cannot be counted as a trial.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each variant's message describes it")]
pub enum TrialError {
    #[error(
        "this is not a trial: expected τ-bench results, τ²-bench results, or JSON Lines of \
         `task`, `trial` and `success`"
    )]
    UnknownShape,
    #[error("`{0}` is missing")]
    Missing(&'static str),
    #[error("`{key}` must be {expected}")]
    Mistyped { key: &'static str, expected: &'static str },
    #[error("trial `{id}` of task `{task}` is already on line {first_line}")]
    Repeated { task: String, id: String, first_line: usize },
}

/// An object whose values are not parsed yet.
type Fields<'t> = HashMap<String, &'t RawValue>;

impl Arm {
    /// Reads the arm `name` from `reader`, which gives UTF-8 with no byte-order mark. `file`
    /// stands in errors.
    pub fn read(name: &str, file: &str, reader: impl Read) -> Result<Self, CompareError> {
        let unreadable = |why| CompareError::Unreadable { file: file.to_owned(), why };
        let bytes = read_document(reader, Vec::new()).map_err(|why| unreadable(why.to_string()))?;
        let text =
            String::from_utf8(bytes).map_err(|_| unreadable("the text is not UTF-8".to_owned()))?;
        // Every record is a slice of `text`, so its address gives its line.
        let line = |record: &RawValue| {
            let offset = record.get().as_ptr().addr() - text.as_ptr().addr();
            1 + text.get(..offset).unwrap_or_default().matches('\n').count()
        };
        let mistake =
            |record, why| CompareError::Trial { file: file.to_owned(), line: line(record), why };
        let name = name.to_owned();
        let mut arm = Self { name, tasks: BTreeMap::new(), records_fires: false, unscored: 0 };
        let mut seen = HashMap::new();
        for value in serde_json::Deserializer::from_str(&text).into_iter() {
            let value =
                value.map_err(|why| unreadable(format!("invalid JSON: {}", json_mistake(&why))))?;
            for record in records(value) {
                let trial = Trial::read(record).map_err(|why| mistake(record, why))?;
                if let Some(first) = seen.insert((trial.task.clone(), trial.id.clone()), record) {
                    let Trial { task, id, .. } = trial;
                    let why = TrialError::Repeated { task, id, first_line: line(first) };
                    return Err(mistake(record, why));
                }
                arm.add(trial);
            }
        }
        Ok(arm)
    }

    fn add(&mut self, trial: Trial) {
        let Some(success) = trial.success else {
            self.unscored += 1;
            return;
        };
        let task = self.tasks.entry(trial.task).or_default();
        task.trials += 1;
        task.successes += usize::from(success);
        for (name, value) in trial.measures {
            task.measures.entry(name).or_default().extend(value);
        }
        task.measures.retain(|_, values| !values.is_empty());
        self.records_fires |= trial.fired.is_some();
        match trial.fired {
            Some(Fired::Gates(gates)) => {
                task.fired |= !gates.is_empty();
                task.gates.extend(gates);
            }
            Some(Fired::Whether(fired)) => task.fired |= fired,
            None => {}
        }
    }
}

/// The trials in a τ²-bench document or a τ-bench list. Any other value stands for one trial.
fn records(value: &RawValue) -> Vec<&RawValue> {
    let fields: Fields<'_> = serde_json::from_str(value.get()).unwrap_or_default();
    let list = fields.get("simulations").unwrap_or(&value);
    serde_json::from_str(list.get()).unwrap_or_else(|_| vec![value])
}

struct Trial {
    task: String,
    id: String,
    /// `None` where a benchmark did not score the run.
    success: Option<bool>,
    fired: Option<Fired>,
    measures: BTreeMap<String, Option<f64>>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Fired {
    Gates(Vec<String>),
    Whether(bool),
}

#[derive(Deserialize)]
struct RewardInfo {
    reward: Option<f64>,
}

impl Trial {
    fn read(record: &RawValue) -> Result<Self, TrialError> {
        let fields: Fields<'_> =
            serde_json::from_str(record.get()).map_err(|_| TrialError::UnknownShape)?;
        let has = |key| fields.contains_key(key);
        let (task, success) = if has("task_id") && (has("reward") || has("reward_info")) {
            (identifier(&fields, "task_id")?, rewarded(&fields)?)
        } else if has("task") || has("success") {
            (identifier(&fields, "task")?, Some(succeeded(&fields)?))
        } else {
            return Err(TrialError::UnknownShape);
        };
        let fired = field(&fields, "fired", "a list of gate names, `true` or `false`")?;
        let measures = field(&fields, "measures", "an object of numbers")?.unwrap_or_default();
        Ok(Self { task, id: identifier(&fields, "trial")?, success, fired, measures })
    }
}

/// The value under `key`, or `None` if it is absent or null.
fn field<'t, T: Deserialize<'t>>(
    fields: &Fields<'t>,
    key: &'static str,
    expected: &'static str,
) -> Result<Option<T>, TrialError> {
    let text = fields.get(key).map_or("null", |&value| value.get());
    serde_json::from_str(text).map_err(|_| TrialError::Mistyped { key, expected })
}

fn identifier(fields: &Fields<'_>, key: &'static str) -> Result<String, TrialError> {
    const EXPECTED: &str = "text or a number";
    match field(fields, key, EXPECTED)? {
        Some(Json::String(text)) if !text.is_empty() => Ok(text),
        Some(Json::Number(number)) => Ok(number.to_string()),
        None | Some(Json::String(_)) => Err(TrialError::Missing(key)),
        Some(_) => Err(TrialError::Mistyped { key, expected: EXPECTED }),
    }
}

fn succeeded(fields: &Fields<'_>) -> Result<bool, TrialError> {
    const EXPECTED: &str = "`true`, `false`, 1 or 0";
    let success: Json =
        field(fields, "success", EXPECTED)?.ok_or(TrialError::Missing("success"))?;
    match (success.as_bool(), success.as_f64()) {
        (Some(true), _) | (_, Some(1.0)) => Ok(true),
        (Some(false), _) | (_, Some(0.0)) => Ok(false),
        _ => Err(TrialError::Mistyped { key: "success", expected: EXPECTED }),
    }
}

fn rewarded(fields: &Fields<'_>) -> Result<Option<bool>, TrialError> {
    let info: Option<RewardInfo> =
        field(fields, "reward_info", "an object with a number under `reward`")?;
    let reward = field(fields, "reward", "a number")?.or(info.and_then(|info| info.reward));
    Ok(reward.map(is_success))
}
