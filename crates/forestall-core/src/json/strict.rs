//! JSON that every parser reads alike. With a repeated key, or one that `serde_json` gives a meaning
//! of its own, a gate could check one value while the tool uses another.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fmt;

use forestall_expr::shorten;
use serde::Deserialize;
use serde::de::{Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::Value as Json;

use super::mend_surrogates;

/// `serde_json` reads a map with such a key as the number or the JSON that its string spells.
pub(crate) const RESERVED: &str = "$serde_json::private::";

/// Parses JSON. What is valid but ambiguous gives an error for which `is_data` holds.
pub fn parse_strictly(bytes: &[u8]) -> serde_json::Result<Json> {
    let bytes = &*mend_surrogates(bytes);
    serde_json::from_slice::<Checked>(bytes)?;
    serde_json::from_slice(bytes)
}

/// Whether [`parse_strictly`] would accept the text with nothing to mend.
pub(crate) fn is_unambiguous(text: &str) -> bool {
    serde_json::from_str::<Checked>(text).is_ok()
}

#[derive(Deserialize)]
#[serde(transparent)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

/// The keys of one map. Most maps are small, and searching those beats hashing.
#[derive(Default)]
struct Keys<'de> {
    first: Vec<Cow<'de, str>>,
    later: Option<HashSet<Cow<'de, str>>>,
}

impl<'de> Keys<'de> {
    const SEARCHED: usize = 16;

    fn contains(&self, key: &str) -> bool {
        self.first.iter().any(|seen| seen == key)
            || self.later.as_ref().is_some_and(|later| later.contains(key))
    }

    fn insert(&mut self, key: Cow<'de, str>) {
        if self.first.len() < Self::SEARCHED {
            self.first.push(key);
        } else {
            self.later.get_or_insert_default().insert(key);
        }
    }
}

#[derive(PartialEq, Eq)]
enum Checked {
    Value,
    /// The parser itself presents an exact number as a map from a reserved key to its digits.
    Digits,
}

impl<'de> Deserialize<'de> for Checked {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::Value)
    }
}

impl<'de> Visitor<'de> for Checked {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("JSON")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self, A::Error> {
        let refuse =
            |key, why| A::Error::custom(format!("the key `{}` is {why}", shorten(key, 60)));
        let mut seen = Keys::default();
        while let Some(Key(key)) = map.next_key()? {
            if seen.contains(&key) {
                return Err(refuse(&key, "repeated"));
            }
            if map.next_value::<Self>()? != Self::Digits && key.starts_with(RESERVED) {
                return Err(refuse(&key, "reserved"));
            }
            seen.insert(key);
        }
        Ok(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        while items.next_element::<Self>()?.is_some() {}
        Ok(self)
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_bool<E>(self, _: bool) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_i64<E>(self, _: i64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_u64<E>(self, _: u64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_f64<E>(self, _: f64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_str<E>(self, _: &str) -> Result<Self, E> {
        Ok(self)
    }

    /// Strings of the input are only ever lent.
    fn visit_string<E>(self, _: String) -> Result<Self, E> {
        Ok(Self::Digits)
    }
}
