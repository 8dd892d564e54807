//! Reading a place as a Rust type, with errors in the words of the file.

use std::borrow::Cow;

use forestall_expr::did_you_mean;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{Deserialize, DeserializeOwned, Deserializer, Error};
use serde_json::Value as Json;
use serde_path_to_error::Segment;

use super::Place;
use crate::diagnostic::Diagnostic;

impl Place<'_> {
    pub fn parse<T: DeserializeOwned>(self) -> Result<T, Diagnostic> {
        serde_path_to_error::deserialize(self.json).map_err(|error| {
            let place = error.path().iter().fold(self, |place, segment| match segment {
                Segment::Seq { index } => place.item(*index),
                Segment::Map { key } => place.field(key),
                _ => place,
            });
            place.restate(&error.inner().to_string())
        })
    }

    fn restate(self, message: &str) -> Diagnostic {
        let mut quoted = message.split('`').skip(1).step_by(2);
        let word = quoted.next().unwrap_or_default();
        let known: Vec<_> = quoted.collect();
        let help = || {
            did_you_mean(word, known.iter().copied())
                .unwrap_or_else(|| format!("expected one of `{}`", known.join("`, `")))
        };
        if message.starts_with("unknown field") {
            self.key_error(format!("unknown key `{word}`")).with_help(help())
        } else if message.starts_with("unknown variant") {
            self.error(format!("unknown value `{word}`")).with_help(help())
        } else if message.starts_with("missing field") {
            self.error(format!("the key `{word}` is missing"))
        } else if let Some((_, wanted)) = message.rsplit_once(", expected ") {
            self.error(format!(
                "expected {}, found {}",
                in_users_words(wanted),
                describe(self.json)
            ))
        } else if message == "invalid number" {
            self.error(format!("expected a whole number in range, found {}", describe(self.json)))
        } else {
            self.error(message)
        }
    }
}

fn in_users_words(wanted: &str) -> &str {
    match wanted {
        "a sequence" => "a list",
        "string or map" => "a word",
        "path string" => "a path",
        "u8" | "u16" | "u32" | "u64" | "usize" => "a whole number",
        _ if wanted.starts_with("a nonzero") => "a whole number from 1",
        _ if wanted.starts_with("struct ") => "a map",
        _ => wanted,
    }
}

fn describe(json: &Json) -> String {
    match json {
        Json::Null => "nothing".to_owned(),
        Json::Array(_) => "a list".to_owned(),
        Json::Object(_) => "a map".to_owned(),
        scalar => format!("`{}`", forestall_expr::shorten(&scalar.to_string(), 40)),
    }
}

/// A list of strings, which may be written as its one item.
#[derive(Clone, Debug, Default)]
pub struct OneOrMany(pub Vec<String>);

impl<'de> Deserialize<'de> for OneOrMany {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Json::deserialize(deserializer)? {
            Json::String(one) => Ok(Self(vec![one])),
            many => Vec::deserialize(many)
                .map(Self)
                .map_err(|_| D::Error::custom("expected a string or a list of strings")),
        }
    }
}

impl JsonSchema for OneOrMany {
    fn schema_name() -> Cow<'static, str> {
        "OneOrMany".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": ["string", "array"], "items": {"type": "string"}})
    }
}
