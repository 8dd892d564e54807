//! Exact numbers: reading them from JSON, and mixing them with CEL's three numeric types.

use std::cmp::Ordering;

use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;

use crate::failure::{Failure, FailureKind, Outcome};
use crate::render::shorten;
use crate::value::Value;

/// Reads a JSON number without rounding it, unless it is [`tiny`].
///
/// One that does not fit passes a limit, so that not even `on_error: allow` lets `1e400` past
/// `args.amount <= 100`.
pub(crate) fn exact(text: &str) -> Outcome<Decimal> {
    match text.parse::<i64>() {
        Ok(whole) => Ok(whole.into()),
        Err(_) => parse(text)
            .or_else(|| tiny(text))
            .ok_or_else(|| too_wide(&format!("`{}`", shorten(text, 40)))),
    }
}

/// What float arithmetic leaves in place of zero, such as `5.551115123125783e-17`, has more than 28
/// places. It is rounded to them, but keeps its sign.
#[cold]
fn tiny(text: &str) -> Option<Decimal> {
    let number = text.parse().ok().filter(|it: &f64| *it != 0.0 && it.abs() < 1e-11)?;
    parse(&format!("{:.28}", number.abs().max(1e-28).copysign(number)))
}

#[cold]
pub(crate) fn too_wide(what: &str) -> Failure {
    Failure::new(FailureKind::Limit, format!("{what} passes the limit of 28 digits"))
}

pub(crate) fn parse(text: &str) -> Option<Decimal> {
    let (digits, exponent) = match text.split_once(['e', 'E']) {
        Some((digits, exponent)) => (digits, exponent.parse::<i32>().ok()?),
        None => (text, 0),
    };
    let digits = if digits.contains('.') { digits.trim_end_matches('0') } else { digits };
    let plain = Decimal::from_str_exact(digits).ok()?;
    if plain.is_zero() {
        return Some(Decimal::ZERO);
    }
    let scale = i64::from(plain.scale()) - i64::from(exponent);
    let shift = 10_i128.checked_pow(u32::try_from((-scale).max(0)).ok()?)?;
    let scale = u32::try_from(scale.max(0)).ok()?;
    Decimal::try_from_i128_with_scale(plain.mantissa().checked_mul(shift)?, scale).ok()
}

/// The one spelling of a JSON number, so that `5`, `5.0` and `0.5e1` make the same key.
pub fn canonical_number(number: &serde_json::Number) -> String {
    parse(number.as_str()).map_or_else(|| number.to_string(), |exact| exact.normalize().to_string())
}

/// A double becomes the decimal that its author wrote: its shortest spelling.
#[inline]
pub fn decimal(value: Value<'_>) -> Option<Decimal> {
    match value {
        Value::Decimal(number) => Some(number),
        Value::Int(number) => Some(number.into()),
        Value::Uint(number) => Some(number.into()),
        Value::Double(number) => parse(&format!("{number:e}")),
        _ => None,
    }
}

pub(crate) fn double(value: Value<'_>) -> Option<f64> {
    match value {
        Value::Double(number) => Some(number),
        Value::Int(number) => Some(number as f64),
        Value::Uint(number) => Some(number as f64),
        Value::Decimal(number) => number.to_string().parse().ok(),
        _ => None,
    }
}

pub(crate) fn whole(value: Value<'_>) -> Option<i64> {
    match value {
        Value::Int(number) => Some(number),
        other => decimal(other).filter(Decimal::is_integer)?.to_i64(),
    }
}

/// Orders two numbers. `None` for NaN, or where either is no number.
#[inline]
pub(crate) fn order(left: Value<'_>, right: Value<'_>) -> Option<Ordering> {
    let as_doubles = || double(left)?.partial_cmp(&double(right)?);
    match (left, right) {
        (Value::Int(left), Value::Int(right)) => Some(left.cmp(&right)),
        (Value::Double(_), Value::Int(_) | Value::Uint(_) | Value::Double(_))
        | (Value::Int(_) | Value::Uint(_), Value::Double(_)) => as_doubles(),
        _ => match (decimal(left), decimal(right)) {
            (Some(left), Some(right)) => Some(left.cmp(&right)),
            _ => as_doubles(),
        },
    }
}
