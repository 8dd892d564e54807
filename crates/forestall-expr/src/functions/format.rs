//! `'%.2f'.format([x])`, from CEL's string extension.

use std::fmt::Write;

use super::first;
use crate::failure::{Failure, Outcome};
use crate::kinds::Kinds;
use crate::number;
use crate::value::Value;
use crate::workspace::Workspace;

const DEFAULT_PRECISION: u8 = 6;

pub(super) fn format<'a>(
    workspace: &mut Workspace<'a>,
    arguments: &[Value<'a>],
) -> Outcome<Value<'a>> {
    let [pattern, values] = first(arguments)?;
    let mut rest = pattern.str()?;
    let mut values = values.items()?;
    let mut out = String::new();
    while let Some((text, tail)) = rest.split_once('%') {
        out.push_str(text);
        let (Clause { precision, verb }, tail) =
            clause(tail).ok_or_else(|| Failure::error("a `%` clause is not complete"))?;
        rest = tail;
        if verb == '%' {
            out.push('%');
            continue;
        }
        let value = values.next().ok_or_else(|| Failure::error("too few values to format"))??;
        let text = apply(verb, precision, value, workspace)?;
        workspace.spend(1)?;
        workspace.spend_bytes(text.len())?;
        out.push_str(&text);
    }
    workspace.string(&(out + rest))
}

/// What follows a `%`, such as `.2f`.
struct Clause {
    precision: u8,
    verb: char,
}

/// The clause that `text` starts with, and the rest.
fn clause(text: &str) -> Option<(Clause, &str)> {
    let (precision, tail) = match text.strip_prefix('.') {
        Some(text) => {
            let (digits, tail) = text.split_at(text.find(|c: char| !c.is_ascii_digit())?);
            (digits.parse().ok()?, tail)
        }
        None => (DEFAULT_PRECISION, text),
    };
    let mut characters = tail.chars();
    Some((Clause { precision, verb: characters.next()? }, characters.as_str()))
}

fn apply<'a>(
    verb: char,
    precision: u8,
    value: Value<'a>,
    workspace: &mut Workspace<'a>,
) -> Outcome<String> {
    let digits = usize::from(precision);
    let double = number::double(value);
    match (verb, value) {
        ('s', _) => value.text(workspace),
        ('d', _) if value.kind() == Kinds::NUMBER => value.text(workspace),
        ('f' | 'e', Value::Double(number)) if !number.is_finite() => value.text(workspace),
        ('f', Value::Decimal(number)) => {
            let rounded = number.round_dp(precision.into()).to_string();
            let (whole, fraction) = rounded.split_once('.').unwrap_or((&rounded, ""));
            Ok(if digits == 0 { whole.to_owned() } else { format!("{whole}.{fraction:0<digits$}") })
        }
        ('f', _) if let Some(number) = double => Ok(format!("{number:.digits$}")),
        ('e', _) if let Some(number) = double => {
            let text = format!("{number:.digits$e}");
            let (mantissa, exponent) = text.split_once('e').unwrap_or_default();
            Ok(format!("{mantissa}e{:+03}", exponent.parse::<i32>().unwrap_or_default()))
        }
        ('X', _) => Ok(apply('x', precision, value, workspace)?.to_ascii_uppercase()),
        ('x', Value::String(text)) => Ok(hex(text.as_bytes())),
        ('x', Value::Bytes(bytes)) => Ok(hex(bytes)),
        ('b', Value::Bool(set)) => Ok(u8::from(set).to_string()),
        ('b' | 'o' | 'x', _) => {
            let (sign, size) = match value {
                Value::Uint(size) => ("", size),
                _ => value.whole().map(|n| (if n < 0 { "-" } else { "" }, n.unsigned_abs()))?,
            };
            Ok(match verb {
                'b' => format!("{sign}{size:b}"),
                'o' => format!("{sign}{size:o}"),
                _ => format!("{sign}{size:x}"),
            })
        }
        _ => Err(Failure::error(format!("`%{verb}` cannot format {}", value.describe()))),
    }
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().fold(String::new(), |mut text, byte| {
        let _ = write!(text, "{byte:02x}");
        text
    })
}
