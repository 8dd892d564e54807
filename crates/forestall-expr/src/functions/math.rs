//! CEL's math extension.

use std::cmp::Ordering;

use rust_decimal::RoundingStrategy as Rounding;

use super::{Function, first, global};
use crate::arithmetic::{negate, overflow};
use crate::failure::{Failure, Outcome};
use crate::kinds::Kinds;
use crate::number;
use crate::value::Value;
use crate::workspace::Workspace;

const NUMBER: Kinds = Kinds::NUMBER;
const NUMBERS: &[Kinds] = &[NUMBER.or(Kinds::LIST)];
const ONE: &[Kinds] = &[NUMBER];
const TWO: &[Kinds] = &[NUMBER, NUMBER];

pub(super) const ALL: &[Function] = &[
    global("math.greatest", NUMBERS, NUMBER, |w, a| extreme(w, a, Ordering::Greater)).variadic(),
    global("math.least", NUMBERS, NUMBER, |w, a| extreme(w, a, Ordering::Less)).variadic(),
    global("math.ceil", ONE, NUMBER, |w, a| round(w, a, f64::ceil, Rounding::ToPositiveInfinity)),
    global("math.floor", ONE, NUMBER, |w, a| round(w, a, f64::floor, Rounding::ToNegativeInfinity)),
    global("math.round", ONE, NUMBER, |w, a| {
        round(w, a, f64::round, Rounding::MidpointAwayFromZero)
    }),
    global("math.trunc", ONE, NUMBER, |w, a| round(w, a, f64::trunc, Rounding::ToZero)),
    global("math.abs", ONE, NUMBER, |_, arguments| {
        let [value] = first(arguments)?;
        if against_zero(value) == Some(Ordering::Less) { negate(value) } else { Ok(value) }
    }),
    global("math.sign", ONE, NUMBER, |_, arguments| {
        let [value] = first(arguments)?;
        Ok(match (value, against_zero(value).map(|order| order as i8)) {
            (_, None) => value,
            (Value::Uint(number), _) => Value::Uint(number.min(1)),
            (Value::Double(_), Some(sign)) => Value::Double(sign.into()),
            (_, Some(sign)) => Value::Int(sign.into()),
        })
    }),
    global("math.sqrt", ONE, NUMBER, |_, a| Ok(Value::Double(double(a)?.sqrt()))),
    global("math.isNaN", ONE, Kinds::BOOL, |_, a| Ok(Value::Bool(double(a)?.is_nan()))),
    global("math.isInf", ONE, Kinds::BOOL, |_, a| Ok(Value::Bool(double(a)?.is_infinite()))),
    global("math.isFinite", ONE, Kinds::BOOL, |_, a| Ok(Value::Bool(double(a)?.is_finite()))),
    global("math.bitAnd", TWO, NUMBER, |_, a| bitwise(a, |left, right| left & right)),
    global("math.bitOr", TWO, NUMBER, |_, a| bitwise(a, |left, right| left | right)),
    global("math.bitXor", TWO, NUMBER, |_, a| bitwise(a, |left, right| left ^ right)),
    global("math.bitNot", ONE, NUMBER, |_, arguments| {
        let [value] = first(arguments)?;
        Ok(with_bits(value, !bits(value)?))
    }),
    global("math.bitShiftLeft", TWO, NUMBER, |_, a| shift(a, u64::unbounded_shl)),
    global("math.bitShiftRight", TWO, NUMBER, |_, a| shift(a, u64::unbounded_shr)),
];

fn against_zero(value: Value<'_>) -> Option<Ordering> {
    number::order(value, Value::Int(0))
}

fn double(arguments: &[Value<'_>]) -> Outcome<f64> {
    let [value] = first(arguments)?;
    number::double(value).ok_or_else(|| value.unexpected(NUMBER))
}

fn extreme<'a>(
    workspace: &mut Workspace<'a>,
    arguments: &[Value<'a>],
    wanted: Ordering,
) -> Outcome<Value<'a>> {
    let candidates = match arguments {
        [list] if list.kind() == Kinds::LIST => *list,
        _ => Value::List(workspace.arena.alloc_slice_copy(arguments)),
    };
    let mut best = None;
    for candidate in candidates.items()? {
        workspace.spend(1)?;
        let candidate = candidate?;
        if candidate.kind() != NUMBER {
            return Err(candidate.unexpected(NUMBER));
        }
        if best.is_none_or(|best| number::order(candidate, best) == Some(wanted)) {
            best = Some(candidate);
        }
    }
    best.ok_or_else(|| Failure::error("the list is empty"))
}

fn round<'a>(
    workspace: &mut Workspace<'a>,
    arguments: &[Value<'a>],
    on_double: fn(f64) -> f64,
    on_decimal: Rounding,
) -> Outcome<Value<'a>> {
    match first(arguments)? {
        [Value::Double(number)] => Ok(Value::Double(on_double(number))),
        [Value::Decimal(number)] => {
            Ok(Value::Decimal(number.round_dp_with_strategy(0, on_decimal)))
        }
        [whole] if workspace.over_data => Ok(whole),
        [whole] => Err(whole.unexpected("a `double`")),
    }
}

fn bits(value: Value<'_>) -> Outcome<u64> {
    match value {
        Value::Uint(number) => Ok(number),
        Value::Double(_) => Err(value.unexpected("an `int` or a `uint`")),
        other => Ok(other.whole()?.cast_unsigned()),
    }
}

fn with_bits(like: Value<'_>, bits: u64) -> Value<'_> {
    if matches!(like, Value::Uint(_)) { Value::Uint(bits) } else { Value::Int(bits.cast_signed()) }
}

fn bitwise<'a>(arguments: &[Value<'a>], combine: fn(u64, u64) -> u64) -> Outcome<Value<'a>> {
    let [left, right] = first(arguments)?;
    if matches!(left, Value::Uint(_)) != matches!(right, Value::Uint(_)) {
        return Err(Failure::error("both numbers must be signed, or both unsigned"));
    }
    Ok(with_bits(left, combine(bits(left)?, bits(right)?)))
}

fn shift<'a>(arguments: &[Value<'a>], apply: fn(u64, u32) -> u64) -> Outcome<Value<'a>> {
    let [value, places] = first(arguments)?;
    let places = u32::try_from(places.whole()?.min(64)).map_err(|_| overflow())?;
    Ok(with_bits(value, apply(bits(value)?, places)))
}
