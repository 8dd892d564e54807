//! A schema's patterns, which a server matches with the regex engine of its own language.

use std::sync::{Arc, OnceLock};

use jsonschema::{Keyword, PatternOptions, PatternSyntax, ValidationError, Validator};
use serde_json::{Value as Json, json};

/// A counted class such as `\w{1,255}` is this large once it covers all of Unicode.
const MAX_COMPILED_BYTES: usize = 64 << 20;

/// A schema does not say what language its server is in. `\w` takes `é` in Python and Rust but not
/// in JavaScript, so text fits a pattern if it does in either reading.
#[derive(Clone, Debug)]
pub(super) struct Pattern {
    written: String,
    in_javascript: Option<Arc<Validator>>,
    /// Slower to compile, and seldom needed.
    in_unicode: Arc<OnceLock<Option<Validator>>>,
}

impl Pattern {
    /// `None` if neither reading compiles.
    pub(super) fn new(written: &str) -> Option<Self> {
        let pattern = Self {
            written: written.to_owned(),
            in_javascript: compile(written, PatternSyntax::Ecma262).map(Arc::new),
            in_unicode: Arc::default(),
        };
        (pattern.in_javascript.is_some() || pattern.in_unicode().is_some()).then_some(pattern)
    }

    fn in_unicode(&self) -> Option<&Validator> {
        self.in_unicode.get_or_init(|| compile(&self.written, PatternSyntax::Engine)).as_ref()
    }
}

impl<'i> Keyword<'i> for Pattern {
    fn validate(&self, text: &'i Json) -> Result<(), ValidationError<'i>> {
        if self.is_valid(text) {
            return Ok(());
        }
        let shown = forestall_expr::shorten(&text.to_string(), 60).into_owned();
        Err(ValidationError::custom(format!("{shown} does not match \"{}\"", self.written)))
    }

    fn is_valid(&self, text: &'i Json) -> bool {
        self.in_javascript.as_ref().is_some_and(|reading| reading.is_valid(text))
            || self.in_unicode().is_some_and(|reading| reading.is_valid(text))
    }
}

/// A key of `patternProperties` as the validator can compile it, if it can.
pub(super) fn as_key(written: &str) -> Option<String> {
    let key = strict_spelling(written);
    jsonschema::validator_for(&json!({"pattern": key})).is_ok().then_some(key)
}

fn compile(written: &str, syntax: PatternSyntax) -> Option<Validator> {
    let engine = PatternOptions::fancy_regex().syntax(syntax).size_limit(MAX_COMPILED_BYTES);
    let schema = json!({"pattern": strict_spelling(written)});
    jsonschema::options().with_pattern_options(engine).build(&schema).ok()
}

/// Respells what Python or JavaScript tolerates and Rust refuses, or reads otherwise.
fn strict_spelling(pattern: &str) -> String {
    let (mut spelt, mut rest) = without_delimiters(pattern);
    while !rest.is_empty() {
        let token = next_token(&mut rest);
        match token {
            "[" => spell_class(&mut rest, &mut spelt),
            "{" => spell_brace(rest, &mut spelt),
            r"\Z" => spelt.push_str(r"\z"),
            _ => spelt.push_str(without_needless_escape(token)),
        }
    }
    spelt
}

/// The flags and the source of a literal such as `/^a/i`. With its slashes it could never match.
fn without_delimiters(pattern: &str) -> (String, &str) {
    let literal = pattern.strip_prefix('/').and_then(|rest| rest.rsplit_once('/'));
    match literal {
        Some((source, flags))
            if source.starts_with('^') && flags.chars().all(|flag| "gimsu".contains(flag)) =>
        {
            let flags = flags.replace(['g', 'u'], "");
            (if flags.is_empty() { flags } else { format!("(?{flags})") }, source)
        }
        _ => (String::new(), pattern),
    }
}

/// Takes a character or an escape, such as `\w` or `\p{L}`, off the front of `rest`.
fn next_token<'p>(rest: &mut &'p str) -> &'p str {
    let has_braces = [r"\p{", r"\P{", r"\u{", r"\x{"].iter().any(|open| rest.starts_with(open));
    let characters = if rest.starts_with('\\') { 2 } else { 1 };
    let length = match rest.find('}').filter(|_| has_braces) {
        Some(close) => close + 1,
        None => rest.chars().take(characters).map(char::len_utf8).sum(),
    };
    let token;
    (token, *rest) = rest.split_at(length);
    token
}

/// To Rust, `\<` is the start of a word and `\é` is a mistake.
fn without_needless_escape(token: &str) -> &str {
    let escaped = token.strip_prefix('\\');
    escaped.filter(|it| ["<", ">"].contains(it) || !it.is_ascii()).unwrap_or(token)
}

/// After a `{`, which stands for itself unless it opens a count. Python reads `{,3}` as `{0,3}`.
fn spell_brace(rest: &str, spelt: &mut String) {
    let after = rest.trim_start_matches(|it: char| it.is_ascii_digit() || it == ',');
    let is_count = after.starts_with('}') && after.len() < rest.len();
    spelt.push_str(match (is_count, rest.starts_with(',')) {
        (true, true) => "{0",
        (true, false) => "{",
        (false, _) => r"\{",
    });
}

/// After a `[`, up to and with its `]`.
fn spell_class(rest: &mut &str, spelt: &mut String) {
    // In JavaScript `[^]` is any character. In Python a `]` that comes first stands for itself.
    if let Some(after) = rest.strip_prefix("^]").filter(|after| !after.starts_with(['[', ']'])) {
        *rest = after;
        spelt.push_str(r"[\s\S]");
        return;
    }
    spelt.push('[');
    if rest.starts_with('^') {
        spelt.push_str(next_token(rest));
    }
    let mut previous = "";
    while !rest.is_empty() {
        let token = next_token(rest);
        match token {
            "]" if previous.is_empty() => spelt.push_str(r"\]"),
            "]" => return spelt.push(']'),
            "[" => match posix_class(rest) {
                Some(name) => spelt.extend(["[", name]),
                None => spelt.push_str(r"\["),
            },
            // No range starts or ends at a class such as `\w`.
            "-" if starts_with_class(previous) || starts_with_class(rest) => spelt.push_str(r"\-"),
            _ => spelt.push_str(without_needless_escape(token)),
        }
        previous = token;
    }
}

/// Takes the rest of a class such as `[:alpha:]` off the front of `rest`.
fn posix_class<'p>(rest: &mut &'p str) -> Option<&'p str> {
    let name = rest.strip_prefix(':')?;
    let after = name.trim_start_matches(|it: char| it.is_ascii_lowercase()).strip_prefix(":]")?;
    let class = rest.strip_suffix(after)?;
    *rest = after;
    Some(class)
}

fn starts_with_class(text: &str) -> bool {
    text.strip_prefix('\\')
        .is_some_and(|it| it.starts_with(['d', 'D', 'p', 'P', 's', 'S', 'w', 'W']))
}
