//! A gate's version: a hash of its logic, to which labels and approvals belong.

use forestall_expr::Uses;
use serde_json::{Value as Json, json};

use super::{compile, fingerprint};
use crate::diagnostic::Source;
use crate::document::{Document, Place};
use crate::json::canonical;
use crate::tool_definitions::ToolDefinitions;

/// Comes before the second part of a version, where it has one.
const SEPARATOR: char = '-';

/// Folding a long expression over other lines does not change it, so the first part of the version
/// is blind to spacing. Where spacing is data, as in `"rm "`, a second part tells gates apart.
pub(super) fn of_gate(gate: Place<'_>, uses: &Uses) -> String {
    let policy = gate.root();
    let constants = policy.field("constants");
    let meaning = |name: &String| meaning_of(name, policy).or(gate.field("let").json.get(name));
    let pick = |place: Place<'_>, keys: [&str; 3]| json!(keys.map(|key| place.field(key).json));
    let rules =
        gate.field("rules").items().map(|rule| pick(rule, ["when", "require", "otherwise"]));
    let logic = canonical(&json!([
        pick(gate, ["tools", "when", "schema"]),
        rules.collect::<Json>(),
        uses.names.iter().map(meaning).collect::<Vec<_>>(),
    ]));
    let version = fingerprint(&unspaced(&logic.to_string()));

    let mut data: Vec<_> =
        uses.names.iter().filter_map(|name| constants.json.get(name)).cloned().collect();
    let mut code = vec![gate.field("when").json];
    code.extend(
        gate.field("rules")
            .items()
            .flat_map(|rule| ["when", "require"].map(|key| rule.field(key).json)),
    );
    code.extend(
        uses.names.iter().filter(|name| constants.json.get(name).is_none()).filter_map(meaning),
    );
    for json in code {
        collect_literals(&canonical(json), &mut data);
    }
    let data = canonical(&data.into()).to_string();
    if unspaced(&data) == data {
        return version;
    }
    format!("{version}{SEPARATOR}{:.8}", fingerprint(&data))
}

/// How the policy at `root` defines a name that all its gates share.
pub(super) fn meaning_of<'d>(name: &str, root: Place<'d>) -> Option<&'d Json> {
    let sections = ["constants", "definitions", "lookups", "totals"];
    sections.into_iter().find_map(|section| root.field(section).json.get(name))
}

fn unspaced(json: &str) -> String {
    let text = json.replace("\\n", " ").replace(" \"", "\"");
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The quoted texts in expressions and queries, and comments, which end where their line does.
fn collect_literals(json: &Json, literals: &mut Vec<Json>) {
    match json {
        Json::String(code) => literals.extend(literals_in(code).map(Json::from)),
        Json::Array(items) => items.iter().for_each(|item| collect_literals(item, literals)),
        Json::Object(fields) => {
            for (key, value) in fields {
                if key == "not_found" {
                    literals.push(value.clone());
                } else {
                    collect_literals(value, literals);
                }
            }
        }
        _ => {}
    }
}

/// No pattern is used, since compiling one would slow each start of a hook.
fn literals_in(mut code: &str) -> impl Iterator<Item = &str> {
    const DELIMITERS: [(&str, &str); 5] =
        [("\"\"\"", "\"\"\""), ("'''", "'''"), ("\"", "\""), ("'", "'"), ("//", "\n")];
    std::iter::from_fn(move || {
        loop {
            let rest = code.get(code.find(['"', '\'', '/'])?..)?;
            let length = DELIMITERS.iter().find_map(|(open, close)| {
                let inside = rest.strip_prefix(open)?;
                let is_escaped = |at: usize| {
                    let backslashes = inside.bytes().take(at).rev().take_while(|it| *it == b'\\');
                    open.len() == 1 && backslashes.count() % 2 == 1
                };
                let (end, _) = inside.match_indices(close).find(|(at, _)| !is_escaped(*at))?;
                Some(open.len() + end + close.len())
            });
            let literal;
            (literal, code) = rest.split_at(length.unwrap_or(1));
            if length.is_some() {
                return Some(literal);
            }
        }
    })
}

/// A gate whose version has two parts. Schema 1 of the store kept the first alone.
#[derive(Debug)]
pub struct Respaced {
    pub gate: String,
    pub first_part: String,
    pub version: String,
}

/// Those gates in the text of a stored policy.
pub fn respaced_gates(text: &str) -> Vec<Respaced> {
    let document = Document::parse(Source::new("policy", text));
    let compiled =
        document.and_then(|document| compile(document, Some(ToolDefinitions(Vec::new()))));
    let gates = compiled.map(|(policy, _)| policy.gates).unwrap_or_default();
    let respaced = gates.iter().filter_map(|gate| {
        let (first_part, _) = gate.version.split_once(SEPARATOR)?;
        let first_part = first_part.to_owned();
        Some(Respaced { gate: gate.name.clone(), first_part, version: gate.version.clone() })
    });
    respaced.collect()
}
