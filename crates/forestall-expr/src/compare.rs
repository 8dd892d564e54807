//! Equality, order and membership.

use std::cmp::Ordering;

use serde_json::Value as Json;

use crate::evaluate::access;
use crate::evaluate::positions::{json_field, same_text};
use crate::failure::{Failure, FailureKind, Outcome};
use crate::kinds::Kinds;
use crate::number;
use crate::value::Value;
use crate::workspace::{UnlikeKinds, Workspace};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    In,
}

impl Comparison {
    #[inline(always)]
    pub(crate) fn apply<'a>(
        self,
        left: Value<'a>,
        right: Value<'a>,
        workspace: &mut Workspace<'a>,
    ) -> Outcome<bool> {
        let holds = match self {
            Self::Equal => return equal(left, right, workspace),
            Self::NotEqual => return equal(left, right, workspace).map(|equal| !equal),
            Self::In => return contains(right, left, workspace),
            Self::Less => Ordering::is_lt,
            Self::LessOrEqual => Ordering::is_le,
            Self::Greater => Ordering::is_gt,
            Self::GreaterOrEqual => Ordering::is_ge,
        };
        if let (Value::Int(left), Value::Int(right)) = (left, right) {
            return Ok(holds(left.cmp(&right)));
        }
        Ok(order(left, right, workspace)?.is_some_and(holds))
    }
}

#[inline(always)]
pub(crate) fn equal<'a>(
    left: Value<'a>,
    right: Value<'a>,
    workspace: &mut Workspace<'a>,
) -> Outcome<bool> {
    if let (Value::String(left), Value::String(right)) = (left, right) {
        workspace.spend_bytes(left.len().min(right.len()))?;
        return Ok(same_text(left, right));
    }
    workspace.descend(|workspace| equal_in_depth(left, right, workspace))
}

/// Keys of different kinds are simply different.
#[inline(always)]
pub fn same_key<'a>(
    left: Value<'a>,
    right: Value<'a>,
    workspace: &mut Workspace<'a>,
) -> Outcome<bool> {
    let are_texts = matches!((left, right), (Value::String(_), Value::String(_)));
    Ok((are_texts || left.kind() == right.kind()) && equal(left, right, workspace)?)
}

fn equal_in_depth<'a>(
    left: Value<'a>,
    right: Value<'a>,
    workspace: &mut Workspace<'a>,
) -> Outcome<bool> {
    if left.kind() != right.kind() {
        return unlike(left, right, workspace);
    }
    if left.count() != right.count() {
        return Ok(false);
    }
    match (left, right) {
        (Value::List(_) | Value::JsonList(_), _) => {
            let pairs = left.items()?.zip(right.items()?);
            let differs = any(pairs, workspace, |(left, right), workspace| {
                equal(left?, right?, workspace).map(|equal| !equal)
            });
            Ok(!differs?)
        }
        (Value::Map(_) | Value::JsonMap(_), _) => {
            let entries = left.entries(workspace)?;
            let differs =
                any(entries, workspace, |&(key, value), workspace| {
                    match access::entry(right, key, workspace)? {
                        Some(other) => equal(value, other, workspace).map(|equal| !equal),
                        None => Ok(true),
                    }
                });
            Ok(!differs?)
        }
        (Value::Optional(Some(left)), Value::Optional(Some(right))) => {
            equal(*left, *right, workspace)
        }
        (Value::Optional(left), Value::Optional(right)) => Ok(left.is_none() && right.is_none()),
        (Value::Type(left), Value::Type(right)) => Ok(left == right),
        (Value::Null, _) => Ok(true),
        _ => Ok(order(left, right, workspace)? == Some(Ordering::Equal)),
    }
}

fn unlike(left: Value<'_>, right: Value<'_>, workspace: &mut Workspace<'_>) -> Outcome<bool> {
    let kinds = left.kind().or(right.kind());
    if !workspace.over_data || kinds.overlaps(Kinds::NULL) {
        return Ok(false);
    }
    // `"3" != 3` would quietly hold, although a lenient tool reads both as three.
    if kinds == Kinds::STRING.or(Kinds::NUMBER) || workspace.unlike_kinds == UnlikeKinds::Refused {
        return Err(incomparable(left, right));
    }
    workspace.unlike_kinds = UnlikeKinds::Seen;
    Ok(false)
}

/// Whether `test` holds for an item. As with `||`, one that does outweighs another's error.
#[inline]
fn any<'a, T>(
    items: impl IntoIterator<Item = T>,
    workspace: &mut Workspace<'a>,
    test: impl Fn(T, &mut Workspace<'a>) -> Outcome<bool>,
) -> Outcome<bool> {
    let mut failed = None;
    for item in items {
        workspace.spend(1)?;
        match test(item, workspace) {
            Ok(true) => return Ok(true),
            Ok(false) => {}
            Err(failure) if failure.kind() == FailureKind::Limit => return Err(failure),
            Err(failure) => failed = failed.or(Some(failure)),
        }
    }
    failed.map_or(Ok(false), Err)
}

/// `None` where a number is NaN.
pub(crate) fn order(
    left: Value<'_>,
    right: Value<'_>,
    workspace: &mut Workspace<'_>,
) -> Outcome<Option<Ordering>> {
    let (left, right) = match (left, right) {
        (Value::Bool(left), Value::Bool(right)) => return Ok(Some(left.cmp(&right))),
        (Value::Timestamp(left), Value::Timestamp(right))
        | (Value::Duration(left), Value::Duration(right)) => return Ok(Some(left.cmp(&right))),
        (Value::String(left), Value::String(right)) => (left.as_bytes(), right.as_bytes()),
        (Value::Bytes(left), Value::Bytes(right)) => (left, right),
        _ if left.kind().or(right.kind()) == Kinds::NUMBER => {
            return Ok(number::order(left, right));
        }
        _ => return Err(incomparable(left, right)),
    };
    workspace.spend_bytes(left.len().min(right.len()))?;
    Ok(Some(left.cmp(right)))
}

#[inline(always)]
fn contains<'a>(
    within: Value<'a>,
    item: Value<'a>,
    workspace: &mut Workspace<'a>,
) -> Outcome<bool> {
    if let (Value::JsonMap(fields), Value::String(name)) = (within, item) {
        workspace.spend_bytes(name.len())?;
        return Ok(json_field(fields, name).is_some());
    }
    search(within, item, workspace)
}

fn search<'a>(within: Value<'a>, item: Value<'a>, workspace: &mut Workspace<'a>) -> Outcome<bool> {
    match within {
        Value::Map(_) | Value::JsonMap(_) => Ok(access::entry(within, item, workspace)?.is_some()),
        Value::List(_) | Value::JsonList(_) => {
            any(within.items()?, workspace, |other, workspace| equal(item, other?, workspace))
        }
        other => Err(other.unexpected("a list or a map after `in`")),
    }
}

/// Whether `value` is a string, number, bool or null that equals `json`. Never an error.
pub fn same_scalar(value: Value<'_>, json: &Json) -> bool {
    match (value, Value::from_json(json)) {
        (Value::String(left), Ok(Value::String(right))) => left == right,
        (Value::Bool(left), Ok(Value::Bool(right))) => left == right,
        (Value::Null, Ok(Value::Null)) => true,
        (left, Ok(right)) => number::order(left, right) == Some(Ordering::Equal),
        (_, Err(_)) => false,
    }
}

#[cold]
fn incomparable(left: Value<'_>, right: Value<'_>) -> Failure {
    Failure::mismatch(format!("cannot compare {} with {}", left.describe(), right.describe()))
}
