//! A number that totals add and subtract without drift.

use std::fmt::{self, Display};
use std::iter::Sum;
use std::ops::{Add, Sub};
use std::str::FromStr;

use forestall_expr::{Decimal, Value, decimal};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Number, Value as Json};

/// With these two bounds, every sum up to 10^18 fits in 28 digits, so none is ever rounded.
const MAX_SHARE: i64 = 1_000_000_000_000_000;
const PLACES: u32 = 10;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(into = "Number", try_from = "Number")]
#[schemars(with = "f64")]
pub struct Amount(Decimal);

#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("an amount is not a number")]
pub struct NotAnAmount;

impl Amount {
    pub(crate) const ONE: Self = Self(Decimal::ONE);
    /// What [`of_share`](Self::of_share) takes.
    pub(crate) const RANGE: &str = "a number from 0 to 10^15";

    pub(crate) fn of_share(value: Value<'_>) -> Option<Self> {
        let number = decimal(value).filter(|it| (Decimal::ZERO..=MAX_SHARE.into()).contains(it))?;
        Some(Self(number.round_dp(PLACES).normalize()))
    }

    #[must_use]
    pub fn times(self, count: i64) -> Self {
        Self(self.0.saturating_mul(count.into()))
    }
}

impl Add for Amount {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0).normalize())
    }
}

impl Sub for Amount {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0).normalize())
    }
}

impl Sum for Amount {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        amounts.fold(Self::default(), Add::add)
    }
}

impl Display for Amount {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(out)
    }
}

impl FromStr for Amount {
    type Err = NotAnAmount;

    fn from_str(text: &str) -> Result<Self, NotAnAmount> {
        text.parse().map(Self).map_err(|_| NotAnAmount)
    }
}

impl From<Amount> for Number {
    fn from(amount: Amount) -> Self {
        // Every decimal's text is a JSON number.
        amount.to_string().parse().unwrap_or_else(|_| 0.into())
    }
}

impl From<Amount> for Json {
    fn from(amount: Amount) -> Self {
        Self::Number(amount.into())
    }
}

impl TryFrom<Number> for Amount {
    type Error = NotAnAmount;

    fn try_from(number: Number) -> Result<Self, NotAnAmount> {
        number.as_str().parse()
    }
}
