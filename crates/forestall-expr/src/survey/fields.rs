//! The parts of a JSON value that are read.

use std::collections::BTreeMap;

/// How much of a value is read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fields {
    /// All of it.
    Whole,
    /// That it is there and, if it is a map, these of its fields.
    Only(BTreeMap<String, Fields>),
}

impl Fields {
    /// No field: only that the value is there.
    pub const NONE: Self = Self::Only(BTreeMap::new());

    /// This much of what lies at the end of `path`.
    #[must_use]
    pub fn at(self, path: &[&str]) -> Self {
        path.iter().rfold(self, |inner, name| Self::Only([((*name).to_owned(), inner)].into()))
    }

    /// How much of a field is read, if any.
    pub fn of(&self, name: &str) -> Option<&Self> {
        match self {
            Self::Whole => Some(self),
            Self::Only(fields) => fields.get(name),
        }
    }

    /// Adds what `other` reads.
    pub fn absorb(&mut self, other: Self) {
        match (self, other) {
            (Self::Only(own), Self::Only(others)) => {
                for (name, inner) in others {
                    own.entry(name).or_insert(Self::NONE).absorb(inner);
                }
            }
            (own, _) => *own = Self::Whole,
        }
    }

    /// Whether this has all that `other` reads.
    pub fn covers(&self, other: &Self) -> bool {
        match other {
            Self::Whole => *self == Self::Whole,
            Self::Only(others) => others
                .iter()
                .all(|(name, inner)| self.of(name).is_some_and(|own| own.covers(inner))),
        }
    }
}
