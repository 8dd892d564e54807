//! One value of a policy, changed in one small way.

use forestall_core::{Diagnostic, Policy};
use forestall_expr::{Mutation, Problem, Span, neighbours, parse_duration};
use serde_json::Value as Json;

use super::change::Change;
use super::enums::Enums;
use super::sites::{Kind, Site};

pub(super) struct Mutant<'s> {
    pub(super) site: &'s Site<'s>,
    pub(super) change: Change,
    edit: Edit,
}

enum Edit {
    /// Another expression, which differs from the original at `span`.
    Code {
        source: String,
        span: Span,
    },
    Value(Json),
    /// The list without the item at this index.
    Without(usize),
}

impl<'s> Mutant<'s> {
    pub(super) fn all_at(site: &'s Site<'s>, enums: &Enums) -> Vec<Self> {
        let edits = match site.syntax() {
            Some(syntax) => {
                let dropped = syntax.dropped().filter(|_| site.kind == Kind::Condition);
                let others = syntax.mutations(&|value| enums.other_than(value));
                dropped.into_iter().chain(others).map(edit_of_code).collect()
            }
            None => edits_of_data(site.place.json, enums),
        };
        edits.into_iter().map(|(change, edit)| Self { site, change, edit }).collect()
    }

    /// `None` if it does not load.
    pub(super) fn policy(&self, original: &Policy) -> Option<Policy> {
        let place = self.site.place;
        let value = match &self.edit {
            Edit::Code { source, .. } => source.as_str().into(),
            Edit::Value(value) => value.clone(),
            Edit::Without(dropped) => {
                let kept = place.items().enumerate().filter(|(index, _)| index != dropped);
                kept.map(|(_, item)| item.json.clone()).collect()
            }
        };
        original.with_value(place, &value).ok()
    }

    /// Where the change is, as a diagnostic with no message.
    pub(super) fn place(&self) -> Diagnostic {
        let place = self.site.place;
        match &self.edit {
            Edit::Code { span, .. } => {
                place.problem(Problem { message: String::new(), help: None, span: span.clone() })
            }
            Edit::Value(_) => place.error(""),
            Edit::Without(index) => place.item(*index).error(""),
        }
    }
}

fn edit_of_code(Mutation { source, span, from, to }: Mutation) -> (Change, Edit) {
    (Change::new(&from, to.as_deref()), Edit::Code { source, span })
}

fn edits_of_data(value: &Json, enums: &Enums) -> Vec<(Change, Edit)> {
    let others: Vec<Json> = match value {
        Json::Array(items) => {
            let without = |(index, item)| (Change::of_values(item, None), Edit::Without(index));
            return items.iter().enumerate().map(without).collect();
        }
        Json::Bool(value) => vec![Json::Bool(!value)],
        Json::Number(number) => {
            neighbours(number.as_str()).iter().filter_map(|other| other.parse().ok()).collect()
        }
        Json::String(text) if parse_duration(text).is_ok() => {
            neighbours(text).into_iter().map(Json::from).collect()
        }
        Json::String(text) => enums.other_than(text).into_iter().map(Json::from).collect(),
        Json::Null | Json::Object(_) => Vec::new(),
    };
    let replace = |other| (Change::of_values(value, Some(&other)), Edit::Value(other));
    others.into_iter().map(replace).collect()
}
