//! Where other drafts and dialects spell a keyword or a value otherwise than 2020-12.

use serde_json::{Number, Value as Json, json};

use super::Keywords;

/// The name of a keyword in 2020-12. Google's Python SDK dumps its schemas in snake case.
pub(super) fn keyword(written: &str) -> &str {
    match written {
        "$dynamicRef" | "$recursiveRef" | "ref" => "$ref",
        "additional_properties" => "additionalProperties",
        "any_of" => "anyOf",
        "divisibleBy" => "multipleOf",
        "max_items" => "maxItems",
        "max_length" => "maxLength",
        "max_properties" => "maxProperties",
        "min_items" => "minItems",
        "min_length" => "minLength",
        "min_properties" => "minProperties",
        other => other,
    }
}

/// Whether `type` says that any value will do, as draft 3 and Gemini can.
pub(super) fn is_any_type(written: &Json) -> bool {
    let is_any = |name: &str| ["any", "type_unspecified", ""].contains(&&*name.to_lowercase());
    one_or_many(written).iter().filter_map(Json::as_str).any(is_any)
}

/// The value of `type`. `None` if it names a type that JSON does not have.
pub(super) fn types(written: &Json) -> Option<Json> {
    let mut names = Vec::new();
    for name in one_or_many(written) {
        let name = if name.is_null() { "null" } else { type_name(name.as_str()?)? };
        if !names.contains(&name) {
            names.push(name);
        }
    }
    match names.as_slice() {
        [] => None,
        [one] => Some(json!(one)),
        several => Some(json!(several)),
    }
}

/// Gemini writes types in capitals, and handwritten schemas use their own language's names.
fn type_name(written: &str) -> Option<&'static str> {
    Some(match &*written.to_lowercase() {
        "array" | "list" => "array",
        "boolean" | "bool" => "boolean",
        "integer" | "int" | "long" => "integer",
        "null" => "null",
        "number" | "float" | "double" => "number",
        "object" | "dict" => "object",
        "string" | "str" => "string",
        _ => return None,
    })
}

/// A number, which Gemini's API gives as text where it has 64 bits.
pub(super) fn number(written: &Json) -> Option<Number> {
    written.as_number().cloned().or_else(|| written.as_str()?.parse().ok())
}

pub(super) fn has_type(schema: &Keywords, name: &str) -> bool {
    schema.get("type").is_some_and(|types| one_or_many(types).iter().any(|one| one == name))
}

/// Whether a schema says in any way that `null` will do, whatever else it asks.
pub(super) fn is_nullable(schema: &Keywords) -> bool {
    ["nullable", "x-nullable"].iter().any(|key| schema.get(*key) == Some(&Json::Bool(true)))
        || schema.get("default") == Some(&Json::Null)
}

/// Makes a translated schema take `null` too. What it can, it says in `type` and `enum`, which
/// give the plainest messages.
pub(super) fn allow_null(schema: &mut Keywords) {
    if schema.contains_key("properties") {
        schema.entry("type").or_insert(json!("object"));
    }
    if let Some(value) = schema.shift_remove("const") {
        schema.insert("enum".to_owned(), json!([value]));
    }
    let null = json!({"type": "null"});
    let applied = ["$ref", "allOf", "oneOf", "not", "if", "then", "else"];
    let mut inner: Keywords =
        applied.iter().filter_map(|key| schema.shift_remove_entry(*key)).collect();
    if !inner.is_empty() {
        inner.extend(schema.shift_remove_entry("anyOf"));
        schema.insert("anyOf".to_owned(), json!([inner]));
    }
    for (key, addition) in [("type", json!("null")), ("enum", Json::Null), ("anyOf", null)] {
        if let Some(choices) = schema.get_mut(key)
            && !one_or_many(choices).contains(&addition)
        {
            *choices = one_or_many(choices).iter().cloned().chain([addition]).collect();
        }
    }
}

fn one_or_many(json: &Json) -> &[Json] {
    json.as_array().map_or(std::slice::from_ref(json), Vec::as_slice)
}
