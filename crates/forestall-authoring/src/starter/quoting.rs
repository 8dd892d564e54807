//! Keeping a server's names and descriptions mere text, in YAML and in expressions.

use std::collections::HashSet;

use forestall_expr::{Syntax, shorten};
use heck::ToSnakeCase;
use serde_json::Value as Json;

const COMMENT_BYTES: usize = 90;

/// Whether a gate's `tools` would read this as one name, and not as a glob or a list.
pub(super) fn is_plain_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|one| one.is_alphanumeric() || "_-./:".contains(one))
}

fn is_word(text: &str) -> bool {
    const RESERVED: [&str; 4] = ["true", "false", "null", "in"];
    text.starts_with(|first: char| first.is_ascii_alphabetic())
        && text.chars().all(|one| one.is_ascii_alphanumeric() || one == '_')
        && !RESERVED.iter().any(|word| word.eq_ignore_ascii_case(text))
}

/// A name for expressions that is like `text`, and not yet `taken`.
pub(super) fn identifier(text: &str, taken: &mut HashSet<String>) -> String {
    let mut stem = text.to_snake_case().replace(|one: char| !one.is_ascii(), "");
    if !is_word(&stem) || !Syntax::is_name(&stem) {
        stem.insert_str(0, "the_");
    }
    let mut name = stem.clone();
    let mut number = 1;
    while !taken.insert(name.clone()) {
        number += 1;
        name = format!("{stem}_{number}");
    }
    name
}

/// Characters that YAML forbids, or that some of its readers take for a line's end.
pub(crate) fn is_unprintable(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

/// A string literal, whose escapes mean the same in YAML and in an expression.
fn quoted(text: &str, quote: char) -> String {
    let escaped = text.chars().map(|character| match character {
        _ if character == quote || character == '\\' => format!("\\{character}"),
        _ if is_unprintable(character) => format!("\\u{:04x}", u32::from(character)),
        _ => character.to_string(),
    });
    format!("{quote}{}{quote}", escaped.collect::<String>())
}

pub(super) fn yaml_text(text: &str) -> String {
    if is_word(text) { text.to_owned() } else { quoted(text, '"') }
}

/// A value on one line.
pub(super) fn yaml_value(value: &Json) -> String {
    match value {
        Json::String(text) => yaml_text(text),
        Json::Array(items) => format!("[{}]", listed(items.iter().map(yaml_value))),
        Json::Object(fields) => {
            let field =
                |(key, value): (&String, _)| format!("{}: {}", yaml_text(key), yaml_value(value));
            format!("{{{}}}", listed(fields.iter().map(field)))
        }
        scalar => scalar.to_string(),
    }
}

pub(super) fn listed(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}

/// The first sentence of `text`, fit to follow a `#`.
pub(super) fn comment(text: &str) -> String {
    let text = text.replace(is_unprintable, " ");
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let sentence = line.split_inclusive(". ").next().unwrap_or_default().trim_end();
    shorten(sentence, COMMENT_BYTES).into_owned()
}

pub(super) fn commented_out(lines: &str, indent: &str) -> String {
    let commented = |line: &str| match line {
        "" => String::new(),
        _ => format!("{indent}# {}", line.strip_prefix(indent).unwrap_or(line)),
    };
    lines.lines().map(commented).collect::<Vec<_>>().join("\n")
}

pub(super) fn expression_text(text: &str) -> String {
    quoted(text, '\'')
}

/// The expression for one of the call's arguments.
pub(super) fn argument(name: &str) -> String {
    field("args", name)
}

pub(super) fn field(map: &str, name: &str) -> String {
    if is_word(name) {
        format!("{map}.{name}")
    } else {
        format!("{map}[{}]", expression_text(name))
    }
}
