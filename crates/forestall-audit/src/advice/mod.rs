//! Which gates deserve to be enforced, from the decision store alone and with no ground truth.

mod gate;
mod precision;
mod report;
mod review;
mod trial;

use std::collections::BTreeMap;

use forestall_core::status::STATUS_GATE;
use forestall_core::{Mode, Policy, StatusGate, Timestamp};
use forestall_store::{Evidence, GateEvidence, Store, StoreError};

pub use self::gate::advise;
use self::gate::gate_report;
pub use self::precision::Sample;
pub use self::report::{Advice, AdviceReport, Flag, GateReport, Trial};
pub use self::review::next_review;

/// The precision that a gate must be shown to have, unless the operator says otherwise.
pub const DEFAULT_THRESHOLD: f64 = 0.9;
const PERIODS: i64 = 30;

/// A gate to report on.
#[derive(Clone, Debug, Default)]
pub struct Subject {
    name: String,
    version: String,
    description: Option<String>,
    mode: Option<Mode>,
    enforce_percent: Option<u8>,
}

impl Subject {
    /// The gates that are in force.
    pub fn all_of(policy: &Policy, status: Option<&StatusGate>) -> Vec<Self> {
        let of_tools = policy.gates().iter().map(|gate| Self {
            name: gate.name.clone(),
            version: gate.version.clone(),
            description: gate.description.clone(),
            mode: Some(gate.mode),
            enforce_percent: gate.enforce_percent,
        });
        let of_statuses = status.map(|gate| Self {
            name: STATUS_GATE.to_owned(),
            version: gate.version(),
            mode: Some(gate.mode()),
            ..Self::default()
        });
        of_tools.chain(of_statuses).collect()
    }

    /// The gate's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// With no policy at hand, each gate's version is the one that decided last.
    fn latest(evidence: &Evidence) -> Vec<Self> {
        let mut by_age: Vec<_> = evidence.gates.iter().collect();
        by_age.sort_by_key(|(_, gate)| gate.last_decision);
        let versions: BTreeMap<_, _> = by_age.into_iter().map(|(key, _)| key.clone()).collect();
        versions
            .into_iter()
            .map(|(name, version)| Self { name, version, ..Self::default() })
            .collect()
    }

    fn evidence(&self, all: &Evidence) -> GateEvidence {
        all.gates.get(&(self.name.clone(), self.version.clone())).cloned().unwrap_or_default()
    }
}

/// Reports on `subjects`, or else on every gate in the store.
pub async fn report(
    store: &Store,
    subjects: Option<Vec<Subject>>,
    threshold: f64,
    now: Timestamp,
) -> Result<AdviceReport, StoreError> {
    let evidence = store.evidence(now).await?;
    let fires = &evidence.hourly_fires;
    let hours = || fires.values().flat_map(BTreeMap::keys).copied();
    let last = hours().max().unwrap_or(now.as_second() / 3600);
    let period_hours = if last - hours().min().unwrap_or(last) < PERIODS { 1 } else { 24 };
    let first = (last.div_euclid(period_hours) + 1 - PERIODS) * period_hours;
    let gates = subjects.unwrap_or_else(|| Subject::latest(&evidence)).into_iter().map(|subject| {
        let starts = (0..PERIODS).map(|period| first + period * period_hours);
        let within = |start| {
            fires
                .get(&subject.name)
                .into_iter()
                .flat_map(move |all| all.range(start..start + period_hours))
        };
        let over_time = starts.map(|start| within(start).map(|(_, count)| count).sum()).collect();
        gate_report(&subject.evidence(&evidence), subject, over_time, threshold)
    });
    let periods_start = Timestamp::from_second(first * 3600).unwrap_or(now);
    Ok(AdviceReport { threshold, periods_start, period_hours, gates: gates.collect() })
}
