//! The calls that a session has let through, and the index behind `called()`.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use forestall_expr::{Outcome, Value, Workspace, same_scalar};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::call::Call;

/// An earlier call that was let through.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PastCall {
    /// The tool's name.
    pub tool: String,
    /// Its arguments.
    pub args: Json,
    /// What it returned, or its error. `null` while it is pending.
    pub result: Json,
    /// When it was made.
    pub at: Timestamp,
    /// Whether it has succeeded.
    pub ok: bool,
    /// Whether it is still in flight.
    pub pending: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct History {
    pub(crate) calls: Vec<PastCall>,
    /// Successful calls, by the hash of their tool alone, and of it with each scalar field.
    index: HashMap<u64, Vec<usize>>,
}

#[derive(Clone, Copy, Hash)]
enum Side {
    Args,
    Result,
}

impl History {
    pub(crate) fn begin(&mut self, call: &Call) -> usize {
        let Call { tool, args, at, .. } = call;
        let tool = tool.clone();
        let args = args.clone();
        let result = Json::Null;
        self.calls.push(PastCall { tool, args, result, at: *at, ok: false, pending: true });
        self.calls.len() - 1
    }

    /// Only the first result counts.
    pub(crate) fn finish(&mut self, entry: usize, result: Json, ok: bool) {
        let Some(call) = self.calls.get_mut(entry).filter(|call| call.pending) else { return };
        call.result = result;
        call.ok = ok;
        call.pending = false;
        if !ok {
            return;
        }
        self.index.entry(hash(&call.tool)).or_default().push(entry);
        for (side, json) in [(Side::Args, &call.args), (Side::Result, &call.result)] {
            let fields = json.as_object().into_iter().flatten();
            for (name, value) in
                fields.map(|(name, value)| (name.as_str(), value)).chain([("", json)])
            {
                let value = Value::from_json(value).ok();
                if let Some(key) = value.and_then(|value| key(&call.tool, side, name, value)) {
                    self.index.entry(key).or_default().push(entry);
                }
            }
        }
    }

    /// Whether a call of `tool` succeeded whose arguments, then result, have the wanted fields.
    pub(crate) fn called<'a>(
        &self,
        tool: &str,
        wanted: &[Value<'a>],
        workspace: &mut Workspace<'a>,
    ) -> Outcome<bool> {
        let mut candidates: Option<&[usize]> = None;
        for (side, &pattern) in [Side::Args, Side::Result].into_iter().zip(wanted) {
            let whole = [(Value::String(""), pattern)];
            let fields = if is_map(pattern) { pattern.entries(workspace)? } else { &whole[..] };
            for &(name, value) in fields {
                let Some(key) = key(tool, side, name.str()?, value) else { continue };
                let found = self.entries(key);
                candidates =
                    candidates.filter(|fewest| fewest.len() <= found.len()).or(Some(found));
            }
        }
        let candidates = candidates.unwrap_or_else(|| self.entries(hash(tool)));
        'calls: for call in candidates.iter().rev().filter_map(|&entry| self.calls.get(entry)) {
            for (&pattern, actual) in wanted.iter().zip([&call.args, &call.result]) {
                if !fits(pattern, actual, workspace)? {
                    continue 'calls;
                }
            }
            if call.tool == tool {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn entries(&self, key: u64) -> &[usize] {
        self.index.get(&key).map_or(&[], Vec::as_slice)
    }

    /// The history as expressions see it.
    pub(crate) fn value<'a>(&'a self, workspace: &mut Workspace<'a>) -> Outcome<Value<'a>> {
        let arena = workspace.arena();
        workspace.list(self.calls.iter().map(|call| {
            let fields = [
                ("tool", Value::String(&call.tool)),
                ("ok", Value::Bool(call.ok)),
                ("pending", Value::Bool(call.pending)),
                ("args", Value::from_json(&call.args)?),
                ("at", Value::from_timestamp(call.at)),
                // A text result of very many digits is no reason to refuse the whole history.
                (
                    "result",
                    Value::from_json(&call.result).unwrap_or_else(|_| {
                        Value::String(arena.alloc_str(&call.result.to_string()))
                    }),
                ),
            ];
            Ok(Value::Map(arena.alloc(fields.map(|(name, value)| (Value::String(name), value)))))
        }))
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
