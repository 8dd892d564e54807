//! The OpenAPI document, built from the types that the handlers take and give.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Map, Value as Json, json};

use super::access::Role;
use super::error::ApiError;

pub(super) struct Operation {
    pub(super) method: &'static str,
    pub(super) path: &'static str,
    pub(super) role: Role,
    pub(super) summary: &'static str,
}

pub(super) struct Document {
    paths: Map<String, Json>,
    schemas: SchemaGenerator,
}

impl Default for Document {
    fn default() -> Self {
        let settings = SchemaSettings::draft2020_12()
            .with(|all| all.definitions_path = "/components/schemas".into());
        Self { paths: Map::new(), schemas: settings.into_generator() }
    }
}

impl Document {
    pub(super) fn add<I: JsonSchema, O: JsonSchema>(&mut self, operation: &Operation) {
        let Operation { method, path, role, summary } = operation;
        let content = |schema| json!({"application/json": {"schema": schema}});
        let error = content(self.schemas.subschema_for::<ApiError>());
        let security = match role {
            Role::Anyone => json!([]),
            Role::Agent => json!([{"agent": []}, {"operator": []}]),
            Role::Operator => json!([{"operator": []}]),
        };
        let (key, input) = if *method == "post" {
            (
                "requestBody",
                json!({"required": true, "content": content(self.schemas.subschema_for::<I>())}),
            )
        } else {
            ("parameters", parameters(I::json_schema(&mut self.schemas).as_value(), path))
        };
        let words: Vec<_> =
            path.split(['/', '{', '}', '-']).filter(|word| !matches!(*word, "" | "v1")).collect();
        let entry = json!({
            "operationId": format!("{method}_{}", words.join("_")),
            "summary": summary,
            "security": security,
            key: input,
            "responses": {
                "200": {"description": summary, "content": content(self.schemas.subschema_for::<O>())},
                "4XX": {"description": "The request is at fault, or there are too many at once", "content": error},
                "503": {"description": "The store cannot be reached", "content": error},
            },
        });
        if let Json::Object(methods) = self.paths.entry(*path).or_insert_with(|| json!({})) {
            methods.insert((*method).to_owned(), entry);
        }
    }

    pub(super) fn finish(mut self) -> Json {
        let token =
            |description| json!({"type": "http", "scheme": "bearer", "description": description});
        json!({
            "openapi": "3.1.0",
            "info": {"title": "Forestall", "version": env!("CARGO_PKG_VERSION")},
            "paths": self.paths,
            "components": {
                "schemas": self.schemas.take_definitions(true),
                "securitySchemes": {
                    "agent": token("Asks for decisions and reports results."),
                    "operator": token("Also reads the log and reviews."),
                },
            },
        })
    }
}

fn parameters(schema: &Json, path: &str) -> Json {
    let required = schema.get("required").and_then(Json::as_array);
    let fields = schema.get("properties").and_then(Json::as_object).into_iter().flatten();
    let described = fields.map(|(name, field)| {
        json!({
            "name": name,
            "in": if path.contains(&format!("{{{name}}}")) { "path" } else { "query" },
            "required": required.is_some_and(|required| required.iter().any(|one| one == name)),
            "schema": field,
        })
    });
    described.collect()
}
