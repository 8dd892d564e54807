//! Whether a text holds a value as a whole, and not as part of a longer word, number or address.

use forestall_expr::{Arena, Decimal, Outcome, Value, Workspace, decimal};
use jiff::tz::TimeZone;
use serde_json::Value as Json;

use crate::redaction::REDACTED;

/// These join the parts of a word, a number or an address where a letter or digit lies beyond them.
const JOINERS: &str = ".-@";
const JOINERS_IN_EMAIL: &str = "+'%=";
const JOINERS_IN_PATH: &str = "/:?&=";

/// Whether `json` holds the string or number, as `returned` would find it.
pub fn holds_value(json: &Json, value: &Json) -> bool {
    let arena = Arena::new();
    let zone = TimeZone::UTC;
    let workspace = &mut Workspace::new(&arena, &zone, usize::MAX);
    let sought = Value::from_json(value).and_then(Sought::new);
    sought.and_then(|sought| sought.is_in_json(json, workspace)).unwrap_or(false)
}

/// What `user_said` and `returned` look for.
pub(crate) enum Sought {
    /// In lower case.
    Text(String),
    /// Any spelling of it counts, such as `1,200.50`.
    Number(Decimal),
}

impl Sought {
    pub(crate) fn new(value: Value<'_>) -> Outcome<Self> {
        match (value, decimal(value)) {
            (Value::String(text), _) => Ok(Self::Text(text.to_lowercase())),
            (_, Some(number)) => Ok(Self::Number(number)),
            _ => Err(value.unexpected("a string or a number")),
        }
    }

    pub(crate) fn bytes(&self) -> usize {
        match self {
            Self::Text(text) => text.len(),
            Self::Number(number) => number.to_string().len(),
        }
    }

    pub(crate) fn is_in_text(&self, text: &str, workspace: &mut Workspace<'_>) -> Outcome<bool> {
        workspace.spend(1)?;
        workspace.spend_bytes(text.len())?;
        match self {
            Self::Text(value) if value.trim().is_empty() || value.len() > 3 * text.len() => {
                Ok(false)
            }
            Self::Text(value) => has_whole(&text.to_lowercase(), value, workspace),
            Self::Number(number) => Ok(numbers(text).any(|found| found == *number)),
        }
    }

    /// Keys count too, since records are often listed by their ids.
    pub(crate) fn is_in_json(&self, json: &Json, workspace: &mut Workspace<'_>) -> Outcome<bool> {
        // No tool gave the mark that stands for a redacted value.
        let is_mark =
            |text: &str| text.trim_matches(['[', ']']) == REDACTED.trim_matches(['[', ']']);
        if matches!(self, Self::Text(text) if is_mark(text)) {
            return Ok(false);
        }
        let mut unseen = vec![json];
        while let Some(json) = unseen.pop() {
            let texts = match json {
                Json::String(text) => vec![text.as_str()],
                Json::Number(number) => vec![number.as_str()],
                Json::Object(fields) => {
                    unseen.extend(fields.values());
                    fields.keys().map(String::as_str).collect()
                }
                other => {
                    unseen.extend(other.as_array().into_iter().flatten());
                    continue;
                }
            };
            for text in texts {
                if self.is_in_text(text, workspace)? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }
}

fn has_whole(text: &str, value: &str, workspace: &mut Workspace<'_>) -> Outcome<bool> {
    let mut from = 0;
    // Not `match_indices`: a whole match may overlap one that is not.
    while let Some(start) = text.get(from..).and_then(|rest| rest.find(value)).map(|at| from + at) {
        workspace.spend_bytes(value.len())?;
        if is_whole(text, start, start + value.len()) {
            return Ok(true);
        }
        from = text.ceil_char_boundary(start + 1);
    }
    Ok(false)
}

fn is_whole(text: &str, start: usize, end: usize) -> bool {
    let [before, value, after] =
        [0..start, start..end, end..text.len()].map(|part| text.get(part).unwrap_or_default());
    !goes_on(value, value.chars().next(), before.chars().rev())
        && !goes_on(value, value.chars().next_back(), after.chars())
}

/// Whether what lies `beyond` the `edge` of a value makes it part of something longer.
fn goes_on(value: &str, edge: Option<char>, mut beyond: impl Iterator<Item = char>) -> bool {
    let Some(next) = beyond.next() else { return false };
    let further = beyond.next();
    let is_digit = |it: Option<char>| it.is_some_and(|it| it.is_ascii_digit());
    let is_number = || value.chars().all(|it| it.is_ascii_digit() || ",.".contains(it));
    let joins = JOINERS.contains(next)
        || JOINERS_IN_EMAIL.contains(next) && value.contains('@')
        || JOINERS_IN_PATH.contains(next) && value.contains('/')
        || next == ':' && is_digit(edge) && is_digit(further)
        || next == ',' && is_digit(edge) && is_digit(further) && is_number();
    is_in_word(next) && edge.is_none_or(|edge| !is_unspaced(edge))
        || joins && further.is_some_and(is_in_word)
}

fn is_in_word(character: char) -> bool {
    character == '_' || character.is_alphanumeric() && !is_unspaced(character)
}

/// Thai, Japanese and Chinese put no spaces between words, and Korean none before a particle.
fn is_unspaced(character: char) -> bool {
    matches!(character, '\u{e00}'..='\u{eff}' | '\u{3040}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}')
}

/// The numbers that stand by themselves. A comma counts only between groups of three digits.
fn numbers(text: &str) -> impl Iterator<Item = Decimal> {
    let is_part = |it: char| it.is_ascii_digit() || ",.".contains(it);
    let mut from = 0;
    let runs = std::iter::from_fn(move || {
        let start = from + text.get(from..)?.find(|it: char| it.is_ascii_digit())?;
        let rest = text.get(start..)?;
        let run = rest.split(|it| !is_part(it)).next()?.trim_end_matches([',', '.']);
        from = start + run.len();
        Some((start, run))
    });
    runs.filter_map(|(start, run)| {
        let sign = text.get(..start)?.chars().next_back();
        let mut groups = run.split('.').next()?.split(',').skip(1);
        let is_plain = groups.all(|group| group.len() == 3) && sign != Some('.');
        let number: Decimal = run.replace(',', "").parse().ok()?;
        (is_plain && is_whole(text, start, start + run.len()))
            .then(|| if sign == Some('-') { -number } else { number })
    })
}
