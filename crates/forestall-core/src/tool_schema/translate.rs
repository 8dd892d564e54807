//! Translating a schema into valid JSON Schema 2020-12.
//!
//! It never fails: a keyword that cannot be read is left out, and its subschema is marked. It
//! compiles no pattern, since a hook reads the `tools` file at each call.

use std::collections::{HashMap, HashSet};

use forestall_expr::shorten;
use serde_json::{Value as Json, json};

use super::dialects::{self, has_type};
use super::references::Scope;
use super::{HOLD_LIST, HOLD_MAP, HOLD_ONE, Keywords, mark_unchecked};

pub(crate) fn translate(schema: &Json) -> Json {
    let mut translator = Translator::default();
    let translated = translator.schema(schema, Scope::of(schema));
    translator.with_definitions(translated)
}

/// One schema for the values that fit any of several.
pub(crate) fn translate_alternatives(schemas: &[&Json]) -> Json {
    let mut translator = Translator::default();
    let each = schemas.iter().map(|schema| translator.schema(schema, Scope::of(schema)));
    let any = json!({"anyOf": each.collect::<Json>()});
    translator.with_definitions(any)
}

/// Whatever a reference names is translated anew under `$defs`. So a reference may point anywhere,
/// even to a part that translation moves, or under a key such as OpenAPI's `components`.
#[derive(Default)]
struct Translator<'s> {
    names: HashMap<*const Json, String>,
    taken: HashSet<String>,
    untranslated: Vec<(String, &'s Json, Scope<'s>)>,
}

/// A keyword's value is not of the form that any dialect gives it.
struct Unreadable;

impl<'s> Translator<'s> {
    fn with_definitions(mut self, mut root: Json) -> Json {
        let mut definitions = Keywords::new();
        while let Some((name, schema, scope)) = self.untranslated.pop() {
            definitions.insert(name, self.schema(schema, scope));
        }
        if let Some(root) = root.as_object_mut().filter(|_| !definitions.is_empty()) {
            root.insert("$defs".to_owned(), definitions.into());
        }
        root
    }

    fn schema(&mut self, schema: &'s Json, scope: Scope<'s>) -> Json {
        let mut translated = Keywords::new();
        match schema {
            Json::Bool(_) => return schema.clone(),
            Json::Object(written) => translated = self.keywords(written, scope.entering(schema)),
            _ if is_blank(schema) => {}
            _ => mark_unchecked(&mut translated, format!("`{}`", quoted(schema))),
        }
        translated.into()
    }

    fn keywords(&mut self, written: &'s Keywords, scope: Scope<'s>) -> Keywords {
        let mut translated = Keywords::new();
        let is_only_reference = written.contains_key("$ref") && is_before_2019(scope.root);
        for (key, value) in written {
            let key = dialects::keyword(key);
            let is_data = ["const", "default"].contains(&key);
            if is_only_reference && key != "$ref" || is_blank(value) && !is_data {
                continue;
            }
            match self.keyword(key, value, scope) {
                Ok(Some(value)) => drop(translated.insert(key.to_owned(), value)),
                Ok(None) => {}
                Err(Unreadable) => {
                    mark_unchecked(&mut translated, format!("`{key}: {}`", quoted(value)));
                }
            }
        }
        if !is_only_reference {
            self.tuple(written, scope, &mut translated);
            self.dependencies(written, scope, &mut translated);
            exclusive_bounds(written, &mut translated);
            required_properties(written, &mut translated);
            fit_enum_to_type(&mut translated);
        }
        if dialects::is_nullable(written) || has_type(&translated, "null") {
            dialects::allow_null(&mut translated);
        }
        translated
    }

    /// `None` for a keyword that constrains nothing, or that is read together with another.
    fn keyword(
        &mut self,
        key: &str,
        value: &'s Json,
        scope: Scope<'s>,
    ) -> Result<Option<Json>, Unreadable> {
        let number = || dialects::number(value);
        let translated = match key {
            "type" if dialects::is_any_type(value) => return Ok(None),
            "exclusiveMinimum" | "exclusiveMaximum" | "required" if value.is_boolean() => {
                return Ok(None);
            }
            "items" if value.is_array() => return Ok(None),
            "title" | "description" | "format" if value.is_string() => Some(value.clone()),
            "examples" if value.is_array() => Some(value.clone()),
            "const" | "default" => Some(value.clone()),
            "type" => dialects::types(value),
            "enum" => value.is_array().then(|| value.clone()),
            "pattern" => value.is_string().then(|| value.clone()),
            "uniqueItems" => value.is_boolean().then(|| value.clone()),
            "required" => names(value),
            "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" => {
                number().map(Json::from)
            }
            "multipleOf" => number().filter(|it| it.as_f64() > Some(0.0)).map(Json::from),
            "minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties"
            | "maxProperties" | "minContains" | "maxContains" => {
                let is_count = |count: f64| count >= 0.0 && count.fract() == 0.0;
                number().filter(|it| it.as_f64().is_some_and(is_count)).map(Json::from)
            }
            "$ref" => value.as_str().and_then(|reference| self.reference(reference, scope)),
            // Draft 3's, which no generator of tools emits.
            "extends" | "disallow" => None,
            _ if HOLD_ONE.contains(&key) => Some(self.schema(value, scope)),
            _ if HOLD_LIST.contains(&key) => value.as_array().map(|it| self.list(it, scope)),
            _ if HOLD_MAP.contains(&key) => value.as_object().map(|named| {
                named.iter().map(|(name, one)| (name.clone(), self.schema(one, scope))).collect()
            }),
            _ => return Ok(None),
        };
        translated.map(Some).ok_or(Unreadable)
    }

    fn list(&mut self, schemas: &'s [Json], scope: Scope<'s>) -> Json {
        schemas.iter().map(|schema| self.schema(schema, scope)).collect()
    }

    fn reference(&mut self, reference: &str, scope: Scope<'s>) -> Option<Json> {
        let (target, scope) = scope.resolve(reference)?;
        let name = self.names.entry(std::ptr::from_ref(target)).or_insert_with(|| {
            let last = reference.rsplit('/').next().unwrap_or_default();
            let mut name = last.replace(|it: char| !it.is_ascii_alphanumeric(), "_");
            while !self.taken.insert(name.clone()) {
                name = format!("{name}_{}", self.taken.len());
            }
            self.untranslated.push((name.clone(), target, scope));
            name
        });
        Some(format!("#/$defs/{name}").into())
    }

    /// Before 2020-12, a list under `items` described a tuple, and `additionalItems` its rest.
    fn tuple(&mut self, written: &'s Keywords, scope: Scope<'s>, translated: &mut Keywords) {
        let first = written.get("items").and_then(Json::as_array);
        let Some(first) = first.filter(|first| !first.is_empty()) else { return };
        translated.insert("prefixItems".to_owned(), self.list(first, scope));
        if let Some(rest) = written.get("additionalItems") {
            translated.insert("items".to_owned(), self.schema(rest, scope));
        }
    }

    /// Before 2019-09, one keyword held both the names and the schemas that a property brings in.
    fn dependencies(&mut self, written: &'s Keywords, scope: Scope<'s>, translated: &mut Keywords) {
        let maps = ["dependencies", "dependentRequired"].map(|key| written.get(key)?.as_object());
        for (name, needs) in maps.into_iter().flatten().flatten() {
            let (key, needs) = match names(needs) {
                Some(names) => ("dependentRequired", names),
                None => ("dependentSchemas", self.schema(needs, scope)),
            };
            if let Json::Object(named) = translated.entry(key).or_insert(json!({})) {
                named.insert(name.clone(), needs);
            }
        }
    }
}

/// In draft 4 and OpenAPI 3.0, a flag says whether `minimum` itself is allowed.
fn exclusive_bounds(written: &Keywords, translated: &mut Keywords) {
    for (exclusive, inclusive) in [("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")]
    {
        if written.get(exclusive) == Some(&Json::Bool(true))
            && let Some(bound) = translated.shift_remove(inclusive)
        {
            translated.insert(exclusive.to_owned(), bound);
        }
    }
}

/// In draft 3, a property says itself that it is required. In OpenAPI, one that is `readOnly` is
/// required only of a response.
fn required_properties(written: &Keywords, translated: &mut Keywords) {
    let Some(properties) = written.get("properties").and_then(Json::as_object) else { return };
    let says = |name: &str, flag: &str| {
        properties.get(name).and_then(|it| it.get(flag)) == Some(&Json::Bool(true))
    };
    let listed = translated.get("required").and_then(Json::as_array).into_iter().flatten();
    let flagged = properties.keys().map(String::as_str).filter(|name| says(name, "required"));
    let all = listed.filter_map(Json::as_str).chain(flagged);
    let required = distinct(all.filter(|name| !says(name, "readOnly")));
    translated.insert("required".to_owned(), required);
}

/// Gemini's `enum` holds only text, whatever the type. And many a schema puts the choices for a
/// list's items on the list, which no value could then fit.
fn fit_enum_to_type(schema: &mut Keywords) {
    let Some(Json::Array(values)) = schema.get("enum") else { return };
    let is_text = values.iter().all(Json::is_string);
    if !is_text || !schema.contains_key("type") || has_type(schema, "string") {
        return;
    }
    let is_scalar = ["integer", "number", "boolean"].iter().any(|name| has_type(schema, name));
    let parsed: Option<Json> =
        values.iter().map(|text| text.as_str()?.parse::<Json>().ok()).collect();
    if let Some(parsed) = parsed.filter(|_| is_scalar) {
        schema.insert("enum".to_owned(), parsed);
    } else if let Some(values) = schema.shift_remove("enum") {
        mark_unchecked(schema, format!("`enum: {}`", quoted(&values)));
    }
}

/// Those drafts ignore all that stands beside a `$ref`.
fn is_before_2019(root: &Json) -> bool {
    root.get("$schema").and_then(Json::as_str).is_some_and(|draft| draft.contains("/draft-0"))
}

/// Go and Python write `null` for what is not set, and PHP writes `[]` for an empty map.
fn is_blank(value: &Json) -> bool {
    value.is_null() || value.as_array().is_some_and(Vec::is_empty)
}

fn names(list: &Json) -> Option<Json> {
    let names: Option<Vec<_>> = list.as_array()?.iter().map(Json::as_str).collect();
    Some(distinct(names?.into_iter()))
}

fn distinct<'n>(names: impl Iterator<Item = &'n str>) -> Json {
    let mut seen = HashSet::new();
    names.filter(|name| seen.insert(*name)).collect()
}

fn quoted(value: &Json) -> String {
    shorten(&value.to_string(), 80).into_owned()
}
