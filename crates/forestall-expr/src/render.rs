//! Values as text and as JSON.

use std::borrow::Cow;
use std::fmt::{self, Write};

use serde_json::Value as Json;

use crate::failure::{Failure, Outcome};
use crate::time;
use crate::value::{Value, sorted};
use crate::workspace::{MAX_VALUE_DEPTH, Workspace, too_deep};

/// `text`, cut to about `bytes` with an ellipsis.
pub fn shorten(text: &str, bytes: usize) -> Cow<'_, str> {
    match text.split_at_checked(text.floor_char_boundary(bytes)) {
        Some((head, tail)) if !tail.is_empty() => Cow::Owned(format!("{head}…")),
        _ => Cow::Borrowed(text),
    }
}

/// A writer that stops the printing of a value, which may be far larger than its memory.
struct Bounded<'t> {
    text: &'t mut String,
    room: usize,
    depth: usize,
    /// Why a field was left out.
    unread: Option<Failure>,
}

impl<'t> Bounded<'t> {
    fn new(text: &'t mut String, room: usize) -> Self {
        Self { text, room, depth: 0, unread: None }
    }
}

impl Write for Bounded<'_> {
    fn write_str(&mut self, part: &str) -> fmt::Result {
        self.text.push_str(&shorten(part, self.room));
        self.room = self.room.checked_sub(part.len()).ok_or(fmt::Error)?;
        Ok(())
    }
}

impl<'a> Value<'a> {
    /// Appends at most about `bytes` of the value as a person reads it: strings have no quotes.
    pub(crate) fn write_text(self, text: &mut String, bytes: usize) -> Outcome<()> {
        let out = &mut Bounded::new(text, bytes);
        // An error only says that the room is used up, which the ellipsis shows.
        let _ = self.print(out, false);
        out.unread.take().map_or(Ok(()), Err)
    }

    /// At most about `bytes` of the value as it would be written in an expression.
    pub fn quoted(self, bytes: usize) -> String {
        let mut text = String::new();
        let _ = self.print(&mut Bounded::new(&mut text, bytes), true);
        text
    }

    pub(crate) fn text(self, workspace: &mut Workspace<'a>) -> Outcome<String> {
        let mut text = String::new();
        let out = &mut Bounded::new(&mut text, workspace.bytes_left());
        let printed = self.print(out, false);
        out.unread.take().map_or(Ok(()), Err)?;
        // Text that was cut for its length fails here, so only depth is left to blame.
        workspace.spend_bytes(text.len())?;
        printed.map(|()| text).map_err(|_| too_deep())
    }

    /// The value's kind and a glimpse of it, for errors.
    pub fn describe(self) -> String {
        match self {
            Self::Null | Self::Map(_) | Self::JsonMap(_) => self.kind().to_string(),
            _ => format!("{} (`{}`)", self.kind(), self.quoted(40)),
        }
    }

    fn print(self, out: &mut Bounded<'_>, quote: bool) -> fmt::Result {
        if out.depth == MAX_VALUE_DEPTH {
            out.text.push('…');
            return Err(fmt::Error);
        }
        out.depth += 1;
        self.print_level(out, quote)?;
        out.depth -= 1;
        Ok(())
    }

    fn print_level(self, out: &mut Bounded<'_>, quote: bool) -> fmt::Result {
        match self {
            Self::Null => out.write_str("null"),
            Self::Bool(value) => write!(out, "{value}"),
            Self::Int(number) => write!(out, "{number}"),
            Self::Uint(number) => write!(out, "{number}"),
            Self::Double(number) if number.is_infinite() => {
                out.write_str(if number > 0.0 { "Infinity" } else { "-Infinity" })
            }
            Self::Double(number) => write!(out, "{number}"),
            Self::Decimal(number) => write!(out, "{}", number.normalize()),
            Self::String(text) if quote => write!(out, "{text:?}"),
            Self::String(text) | Self::Type(text) => out.write_str(text),
            Self::Bytes(bytes) => out.write_str(&String::from_utf8_lossy(bytes)),
            Self::Timestamp(instant) => write!(out, "{}Z", time::utc(instant)),
            Self::Duration(length) if quote => write!(out, "{length:#}"),
            Self::Duration(length) => out.write_str(&time::seconds(length)),
            Self::Unread(_) => {
                out.unread = self.read().err();
                out.write_str("…")
            }
            Self::Optional(None) => out.write_str("none"),
            Self::Optional(Some(value)) => value.print(out, quote),
            Self::List(items) => enclose(out, "[]", items, |out, item| item.print(out, quote)),
            Self::JsonList(items) => {
                enclose(out, "[]", items, |out, item| print_json(item, out, quote))
            }
            Self::Map(entries) => {
                let mut sorted: Vec<_> = entries.iter().collect();
                sorted.sort_by_cached_key(|(key, _)| key.quoted(64).replace('"', ""));
                enclose(out, "{}", sorted, |out, (key, value)| {
                    key.print(out, quote)?;
                    out.write_str(": ")?;
                    value.print(out, quote)
                })
            }
            Self::JsonMap(fields) => enclose(out, "{}", sorted(fields), |out, (key, value)| {
                Value::String(key).print(out, quote)?;
                out.write_str(": ")?;
                print_json(value, out, quote)
            }),
        }
    }

    /// The value as JSON, with one spelling for each number and keys in order. What JSON lacks,
    /// such as a timestamp, becomes its text.
    pub fn to_json(self, workspace: &mut Workspace<'a>) -> Outcome<Json> {
        workspace.spend(1)?;
        workspace.descend(|workspace| self.level_to_json(workspace))
    }

    fn level_to_json(self, workspace: &mut Workspace<'a>) -> Outcome<Json> {
        Ok(match self {
            Self::Null | Self::Optional(None) => Json::Null,
            Self::Bool(value) => Json::Bool(value),
            Self::Optional(Some(value)) => value.to_json(workspace)?,
            Self::Int(_) | Self::Uint(_) | Self::Double(_) | Self::Decimal(_) => {
                let text = self.text(workspace)?;
                text.parse().map_or(Json::String(text), Json::Number)
            }
            Self::List(_) | Self::JsonList(_) => {
                self.items()?.map(|item| item?.to_json(workspace)).collect::<Outcome<_>>()?
            }
            Self::Map(_) | Self::JsonMap(_) => {
                let entries = self.entries(workspace)?.iter();
                let fields = entries
                    .map(|(key, value)| Ok((key.text(workspace)?, value.to_json(workspace)?)));
                Json::Object(fields.collect::<Outcome<_>>()?)
            }
            _ => Json::String(self.text(workspace)?),
        })
    }
}

fn print_json(json: &Json, out: &mut Bounded<'_>, quote: bool) -> fmt::Result {
    match Value::from_json(json) {
        Ok(value) => value.print(out, quote),
        Err(_) => write!(out, "{json}"),
    }
}

fn enclose<T>(
    out: &mut Bounded<'_>,
    brackets: &str,
    items: impl IntoIterator<Item = T>,
    print: impl Fn(&mut Bounded<'_>, T) -> fmt::Result,
) -> fmt::Result {
    let (open, close) = brackets.split_at(1);
    out.write_str(open)?;
    for (index, item) in items.into_iter().enumerate() {
        out.write_str(if index == 0 { "" } else { ", " })?;
        print(out, item)?;
    }
    out.write_str(close)
}
