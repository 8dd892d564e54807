//! Reading, bounding and printing timestamps and durations.

use jiff::civil::{DateTime, Time, date};
use jiff::fmt::temporal::Pieces;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;

use crate::failure::{Failure, FailureKind, Outcome};
use crate::render::shorten;
use crate::value::Value;

const EPOCH: DateTime = date(1970, 1, 1).at(0, 0, 0, 0);
const FIRST: SignedDuration = SignedDuration::from_secs(-62_135_596_800);
const LAST: SignedDuration = SignedDuration::new(253_402_300_799, 999_999_999);

/// Longer names first, so that `ms` is not read as `m`.
const UNITS: [(&str, i64); 8] = [
    ("ns", 1),
    ("us", 1_000),
    ("µs", 1_000),
    ("ms", 1_000_000),
    ("s", 1_000_000_000),
    ("m", 60_000_000_000),
    ("h", 3_600_000_000_000),
    ("d", 86_400_000_000_000),
];

/// Reads an ISO 8601 date or time. One without an offset is in `zone`.
pub fn parse_timestamp(text: &str, zone: &TimeZone) -> Outcome<Timestamp> {
    Timestamp::from_duration(since_epoch(text, zone)?).map_err(|_| out_of_range("timestamp"))
}

pub(crate) fn since_epoch(text: &str, zone: &TimeZone) -> Outcome<SignedDuration> {
    let unreadable = || {
        Failure::error(format!(
            "`{}` is not a timestamp such as `2024-05-15T15:00:00Z` or `2024-05-15`",
            shorten(text, 60)
        ))
    };
    let pieces = Pieces::parse(text).map_err(|_| unreadable())?;
    let civil = pieces.date().to_datetime(pieces.time().unwrap_or(Time::midnight()));
    if let Some(offset) = pieces.to_numeric_offset() {
        let offset = SignedDuration::from_secs(offset.seconds().into());
        return Ok(civil.duration_since(EPOCH) - offset);
    }
    // Asking for the zone opens the zone database, which takes milliseconds, even if none is named.
    let named = pieces.time_zone_annotation().map(|_| pieces.to_time_zone()).transpose();
    let named = named.map_err(|_| unreadable())?.flatten();
    let instant = named.as_ref().unwrap_or(zone).to_timestamp(civil);
    // The last day of 9999, a common "never", is past what `jiff` resolves in a zone.
    Ok(instant.map_or_else(|_| civil.duration_since(EPOCH), Timestamp::as_duration))
}

/// Reads a duration such as `90s`, `1h30m` or `7d`. The whole text must be one.
pub fn parse_duration(text: &str) -> Outcome<SignedDuration> {
    let nanoseconds = duration_nanoseconds(text).ok_or_else(|| {
        let text = shorten(text, 60);
        Failure::error(format!("`{text}` is not a duration such as `90s`, `1h30m` or `7d`"))
    })?;
    nanoseconds.to_i64().map(SignedDuration::from_nanos).ok_or_else(|| out_of_range("duration"))
}

fn duration_nanoseconds(text: &str) -> Option<Decimal> {
    let mut rest = text.strip_prefix(['-', '+']).unwrap_or(text);
    if rest == "0" {
        return Some(Decimal::ZERO);
    }
    let mut total = Decimal::ZERO;
    loop {
        let digits = rest.find(|c: char| !c.is_ascii_digit() && c != '.')?;
        let (amount, tail) = rest.split_at_checked(digits)?;
        let (tail, unit) =
            UNITS.iter().find_map(|(name, unit)| Some((tail.strip_prefix(name)?, *unit)))?;
        // Too large an amount saturates, so that it is out of range and not a mere misspelling.
        let amount =
            amount.parse().or_else(|_| amount.parse::<f64>().map(|_| Decimal::MAX)).ok()?;
        total = total.saturating_add(amount.saturating_mul(unit.into()));
        if tail.is_empty() {
            return Some(if text.starts_with('-') { -total } else { total });
        }
        rest = tail;
    }
}

/// A limit, like an over-wide number: `on_error: allow` must not excuse a far-off date.
fn out_of_range(what: &str) -> Failure {
    Failure::new(FailureKind::Limit, format!("the {what} is out of range"))
}

pub(crate) fn timestamp<'a>(since_epoch: Option<SignedDuration>) -> Outcome<Value<'a>> {
    let bounded = since_epoch.filter(|instant| (FIRST..=LAST).contains(instant));
    bounded.map(Value::Timestamp).ok_or_else(|| out_of_range("timestamp"))
}

/// CEL's durations span about 292 years. Data holds dates further apart than that.
pub(crate) fn duration<'a>(length: Option<SignedDuration>, over_data: bool) -> Outcome<Value<'a>> {
    let bounded = length.filter(|length| over_data || i64::try_from(length.as_nanos()).is_ok());
    bounded.map(Value::Duration).ok_or_else(|| out_of_range("duration"))
}

pub(crate) fn utc(since_epoch: SignedDuration) -> DateTime {
    EPOCH.saturating_add(since_epoch)
}

pub(crate) fn seconds(length: SignedDuration) -> String {
    match Decimal::try_from_i128_with_scale(length.as_nanos(), 9) {
        Ok(seconds) => format!("{}s", seconds.normalize()),
        Err(_) => format!("{}s", length.as_secs()),
    }
}
