//! Where a value that a rule read came from, in a policy's terms.

use std::fmt::Write;

use forestall_expr::{Origin, Traced, Value, shorten};
use serde_json::Value as Json;

use crate::history::PastCall;
use crate::policy::{Lookup, Policy, Variable};
use crate::session::Session;

/// Keys and indexes, from the outside in.
pub(super) type Path<'a> = Vec<Value<'a>>;

pub(super) enum Source<'a> {
    /// Part of this call's arguments or, with its entry in the history, of an earlier call's.
    Argument(Option<&'a PastCall>, Path<'a>),
    /// Part of an earlier call's result.
    Result(&'a PastCall, Path<'a>),
    /// All that a lookup gave for these arguments.
    WholeFact(&'a Lookup, &'a [Traced<'a>]),
    /// The history as a whole, or an entry of it.
    History,
    Conversation,
    Context,
    Session,
    /// A constant, a part of a fact, or something that the rule worked out.
    Other,
}

impl<'a> Source<'a> {
    pub(super) fn of(traced: Traced<'a>, policy: &'a Policy, session: &'a Session) -> Self {
        let (root, path) = traced.path();
        match root.origin {
            Origin::Variable(id) => match Variable::ALL.get(id).map(|(_, variable)| variable) {
                Some(Variable::Args) => Self::Argument(None, path),
                Some(Variable::History) if path.len() < 2 => Self::History,
                Some(Variable::History) => Self::in_history(&path, session).unwrap_or(Self::Other),
                Some(Variable::Conversation) => Self::Conversation,
                Some(Variable::Context) => Self::Context,
                Some(Variable::Session) => Self::Session,
                _ => Self::Other,
            },
            Origin::Result(id, arguments) if path.is_empty() => {
                policy.lookups.get(id).map_or(Self::Other, |it| Self::WholeFact(it, arguments))
            }
            _ => Self::Other,
        }
    }

    fn in_history(path: &[Value<'a>], session: &'a Session) -> Option<Self> {
        let [index, Value::String(side), inner @ ..] = path else { return None };
        let entry = session.history().get(index.quoted(20).parse::<usize>().ok()?)?;
        match *side {
            "args" => Some(Self::Argument(Some(entry), inner.to_vec())),
            "result" => Some(Self::Result(entry, inner.to_vec())),
            _ => None,
        }
    }
}

/// Such as `` `items[0].price` ``. An empty path is the `whole`.
pub(super) fn path_name(path: &[Value<'_>], whole: &str) -> String {
    let mut text = String::new();
    for key in path {
        let _ = match key {
            Value::String(name) if text.is_empty() => write!(text, "{}", shorten(name, 60)),
            Value::String(name) => write!(text, ".{}", shorten(name, 60)),
            index => write!(text, "[{}]", index.quoted(20)),
        };
    }
    if text.is_empty() { whole.to_owned() } else { format!("`{text}`") }
}

/// Whether `json` has something at `path`, where an index stands for any item.
pub(super) fn has_path(json: &Json, path: &[Value<'_>]) -> bool {
    match (path, json) {
        ([], _) => true,
        ([Value::String(name), rest @ ..], _) => {
            json.get(name).is_some_and(|field| has_path(field, rest))
        }
        ([_, rest @ ..], Json::Array(items)) => items.iter().any(|item| has_path(item, rest)),
        _ => false,
    }
}
