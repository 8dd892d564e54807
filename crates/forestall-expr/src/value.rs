//! Values: small, copyable, and borrowed from JSON or from the workspace.

use jiff::{SignedDuration, Timestamp};
use rust_decimal::Decimal;
use serde_json::Value as Json;

use crate::arithmetic::overflow;
use crate::failure::{Failure, Outcome};
use crate::kinds::Kinds;
use crate::number;
use crate::workspace::Workspace;

pub(crate) type JsonMap = serde_json::Map<String, Json>;

/// The fields in the order of their keys, so that no result depends on how JSON was written.
pub(crate) fn sorted(fields: &JsonMap) -> Vec<(&String, &Json)> {
    let mut fields: Vec<_> = fields.iter().collect();
    fields.sort_unstable_by_key(|(key, _)| *key);
    fields
}

/// The value of an expression.
#[derive(Clone, Copy, Debug)]
// A tag of a whole word lets a value be copied as three of them.
#[repr(u64)]
pub enum Value<'a> {
    /// `null`, an ordinary value.
    Null,
    /// `true` or `false`.
    Bool(bool),
    /// A CEL `int`.
    Int(i64),
    /// A CEL `uint`.
    Uint(u64),
    /// A CEL `double`.
    Double(f64),
    /// A number from JSON, or one computed from such a number.
    Decimal(Decimal),
    /// Text.
    String(&'a str),
    /// Raw bytes.
    Bytes(&'a [u8]),
    /// An instant, as the time since the Unix epoch. CEL's range is wider than `jiff`'s.
    Timestamp(SignedDuration),
    /// A length of time.
    Duration(SignedDuration),
    /// A list that an expression built.
    List(&'a [Value<'a>]),
    /// A list that is still JSON.
    JsonList(&'a [Json]),
    /// A map that an expression built, in the order written.
    Map(&'a [(Value<'a>, Value<'a>)]),
    /// A map that is still JSON.
    JsonMap(&'a JsonMap),
    /// A value that may be absent.
    Optional(Option<&'a Value<'a>>),
    /// A type, by name.
    Type(&'static str),
    /// A field of a host's map that is not at hand. No expression gets to hold one.
    Unread(Unread<'a>),
}

/// Called when such a field is read, and says why it cannot be.
#[derive(Clone, Copy)]
pub struct Unread<'a>(pub &'a dyn Fn() -> Failure);

impl std::fmt::Debug for Unread<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("Unread")
    }
}

/// The items of either form of list.
pub enum Items<'a> {
    Built(std::slice::Iter<'a, Value<'a>>),
    Json(std::slice::Iter<'a, Json>),
}

impl<'a> Iterator for Items<'a> {
    type Item = Outcome<Value<'a>>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        match self {
            Self::Built(items) => items.next().copied().map(Ok),
            Self::Json(items) => items.next().map(Value::from_json),
        }
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        match self {
            Self::Built(items) => items.size_hint(),
            Self::Json(items) => items.size_hint(),
        }
    }
}

impl ExactSizeIterator for Items<'_> {}

impl<'a> Value<'a> {
    /// Borrows JSON. Fails only on a number that cannot be held exactly.
    #[inline(always)]
    pub fn from_json(json: &'a Json) -> Outcome<Self> {
        Ok(match json {
            Json::Null => Self::Null,
            Json::Bool(value) => Self::Bool(*value),
            Json::Number(value) => Self::Decimal(number::exact(value.as_str())?),
            Json::String(text) => Self::String(text),
            Json::Array(items) => Self::JsonList(items),
            Json::Object(fields) => Self::JsonMap(fields),
        })
    }

    /// An instant.
    pub fn from_timestamp(instant: Timestamp) -> Self {
        Self::Timestamp(instant.as_duration())
    }

    pub(crate) fn from_count(count: usize) -> Self {
        Self::Int(i64::try_from(count).unwrap_or(i64::MAX))
    }

    /// Which kind of value it is.
    pub fn kind(self) -> Kinds {
        match self {
            Self::Null | Self::Unread(_) => Kinds::NULL,
            Self::Bool(_) => Kinds::BOOL,
            Self::Int(_) | Self::Uint(_) | Self::Double(_) | Self::Decimal(_) => Kinds::NUMBER,
            Self::String(_) => Kinds::STRING,
            Self::Bytes(_) => Kinds::BYTES,
            Self::Timestamp(_) => Kinds::TIMESTAMP,
            Self::Duration(_) => Kinds::DURATION,
            Self::List(_) | Self::JsonList(_) => Kinds::LIST,
            Self::Map(_) | Self::JsonMap(_) => Kinds::MAP,
            Self::Optional(_) => Kinds::OPTIONAL,
            Self::Type(_) => Kinds::TYPE,
        }
    }

    /// The name that CEL gives the value's type.
    pub fn type_name(self) -> &'static str {
        match self {
            Self::Null | Self::Unread(_) => "null_type",
            Self::Bool(_) => "bool",
            Self::Int(_) => "int",
            Self::Uint(_) => "uint",
            Self::Double(_) | Self::Decimal(_) => "double",
            Self::String(_) => "string",
            Self::Bytes(_) => "bytes",
            Self::Timestamp(_) => "google.protobuf.Timestamp",
            Self::Duration(_) => "google.protobuf.Duration",
            Self::List(_) | Self::JsonList(_) => "list",
            Self::Map(_) | Self::JsonMap(_) => "map",
            Self::Optional(_) => "optional_type",
            Self::Type(_) => "type",
        }
    }

    /// The error for finding this value where `wanted` belongs.
    #[cold]
    pub fn unexpected(self, wanted: impl std::fmt::Display) -> Failure {
        Failure::mismatch(format!("expected {wanted}, found {}", self.describe()))
    }

    /// The value of a map's field, unless it is [`Unread`].
    #[inline]
    pub(crate) fn read(self) -> Outcome<Self> {
        match self {
            Self::Unread(Unread(failure)) => Err(failure()),
            other => Ok(other),
        }
    }

    /// The value as a condition.
    #[inline]
    pub fn bool(self) -> Outcome<bool> {
        match self {
            Self::Bool(value) => Ok(value),
            other => Err(other.unexpected(Kinds::BOOL)),
        }
    }

    /// The value as text.
    #[inline]
    pub fn str(self) -> Outcome<&'a str> {
        match self {
            Self::String(text) => Ok(text),
            other => Err(other.unexpected(Kinds::STRING)),
        }
    }

    /// A whole number: `3` and JSON `3.0` alike. One past 64 bits passes a limit.
    pub(crate) fn whole(self) -> Outcome<i64> {
        number::whole(self).ok_or_else(|| {
            let huge = number::double(self).is_some_and(|number| number.abs() >= i64::MAX as f64);
            if huge { overflow() } else { self.unexpected("a whole number") }
        })
    }

    pub(crate) fn option(self) -> Outcome<Option<Self>> {
        match self {
            Self::Optional(value) => Ok(value.copied()),
            other => Err(other.unexpected(Kinds::OPTIONAL)),
        }
    }

    /// A list's items.
    #[inline]
    pub fn items(self) -> Outcome<Items<'a>> {
        match self {
            Self::List(items) => Ok(Items::Built(items.iter())),
            Self::JsonList(items) => Ok(Items::Json(items.iter())),
            other => Err(other.unexpected(Kinds::LIST)),
        }
    }

    /// A map's entries. Those of JSON come in the order of their keys.
    pub fn entries(self, workspace: &mut Workspace<'a>) -> Outcome<&'a [(Self, Self)]> {
        match self {
            Self::Map(entries) => {
                entries.iter().try_for_each(|(_, value)| value.read().map(drop))?;
                Ok(entries)
            }
            Self::JsonMap(fields) => {
                workspace.spend(fields.len())?;
                let entries = sorted(fields)
                    .into_iter()
                    .map(|(key, value)| Ok((Self::String(key), Self::from_json(value)?)));
                workspace.arena.alloc_slice_try_fill_iter(entries).map(|entries| &*entries)
            }
            other => Err(other.unexpected(Kinds::MAP)),
        }
    }

    /// The number of items or entries.
    pub(crate) fn count(self) -> Option<usize> {
        match self {
            Self::List(items) => Some(items.len()),
            Self::JsonList(items) => Some(items.len()),
            Self::Map(entries) => Some(entries.len()),
            Self::JsonMap(fields) => Some(fields.len()),
            _ => None,
        }
    }
}
