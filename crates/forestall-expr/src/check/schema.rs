//! Shapes from JSON Schemas. What a schema says in other ways than these is left unknown.

use std::sync::Arc;

use serde_json::Value as Json;

use super::shape::{Completeness, Record, Shape};
use crate::kinds::Kinds;

/// References may form circles, and may multiply.
const MAX_DEPTH: usize = 12;
const MAX_NODES: usize = 20_000;

struct Reader<'s> {
    root: &'s Json,
    are_arguments: bool,
    nodes: usize,
}

impl Shape {
    /// The shape of the data that `schema` describes.
    pub fn of_schema(schema: &Json) -> Self {
        Reader { root: schema, are_arguments: false, nodes: 0 }.shape(schema, 0)
    }

    /// The shape of a tool's arguments, whose optional fields must be read with a guard.
    pub fn of_arguments(schema: &Json) -> Self {
        Reader { root: schema, are_arguments: true, nodes: 0 }.shape(schema, 0)
    }
}

impl Reader<'_> {
    fn shape(&mut self, schema: &Json, depth: usize) -> Shape {
        self.nodes += 1;
        if depth > MAX_DEPTH || self.nodes > MAX_NODES {
            return Shape::ANY;
        }
        let list = |key| schema.get(key).and_then(Json::as_array).map(Vec::as_slice);
        if let Some(reference) = schema.get("$ref").and_then(Json::as_str) {
            let target = reference.strip_prefix('#').and_then(|pointer| self.root.pointer(pointer));
            return target.map_or(Shape::ANY, |target| self.shape(target, depth + 1));
        }
        if let Some(values) = list("enum").or_else(|| schema.get("const").map(std::slice::from_ref))
        {
            let one = |value: &Json| {
                value
                    .as_str()
                    .map_or_else(|| Shape::observed(value), |text| Shape::one_of([text.to_owned()]))
            };
            return Shape::union(values.iter().map(one));
        }
        let alternatives =
            list("anyOf").or(list("oneOf")).or(list("allOf").filter(|parts| parts.len() == 1));
        if let Some(alternatives) = alternatives.filter(|_| schema.get("properties").is_none()) {
            return Shape::union(alternatives.iter().map(|one| self.shape(one, depth + 1)));
        }
        match schema.get("type") {
            Some(Json::String(name)) => self.of_type(name, schema, depth),
            Some(Json::Array(names)) => Shape::union(
                names.iter().filter_map(Json::as_str).map(|name| self.of_type(name, schema, depth)),
            ),
            _ if schema.get("properties").is_some() => self.object(schema, depth),
            _ => Shape::ANY,
        }
    }

    fn of_type(&mut self, name: &str, schema: &Json, depth: usize) -> Shape {
        match name {
            "null" => Shape::of(Kinds::NULL),
            "boolean" => Shape::BOOL,
            "integer" | "number" => Shape::of(Kinds::NUMBER),
            "string" => Shape::STRING,
            "array" => {
                let items = schema.get("items").filter(|_| schema.get("prefixItems").is_none());
                Shape::list(items.map_or(Shape::ANY, |items| self.shape(items, depth + 1)))
            }
            "object" => self.object(schema, depth),
            _ => Shape::ANY,
        }
    }

    /// JSON Schema allows other fields by default, but an author who lists fields means those.
    fn object(&mut self, schema: &Json, depth: usize) -> Shape {
        let properties = schema.get("properties").and_then(Json::as_object);
        let more = schema.get("additionalProperties").filter(|more| **more != false);
        let has_more = ["patternProperties", "allOf", "anyOf", "oneOf", "then"]
            .iter()
            .any(|key| schema.get(key).is_some());
        let required = schema.get("required").and_then(Json::as_array);
        let is_optional = |name: &&String| {
            required.is_none_or(|required| required.iter().all(|one| one != *name))
        };
        let named = || properties.into_iter().flatten();
        let record = Record {
            optional: named()
                .map(|(name, _)| name)
                .filter(|_| self.are_arguments)
                .filter(is_optional)
                .cloned()
                .collect(),
            fields: named()
                .map(|(name, field)| (name.clone(), self.shape(field, depth + 1)))
                .collect(),
            others: more.map(|more| self.shape(more, depth + 1)),
            completeness: if properties.is_none() || more.is_some() || has_more {
                Completeness::Open
            } else {
                Completeness::Declared
            },
        };
        Shape { record: Some(Arc::new(record)), ..Shape::of(Kinds::MAP) }
    }
}
