//! One entry of `include`, as it is written. The doc comments are also its JSON Schema's.

use std::borrow::Cow;
use std::collections::BTreeMap;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};
use serde_json::Value as Json;

use crate::diagnostic::Diagnostic;
use crate::document::{OneOrMany, Place};
use crate::verdict::Mode;

/// A file or a pack, and how it is to differ here.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Include")]
#[expect(dead_code, reason = "the values are read from their places")]
struct EntryFile {
    /// A policy file, relative to this one.
    file: Option<String>,
    /// In place of `file`: a built-in pack, such as `coding-agent`.
    pack: Option<String>,
    /// Other values for its constants.
    #[serde(default)]
    set: BTreeMap<String, Json>,
    /// Items to put in front of those of its constants that are lists.
    #[serde(default)]
    add: BTreeMap<String, Json>,
    /// Its gates to leave out.
    #[serde(default)]
    without: OneOrMany,
    /// The mode of all its gates that are not off.
    mode: Option<Mode>,
}

/// What an entry names.
#[derive(Clone, Copy)]
pub(super) enum Target<'d> {
    File(&'d str),
    Pack(&'d str),
}

impl<'d> Target<'d> {
    /// Checks the whole entry. The place is that of the name.
    pub(super) fn of(entry: Place<'d>) -> Result<(Self, Place<'d>), Diagnostic> {
        if let Some(path) = entry.json.as_str() {
            return Ok((Self::File(path), entry));
        }
        entry.parse::<EntryFile>()?;
        let (file, pack) = (entry.field("file"), entry.field("pack"));
        match (file.json.as_str(), pack.json.as_str()) {
            (Some(path), None) => Ok((Self::File(path), file)),
            (None, Some(name)) => Ok((Self::Pack(name), pack)),
            _ => Err(entry.error("an entry of `include` has either `file` or `pack`")),
        }
    }
}

/// The value of `include`. Its entries are checked one by one, which places their mistakes better.
#[derive(Debug, Default)]
pub(crate) struct Includes;

impl<'de> Deserialize<'de> for Includes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        IgnoredAny::deserialize(deserializer).map(|_| Self)
    }
}

impl JsonSchema for Includes {
    fn schema_name() -> Cow<'static, str> {
        "Includes".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let entry =
            json_schema!({"anyOf": [{"type": "string"}, generator.subschema_for::<EntryFile>()]});
        json_schema!({"anyOf": [entry, {"type": "array", "items": entry}]})
    }
}
