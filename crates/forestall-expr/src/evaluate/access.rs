//! Reading fields and indexes.

use serde_json::Value as Json;

use super::positions::{SMALL_MAP, json_field};
use crate::failure::{Failure, FailureKind, Outcome};
use crate::kinds::Kinds;
use crate::problem::near_miss;
use crate::tree::Access;
use crate::value::Value;
use crate::workspace::Workspace;
use crate::{compare, shorten};

pub(crate) fn field<'a>(
    of: Value<'a>,
    name: &'a str,
    access: Access,
    workspace: &mut Workspace<'a>,
) -> Outcome<Value<'a>> {
    if let (Value::JsonMap(fields), Access::Required) = (of, access) {
        return json_field(fields, name).map_or_else(|| Err(no_field(of, name)), Value::from_json);
    }
    let chained = matches!(of, Value::Optional(_));
    let inner = unwrapped(of, access != Access::Required, workspace);
    // Asking whether a field is there must not read it: it may be a number past the limit.
    if let (Some(Value::JsonMap(fields)), Access::Presence) = (inner, access) {
        let is_left_out = |json: &Json| json.is_null() && workspace.left_out.contains(&name);
        return Ok(Value::Bool(json_field(fields, name).is_some_and(|json| !is_left_out(json))));
    }
    let found = match inner {
        Some(map) if map.kind() == Kinds::MAP => entry(map, Value::String(name), workspace)?,
        Some(other) => return Err(no_field(other, name)),
        None => None,
    };
    match access {
        Access::Presence => Ok(Value::Bool(found.is_some())),
        Access::Required if !chained => found.ok_or_else(|| no_field(of, name)),
        _ => Ok(workspace.optional(unless_null(found, workspace))),
    }
}

#[inline]
pub(crate) fn index<'a>(
    of: Value<'a>,
    key: Value<'a>,
    optional: bool,
    workspace: &mut Workspace<'a>,
) -> Outcome<Value<'a>> {
    let chained = matches!(of, Value::Optional(_));
    let inner = unwrapped(of, optional, workspace);
    let position = || Ok(usize::try_from(key.whole()?).unwrap_or(usize::MAX));
    let found = match inner {
        Some(map @ (Value::Map(_) | Value::JsonMap(_))) => entry(map, key, workspace)?,
        Some(Value::List(items)) => items.get(position()?).copied(),
        Some(Value::JsonList(items)) => items.get(position()?).map(Value::from_json).transpose()?,
        Some(other) => return Err(other.unexpected(Kinds::LIST.or(Kinds::MAP))),
        None => None,
    };
    if optional || chained {
        return Ok(workspace.optional(unless_null(found, workspace)));
    }
    found
        .ok_or_else(|| Failure::new(FailureKind::NoEntry, format!("no entry `{}`", key.quoted(60))))
}

/// Looks inside an optional.
#[inline]
fn unwrapped<'a>(value: Value<'a>, guarded: bool, workspace: &Workspace<'a>) -> Option<Value<'a>> {
    match value {
        Value::Optional(inner) => unless_null(inner.copied(), workspace),
        other if guarded => unless_null(Some(other), workspace),
        other => Some(other),
    }
}

/// Over data, an optional read takes `null` for absent: a missing record is `null`, and so is each
/// optional argument that a model in strict mode leaves out.
#[inline]
fn unless_null<'a>(value: Option<Value<'a>>, workspace: &Workspace<'a>) -> Option<Value<'a>> {
    value.filter(|value| !(workspace.over_data && matches!(value, Value::Null)))
}

#[inline]
pub(crate) fn entry<'a>(
    map: Value<'a>,
    key: Value<'a>,
    workspace: &mut Workspace<'a>,
) -> Outcome<Option<Value<'a>>> {
    let json = match (map, key) {
        (Value::JsonMap(fields), Value::String(name)) => {
            workspace.spend_bytes(name.len())?;
            json_field(fields, name)
        }
        // JSON has only string keys, so a numeric id is found by its digits.
        (Value::JsonMap(fields), _) if key.kind() == Kinds::NUMBER => fields.get(&key.quoted(64)),
        (Value::Map(entries), _) => {
            workspace.spend(entries.len() / 8)?;
            for &(candidate, value) in entries {
                if compare::same_key(key, candidate, workspace)? {
                    return value.read().map(Some);
                }
            }
            None
        }
        _ => None,
    };
    json.map(Value::from_json).transpose()
}

#[cold]
fn no_field(of: Value<'_>, name: &str) -> Failure {
    let similar = match of {
        Value::JsonMap(fields) if fields.len() <= SMALL_MAP => {
            near_miss(name, fields.keys().map(String::as_str))
        }
        // No steps pay for the search, so a large map gets no hint.
        Value::JsonMap(_) | Value::Map(_) => None,
        other => return Failure::mismatch(format!("{} has no field `{name}`", other.describe())),
    };
    let hint = similar.map(|field| format!(" (there is `{}`)", shorten(field, 60)));
    Failure::error(format!("no field `{name}`{}", hint.unwrap_or_default()))
}
