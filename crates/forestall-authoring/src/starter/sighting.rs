//! The earlier calls by which an agent may have seen the record that it is about to write.

use forestall_core::mention::holds_value;
use forestall_expr::{Value, same_scalar};
use serde_json::Value as Json;

use super::quoting::{argument, expression_text, field, listed};

/// One way to have seen a record. It holds names from the tools' definitions, and no values.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Sighting<'t> {
    pub(super) tool: &'t str,
    pub(super) by: Match<'t>,
}

/// How the earlier call is known to be about the write's record.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Match<'t> {
    /// It was called with the same values.
    Arguments(Vec<Key<'t>>),
    /// It was called with a list that has the value.
    List(Key<'t>),
    /// It returned the value of this argument of the write.
    Result(&'t str),
}

/// An argument of the earlier call, and the write's argument that stands for the same thing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key<'t> {
    pub(super) earlier: &'t str,
    pub(super) write: &'t str,
}

impl<'t> Sighting<'t> {
    /// The arguments of the write that it compares.
    pub(super) fn compared(&self) -> Vec<&'t str> {
        match &self.by {
            Match::Arguments(keys) => keys.iter().map(|key| key.write).collect(),
            Match::List(key) => vec![key.write],
            Match::Result(id) => vec![id],
        }
    }

    pub(super) fn is_by_result(&self) -> bool {
        matches!(self.by, Match::Result(_))
    }

    /// The condition that a rule puts on the history.
    pub(super) fn expression(&self) -> String {
        let tool = expression_text(self.tool);
        match &self.by {
            Match::Arguments(keys) => {
                let entry = |key: &Key<'_>| {
                    format!("{}: {}", expression_text(key.earlier), argument(key.write))
                };
                format!("called({tool}, {{{}}})", listed(keys.iter().map(entry)))
            }
            Match::List(key) => {
                let list = field("h.args", key.earlier);
                let id = argument(key.write);
                format!("history.exists(h, h.tool == {tool} && h.ok && {id} in {list})")
            }
            Match::Result(id) => format!("returned({}, {tool})", argument(id)),
        }
    }

    /// Whether a successful call of its tool meets that condition, for a write with `write_args`.
    pub(super) fn is_met_by(&self, args: &Json, result: &Json, write_args: &Json) -> bool {
        let is_same = |key: &Key<'_>, given: &Json| {
            let wanted = write_args.get(key.write).and_then(|it| Value::from_json(it).ok());
            wanted.is_some_and(|wanted| same_scalar(wanted, given))
        };
        match &self.by {
            Match::Arguments(keys) => {
                keys.iter().all(|key| args.get(key.earlier).is_some_and(|it| is_same(key, it)))
            }
            Match::List(key) => {
                let items = args.get(key.earlier).and_then(Json::as_array);
                items.into_iter().flatten().any(|item| is_same(key, item))
            }
            Match::Result(id) => write_args
                .get(id)
                .is_some_and(|value| holds_value(result, value) && !holds_value(args, value)),
        }
    }
}
