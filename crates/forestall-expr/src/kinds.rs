//! Sets of value kinds: what a function takes and gives, and the words for them in errors.

use std::fmt;

/// A set of kinds. All numbers are one kind, as they are to a policy's author.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kinds(u16);

impl Kinds {
    /// No kind at all.
    pub const NONE: Self = Self(0);
    /// `true` or `false`.
    pub const BOOL: Self = Self(1);
    /// Any number.
    pub const NUMBER: Self = Self(1 << 1);
    /// Text.
    pub const STRING: Self = Self(1 << 2);
    pub(crate) const BYTES: Self = Self(1 << 3);
    /// A list.
    pub const LIST: Self = Self(1 << 4);
    /// A map.
    pub const MAP: Self = Self(1 << 5);
    pub(crate) const TIMESTAMP: Self = Self(1 << 6);
    pub(crate) const DURATION: Self = Self(1 << 7);
    pub(crate) const OPTIONAL: Self = Self(1 << 8);
    pub(crate) const TYPE: Self = Self(1 << 9);
    /// `null`.
    pub const NULL: Self = Self(1 << 10);
    pub(crate) const ANY: Self = Self((1 << 11) - 1);

    /// In the order of the bits above.
    const WORDS: [&str; 11] = [
        "a bool",
        "a number",
        "a string",
        "bytes",
        "a list",
        "a map",
        "a timestamp",
        "a duration",
        "an optional",
        "a type",
        "null",
    ];

    pub(crate) const fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// The kinds that are in both sets.
    #[must_use]
    pub const fn and(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    /// The kinds that are in this set alone.
    #[must_use]
    pub const fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// Whether any kind is in both sets.
    pub const fn overlaps(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl fmt::Display for Kinds {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let present = Self::WORDS.iter().enumerate().filter(|(bit, _)| self.0 & (1 << bit) != 0);
        out.write_str(&present.map(|(_, word)| *word).collect::<Vec<_>>().join(" or "))
    }
}
