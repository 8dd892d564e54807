//! Source text as tokens. Any text has them: what CEL does not know is a symbol that no rule takes.

use crate::problem::Span;

const PAIRS: [&str; 6] = ["&&", "||", "==", "!=", "<=", ">="];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Word,
    /// A field's name between backticks.
    Escaped,
    Number,
    /// A string or bytes, with its prefix and its quotes.
    Quoted,
    Symbol,
    End,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token<'s> {
    pub(crate) kind: Kind,
    pub(crate) text: &'s str,
    pub(crate) start: usize,
}

impl<'s> Token<'s> {
    pub(crate) fn first(source: &'s str) -> Self {
        Self::after(source, 0)
    }

    /// The tokens of `source`, without its end.
    pub(crate) fn all(source: &'s str) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(Self::first(source)), |token| Some(token.next(source)))
            .take_while(|token| token.kind != Kind::End)
    }

    /// The token that follows this one in `source`.
    pub(crate) fn next(self, source: &'s str) -> Self {
        Self::after(source, self.span().end)
    }

    pub(crate) fn span(self) -> Span {
        self.start..self.start + self.text.len()
    }

    fn after(source: &'s str, offset: usize) -> Self {
        let mut rest = source.get(offset..).unwrap_or_default().trim_ascii_start();
        while rest.starts_with("//") {
            rest = rest.trim_start_matches(|character| character != '\n').trim_ascii_start();
        }
        let (kind, length) = measure(rest);
        Self { kind, text: rest.split_at(length).0, start: source.len() - rest.len() }
    }
}

fn measure(text: &str) -> (Kind, usize) {
    let bytes = text.as_bytes();
    match bytes {
        [] => (Kind::End, 0),
        _ if let Some(length) = quoted(bytes) => (Kind::Quoted, length),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (Kind::Number, number(bytes)),
        [first, ..] if is_word(first) => (Kind::Word, run(bytes, 0, is_word)),
        [b'`', ..] if let Some(length) = escaped(bytes) => (Kind::Escaped, length),
        _ if PAIRS.iter().any(|pair| text.starts_with(pair)) => (Kind::Symbol, 2),
        _ => (Kind::Symbol, text.ceil_char_boundary(1)),
    }
}

#[expect(clippy::trivially_copy_pass_by_ref, reason = "the shape of `u8::is_ascii_digit`")]
fn is_word(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_'
}

/// Where the bytes that pass `test` end, starting at `from`.
fn run(bytes: &[u8], from: usize, test: impl Fn(&u8) -> bool) -> usize {
    from + bytes.iter().skip(from).take_while(|byte| test(byte)).count()
}

fn number(bytes: &[u8]) -> usize {
    let digits = |from| run(bytes, from, u8::is_ascii_digit);
    let unsigned = |end| end + usize::from(matches!(bytes.get(end), Some(b'u' | b'U')));
    if matches!(bytes, [b'0', b'x', digit, ..] if digit.is_ascii_hexdigit()) {
        return unsigned(run(bytes, 2, u8::is_ascii_hexdigit));
    }
    let whole = digits(0);
    let mantissa = match bytes.get(whole..) {
        Some([b'.', b'0'..=b'9', ..]) => digits(whole + 1),
        _ => whole,
    };
    match bytes.get(mantissa..) {
        Some([b'e' | b'E', b'0'..=b'9', ..] | [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..]) => {
            digits(mantissa + 2)
        }
        _ if mantissa == whole => unsigned(whole),
        _ => mantissa,
    }
}

fn escaped(bytes: &[u8]) -> Option<usize> {
    let end = run(bytes, 1, |byte| is_word(byte) || b".-/ ".contains(byte));
    (end > 1 && bytes.get(end) == Some(&b'`')).then_some(end + 1)
}

/// How a string or bytes literal opens.
pub(super) struct Opening {
    pub(super) is_bytes: bool,
    pub(super) is_raw: bool,
    /// Where the content starts, and the length of the closing quotes.
    pub(super) length: usize,
    pub(super) quotes: usize,
}

impl Opening {
    pub(super) fn of(literal: &[u8]) -> Option<Self> {
        let is_bytes = matches!(literal.first(), Some(b'b' | b'B'));
        let is_raw = matches!(literal.get(usize::from(is_bytes)), Some(b'r' | b'R'));
        let prefix = usize::from(is_bytes) + usize::from(is_raw);
        let quotes = match literal.get(prefix..)? {
            [b'\'', b'\'', b'\'', ..] | [b'"', b'"', b'"', ..] => 3,
            [b'\'' | b'"', ..] => 1,
            _ => return None,
        };
        Some(Self { is_bytes, is_raw, length: prefix + quotes, quotes })
    }
}

/// `None` unless `bytes` starts with a literal that is closed.
fn quoted(bytes: &[u8]) -> Option<usize> {
    let Opening { is_raw, length, quotes, .. } = Opening::of(bytes)?;
    let closing = bytes.get(length - quotes..length)?;
    let mut at = length;
    loop {
        at += match bytes.get(at..)? {
            rest if rest.starts_with(closing) => return Some(at + quotes),
            [b'\n' | b'\r', ..] if quotes == 1 => return None,
            [b'\\', ..] if !is_raw => 2,
            _ => 1,
        };
    }
}
