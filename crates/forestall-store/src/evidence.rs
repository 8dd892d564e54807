//! What the store knows about each version of each gate, counted by the database.

use std::collections::BTreeMap;
use std::time::Duration;

use forestall_core::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::labels::Judgement;
use super::statement::{Row, Statement};
use super::{Store, StoreError};

/// An agent that has been silent this long after a rejection has given up.
const SILENCE: Duration = Duration::from_mins(10);
/// This many blocks by one gate in one session are a storm.
pub const STORM_BLOCKS: i64 = 5;

/// By a gate's name and version.
pub type Evidence = BTreeMap<(String, String), GateEvidence>;

#[derive(Clone, Debug, Default)]
pub struct GateEvidence {
    pub decisions: u64,
    pub fires: u64,
    pub errors: u64,
    pub last_decision: i64,
    pub labels: LabelCounts,
    pub next: Sequels,
    /// Sessions in which the gate fired and whose ending is known.
    pub blocked: Endings,
    pub trial_enforced: Endings,
    pub trial_warned: Endings,
    pub storms: u64,
}

/// Labels from the random queue, and how many others there are.
#[derive(Clone, Copy, Debug, Default, Serialize, JsonSchema)]
pub struct LabelCounts {
    pub right: u64,
    pub wrong: u64,
    pub unsure: u64,
    /// Kept, but left out of the estimate.
    pub hand_picked: u64,
}

/// What the agent did after each rejection.
#[derive(Clone, Copy, Debug, Default, Serialize, JsonSchema)]
pub struct Sequels {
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
#[derive(Clone, Copy, Debug, Default, Serialize, JsonSchema)]
pub struct Endings {
    pub sessions: u64,
    pub ended_well: u64,
}

const TOTALS: &str = "
    SELECT gate, version, count(*), CAST(sum(fired) AS BIGINT), CAST(sum(errored) AS BIGINT), max(decision)
    FROM outcomes GROUP BY gate, version";

const FIRES: &str = "SELECT gate, version, count(*) FROM outcomes WHERE fired = 1 GROUP BY 1, 2";

const LABELS: &str = "
    SELECT gate, version, sampled, judgement, count(*) FROM labels
    WHERE judgement IS NOT NULL GROUP BY 1, 2, 3, 4";

/// An escalation is counted once, as what followed the rejection before it.
const SEQUELS: &str = "
    SELECT o.gate, o.version, CASE
        WHEN n.id IS NULL AND s.succeeded IS NULL AND s.active_at > ?1 THEN 'open'
        WHEN n.id IS NULL THEN 'gave_up'
        WHEN n.verdict = 'escalate' THEN 'capped'
        WHEN n.verdict IN ('allow', 'warn') THEN 'corrected'
        WHEN n.attempt = d.attempt THEN 'repeated'
        ELSE 'varied' END, count(*)
    FROM outcomes o JOIN decisions d ON d.id = o.decision
    JOIN sessions s ON s.kind = d.kind AND s.id = d.session
    LEFT JOIN decisions n ON n.id = (SELECT id FROM decisions
        WHERE session = d.session AND id > d.id AND kind = d.kind AND subject = d.subject ORDER BY id LIMIT 1)
    WHERE o.fired = 1 AND o.mode = 'enforce' AND d.verdict = 'reject' GROUP BY 1, 2, 3";

/// Until a gate first fires, the two groups of a trial are treated alike. So those in which it
/// fires are still a fair comparison, and the rest would only dilute it.
const SESSIONS: &str = "
    SELECT gate, version, trial, mode, count(succeeded), CAST(coalesce(sum(succeeded), 0) AS BIGINT),
        count(CASE WHEN blocks >= ?1 THEN 1 END)
    FROM (SELECT o.gate, o.version, o.trial, o.mode, max(s.succeeded) AS succeeded,
              count(CASE WHEN d.verdict IN ('reject', 'escalate') THEN 1 END) AS blocks
          FROM outcomes o JOIN decisions d ON d.id = o.decision
          JOIN sessions s ON s.kind = d.kind AND s.id = d.session
          WHERE o.fired = 1 GROUP BY o.gate, o.version, o.trial, o.mode, s.kind, s.id) AS each_session
    GROUP BY 1, 2, 3, 4";

fn count(row: &mut Row) -> Result<u64, StoreError> {
    row.integer().map(i64::unsigned_abs)
}

impl Store {
    /// The fires and the labels alone. An index holds them, so it can be asked after every review.
    pub async fn review_evidence(&self) -> Result<Evidence, StoreError> {
        let mut evidence = self.label_evidence().await?;
        let fires =
            |gate: &mut GateEvidence, row: &mut Row| count(row).map(|fires| gate.fires = fires);
        self.gather(&mut evidence, Statement::new(FIRES), fires).await?;
        Ok(evidence)
    }

    async fn label_evidence(&self) -> Result<Evidence, StoreError> {
        self.update_versions().await?;
        let mut evidence = Evidence::new();
        let labels = |gate: &mut GateEvidence, row: &mut Row| {
            let tally = match (row.integer()?, row.json()?) {
                (0, _) => &mut gate.labels.hand_picked,
                (_, Judgement::Right) => &mut gate.labels.right,
                (_, Judgement::Wrong) => &mut gate.labels.wrong,
                (_, Judgement::Unsure) => &mut gate.labels.unsure,
            };
            *tally += count(row)?;
            Ok(())
        };
        self.gather(&mut evidence, Statement::new(LABELS), labels).await?;
        Ok(evidence)
    }

    pub async fn evidence(&self, now: Timestamp) -> Result<Evidence, StoreError> {
        let mut evidence = self.label_evidence().await?;
        let totals = |gate: &mut GateEvidence, row: &mut Row| {
            (gate.decisions, gate.fires, gate.errors, gate.last_decision) =
                (count(row)?, count(row)?, count(row)?, row.integer()?);
            Ok(())
        };
        self.gather(&mut evidence, Statement::new(TOTALS), totals).await?;
        let sequels = |gate: &mut GateEvidence, row: &mut Row| {
            let tally = match row.text()?.as_str() {
                "corrected" => &mut gate.next.corrected,
                "repeated" => &mut gate.next.repeated,
                "varied" => &mut gate.next.varied,
                "gave_up" => &mut gate.next.gave_up,
                "capped" => &mut gate.next.capped,
                _ => &mut gate.next.open,
            };
            *tally = count(row)?;
            Ok(())
        };
        let silent_since = now.checked_sub(SILENCE).unwrap_or(now);
        self.gather(&mut evidence, Statement::new(SEQUELS).bind(silent_since), sequels).await?;
        let sessions = |gate: &mut GateEvidence, row: &mut Row| {
            let (is_trial, is_enforced) = (row.integer()? == 1, row.text()? == "enforce");
            let endings = Endings { sessions: count(row)?, ended_well: count(row)? };
            if is_enforced {
                gate.blocked.sessions += endings.sessions;
                gate.blocked.ended_well += endings.ended_well;
                gate.storms += count(row)?;
            }
            if is_trial {
                *(if is_enforced { &mut gate.trial_enforced } else { &mut gate.trial_warned }) =
                    endings;
            }
            Ok(())
        };
        self.gather(&mut evidence, Statement::new(SESSIONS).bind(STORM_BLOCKS), sessions).await?;
        Ok(evidence)
    }

    /// Runs a query whose rows start with a gate and a version.
    async fn gather(
        &self,
        evidence: &mut Evidence,
        query: Statement,
        add: impl Fn(&mut GateEvidence, &mut Row) -> Result<(), StoreError>,
    ) -> Result<(), StoreError> {
        for mut row in self.search(query).await? {
            add(evidence.entry((row.text()?, row.text()?)).or_default(), &mut row)?;
        }
        Ok(())
    }

    /// For each gate, its fires in each hour that has any, by hours since the Unix epoch.
    pub async fn hourly_fires(&self) -> Result<BTreeMap<String, BTreeMap<i64, u64>>, StoreError> {
        let select = "SELECT o.gate, d.at / 3600000000, count(*) FROM outcomes o
                      JOIN decisions d ON d.id = o.decision WHERE o.fired = 1 GROUP BY 1, 2";
        let mut fires = BTreeMap::<_, BTreeMap<_, _>>::new();
        for mut row in self.search(Statement::new(select)).await? {
            fires.entry(row.text()?).or_default().insert(row.integer()?, count(&mut row)?);
        }
        Ok(fires)
    }
}
