//! The summary's counts, or changes to them, and their rows in the store.

use std::collections::BTreeMap;

use forestall_core::Timestamp;
use serde::{Deserialize, Serialize};

use crate::StoreError;
use crate::statement::{Row, Statement, to_json};

/// In microseconds, as the store keeps times.
const SECOND: i64 = 1_000_000;
const HOUR: i64 = 3600 * SECOND;

/// A gate's name and version.
pub(crate) type GateVersion = (String, String);

/// What is counted of a gate. These names are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Figure {
    Decisions,
    Errors,
    /// Also by the hour.
    Fires,

    // Rejections, by what the agent did next.
    Corrected,
    Repeated,
    Varied,
    Capped,
    /// Nothing so far.
    Unanswered,
    /// The unanswered ones in sessions that have not ended, by when the session was last active:
    /// both to the second and to the microsecond, so that few rows add up to any stretch of time.
    Open,

    // Sessions in which the gate fired.
    Storms,
    BlockedEnded,
    BlockedEndedWell,
    TrialEnforcedEnded,
    TrialEnforcedEndedWell,
    TrialWarnedEnded,
    TrialWarnedEndedWell,
}

/// Each is numbered from the Unix epoch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Period {
    AllTime,
    Hour(i64),
    Second(i64),
    Microsecond(i64),
}

impl Period {
    pub(super) fn hour_of(microsecond: i64) -> Self {
        Self::Hour(microsecond.div_euclid(HOUR))
    }

    pub(super) fn second_of(microsecond: i64) -> Self {
        Self::Second(microsecond.div_euclid(SECOND))
    }

    /// True of periods that together cover all that is after `time`, each moment once.
    pub(crate) fn is_counted_after(self, time: Timestamp) -> bool {
        let time = time.as_microsecond();
        match self {
            Self::Second(second) => second > time.div_euclid(SECOND),
            Self::Microsecond(at) => at > time && Self::second_of(at) == Self::second_of(time),
            Self::AllTime | Self::Hour(_) => false,
        }
    }

    fn span_and_number(self) -> (i64, i64) {
        match self {
            Self::AllTime => (0, 0),
            Self::Hour(number) => (HOUR, number),
            Self::Second(number) => (SECOND, number),
            Self::Microsecond(number) => (1, number),
        }
    }

    fn read(row: &mut Row) -> Result<Self, StoreError> {
        match (row.integer()?, row.integer()?) {
            (0, _) => Ok(Self::AllTime),
            (HOUR, number) => Ok(Self::Hour(number)),
            (SECOND, number) => Ok(Self::Second(number)),
            (1, number) => Ok(Self::Microsecond(number)),
            _ => Err(StoreError::damaged("a period has an unknown length")),
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Counts(pub(crate) BTreeMap<GateVersion, GateCounts>);

#[derive(Debug, Default)]
pub(crate) struct GateCounts {
    pub(crate) amounts: BTreeMap<(Figure, Period), i64>,
    /// 0 for none.
    pub(crate) last_decision: i64,
}

impl GateCounts {
    pub(super) fn add(&mut self, figure: Figure, amount: i64) {
        self.add_in(Period::AllTime, figure, amount);
    }

    pub(super) fn add_in(&mut self, period: Period, figure: Figure, amount: i64) {
        *self.amounts.entry((figure, period)).or_default() += amount;
    }
}

impl Counts {
    pub(super) fn of(&mut self, gate: &GateVersion) -> &mut GateCounts {
        self.0.entry(gate.clone()).or_default()
    }

    /// From the rows of [`selects`].
    pub(super) fn add_stored(&mut self, results: Vec<Vec<Row>>) -> Result<(), StoreError> {
        let mut results = results.into_iter();
        for mut row in results.next().unwrap_or_default() {
            let gate = self.0.entry((row.text()?, row.text()?)).or_default();
            gate.last_decision = gate.last_decision.max(row.integer()?);
        }
        for mut row in results.flatten() {
            let gate = self.0.entry((row.text()?, row.text()?)).or_default();
            gate.add_in(Period::read(&mut row)?, row.json()?, row.integer()?);
        }
        Ok(())
    }

    /// The statements that add these to the stored counts. A count of zero has no row.
    pub(super) fn into_statements(self) -> Result<Vec<Statement>, StoreError> {
        let last = "INSERT INTO summary_gates (gate, version, last_decision) VALUES (?1, ?2, ?3)
                    ON CONFLICT (gate, version) DO UPDATE SET last_decision = excluded.last_decision";
        let add = "INSERT INTO summary_counts (gate, version, span, period, figure, amount)
                   VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT (span, period, gate, version, figure)
                   DO UPDATE SET amount = summary_counts.amount + excluded.amount";
        let tidy = "DELETE FROM summary_counts WHERE gate = ?1 AND version = ?2
                    AND span = ?3 AND period = ?4 AND figure = ?5 AND amount = 0";
        let mut statements = Vec::new();
        for ((gate, version), counts) in self.0 {
            let of_gate = |sql| Statement::new(sql).bind(&*gate).bind(&*version);
            if counts.last_decision > 0 {
                statements.push(of_gate(last).bind(counts.last_decision));
            }
            for ((figure, period), amount) in counts.amounts {
                let (span, number) = period.span_and_number();
                let figure = to_json(&figure)?;
                let of_count = |sql| of_gate(sql).bind(span).bind(number).bind(&*figure);
                if amount != 0 {
                    statements.push(of_count(add).bind(amount));
                }
                if amount < 0 {
                    statements.push(of_count(tidy));
                }
            }
        }
        Ok(statements)
    }
}

/// Reads the stored counts that a report needs, which are as few in an old store as in a new one.
pub(super) fn selects(silent_since: Timestamp) -> [Statement; 6] {
    let each = "SELECT gate, version, span, period, figure, amount FROM summary_counts";
    let sums = "SELECT gate, version, span, max(period), figure, CAST(sum(amount) AS BIGINT)
                FROM summary_counts";
    let by_gate = "GROUP BY gate, version, span, figure";
    let recent = "(SELECT max(period) FROM summary_counts WHERE span = ?1) - 31 * 24";
    let first = "(SELECT min(period) FROM summary_counts WHERE span = ?1)";
    let second = silent_since.as_microsecond().div_euclid(SECOND);
    [
        Statement::new("SELECT gate, version, last_decision FROM summary_gates"),
        Statement::new(format!("{each} WHERE span = 0")),
        Statement::new(format!("{each} WHERE span = ?1 AND period >= {recent}")).bind(HOUR),
        Statement::new(format!(
            "{each} WHERE span = ?1 AND period = {first} AND {first} < {recent}"
        ))
        .bind(HOUR),
        Statement::new(format!("{sums} WHERE span = ?1 AND period > ?2 {by_gate}"))
            .bind(SECOND)
            .bind(second),
        Statement::new(format!("{sums} WHERE span = 1 AND period > ?1 AND period < ?2 {by_gate}"))
            .bind(silent_since)
            .bind((second + 1) * SECOND),
    ]
}
