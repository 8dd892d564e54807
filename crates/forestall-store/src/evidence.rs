//! What the store knows about each version of each gate.

use std::collections::BTreeMap;
use std::time::Duration;

use forestall_core::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::labels::Judgement;
use super::statement::{Row, Statement};
use super::summary::{Figure, GateVersion, Period};
use super::{Store, StoreError};

/// An agent that has been silent this long after a rejection has given up.
const SILENCE: Duration = Duration::from_mins(10);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Evidence {
    /// By a gate's name and version.
    pub gates: BTreeMap<GateVersion, GateEvidence>,
    /// For each gate, its fires in each hour that has any, by hours since the Unix epoch. Of those
    /// more than 31 days before the last fire, only the first is sure to be here.
    pub hourly_fires: BTreeMap<String, BTreeMap<i64, u64>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct GateEvidence {
    pub decisions: u64,
    pub fires: u64,
    pub errors: u64,
    pub last_decision: i64,
    pub labels: LabelCounts,
    pub next: AfterRejection,
    /// Sessions in which the gate fired and whose ending is known.
    pub blocked: Endings,
    pub trial_enforced: Endings,
    pub trial_warned: Endings,
    pub storms: u64,
}

/// Labels from the random queue, and how many others there are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct LabelCounts {
    pub right: u64,
    pub wrong: u64,
    pub unsure: u64,
    /// Kept, but left out of the estimate.
    pub hand_picked: u64,
}

/// What the agent did after each rejection.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[schemars(rename = "Sequels")]
pub struct AfterRejection {
    /// Its next try was let through.
    pub corrected: u64,
    /// It sent the same again, and was blocked again.
    pub repeated: u64,
    /// It sent something else, and was blocked again.
    pub varied: u64,
    /// It never tried that tool or status again.
    pub gave_up: u64,
    /// It reached the cap.
    pub capped: u64,
    /// It is too early to say.
    pub open: u64,
}

/// Sessions whose ending the host has reported.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Endings {
    pub sessions: u64,
    pub ended_well: u64,
}

const LABELS: &str = "
    SELECT gate, version, sampled, judgement, count(*) FROM labels
    WHERE judgement IS NOT NULL GROUP BY 1, 2, 3, 4";

impl GateEvidence {
    fn from_totals(total: impl Fn(Figure) -> u64, open: u64, last_decision: i64) -> Self {
        let endings = |ended, well| Endings { sessions: total(ended), ended_well: total(well) };
        Self {
            decisions: total(Figure::Decisions),
            fires: total(Figure::Fires),
            errors: total(Figure::Errors),
            last_decision,
            labels: LabelCounts::default(),
            next: AfterRejection {
                corrected: total(Figure::Corrected),
                repeated: total(Figure::Repeated),
                varied: total(Figure::Varied),
                gave_up: total(Figure::Unanswered).saturating_sub(open),
                capped: total(Figure::Capped),
                open,
            },
            blocked: endings(Figure::BlockedEnded, Figure::BlockedEndedWell),
            trial_enforced: endings(Figure::TrialEnforcedEnded, Figure::TrialEnforcedEndedWell),
            trial_warned: endings(Figure::TrialWarnedEnded, Figure::TrialWarnedEndedWell),
            storms: total(Figure::Storms),
        }
    }

    fn read_labels(&mut self, row: &mut Row) -> Result<(), StoreError> {
        let is_sampled = row.integer()? != 0;
        let tally = match row.json()? {
            _ if !is_sampled => &mut self.labels.hand_picked,
            Judgement::Right => &mut self.labels.right,
            Judgement::Wrong => &mut self.labels.wrong,
            Judgement::Unsure => &mut self.labels.unsure,
        };
        *tally += row.integer()?.unsigned_abs();
        Ok(())
    }
}

impl Store {
    pub async fn evidence(&self, now: Timestamp) -> Result<Evidence, StoreError> {
        let silent_since = now.checked_sub(SILENCE).unwrap_or(now);
        let mut evidence = Evidence::default();
        for (gate, counts) in self.counts(silent_since).await?.0 {
            let mut totals = BTreeMap::new();
            let mut open = 0;
            for ((figure, period), amount) in counts.amounts {
                match period {
                    Period::AllTime => drop(totals.insert(figure, amount.unsigned_abs())),
                    Period::Hour(hour) => {
                        let hours = evidence.hourly_fires.entry(gate.0.clone()).or_default();
                        *hours.entry(hour).or_default() += amount.unsigned_abs();
                    }
                    _ if period.is_counted_after(silent_since) => open += amount,
                    _ => {}
                }
            }
            let total = |figure| totals.get(&figure).copied().unwrap_or_default();
            let counted =
                GateEvidence::from_totals(total, open.unsigned_abs(), counts.last_decision);
            evidence.gates.insert(gate, counted);
        }
        // People give labels one by one, so there are few enough to count each time.
        for mut row in self.search(Statement::new(LABELS)).await? {
            evidence.gates.entry((row.text()?, row.text()?)).or_default().read_labels(&mut row)?;
        }
        Ok(evidence)
    }
}
