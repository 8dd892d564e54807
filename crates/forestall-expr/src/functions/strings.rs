//! CEL's string functions and its string extension. Positions count characters, not bytes.

use regex::{Regex, RegexBuilder};

use super::{Function, either, first, format, global, method, texts};
use crate::failure::{Failure, FailureKind, Outcome};
use crate::kinds::Kinds;
use crate::value::Value;
use crate::workspace::Workspace;

const STRING: Kinds = Kinds::STRING;
const NUMBER: Kinds = Kinds::NUMBER;
const ONE: &[Kinds] = &[STRING];
const TWO: &[Kinds] = &[STRING, STRING];
const TWO_AND_NUMBER: &[Kinds] = &[STRING, STRING, NUMBER];

const REGEX_BYTES: usize = 1 << 20;
/// The price of compiling a pattern that is not a constant.
const REGEX_STEPS: usize = 10_000;

pub(super) const ALL: &[Function] = &[
    method("contains", TWO, Kinds::BOOL, |_, a| test(a, |text, part| text.contains(part))),
    method("startsWith", TWO, Kinds::BOOL, |_, a| test(a, |text, part| text.starts_with(part))),
    method("endsWith", TWO, Kinds::BOOL, |_, a| test(a, |text, part| text.ends_with(part))),
    either("matches", TWO, Kinds::BOOL, |workspace, arguments| {
        let (text, pattern) = texts(arguments)?;
        // A loop mostly tests each of its items against the same pattern.
        let last = workspace.last_regex.take().filter(|last| last.as_str() == pattern);
        let regex = if let Some(regex) = last {
            regex
        } else {
            workspace.spend(REGEX_STEPS + pattern.len())?;
            Box::new(compile_regex(pattern)?)
        };
        Ok(Value::Bool(workspace.last_regex.insert(regex).is_match(text)))
    }),
    method("lowerAscii", ONE, STRING, |w, a| rewrite(w, a, str::to_ascii_lowercase)),
    method("upperAscii", ONE, STRING, |w, a| rewrite(w, a, str::to_ascii_uppercase)),
    method("reverse", ONE, STRING, |w, a| rewrite(w, a, |text| text.chars().rev().collect())),
    method("trim", ONE, STRING, |w, a| rewrite(w, a, |text| text.trim().to_owned())),
    global("strings.quote", ONE, STRING, |w, a| rewrite(w, a, quote)),
    method("charAt", &[STRING, NUMBER], STRING, |_, arguments| {
        let [text, position] = first(arguments)?;
        let (_, rest) = split_at(text.str()?, position)?;
        Ok(Value::String(rest.split_at(rest.ceil_char_boundary(1)).0))
    }),
    method("indexOf", TWO_AND_NUMBER, NUMBER, |_, arguments| {
        let (text, part) = texts(arguments)?;
        let (before, rest) = arguments.get(2).map_or(Ok(("", text)), |at| split_at(text, *at))?;
        Ok(position_of(text, rest.find(part).map(|at| before.len() + at)))
    })
    .last_optional(),
    method("lastIndexOf", TWO_AND_NUMBER, NUMBER, |_, arguments| {
        let (text, part) = texts(arguments)?;
        let (before, _) = arguments.get(2).map_or(Ok((text, "")), |at| split_at(text, *at))?;
        let (searched, _) = text.split_at(text.floor_char_boundary(before.len() + part.len()));
        Ok(position_of(text, searched.rfind(part)))
    })
    .last_optional(),
    method("substring", &[STRING, NUMBER, NUMBER], STRING, |_, arguments| {
        let [text, start] = first(arguments)?;
        let text = text.str()?;
        let (head, _) = arguments.get(2).map_or(Ok((text, "")), |end| split_at(text, *end))?;
        Ok(Value::String(split_at(head, start)?.1))
    })
    .last_optional(),
    method("replace", &[STRING, STRING, STRING, NUMBER], STRING, replace).last_optional(),
    method("split", TWO_AND_NUMBER, Kinds::LIST, split).last_optional(),
    method("join", &[Kinds::LIST, STRING], STRING, join).last_optional(),
    method("format", &[STRING, Kinds::LIST], STRING, format::format),
];

/// Compiles a pattern within the size limit.
pub fn compile_regex(pattern: &str) -> Outcome<Regex> {
    // Each of these compiles, and then never matches.
    if pattern.contains('\x08') {
        return Err(Failure::error(
            "invalid pattern: its `\\b` was read as a backspace; write the string as `r'…'`, and not inside YAML's double quotes",
        ));
    }
    if pattern.starts_with("/^") || pattern.ends_with("$/") && !pattern.ends_with("\\$/") {
        return Err(Failure::error("invalid pattern: leave out the slashes around it"));
    }
    RegexBuilder::new(pattern).size_limit(REGEX_BYTES).build().map_err(|error| {
        if let regex::Error::CompiledTooBig(bytes) = error {
            let message = format!("the compiled pattern passes the limit of {bytes} bytes");
            return Failure::new(FailureKind::Limit, message);
        }
        let error = error.to_string();
        let reason = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
        Failure::error(format!("invalid pattern: {reason}"))
    })
}

fn test<'a>(arguments: &[Value<'a>], holds: fn(&str, &str) -> bool) -> Outcome<Value<'a>> {
    texts(arguments).map(|(text, part)| Value::Bool(holds(text, part)))
}

fn rewrite<'a>(
    workspace: &mut Workspace<'a>,
    arguments: &[Value<'a>],
    change: fn(&str) -> String,
) -> Outcome<Value<'a>> {
    let [text] = first(arguments)?;
    workspace.string(&change(text.str()?))
}

fn split_at<'t>(text: &'t str, position: Value<'_>) -> Outcome<(&'t str, &'t str)> {
    let position = position.whole()?;
    let mut boundaries = text.char_indices().map(|(at, _)| at).chain([text.len()]);
    let at = usize::try_from(position).ok().and_then(|position| boundaries.nth(position));
    at.map(|at| text.split_at(at))
        .ok_or_else(|| Failure::error(format!("position {position} is outside the string")))
}

fn position_of<'a>(text: &str, byte: Option<usize>) -> Value<'a> {
    let before = byte.and_then(|byte| text.get(..byte));
    before.map_or(Value::Int(-1), |before| Value::from_count(before.chars().count()))
}

/// An absent or negative count means no limit.
fn at_most(count: Option<&Value<'_>>) -> Outcome<usize> {
    count.map_or(Ok(usize::MAX), |count| Ok(usize::try_from(count.whole()?).unwrap_or(usize::MAX)))
}

fn replace<'a>(workspace: &mut Workspace<'a>, arguments: &[Value<'a>]) -> Outcome<Value<'a>> {
    let [text, old, new] = first(arguments)?;
    let text = text.str()?;
    let old = old.str()?;
    let new = new.str()?;
    let count = text.matches(old).take(at_most(arguments.get(3))?).count();
    workspace.spend_bytes(count.saturating_mul(new.len() + 1))?;
    workspace.string(&text.replacen(old, new, count))
}

fn split<'a>(workspace: &mut Workspace<'a>, arguments: &[Value<'a>]) -> Outcome<Value<'a>> {
    let (text, separator) = texts(arguments)?;
    let most = at_most(arguments.get(2))?;
    if separator.is_empty() && most > 0 {
        // Rust finds an empty piece before the first character and after the last; CEL does not.
        let pieces = text.splitn(most.saturating_add(1), "").filter(|piece| !piece.is_empty());
        return workspace.list(pieces.map(|piece| Ok(Value::String(piece))));
    }
    workspace.list(text.splitn(most, separator).map(|piece| Ok(Value::String(piece))))
}

fn join<'a>(workspace: &mut Workspace<'a>, arguments: &[Value<'a>]) -> Outcome<Value<'a>> {
    let [list] = first(arguments)?;
    let separator = arguments.get(1).map_or(Ok(""), |separator| separator.str())?;
    let mut pieces = Vec::new();
    for item in list.items()? {
        let piece = item?.str()?;
        workspace.spend(1)?;
        workspace.spend_bytes(piece.len() + separator.len())?;
        pieces.push(piece);
    }
    workspace.string(&pieces.join(separator))
}

fn quote(text: &str) -> String {
    const ESCAPED: &str = "\x07\x08\x0c\n\r\t\x0b\\\"";
    const LETTERS: &str = "abfnrtv\\\"";
    let mut quoted = String::from('"');
    for character in text.chars() {
        match ESCAPED.chars().zip(LETTERS.chars()).find(|(escaped, _)| *escaped == character) {
            Some((_, letter)) => quoted.extend(['\\', letter]),
            None => quoted.push(character),
        }
    }
    quoted + "\""
}
