//! Conversions between types.

use jiff::SignedDuration;
use rust_decimal::prelude::ToPrimitive;

use super::{Function, first, global};
use crate::arithmetic::overflow;
use crate::failure::{Failure, Outcome};
use crate::kinds::Kinds;
use crate::value::Value;
use crate::workspace::Workspace;
use crate::{number, time};

const NUMERIC: Kinds = Kinds::NUMBER.or(Kinds::STRING);
const PRINTABLE: Kinds =
    NUMERIC.or(Kinds::BOOL).or(Kinds::BYTES).or(Kinds::TIMESTAMP).or(Kinds::DURATION);

pub(super) const ALL: &[Function] = &[
    global("dyn", &[Kinds::ANY], Kinds::ANY, |_, arguments| first(arguments).map(|[value]| value)),
    global("type", &[Kinds::ANY], Kinds::TYPE, |_, arguments| {
        first(arguments).map(|[value]| Value::Type(value.type_name()))
    }),
    global("int", &[NUMERIC.or(Kinds::TIMESTAMP)], Kinds::NUMBER, |_, arguments| {
        let [value] = first(arguments)?;
        // CEL leaves out the least `int` here, since many doubles round to it.
        let rounded = matches!(value, Value::Double(_));
        let whole = i64::try_from(truncated(value)?).ok();
        whole.filter(|whole| !rounded || *whole != i64::MIN).map(Value::Int).ok_or_else(overflow)
    }),
    global("uint", &[NUMERIC], Kinds::NUMBER, |_, arguments| {
        let [value] = first(arguments)?;
        u64::try_from(truncated(value)?).map(Value::Uint).map_err(|_| overflow())
    }),
    global("double", &[NUMERIC], Kinds::NUMBER, double),
    global("string", &[PRINTABLE], Kinds::STRING, |workspace, arguments| match first(arguments)? {
        [Value::Bytes(bytes)] => {
            str::from_utf8(bytes).map(Value::String).map_err(|_| Failure::error("invalid UTF-8"))
        }
        [value] => {
            let text = value.text(workspace)?;
            workspace.string(&text)
        }
    }),
    global("bytes", &[Kinds::STRING.or(Kinds::BYTES)], Kinds::BYTES, |_, arguments| {
        first(arguments)
            .map(|[value]| value.str().map_or(value, |text| Value::Bytes(text.as_bytes())))
    }),
    global("bool", &[Kinds::STRING.or(Kinds::BOOL)], Kinds::BOOL, |_, arguments| {
        match first(arguments)? {
            [Value::String("1" | "t" | "T" | "true" | "True" | "TRUE")] => Ok(Value::Bool(true)),
            [Value::String("0" | "f" | "F" | "false" | "False" | "FALSE")] => {
                Ok(Value::Bool(false))
            }
            [other] => other.bool().map(Value::Bool),
        }
    }),
    global("timestamp", &[NUMERIC.or(Kinds::TIMESTAMP)], Kinds::TIMESTAMP, timestamp),
    global("duration", &[Kinds::STRING.or(Kinds::DURATION)], Kinds::DURATION, |_, arguments| {
        match first(arguments)? {
            [Value::String(text)] => time::parse_duration(text).map(Value::Duration),
            [duration] => Ok(duration),
        }
    }),
];

fn truncated(value: Value<'_>) -> Outcome<i128> {
    match value {
        Value::String(text) => text.parse().map_err(|error: std::num::ParseIntError| {
            use std::num::IntErrorKind::{NegOverflow, PosOverflow};
            let too_long = matches!(error.kind(), PosOverflow | NegOverflow);
            if too_long { overflow() } else { value.unexpected("a whole number") }
        }),
        Value::Timestamp(instant) => Ok(instant.as_nanos().div_euclid(1_000_000_000)),
        Value::Double(number) => number.to_i128().ok_or_else(overflow),
        other => number::decimal(other).and_then(|number| number.to_i128()).ok_or_else(overflow),
    }
}

/// Data stays exact: `double(args.price)` is the same decimal, also where it came as a string.
fn double<'a>(workspace: &mut Workspace<'a>, arguments: &[Value<'a>]) -> Outcome<Value<'a>> {
    let [value] = first(arguments)?;
    let converted = match value {
        Value::Decimal(_) => Some(value),
        // `NaN` passes the limit too: it would slip through `!(double(args.price) > 100)`.
        Value::String(text) if workspace.over_data && text.parse::<f64>().is_ok() => {
            Some(Value::Decimal(number::exact(text)?))
        }
        Value::String(text) => text.parse().ok().map(Value::Double),
        other => number::double(other).map(Value::Double),
    };
    converted.ok_or_else(|| value.unexpected(Kinds::NUMBER))
}

fn timestamp<'a>(workspace: &mut Workspace<'a>, arguments: &[Value<'a>]) -> Outcome<Value<'a>> {
    time::timestamp(match first(arguments)? {
        [Value::String(text)] => Some(time::since_epoch(text, workspace.zone)?),
        [Value::Timestamp(instant)] => Some(instant),
        [seconds] => number::decimal(seconds).and_then(|seconds| {
            let nanoseconds = seconds.fract().checked_mul(1_000_000_000.into())?.to_i64()?;
            SignedDuration::from_secs(seconds.to_i64()?)
                .checked_add(SignedDuration::from_nanos(nanoseconds))
        }),
    })
}
