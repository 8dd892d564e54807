//! The parts of timestamps and durations.

use jiff::civil::DateTime;
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};

use super::{Function, Run, first, method};
use crate::failure::{Failure, Outcome};
use crate::kinds::Kinds;
use crate::value::Value;
use crate::{shorten, time};

const fn of_date(name: &'static str, run: Run) -> Function {
    method(name, &[Kinds::TIMESTAMP, Kinds::STRING], Kinds::NUMBER, run).last_optional()
}

const fn of_clock(name: &'static str, run: Run) -> Function {
    const TAKES: &[Kinds] = &[Kinds::TIMESTAMP.or(Kinds::DURATION), Kinds::STRING];
    method(name, TAKES, Kinds::NUMBER, run).last_optional()
}

pub(super) const ALL: &[Function] = &[
    of_date("getFullYear", |_, a| part(a, DateTime::year)),
    of_date("getMonth", |_, a| part(a, |t| (t.month() - 1).into())),
    of_date("getDate", |_, a| part(a, |t| t.day().into())),
    of_date("getDayOfMonth", |_, a| part(a, |t| (t.day() - 1).into())),
    of_date("getDayOfYear", |_, a| part(a, |t| t.day_of_year() - 1)),
    of_date("getDayOfWeek", |_, a| part(a, |t| t.weekday().to_sunday_zero_offset().into())),
    of_clock("getHours", |_, a| clock(a, |t| t.hour().into(), |d| d.as_hours())),
    of_clock("getMinutes", |_, a| clock(a, |t| t.minute().into(), |d| d.as_mins())),
    of_clock("getSeconds", |_, a| clock(a, |t| t.second().into(), |d| d.as_secs())),
    of_clock("getMilliseconds", |_, a| {
        clock(a, DateTime::millisecond, |d| d.subsec_millis().into())
    }),
];

fn clock<'a>(
    arguments: &[Value<'a>],
    of_timestamp: fn(DateTime) -> i16,
    of_duration: fn(SignedDuration) -> i64,
) -> Outcome<Value<'a>> {
    match arguments {
        [Value::Duration(length)] => Ok(Value::Int(of_duration(*length))),
        _ => part(arguments, of_timestamp),
    }
}

fn part<'a>(arguments: &[Value<'a>], read: fn(DateTime) -> i16) -> Outcome<Value<'a>> {
    let instant = match first(arguments)? {
        [Value::Timestamp(instant)] => instant,
        [other] => return Err(other.unexpected(Kinds::TIMESTAMP)),
    };
    let offset = match arguments.get(1) {
        Some(name) => zone(name.str()?)?
            .to_offset(Timestamp::from_duration(instant).unwrap_or(Timestamp::MAX)),
        None => Offset::UTC,
    };
    let local = instant + SignedDuration::from_secs(offset.seconds().into());
    Ok(Value::Int(read(time::utc(local)).into()))
}

/// A zone's name, or an offset such as `-05:00`.
fn zone(name: &str) -> Outcome<TimeZone> {
    let fixed = || {
        let (hours, minutes) = name.split_once(':')?;
        let minutes = i32::from(hours.parse::<i8>().ok()?).abs() * 60
            + i32::from(minutes.parse::<u8>().ok()?);
        let sign = if name.starts_with('-') { -1 } else { 1 };
        Offset::from_seconds(sign * minutes * 60).ok().map(TimeZone::fixed)
    };
    fixed()
        .or_else(|| TimeZone::get(name).ok())
        .ok_or_else(|| Failure::error(format!("unknown time zone `{}`", shorten(name, 60))))
}
