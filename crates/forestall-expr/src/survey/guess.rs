//! What a survey knows of a value.

use crate::value::Value;

/// What is known of a value before there is a call to evaluate it for.
#[derive(Clone, Debug)]
pub enum Guess<'a> {
    /// Nothing, but that it holds no part of the item.
    Unknown,
    /// The value itself.
    Known(Value<'a>),
    /// A map with these keys.
    Map(Vec<&'a str>),
    /// The item.
    Item,
    /// What is at this path in the item, or else some other value.
    Part(Vec<&'a str>),
    /// A list that may hold this because the item is there.
    ListWith(Box<Guess<'a>>),
}

impl<'a> Guess<'a> {
    /// The value, if it is a known text.
    pub fn text(&self) -> Option<&'a str> {
        self.known()?.str().ok()
    }

    pub(super) fn truth(&self) -> Option<bool> {
        self.known()?.bool().ok()
    }

    pub(super) fn known(&self) -> Option<Value<'a>> {
        match self {
            Self::Known(value) => Some(*value),
            _ => None,
        }
    }

    pub(super) fn path(&self) -> Option<&[&'a str]> {
        match self {
            Self::Item => Some(&[]),
            Self::Part(path) => Some(path),
            _ => None,
        }
    }

    pub(super) fn involves_item(&self) -> bool {
        matches!(self, Self::Item | Self::Part(_) | Self::ListWith(_))
    }

    /// The guess for a value that is either this one or one that has nothing of the item.
    pub(super) fn or_another(self) -> Self {
        match self {
            Self::Item => Self::Part(Vec::new()),
            Self::Part(_) | Self::ListWith(_) => self,
            _ => Self::Unknown,
        }
    }
}
