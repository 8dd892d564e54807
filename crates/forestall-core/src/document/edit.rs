//! A copy of a document with one value changed.

use serde_json::Value as Json;

use super::{Document, Place};

impl Document {
    /// A copy with `value` at `place`. Its text stays as it is, so places still point into it.
    pub(crate) fn with_value(&self, place: Place<'_>, value: &Json) -> Self {
        Self { json: copied(&self.json, place.json, value), ..self.clone() }
    }
}

/// `old` is found by its address, since an equal value may stand elsewhere.
fn copied(json: &Json, old: &Json, new: &Json) -> Json {
    match json {
        _ if std::ptr::eq(json, old) => new.clone(),
        Json::Array(items) => items.iter().map(|item| copied(item, old, new)).collect(),
        Json::Object(fields) => {
            fields.iter().map(|(key, value)| (key.clone(), copied(value, old, new))).collect()
        }
        scalar => scalar.clone(),
    }
}
