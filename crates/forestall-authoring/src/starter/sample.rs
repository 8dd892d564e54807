//! Made-up arguments and results for a tool, for the first test cases.

use forestall_core::tool_definitions::ToolDefinition;
use serde_json::{Map, Value as Json, json};

use super::tool::inner;

/// Bounds the work on a schema that refers to itself, or asks for huge lists.
const MAX_VALUES: usize = 500;
const MAX_DEPTH: usize = 16;

/// The tool's required arguments. They may break a constraint such as a `pattern`.
pub(super) fn arguments(tool: &ToolDefinition) -> Json {
    Sampler { root: &tool.input, values_left: MAX_VALUES }.object(&tool.input, 0)
}

/// What a lookup of the tool gives for a record that exists.
pub(super) fn fact(tool: &ToolDefinition) -> Json {
    let sample = tool.output.as_ref().map(|root| {
        // Lookups do not see an SDK's wrapper.
        let fields = root.get("properties").and_then(Json::as_object);
        let wrapped = fields.filter(|fields| fields.len() == 1).and_then(|it| it.get("result"));
        Sampler { root, values_left: MAX_VALUES }.value(wrapped.unwrap_or(root), 0)
    });
    sample.filter(|value| !value.is_null()).unwrap_or_else(|| json!({}))
}

struct Sampler<'s> {
    root: &'s Json,
    values_left: usize,
}

impl Sampler<'_> {
    fn object(&mut self, schema: &Json, depth: usize) -> Json {
        let required = schema.get("required").and_then(Json::as_array).into_iter().flatten();
        let fields = required.filter_map(Json::as_str).map(|name| {
            let field = schema.get("properties").and_then(|fields| fields.get(name));
            (name.to_owned(), self.value(field.unwrap_or(&Json::Null), depth + 1))
        });
        fields.collect::<Map<_, _>>().into()
    }

    fn value(&mut self, schema: &Json, depth: usize) -> Json {
        if depth > MAX_DEPTH || self.values_left == 0 {
            return Json::Null;
        }
        self.values_left -= 1;
        let first = |pointers: &[&str]| pointers.iter().find_map(|pointer| schema.pointer(pointer));
        // A blank default stands for no value, and would name no record.
        let usual = first(&["/examples/0", "/default"]).filter(|it| !it.is_null() && *it != "");
        if let Some(given) = first(&["/const", "/enum/0"]).or(usual) {
            return given.clone();
        }
        if let Some(inner) = inner(schema, self.root) {
            return self.value(inner, depth + 1);
        }
        match first(&["/type/0", "/type"]).and_then(Json::as_str) {
            Some("object") => self.object(schema, depth),
            Some("array") => {
                let length = schema.get("minItems").and_then(Json::as_u64).unwrap_or(0);
                let item = schema.get("items").unwrap_or(&Json::Null);
                (0..length).take(self.values_left).map(|_| self.value(item, depth + 1)).collect()
            }
            Some("integer" | "number") => first(&["/minimum"]).cloned().unwrap_or(json!(1)),
            Some("boolean") => json!(false),
            Some("null") => Json::Null,
            _ => json!("example"),
        }
    }
}
