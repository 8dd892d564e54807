//! Totals over calls that have all been made already, as in a replay or a test case.

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;

use super::{Amount, Share, Uncounted};
use crate::facts::{FactKey, Fetched};
use crate::policy::Total;

/// When a call was made. Of two at the same time, the lower `order` came first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment {
    pub at: Timestamp,
    pub order: (usize, usize),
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
            for (_, amount) in series {
                sum = sum + *amount;
                *amount = sum;
            }
        }
        totals
    }
}

impl RecordedTotals {
    /// What a call at `moment` reads. A share that is not known may have had any key.
    pub fn read(&self, total: &Total, key: &FactKey, moment: Moment) -> Fetched {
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
        let earlier = series.partition_point(|(then, _)| *then < moment);
        let expired = series.partition_point(|(then, _)| then.at <= start).min(earlier);
        Ok((sum_of_first(earlier) - sum_of_first(expired)).into())
    }
}
