//! Tools' schemas as servers really write them: in any draft, in OpenAPI's or Gemini's dialect, or
//! in a mixture.
//!
//! Each is translated into JSON Schema 2020-12, and only the translation is read. So the schema
//! gate, `lint` and the search for an error's cause cannot disagree about what a schema means.

mod dialects;
mod pattern;
mod references;
mod translate;
mod validator;

use forestall_expr::Shape;
use serde_json::{Map, Value as Json};

pub(crate) use self::translate::{translate, translate_alternatives};
pub use self::validator::Validator;

/// The keyword under which a translation lists what it has left out of a subschema.
const UNCHECKED: &str = "x-unchecked";

/// Keywords of 2020-12 by what they hold: one subschema, a list of them, or a map of them.
const HOLD_ONE: [&str; 10] = [
    "additionalProperties",
    "contains",
    "else",
    "if",
    "items",
    "not",
    "propertyNames",
    "then",
    "unevaluatedItems",
    "unevaluatedProperties",
];
const HOLD_LIST: [&str; 4] = ["allOf", "anyOf", "oneOf", "prefixItems"];
const HOLD_MAP: [&str; 3] = ["dependentSchemas", "patternProperties", "properties"];

type Keywords = Map<String, Json>;

/// The shape of what a schema in any dialect describes.
pub(crate) fn shape_of(schema: &Json) -> Shape {
    Shape::of_schema(&translate(schema))
}

/// Records that a subschema says something that is not checked.
fn mark_unchecked(schema: &mut Keywords, what: String) {
    if let Json::Array(listed) = schema.entry(UNCHECKED).or_insert(Json::Array(Vec::new())) {
        listed.push(what.into());
    }
}
