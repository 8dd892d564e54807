//! What is known of a value before it exists.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::Value as Json;

use super::numeric_text::looks_numeric;
use crate::kinds::Kinds;
use crate::value::Value;

/// A string with more different values than this is free text.
const MAX_CHOICES: usize = 64;

/// How many fields a help line lists.
const LISTED: usize = 12;

/// The kinds that a value may have, and what is known of it in each. `None` means "not known".
#[derive(Clone, Debug)]
pub struct Shape {
    pub(super) kinds: Kinds,
    /// A list's items, or an optional's value.
    pub(super) items: Option<Arc<Shape>>,
    pub(super) record: Option<Arc<Record>>,
    pub(super) choices: Option<Arc<Choices>>,
    /// The value itself, which tells which branches can run.
    pub(super) known: Option<Known>,
    /// The host's function whose whole result this may be.
    pub(super) origin: Option<usize>,
    /// A constant that this may be, which looks like a number but is text.
    pub(super) numeric_text: Option<Arc<str>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Known {
    Bool(bool),
    Text(String),
    Texts(Vec<String>),
}

/// How far a list of fields or of strings can be trusted to be whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Completeness {
    /// A schema names them all.
    Declared,
    /// These were seen in a sample, and there may be rare others.
    Observed,
    /// There are others.
    Open,
}

#[derive(Clone, Debug)]
pub(super) struct Record {
    pub(super) fields: BTreeMap<String, Shape>,
    /// Arguments that a call may leave out.
    pub(super) optional: BTreeSet<String>,
    /// The shape of the fields that are not named.
    pub(super) others: Option<Shape>,
    pub(super) completeness: Completeness,
}

#[derive(Clone, Debug)]
pub(super) struct Choices {
    pub(super) values: BTreeSet<String>,
    pub(super) completeness: Completeness,
}

impl Shape {
    /// A value of which nothing is known.
    pub const ANY: Self = Self::of(Kinds::ANY);
    /// `true` or `false`.
    pub const BOOL: Self = Self::of(Kinds::BOOL);
    /// A string or a number.
    pub const SCALAR: Self = Self::of(Kinds::STRING.or(Kinds::NUMBER));
    /// Any number.
    pub const NUMBER: Self = Self::of(Kinds::NUMBER);
    /// Any text.
    pub const STRING: Self = Self::of(Kinds::STRING);
    /// An instant.
    pub const TIMESTAMP: Self = Self::of(Kinds::TIMESTAMP);
    /// No value at all, from which a union starts.
    pub(super) const NEVER: Self = Self::of(Kinds::NONE);

    pub(super) const fn of(kinds: Kinds) -> Self {
        Self {
            kinds,
            items: None,
            record: None,
            choices: None,
            known: None,
            origin: None,
            numeric_text: None,
        }
    }

    pub(super) fn holding(kinds: Kinds, items: Self) -> Self {
        Self { items: Some(Arc::new(items)), ..Self::of(kinds) }
    }

    /// A list of `items`.
    pub fn list(items: Self) -> Self {
        Self::holding(Kinds::LIST, items)
    }

    /// A map with exactly these fields.
    pub fn record(fields: impl IntoIterator<Item = (String, Self)>) -> Self {
        Self::map(fields.into_iter().collect(), Completeness::Declared)
    }

    pub(super) fn map(fields: BTreeMap<String, Self>, completeness: Completeness) -> Self {
        let record = Record { fields, optional: BTreeSet::new(), others: None, completeness };
        Self { record: Some(Arc::new(record)), ..Self::of(Kinds::MAP) }
    }

    /// One of these strings.
    pub fn one_of(values: impl IntoIterator<Item = String>) -> Self {
        let choices =
            Choices { values: values.into_iter().collect(), completeness: Completeness::Declared };
        Self { choices: Some(Arc::new(choices)), ..Self::STRING }
    }

    /// This string, which in this check is known to be `text`.
    #[must_use]
    pub fn known_as(self, text: &str) -> Self {
        Self { known: Some(Known::Text(text.to_owned())), ..self }
    }

    pub(super) fn truth(value: Option<bool>) -> Self {
        Self { known: value.map(Known::Bool), ..Self::BOOL }
    }

    pub(super) fn as_bool(&self) -> Option<bool> {
        match self.known {
            Some(Known::Bool(value)) => Some(value),
            _ => None,
        }
    }

    /// The text, if it is known.
    pub fn as_text(&self) -> Option<&str> {
        match &self.known {
            Some(Known::Text(text)) => Some(text),
            _ => None,
        }
    }

    /// The shape that a sample of data shows.
    pub fn observed(json: &Json) -> Self {
        match json {
            // A sample's `null` says nothing of what else the field may hold.
            Json::Null => Self::of(Kinds::NULL),
            Json::Bool(_) => Self::BOOL,
            Json::Number(_) => Self::of(Kinds::NUMBER),
            Json::String(text) => {
                let choices =
                    Choices { values: [text.clone()].into(), completeness: Completeness::Observed };
                Self { choices: Some(Arc::new(choices)), ..Self::STRING }
            }
            Json::Array(items) => Self::list(Self::union(items.iter().map(Self::observed))),
            Json::Object(fields) => {
                let fields =
                    fields.iter().map(|(name, value)| (name.clone(), Self::observed(value)));
                Self::map(fields.collect(), Completeness::Observed)
            }
        }
    }

    pub(super) fn constant(json: &Json) -> Self {
        let texts = |items: &[Json]| {
            items.iter().map(|item| item.as_str().map(str::to_owned)).collect::<Option<_>>()
        };
        match json {
            Json::Bool(value) => Self::truth(Some(*value)),
            Json::String(text) => Self {
                numeric_text: looks_numeric(text).then(|| text.as_str().into()),
                ..Self::STRING.known_as(text)
            },
            Json::Array(items) => Self {
                known: texts(items).map(Known::Texts),
                ..Self::list(Self::union(items.iter().map(Self::constant)))
            },
            Json::Object(fields) => Self::record(
                fields.iter().map(|(name, value)| (name.clone(), Self::constant(value))),
            ),
            other => Self::observed(other),
        }
    }

    pub(super) fn union(shapes: impl IntoIterator<Item = Self>) -> Self {
        shapes.into_iter().fold(Self::NEVER, |mut all, one| {
            all.absorb(&one);
            all
        })
    }

    /// Widens this shape to hold the values of `other` too.
    pub(super) fn absorb(&mut self, other: &Self) {
        let holders = Kinds::LIST.or(Kinds::OPTIONAL);
        let applies = |kinds| Applies {
            to_ours: self.kinds.overlaps(kinds),
            to_theirs: other.kinds.overlaps(kinds),
        };
        merge(&mut self.items, other.items.as_ref(), applies(holders), |ours, theirs| {
            ours.absorb(theirs);
            true
        });
        merge(&mut self.record, other.record.as_ref(), applies(Kinds::MAP), Record::absorb);
        merge(&mut self.choices, other.choices.as_ref(), applies(Kinds::STRING), |ours, theirs| {
            ours.values.extend(theirs.values.iter().cloned());
            ours.completeness = ours.completeness.max(theirs.completeness);
            ours.completeness == Completeness::Declared || ours.values.len() <= MAX_CHOICES
        });
        self.known = None;
        self.origin = self.origin.or(other.origin);
        self.numeric_text = self.numeric_text.take().or_else(|| other.numeric_text.clone());
        self.kinds = self.kinds.or(other.kinds);
    }

    /// Whether the value may be of one of `kinds`. One never seen but as `null` may be anything.
    pub(super) fn may_be(&self, kinds: Kinds) -> bool {
        self.kinds.overlaps(kinds) || self.is_unseen()
    }

    pub(super) fn is_unseen(&self) -> bool {
        self.kinds.without(Kinds::NULL) == Kinds::NONE
    }

    /// What a message calls the value.
    pub(super) fn non_null_kinds(&self) -> Kinds {
        self.kinds.without(Kinds::NULL)
    }

    pub(super) fn item(&self) -> Self {
        self.items.as_deref().cloned().unwrap_or(Self::ANY)
    }

    /// A map's value under a key that is not known.
    pub(super) fn any_value(&self) -> Self {
        match self.record.as_deref() {
            Some(Record { completeness: Completeness::Open, others: None, .. }) | None => Self::ANY,
            Some(record) => Self::union(record.fields.values().chain(&record.others).cloned()),
        }
    }

    /// Whether the shape says too little to check anything against, as a bare `object` does.
    pub fn is_vague(&self) -> bool {
        self.kinds == Kinds::ANY
            || self.record.as_ref().is_some_and(|record| record.fields.is_empty())
    }

    /// The kinds that the value may have. `None` where nothing is known of them.
    pub fn kinds(&self) -> Option<Kinds> {
        Some(self.kinds).filter(|kinds| *kinds != Kinds::ANY)
    }

    /// The shape of what these keys and indexes lead to, if it is described.
    pub fn at(&self, path: &[Value<'_>]) -> Option<&Self> {
        path.iter().try_fold(self, |shape, key| match key {
            Value::String(name) => shape.field(name).or(shape.record.as_ref()?.others.as_ref()),
            _ => shape.items.as_deref(),
        })
    }

    /// Whether this is a map whose fields are all named.
    pub fn lists_its_fields(&self) -> bool {
        self.record.as_ref().is_some_and(|record| record.completeness == Completeness::Declared)
    }

    /// The shape of a named field, if the map is known to have it.
    pub fn field(&self, name: &str) -> Option<&Self> {
        self.record.as_ref()?.fields.get(name)
    }
}

impl Record {
    /// The fields' names, for a help line.
    pub(super) fn listing(&self) -> Option<String> {
        let names: Vec<_> = self.fields.keys().take(LISTED).map(String::as_str).collect();
        let more = match self.fields.len() - names.len() {
            0 => String::new(),
            count => format!(" and {count} more"),
        };
        (!names.is_empty()).then(|| format!("`{}`{more}", names.join("`, `")))
    }

    fn absorb(&mut self, other: &Self) -> bool {
        for (name, shape) in &other.fields {
            match self.fields.get_mut(name) {
                Some(ours) => ours.absorb(shape),
                None => drop(self.fields.insert(name.clone(), shape.clone())),
            }
        }
        self.optional.retain(|name| other.optional.contains(name));
        self.completeness = self.completeness.max(other.completeness);
        self.others = self
            .others
            .take()
            .zip(other.others.clone())
            .map(|pair| Shape::union(<[_; 2]>::from(pair)));
        true
    }
}

/// Which of two shapes may be of the kind that an aspect describes.
#[derive(Clone, Copy)]
struct Applies {
    to_ours: bool,
    to_theirs: bool,
}

/// Merges one aspect of two shapes. `absorb` may give up.
fn merge<T: Clone>(
    ours: &mut Option<Arc<T>>,
    theirs: Option<&Arc<T>>,
    applies: Applies,
    absorb: impl FnOnce(&mut T, &T) -> bool,
) {
    match (ours.as_mut(), theirs) {
        _ if !applies.to_theirs => {}
        _ if !applies.to_ours => *ours = theirs.cloned(),
        (Some(known), Some(other)) => {
            if !Arc::ptr_eq(known, other) && !absorb(Arc::make_mut(known), other) {
                *ours = None;
            }
        }
        _ => *ours = None,
    }
}
