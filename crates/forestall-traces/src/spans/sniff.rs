//! Telling an export of spans from its first bytes, since its first line may be all of it.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::Format;
use super::scan::{OTHER_SIGNALS, RESOURCES};
use crate::shape::is_conversation_key;

/// How much is looked at, each time that less has not settled it.
pub(crate) const LENGTHS: [usize; 3] = [4 << 10, 256 << 10, 16 << 20];

#[derive(Default)]
pub(crate) struct Finding {
    pub(crate) format: Option<Format>,
    /// Whether more text could change it.
    pub(crate) is_open: bool,
}

pub(crate) fn sniff(start: &[u8]) -> Finding {
    let mut format = None;
    let ended =
        FirstObject(&mut format).deserialize(&mut serde_json::Deserializer::from_slice(start));
    Finding { format, is_open: ended.is_err_and(|why| !why.is_data()) }
}

/// Looks at the keys of the first object, and then stops the parser with an error.
struct FirstObject<'f>(&'f mut Option<Format>);

impl<'de> DeserializeSeed<'de> for FirstObject<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for FirstObject<'_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("an object or a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        items.next_element_seed(self)?;
        Err(A::Error::custom("settled"))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        while let Some(key) = fields.next_key::<String>()? {
            let key = key.as_str();
            if RESOURCES.contains(&key) || OTHER_SIGNALS.contains(&key) {
                *self.0 = Some(Format::Otlp);
                break;
            }
            // A conversation may have a `run_type` of its own.
            if is_conversation_key(key) || key == "role" {
                *self.0 = None;
                break;
            }
            match key {
                "runs" => return fields.next_value_seed(self),
                "run_type" => *self.0 = Some(Format::LangSmith),
                _ => {}
            }
            fields.next_value::<IgnoredAny>()?;
        }
        Err(A::Error::custom("settled"))
    }
}
