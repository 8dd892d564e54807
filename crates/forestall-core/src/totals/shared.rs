//! Totals in memory, which sessions on any thread share.

use std::collections::{BTreeMap, HashMap};
use std::ops::Bound::{Excluded, Included};
use std::sync::{Arc, Mutex};

use jiff::Timestamp;

use super::{Amount, Share};
use crate::facts::FactKey;
use crate::mutex::locked;
use crate::policy::Policy;

/// The sums behind a policy's `totals`. Clones are handles on the same sums.
///
/// Give one to every [`Session`](crate::Session) with [`with_totals`](crate::Session::with_totals).
#[derive(Clone, Debug, Default)]
pub struct Totals(Arc<Mutex<Ledger>>);

#[derive(Debug, Default)]
struct Ledger {
    series: HashMap<FactKey, Series>,
    calls_counted: u64,
}

/// A call's time, and its number among the calls that were counted.
type Stamp = (Timestamp, u64);

/// The shares of one key.
#[derive(Debug, Default)]
struct Series {
    shares: BTreeMap<Stamp, Amount>,
    /// Of the shares after `since`. A reading adjusts it for those that the window has passed.
    sum: Amount,
    since: Timestamp,
}

/// What it takes to give a call's shares back.
#[derive(Clone, Debug)]
pub(crate) struct Receipt {
    keys: Vec<FactKey>,
    stamp: Stamp,
}

/// What a decision read of one key.
#[derive(Debug)]
pub(crate) struct Reading {
    key: FactKey,
    start: Timestamp,
    pub(crate) sum: Amount,
}

impl Totals {
    /// Totals to which no call has added.
    pub fn new() -> Self {
        Self::default()
    }

    /// Frees the memory of the shares that have left their windows by `now`.
    pub fn prune(&self, policy: &Policy, now: Timestamp) {
        locked(&self.0).series.retain(|key, series| {
            if let Some(total) = policy.total(&key.lookup) {
                let start = total.window_start(now);
                series.sum_after(start);
                series.shares = series.shares.split_off(&(start, u64::MAX));
            }
            !series.shares.is_empty()
        });
    }

    pub(crate) fn read(&self, key: &FactKey, start: Timestamp) -> Reading {
        Reading { key: key.clone(), start, sum: locked(&self.0).sum_after(key, start) }
    }

    /// Adds a call's shares, unless a sum that its decision read has changed since.
    pub(crate) fn add(&self, shares: &[Share], at: Timestamp, read: &[Reading]) -> Option<Receipt> {
        let mut ledger = locked(&self.0);
        if read.iter().any(|Reading { key, start, sum }| ledger.sum_after(key, *start) != *sum) {
            return None;
        }
        ledger.calls_counted += 1;
        let stamp = (at, ledger.calls_counted);
        for share in shares {
            let series = ledger.series.entry(share.key()).or_default();
            series.shares.insert(stamp, share.amount);
            if at > series.since {
                series.sum = series.sum + share.amount;
            }
        }
        Some(Receipt { keys: shares.iter().map(Share::key).collect(), stamp })
    }

    pub(crate) fn give_back(&self, Receipt { keys, stamp }: &Receipt) {
        let mut ledger = locked(&self.0);
        for key in keys {
            if let Some(series) = ledger.series.get_mut(key)
                && let Some(amount) = series.shares.remove(stamp)
                && stamp.0 > series.since
            {
                series.sum = series.sum - amount;
            }
        }
    }
}

impl Ledger {
    fn sum_after(&mut self, key: &FactKey, start: Timestamp) -> Amount {
        self.series.get_mut(key).map(|series| series.sum_after(start)).unwrap_or_default()
    }
}

impl Series {
    fn sum_after(&mut self, start: Timestamp) -> Amount {
        let [from, to] = [start.min(self.since), start.max(self.since)].map(|at| (at, u64::MAX));
        let between = self.shares.range((Excluded(from), Included(to))).map(|(_, it)| *it).sum();
        self.sum = if start > self.since { self.sum - between } else { self.sum + between };
        self.since = start;
        self.sum
    }
}
