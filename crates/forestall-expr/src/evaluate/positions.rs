//! Finding a key in a JSON map. Maps of one kind mostly agree on the order of their keys, and
//! looking first where a key last stood spares reading the others from memory. That never changes
//! what is found.

use std::sync::atomic::{AtomicU8, Ordering};

use serde_json::Value as Json;

use crate::value::JsonMap;

/// Up to this size, comparing keys (mostly by their lengths) beats hashing one.
pub(super) const SMALL_MAP: usize = 24;
const SLOTS: usize = 256;

/// Where a field last stood in its record.
#[derive(Debug, Default)]
pub(crate) struct SeenAt(AtomicU8);

impl SeenAt {
    #[inline(always)]
    pub(super) fn find<'a>(&self, fields: &'a JsonMap, name: &str) -> Option<&'a Json> {
        match fields.iter().nth(self.0.load(Ordering::Relaxed).into()) {
            Some((key, value)) if same_text(key, name) => Some(value),
            _ if fields.len() > SMALL_MAP => fields.get(name),
            _ => self.search(fields, name),
        }
    }

    fn search<'a>(&self, fields: &'a JsonMap, name: &str) -> Option<&'a Json> {
        let mut numbered = (0..=u8::MAX).zip(fields);
        let (at, (_, value)) = numbered.find(|(_, (key, _))| same_text(key, name))?;
        self.0.store(at, Ordering::Relaxed);
        Some(value)
    }
}

/// Where the keys of an index last stood, in maps such as calendars. Keys may share a slot.
#[derive(Debug)]
pub(crate) struct KeysSeenAt(Box<[SeenAt; SLOTS]>);

impl Default for KeysSeenAt {
    fn default() -> Self {
        Self(Box::new(std::array::from_fn(|_| SeenAt::default())))
    }
}

impl KeysSeenAt {
    #[inline(always)]
    pub(super) fn find<'a>(&self, fields: &'a JsonMap, key: &str) -> Option<&'a Json> {
        // A wrong guess costs a search, so larger maps are left to their own hashing.
        let is_middling = (SMALL_MAP + 1..=2 * SMALL_MAP).contains(&fields.len());
        let Some(seen) = self.slot_of(key).filter(|_| is_middling) else {
            return json_field(fields, key);
        };
        match fields.iter().nth(seen.0.load(Ordering::Relaxed).into()) {
            Some((found, value)) if same_text(found, key) => Some(value),
            _ => seen.search(fields, key),
        }
    }

    /// Dates and ids differ most at their ends.
    #[inline(always)]
    fn slot_of(&self, key: &str) -> Option<&SeenAt> {
        let &[before_last, last] = key.as_bytes().last_chunk()?;
        self.0.get((usize::from(before_last) * 10 + usize::from(last)) % SLOTS)
    }
}

#[inline(always)]
pub(crate) fn json_field<'a>(fields: &'a JsonMap, name: &str) -> Option<&'a Json> {
    if fields.len() > SMALL_MAP {
        return fields.get(name);
    }
    // `find` would not be inlined.
    for (key, value) in fields {
        if same_text(key, name) {
            return Some(value);
        }
    }
    None
}

/// `==`, without a call for the lengths that most keys and words have.
#[inline(always)]
pub(crate) fn same_text(left: &str, right: &str) -> bool {
    let (left, right) = (left.as_bytes(), right.as_bytes());
    match left.len() {
        length if length != right.len() => false,
        4..8 => same_ends::<4>(left, right),
        8..=16 => same_ends::<8>(left, right),
        17..=32 => same_ends::<16>(left, right),
        _ => left == right,
    }
}

#[inline(always)]
fn same_ends<const N: usize>(left: &[u8], right: &[u8]) -> bool {
    left.first_chunk::<N>() == right.first_chunk() && left.last_chunk::<N>() == right.last_chunk()
}
