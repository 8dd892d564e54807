//! Brackets in source text. The parser gives one token for each node; these give its full extent.

use crate::problem::Span;

/// The offset and byte of everything in `source` that is outside strings and comments.
pub(crate) fn code(source: &str) -> impl Iterator<Item = (usize, u8)> {
    let bytes = source.as_bytes();
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            let (before, rest) = bytes.split_at_checked(at)?;
            at += match rest {
                [] => return None,
                [b'/', b'/', ..] => rest.iter().take_while(|&&byte| byte != b'\n').count(),
                [b'\'' | b'"' | b'`', ..] => {
                    string_length(rest, matches!(before.last(), Some(b'r' | b'R')))
                }
                [byte, ..] => {
                    at += 1;
                    return Some((at - 1, *byte));
                }
            };
        }
    })
}

fn string_length(text: &[u8], raw: bool) -> usize {
    let width = if text.starts_with(b"'''") || text.starts_with(b"\"\"\"") { 3 } else { 1 };
    let quote = text.get(..width).unwrap_or_default();
    let mut at = width;
    while let Some(rest @ [first, ..]) = text.get(at..) {
        if rest.starts_with(quote) {
            return at + width;
        }
        at += if *first == b'\\' && !raw { 2 } else { 1 };
    }
    text.len()
}

/// Every pair of brackets, innermost first.
pub(crate) struct Brackets(Vec<Span>);

impl Brackets {
    pub(crate) fn of(source: &str) -> Self {
        let (mut open, mut pairs) = (Vec::new(), Vec::new());
        for (at, byte) in code(source) {
            match byte {
                b'(' | b'[' | b'{' => open.push(at),
                b')' | b']' | b'}' => pairs.extend(open.pop().map(|start| start..at + 1)),
                _ => {}
            }
        }
        Self(pairs)
    }

    /// Widens `span` until it holds both brackets of each pair that it holds one of.
    pub(crate) fn balance(&self, mut span: Span) -> Span {
        for pair in &self.0 {
            if span.contains(&pair.start) || span.contains(&(pair.end - 1)) {
                span = span.start.min(pair.start)..span.end.max(pair.end);
            }
        }
        span
    }
}
