//! Values that remember where they came from.

use std::collections::HashSet;

use crate::failure::Outcome;
use crate::value::Value;
use crate::workspace::Workspace;

/// A value, with its origin.
#[derive(Clone, Copy, Debug)]
pub struct Traced<'a> {
    /// The value.
    pub value: Value<'a>,
    /// Where it came from.
    pub origin: Origin<'a>,
}

/// Where a value came from.
#[derive(Clone, Copy, Debug)]
pub enum Origin<'a> {
    /// A literal or a constant.
    Written,
    /// The host's variable of this number.
    Variable(usize),
    /// The outermost expression's parameter at this position.
    Parameter(usize),
    /// The host's function of this number, called with these arguments.
    Result(usize, &'a [Traced<'a>]),
    /// What a map or a list holds under this key or index.
    Part(&'a Traced<'a>, &'a Value<'a>),
    /// One of the keys of this map, or an index of this list.
    Key(&'a Traced<'a>),
    /// These texts, each of them read as it stands, joined by `+`.
    Joined(&'a [Traced<'a>]),
    /// A list of these items.
    Items(&'a [Traced<'a>]),
    /// An operation on these operands.
    Computed(&'a [Traced<'a>]),
}

impl<'a> Traced<'a> {
    /// The value that this was read from, and the keys that lead from there to here.
    pub fn path(self) -> (Self, Vec<Value<'a>>) {
        let mut root = self;
        let mut keys = Vec::new();
        while let Origin::Part(whole, key) = root.origin {
            keys.push(*key);
            root = *whole;
        }
        keys.reverse();
        (root, keys)
    }

    /// The values that this was made of, from left to right. One that was only read is its own.
    pub fn sources(self) -> Vec<Self> {
        let mut sources = Vec::new();
        let mut unvisited = vec![self];
        // A `let` name that is used twice would otherwise double the work at each level.
        let mut visited = HashSet::new();
        while let Some(next) = unvisited.pop() {
            match next.path().0.origin {
                Origin::Key(map) => unvisited.push(*map),
                Origin::Items(parts) | Origin::Joined(parts) | Origin::Computed(parts) => {
                    if !parts.is_empty() && visited.insert(parts.as_ptr()) {
                        unvisited.extend(parts.iter().rev());
                    }
                }
                _ => sources.push(next),
            }
        }
        sources
    }

    /// `value`, as what this holds under `key`.
    pub(super) fn part(self, key: Value<'a>, value: Value<'a>, workspace: &Workspace<'a>) -> Self {
        let item = match self.origin {
            Origin::Items(items) => {
                key.whole().ok().and_then(|index| items.get(usize::try_from(index).ok()?))
            }
            _ => None,
        };
        let arena = workspace.arena;
        let origin = item
            .map_or_else(|| Origin::Part(arena.alloc(self), arena.alloc(key)), |item| item.origin);
        Self { value, origin }
    }

    /// A list's items.
    pub(super) fn items(self, workspace: &mut Workspace<'a>) -> Outcome<Vec<Self>> {
        let items = self.value.items()?.enumerate().map(|(index, item)| {
            workspace.spend(1)?;
            Ok(self.part(Value::from_count(index), item?, workspace))
        });
        items.collect()
    }

    pub(super) fn list(items: &[Self], workspace: &Workspace<'a>) -> Self {
        let values = workspace.arena.alloc_slice_fill_iter(items.iter().map(|item| item.value));
        let origin = Origin::Items(workspace.arena.alloc_slice_copy(items));
        Self { value: Value::List(values), origin }
    }
}
