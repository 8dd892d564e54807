//! Totals over calls that have all been made already, as in a replay or a test case.

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;

use super::{Amount, Share, Uncounted};
use crate::facts::{FactError, FactKey};
use crate::policy::Total;

/// When a call was made, and its place among the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment {
    place: (Timestamp, usize, usize),
    at: Timestamp,
}

impl Moment {
    /// Of two calls at the same time, that with the lower `tie` came first.
    pub fn by_time(at: Timestamp, tie: (usize, usize)) -> Self {
        Self { place: (at, tie.0, tie.1), at }
    }

    /// For calls that were counted in a known order, which their times may not follow in a race.
    pub fn by_number(number: usize, at: Timestamp) -> Self {
        Self { place: (Timestamp::MIN, number, 0), at }
    }
}

/// Says what each total was at any moment. It is collected from shares in any order.
#[derive(Debug, Default)]
pub struct RecordedTotals {
    /// The sum up to and with each share, oldest first.
    sums: HashMap<FactKey, Vec<(Moment, Amount)>>,
    /// By total, the calls whose share is not known, and why.
    unknown: HashMap<String, BTreeMap<Moment, String>>,
}

impl FromIterator<(Moment, Result<Share, Uncounted>)> for RecordedTotals {
    fn from_iter<I: IntoIterator<Item = (Moment, Result<Share, Uncounted>)>>(shares: I) -> Self {
        let mut totals = Self::default();
        for (moment, share) in shares {
            match share {
                Ok(share) => {
                    totals.sums.entry(share.key()).or_default().push((moment, share.amount))
                }
                Err(Uncounted { total, error }) => {
                    totals.unknown.entry(total).or_default().insert(moment, error.message);
                }
            }
        }
        for series in totals.sums.values_mut() {
            series.sort_by_key(|(moment, _)| *moment);
            let mut sum = Amount::default();
            let mut latest = Timestamp::MIN;
            for (moment, amount) in series {
                sum = sum + *amount;
                *amount = sum;
                // Shares leave the window in order.
                latest = latest.max(moment.at);
                moment.at = latest;
            }
        }
        totals
    }
}

impl RecordedTotals {
    /// What a call at `moment` reads. A share that is not known may have had any key.
    pub fn read(&self, total: &Total, key: &FactKey, moment: Moment) -> Result<Amount, FactError> {
        let start = total.window_start(moment.at);
        let unknown = self.unknown.get(&total.name).and_then(|all| all.range(..moment).next_back());
        if let Some((_, why)) = unknown.filter(|(latest, _)| latest.at > start) {
            let name = &total.name;
            return Err(format!("an earlier call cannot be counted in `{name}`: {why}").into());
        }
        let series = self.sums.get(key).map_or(&[][..], Vec::as_slice);
        let sum_of_first = |count: usize| {
            series.get(..count).and_then(<[_]>::last).map(|(_, sum)| *sum).unwrap_or_default()
        };
        let earlier = series.partition_point(|(then, _)| then.place < moment.place);
        let expired = series.partition_point(|(then, _)| then.at <= start).min(earlier);
        Ok(sum_of_first(earlier) - sum_of_first(expired))
    }
}
