//! Checking values against as much of a translated schema as can be checked.
//!
//! Leaving a part out must only ever let more values through. Under `not`, `if` or `oneOf` it would
//! do the opposite, so those give way too.

use std::collections::{HashMap, HashSet};

use forestall_expr::shorten;
use jsonschema::error::ValidationErrorKind;
use jsonschema::{Draft, Keyword, ValidationError};
use serde_json::Value as Json;

use super::dialects::has_type;
use super::pattern::{self, Pattern};
use super::{HOLD_LIST, HOLD_MAP, HOLD_ONE, Keywords, UNCHECKED, mark_unchecked};

/// The compiled form of a [`ToolDefinition`](crate::tool_definitions::ToolDefinition)'s schema.
#[derive(Debug)]
pub struct Validator {
    /// `None` if nothing could be compiled.
    compiled: Option<jsonschema::Validator>,
    unchecked: Vec<String>,
}

type Patterns = HashMap<String, Pattern>;

impl Validator {
    pub fn new(translated: &Json) -> Self {
        let mut schema = translated.clone();
        let places = subschemas(&schema);
        let mut patterns = Patterns::new();
        for place in &places {
            if let Some(Json::Object(keywords)) = schema.pointer_mut(place) {
                compile_pattern(keywords, &mut patterns);
            }
        }
        // From the inside out, since changing a subschema may move those within it.
        for place in places.iter().rev() {
            if let Some(Json::Object(keywords)) = schema.pointer_mut(place) {
                respell_pattern_properties(keywords);
            }
        }
        for place in subschemas(&schema).iter().rev() {
            give_way(&mut schema, place);
        }
        match compile(&schema, patterns) {
            Ok(compiled) => Self { compiled: Some(compiled), unchecked: marks(&schema) },
            Err(why) => {
                Self { compiled: None, unchecked: vec![format!("the whole schema ({why})")] }
            }
        }
    }

    pub fn accepts(&self, value: &Json) -> bool {
        self.compiled.as_ref().is_none_or(|compiled| compiled.is_valid(value))
    }

    /// What is wrong with a call's arguments, in words for the agent.
    pub(crate) fn faults(&self, args: &Json, limit: usize) -> Vec<String> {
        let errors = self.compiled.iter().flat_map(|compiled| compiled.iter_errors(args));
        errors.flat_map(|error| describe(&error)).take(limit).collect()
    }

    /// The first fault that no further arguments or fields could mend.
    pub fn fault_in_part(&self, args: &Json) -> Option<String> {
        let errors = self.compiled.iter().flat_map(|compiled| compiled.iter_errors(args));
        let in_plain_values =
            errors.filter(|it| !it.instance().is_object() && !it.instance().is_array());
        in_plain_values.flat_map(|error| describe(&error)).next()
    }

    /// Each part of the schema that is not checked, with its place.
    pub(crate) fn unchecked(&self) -> &[String] {
        &self.unchecked
    }
}

fn compile(
    schema: &Json,
    patterns: Patterns,
) -> Result<jsonschema::Validator, ValidationError<'static>> {
    jsonschema::options()
        .with_draft(Draft::Draft202012)
        // Servers disagree on formats: Pydantic takes a `date-time` with no offset, for one.
        .should_validate_formats(false)
        .with_keyword("pattern", move |_, written, _| {
            let pattern = written.as_str().and_then(|written| patterns.get(written));
            let pattern = pattern.ok_or_else(|| ValidationError::schema("not a pattern"))?;
            Ok(Box::new(pattern.clone()) as Box<dyn for<'i> Keyword<'i>>)
        })
        .build(schema)
}

fn compile_pattern(schema: &mut Keywords, patterns: &mut Patterns) {
    let Some(Json::String(written)) = schema.get("pattern") else { return };
    if patterns.contains_key(written) {
        return;
    }
    if let Some(pattern) = Pattern::new(written) {
        patterns.insert(written.clone(), pattern);
    } else {
        mark_unchecked(schema, format!("the pattern `{}`", shorten(written, 80)));
        schema.shift_remove("pattern");
    }
}

fn respell_pattern_properties(schema: &mut Keywords) {
    let Some(Json::Object(by_pattern)) = schema.shift_remove("patternProperties") else { return };
    let mut respelt = Keywords::new();
    for (written, subschema) in by_pattern {
        if let Some(key) = pattern::as_key(&written) {
            respelt.insert(key, subschema);
        } else {
            mark_unchecked(schema, format!("the pattern `{}`", shorten(&written, 80)));
            // Which properties are the additional ones can no longer be told.
            leave_out(schema, &["additionalProperties"]);
        }
    }
    schema.insert("patternProperties".to_owned(), respelt.into());
}

/// Loosens the keywords at `place` that would reject more for what is not checked within them.
fn give_way(root: &mut Json, place: &str) {
    let Some(schema) = root.pointer(place) else { return };
    // A `format` is never checked either.
    let is_partial =
        |key| schema.get(key).is_some_and(|part| reaches(root, part, &[UNCHECKED, "format"]));
    let mut left_out = Vec::new();
    if is_partial("not") {
        left_out.push("not");
    }
    if is_partial("if") {
        left_out.extend(["if", "then", "else"]);
    }
    if is_partial("contains") {
        left_out.push("maxContains");
    }
    for key in ["unevaluatedItems", "unevaluatedProperties"] {
        if schema.get(key).is_some() && may_evaluate_too_little(root, schema) {
            left_out.push(key);
        }
    }
    let mut choices = schema.get("oneOf").and_then(Json::as_array).into_iter().flatten();
    let may_overlap = choices.any(|choice| {
        reaches(root, choice, &[UNCHECKED, "format"])
            || choice.as_object().is_some_and(|choice| has_type(choice, "null"))
    });
    let Some(Json::Object(schema)) = root.pointer_mut(place) else { return };
    leave_out(schema, &left_out);
    if may_overlap && let Some(choices) = schema.shift_remove("oneOf") {
        if !schema.contains_key("anyOf") {
            schema.insert("anyOf".to_owned(), choices);
        } else if let Json::Array(all) = schema.entry("allOf").or_insert(Json::Array(Vec::new())) {
            all.push(serde_json::json!({"anyOf": choices}));
        }
    }
}

/// Whether a part that names properties or items of this very value may have been left out.
fn may_evaluate_too_little(root: &Json, schema: &Json) -> bool {
    let applied = ["allOf", "anyOf", "oneOf"].map(|key| schema.get(key)?.as_array());
    let referred = referred(root, schema).into_iter();
    let mut parts = applied.into_iter().flatten().flatten().chain(referred);
    schema.get(UNCHECKED).is_some() || parts.any(|part| reaches(root, part, &[UNCHECKED]))
}

fn leave_out(schema: &mut Keywords, keys: &[&str]) {
    for key in keys {
        if schema.shift_remove(*key).is_some() {
            mark_unchecked(schema, format!("`{key}`"));
        }
    }
}

/// Whether `schema`, or any that it holds or refers to, has one of these keywords.
fn reaches(root: &Json, schema: &Json, keys: &[&str]) -> bool {
    let mut unread = vec![schema];
    let mut seen = HashSet::new();
    while let Some(schema) = unread.pop() {
        if keys.iter().any(|key| schema.get(key).is_some()) {
            return true;
        }
        unread.extend(children(schema).into_iter().map(|(_, child)| child));
        unread.extend(referred(root, schema).filter(|it| seen.insert(std::ptr::from_ref(*it))));
    }
    false
}

fn referred<'s>(root: &'s Json, schema: &Json) -> Option<&'s Json> {
    root.pointer(schema.get("$ref")?.as_str()?.strip_prefix('#')?)
}

/// The pointer of every subschema, each before those within it.
fn subschemas(root: &Json) -> Vec<String> {
    let mut places = Vec::new();
    let mut unread = vec![(String::new(), root)];
    while let Some((place, schema)) = unread.pop() {
        let inner = children(schema).into_iter().rev();
        unread.extend(inner.map(|(step, child)| (format!("{place}/{step}"), child)));
        places.push(place);
    }
    places
}

/// The subschemas that `schema` holds, each with its pointer from there.
fn children(schema: &Json) -> Vec<(String, &Json)> {
    let mut children = Vec::new();
    for (key, value) in schema.as_object().into_iter().flatten() {
        match value {
            _ if HOLD_ONE.contains(&key.as_str()) => children.push((key.clone(), value)),
            Json::Array(list) if HOLD_LIST.contains(&key.as_str()) => {
                children.extend((0..).zip(list).map(|(at, child)| (format!("{key}/{at}"), child)));
            }
            Json::Object(named) if HOLD_MAP.contains(&key.as_str()) || key == "$defs" => {
                let step = |name: &str| name.replace('~', "~0").replace('/', "~1");
                children
                    .extend(named.iter().map(|(name, it)| (format!("{key}/{}", step(name)), it)));
            }
            _ => {}
        }
    }
    children
}

fn marks(schema: &Json) -> Vec<String> {
    let mut marks = Vec::new();
    for place in subschemas(schema) {
        let listed = schema.pointer(&format!("{place}/{UNCHECKED}")).and_then(Json::as_array);
        let listed = listed.into_iter().flatten().filter_map(Json::as_str);
        marks.extend(listed.map(|what| format!("{what} at `#{}`", shorten(&place, 120))));
    }
    marks
}

fn describe(error: &ValidationError<'_>) -> Vec<String> {
    // Where only one choice is of the value's type, as beside `null`, its faults say the most.
    if let ValidationErrorKind::AnyOf { context } = error.kind() {
        let is_other_type = |fault: &ValidationError<'_>| {
            matches!(fault.kind(), ValidationErrorKind::Type { .. })
                && fault.instance_path() == error.instance_path()
        };
        let mut likely = context.iter().filter(|faults| !faults.iter().any(is_other_type));
        if let (Some(faults), None) = (likely.next(), likely.next()) {
            return faults.iter().flat_map(describe).collect();
        }
    }
    let path = error.instance_path().to_string().replace('/', ".");
    let given = shorten(&error.instance().to_string(), 60).into_owned();
    let message = error.masked_with(given).to_string();
    vec![format!("args{}: {}", shorten(&path, 120), shorten(&message, 300))]
}
