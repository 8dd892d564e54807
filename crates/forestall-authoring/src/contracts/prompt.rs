//! Finding the statuses that a prompt teaches.

use std::ops::Range;

use forestall_core::diagnostic::Source;
use regex::{Captures, Regex, RegexBuilder};

use super::drift::TaughtStatus;

/// `status:` or `status =`, in quotes, backticks or bold.
const KEY: &str = r#"(?i)\bstatus[\\"'`*]*[\t\p{Zs}]*[:=](?:\*\*)?[\t\p{Zs}]*(?<bracket>[<\[(])?"#;

/// `set the status to` or `return status`. The verb tells an instruction from other prose.
const INSTRUCTION: &str = r#"(?ix)\b(?:
    set \s+ (?:(?:the|your)\s+)? ["'`*]*status["'`*]* \s+ (?:field\s+)? to
    | (?:return|emit|output|use|(?:answer|reply|respond|end|finish)\s+with) \s+
      (?:(?:the|a)\s+)? ["'`*]*status["'`*]* (?:\s+of)?
    )\s+"#;

/// One value in its quotes or bold, and what joins it to the next.
const VALUE: &str = r#"(?x)^
    (?<open>[\\"'`*]*) (?<word>[\p{L}][\w]*(?:[.:\-]\w+)*) (?<close>[\\"'`*]*)
    (?<separator>[\t\p{Zs}]*(?:,?[\t\p{Zs}]*\bor\b|\\?\||/|,)[\t\p{Zs}]*)?"#;

/// Words that stand where a status would, and describe it.
const DESCRIPTIONS: [&str; 18] = [
    "JSON", "YAML", "a", "an", "any", "e.g", "either", "enum", "i.e", "literal", "none", "null",
    "one", "optional", "required", "str", "string", "the",
];

/// Finds statuses in a prompt, by how they are usually written or by `status_pattern`.
pub(super) enum StatusFinder {
    Usual { key: Regex, instruction: Regex, value: Regex },
    Configured(Regex),
}

#[derive(Debug, thiserror::Error)]
pub(super) enum StatusPatternError {
    #[error("`status_pattern` is not a regex: {}", without_excerpt(.0))]
    NotARegex(#[from] regex::Error),
    #[error("`status_pattern` needs a group, in parentheses, around the status")]
    NoGroup,
}

/// The diagnostic shows the pattern in its place, so the library's own excerpt is dropped.
fn without_excerpt(error: &regex::Error) -> String {
    error.to_string().rsplit("error: ").next().unwrap_or_default().to_owned()
}

impl StatusFinder {
    pub(super) fn new(pattern: Option<&str>) -> Result<Self, StatusPatternError> {
        // `$` ends a line, whichever way the file ends its lines.
        let compile =
            |pattern: &str| RegexBuilder::new(pattern).multi_line(true).crlf(true).build();
        match pattern.map(compile).transpose()? {
            Some(regex) if regex.captures_len() < 2 => Err(StatusPatternError::NoGroup),
            Some(regex) => Ok(Self::Configured(regex)),
            None => {
                let value = compile(&format!("(?-m){VALUE}"))?;
                Ok(Self::Usual { key: compile(KEY)?, instruction: compile(INSTRUCTION)?, value })
            }
        }
    }

    pub(super) fn statuses(&self, source: &Source) -> Vec<TaughtStatus> {
        let text = &*source.text;
        let spans: Vec<_> = match self {
            Self::Configured(regex) => regex
                .captures_iter(text)
                .filter_map(|groups| Some(groups.iter().skip(1).flatten().next()?.range()))
                .collect(),
            Self::Usual { key, instruction, value } => {
                let instructions = instruction.captures_iter(text).filter(|words| {
                    Candidate::read(value, text, words.get_match().end()).is_some_and(|next| {
                        next.is_symbol() || next.has_opening_quote && next.has_closing_quote
                    })
                });
                let keys = key.captures_iter(text).chain(instructions);
                keys.flat_map(|key| statuses_after(&key, value, text)).collect()
            }
        };
        let taught_status = |span: Range<usize>| {
            let status = text.get(span.clone()).filter(|status| !status.is_empty())?.to_owned();
            Some(TaughtStatus { status, source: source.clone(), span })
        };
        spans.into_iter().filter_map(taught_status).collect()
    }
}

/// Each place where `status` stands as a whole word.
pub(super) fn mentions(source: &Source, status: &str) -> Vec<TaughtStatus> {
    let text = &*source.text;
    let in_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let stands_alone = |span: &Range<usize>| {
        text.get(..span.start).is_some_and(|before| !before.ends_with(in_word))
            && text.get(span.end..).is_some_and(|after| !after.starts_with(in_word))
    };
    let spans = text.match_indices(status).map(|(start, _)| start..start + status.len());
    let taught_status =
        |span| TaughtStatus { status: status.to_owned(), source: source.clone(), span };
    spans.filter(stands_alone).map(taught_status).collect()
}

/// The statuses that follow a key: one, or several alternatives.
fn statuses_after(key: &Captures<'_>, value: &Regex, text: &str) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    let mut previous: Option<Candidate<'_>> = None;
    let mut at = key.get_match().end();
    while let Some(next) = Candidate::read(value, text, at) {
        let belongs =
            previous.as_ref().map_or_else(|| next.can_be_first(), |last| next.follows(last));
        if !belongs || next.is_placeholder() {
            break;
        }
        spans.push(next.span.clone());
        if next.separator.is_empty() {
            break;
        }
        at = next.end;
        previous = Some(next);
    }
    // `<STATUS>` is a placeholder, where `<DONE | FAILED>` is a choice.
    if key.name("bracket").is_some() && spans.len() < 2 {
        spans.clear();
    }
    spans
}

/// A word that may be a status, and what surrounds it.
struct Candidate<'t> {
    word: &'t str,
    span: Range<usize>,
    has_opening_quote: bool,
    has_closing_quote: bool,
    separator: &'t str,
    /// The text after the word and its quotes.
    rest: &'t str,
    /// Where the next alternative would start.
    end: usize,
}

impl<'t> Candidate<'t> {
    fn read(value: &Regex, text: &'t str, at: usize) -> Option<Self> {
        let groups = value.captures(text.get(at..)?)?;
        let word = groups.name("word")?;
        let close = groups.name("close")?;
        Some(Self {
            word: word.as_str(),
            span: at + word.start()..at + word.end(),
            has_opening_quote: word.start() > 0,
            has_closing_quote: !close.is_empty(),
            separator: groups.name("separator").map_or("", |separator| separator.as_str().trim()),
            rest: text.get(at + close.end()..)?.trim_start_matches([' ', '\t', '\u{a0}']),
            end: at + groups.get_match().end(),
        })
    }

    /// Whether prose would not be written so: `DONE`, `ba_complete`, `review.done`.
    fn is_symbol(&self) -> bool {
        self.word.contains(['_', '.'])
            || self.word.chars().filter(|letter| letter.is_uppercase()).count() > 1
                && !self.word.contains(char::is_lowercase)
    }

    /// Whether the first word is a status. A plain word is one only where no sentence goes on.
    fn can_be_first(&self) -> bool {
        self.is_symbol()
            || self.has_closing_quote
            || self.separator.ends_with('|')
            || self.rest.chars().next().is_none_or(|next| "\r\n}#".contains(next))
    }

    /// Whether this is one more alternative, and not the next key, table cell or clause.
    fn follows(&self, last: &Self) -> bool {
        let alike = match last.separator {
            "," => self.is_symbol() && last.is_symbol(),
            _ => {
                self.is_symbol()
                    || self.has_opening_quote && self.has_closing_quote
                    || !last.is_symbol() && self.can_be_first()
            }
        };
        let ends_choice = self.rest.starts_with(['>', ']', ')']) && !last.is_symbol();
        (alike || ends_choice) && !self.rest.starts_with([':', '='])
    }

    fn is_placeholder(&self) -> bool {
        let word = self.word.to_lowercase();
        DESCRIPTIONS.contains(&self.word)
            || word.rsplit('.').next() == Some("status")
            || word.starts_with("your_")
            // The start of a family, such as `BA_*` or `BA_<OUTCOME>`.
            || word.ends_with('_')
    }
}
