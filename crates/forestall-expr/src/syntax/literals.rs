//! The values of number and string tokens.

use std::str::Chars;

use super::tokens::Opening;
use crate::tree::Literal;

/// `None` if the number is too large for its type.
pub(super) fn number(text: &str, is_negative: bool) -> Option<Literal> {
    let whole = |digits: &str| match digits.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16).ok(),
        None => digits.parse().ok(),
    };
    if let Some(digits) = text.strip_suffix(['u', 'U']) {
        return whole(digits).map(Literal::Uint);
    }
    if !text.starts_with("0x") && text.contains(['.', 'e', 'E']) {
        let size = text.parse().ok().filter(|size: &f64| size.is_finite())?;
        let nearest = if is_negative { -size } else { size };
        if significant_digits(text) <= f64::DIGITS as usize {
            return Some(Literal::Double(nearest));
        }
        let digits = format!("{}{text}", if is_negative { "-" } else { "" });
        return Some(Literal::LongDecimal { digits: digits.into(), nearest });
    }
    let size = i128::from(whole(text)?);
    i64::try_from(if is_negative { -size } else { size }).ok().map(Literal::Int)
}

fn significant_digits(text: &str) -> usize {
    let mantissa = text.split(['e', 'E']).next().unwrap_or(text);
    mantissa.trim_matches(['0', '.']).chars().filter(char::is_ascii_digit).count()
}

/// `None` if a backslash starts no escape.
pub(super) fn quoted(text: &str) -> Option<Literal> {
    let Opening { is_bytes, is_raw, length, quotes } = Opening::of(text.as_bytes())?;
    let mut content = text.get(length..text.len() - quotes)?.chars();
    let mut bytes = Vec::new();
    while let Some(written) = content.next() {
        let character = match written {
            '\\' if !is_raw => match escape(&mut content)? {
                Escape::Byte(byte) if is_bytes => {
                    bytes.push(byte);
                    continue;
                }
                Escape::Byte(byte) => char::from(byte),
                Escape::Unicode(character) => Some(character).filter(|_| !is_bytes)?,
            },
            // Every line end is a line feed.
            '\r' if content.as_str().starts_with('\n') => continue,
            '\r' => '\n',
            _ => written,
        };
        bytes.extend(character.encode_utf8(&mut [0; 4]).bytes());
    }
    Some(if is_bytes { Literal::Bytes(bytes) } else { Literal::String(bytes.try_into().ok()?) })
}

enum Escape {
    /// In a string, the code point of that number.
    Byte(u8),
    Unicode(char),
}

/// Takes what follows a backslash.
fn escape(content: &mut Chars<'_>) -> Option<Escape> {
    let letter = content.next()?;
    let mut digits = |count, radix, start| {
        (0..count)
            .try_fold(start, |code: u32, _| Some(code * radix + content.next()?.to_digit(radix)?))
    };
    let code = match letter {
        'u' => return char::from_u32(digits(4, 16, 0)?).map(Escape::Unicode),
        'U' => return char::from_u32(digits(8, 16, 0)?).map(Escape::Unicode),
        'x' | 'X' => digits(2, 16, 0)?,
        '0'..='3' => digits(2, 8, letter.to_digit(8)?)?,
        'a' => 0x07,
        'b' => 0x08,
        't' => 0x09,
        'n' => 0x0a,
        'v' => 0x0b,
        'f' => 0x0c,
        'r' => 0x0d,
        '\\' | '?' | '"' | '\'' | '`' => letter.into(),
        _ => return None,
    };
    code.try_into().ok().map(Escape::Byte)
}
