//! `called()`, and the index behind it.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use forestall_expr::{Failure, FailureKind, Outcome, Value, Workspace, same_scalar};
use serde_json::Value as Json;

use super::{History, PastCall, WantedResults};

/// Successful calls, by the hash of their tool alone, and of it with each scalar field.
#[derive(Clone, Debug, Default)]
pub(super) struct Index(HashMap<u64, Vec<usize>>);

#[derive(Clone, Copy, Hash)]
enum Side {
    Args,
    Result,
}

impl Index {
    fn of(calls: &[PastCall]) -> Self {
        let mut index = Self::default();
        for (entry, call) in calls.iter().enumerate() {
            index.add_call(entry, call);
            index.add_result(entry, call);
        }
        index
    }

    pub(super) fn add_call(&mut self, entry: usize, call: &PastCall) {
        if call.ok {
            self.0.entry(hash(&call.tool)).or_default().push(entry);
            self.add_fields(entry, &call.tool, Side::Args, &call.args);
        }
    }

    pub(super) fn add_result(&mut self, entry: usize, call: &PastCall) {
        if call.ok {
            self.add_fields(entry, &call.tool, Side::Result, &call.result);
        }
    }

    fn add_fields(&mut self, entry: usize, tool: &str, side: Side, json: &Json) {
        let fields = json.as_object().into_iter().flatten();
        for (name, value) in fields.map(|(name, value)| (name.as_str(), value)).chain([("", json)])
        {
            let value = Value::from_json(value).ok();
            if let Some(key) = value.and_then(|value| key(tool, side, name, value)) {
                self.0.entry(key).or_default().push(entry);
            }
        }
    }

    /// The shortest list of entries that has every call with the wanted fields.
    fn candidates<'a>(
        &self,
        tool: &str,
        wanted: &[Value<'a>],
        workspace: &mut Workspace<'a>,
    ) -> Outcome<&[usize]> {
        let entries = |key| self.0.get(&key).map_or(&[][..], Vec::as_slice);
        let mut fewest = entries(hash(tool));
        for (side, &pattern) in [Side::Args, Side::Result].into_iter().zip(wanted) {
            let whole = [(Value::String(""), pattern)];
            let fields = if is_map(pattern) { pattern.entries(workspace)? } else { &whole[..] };
            for &(name, value) in fields {
                if let Some(key) = key(tool, side, name.str()?, value) {
                    fewest = std::cmp::min_by_key(fewest, entries(key), |found| found.len());
                }
            }
        }
        Ok(fewest)
    }
}

impl History {
    /// Whether a call of `tool` succeeded whose arguments, then result, have the wanted fields.
    pub(crate) fn called<'a>(
        &self,
        tool: &str,
        wanted: &[Value<'a>],
        results: WantedResults<'a>,
        workspace: &mut Workspace<'a>,
    ) -> Outcome<bool> {
        let index = self.index.get_or_init(|| Index::of(&self.calls));
        // A result that is absent is in no index.
        let indexed = if self.absent.is_empty() { wanted } else { wanted.get(..1).unwrap_or(&[]) };
        let mut lacking: Option<Failure> = None;
        for &entry in index.candidates(tool, indexed, workspace)?.iter().rev() {
            let Some(call) = self.calls.get(entry).filter(|call| call.tool == tool) else {
                continue;
            };
            if let Some(&args) = wanted.first()
                && !fits(args, &call.args, workspace)?
            {
                continue;
            }
            let Some(&result) = wanted.get(1) else { return Ok(true) };
            if let Some(absence) = self.absence(entry) {
                let failure = results.failure(entry, call, absence);
                // One that can still be read may match.
                lacking = lacking.filter(|it| it.kind() == FailureKind::Pending).or(Some(failure));
            } else if fits(result, &call.result, workspace)? {
                return Ok(true);
            }
        }
        lacking.map_or(Ok(false), Err)
    }
}

fn is_map(value: Value<'_>) -> bool {
    matches!(value, Value::Map(_) | Value::JsonMap(_))
}

fn hash(parts: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    parts.hash(&mut hasher);
    hasher.finish()
}

fn key(tool: &str, side: Side, name: &str, value: Value<'_>) -> Option<u64> {
    match value {
        Value::String(text) => Some(hash((tool, side, name, text))),
        Value::Bool(_) | Value::Int(_) | Value::Uint(_) | Value::Double(_) | Value::Decimal(_) => {
            Some(hash((tool, side, name, value.quoted(64))))
        }
        _ => None,
    }
}

/// Maps may have more fields than the pattern, at every depth. Lists match in order and length.
fn fits<'a>(pattern: Value<'a>, actual: &Json, workspace: &mut Workspace<'a>) -> Outcome<bool> {
    workspace.spend(1)?;
    if is_map(pattern) {
        if !actual.is_object() {
            return Ok(false);
        }
        for &(name, value) in pattern.entries(workspace)? {
            match actual.get(name.str()?) {
                Some(field) if fits(value, field, workspace)? => {}
                _ => return Ok(false),
            }
        }
        return Ok(true);
    }
    let Json::Array(actual) = actual else { return Ok(same_scalar(pattern, actual)) };
    let Some(items) = pattern.items().ok().filter(|items| items.len() == actual.len()) else {
        return Ok(false);
    };
    for (item, actual) in items.zip(actual) {
        if !fits(item?, actual, workspace)? {
            return Ok(false);
        }
    }
    Ok(true)
}
