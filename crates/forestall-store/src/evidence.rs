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
    pub next: AfterRejection,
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
const AFTER_REJECTION: &str = "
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

impl GateEvidence {
    fn read_totals(&mut self, row: &mut Row) -> Result<(), StoreError> {
        self.decisions = count(row)?;
        self.fires = count(row)?;
        self.errors = count(row)?;
        self.last_decision = row.integer()?;
        Ok(())
    }

    fn read_fires(&mut self, row: &mut Row) -> Result<(), StoreError> {
        self.fires = count(row)?;
        Ok(())
    }

    fn read_labels(&mut self, row: &mut Row) -> Result<(), StoreError> {
        let is_sampled = row.integer()? != 0;
        let tally = match row.json()? {
            _ if !is_sampled => &mut self.labels.hand_picked,
            Judgement::Right => &mut self.labels.right,
            Judgement::Wrong => &mut self.labels.wrong,
            Judgement::Unsure => &mut self.labels.unsure,
        };
        *tally += count(row)?;
        Ok(())
    }

    fn read_after_rejection(&mut self, row: &mut Row) -> Result<(), StoreError> {
        let tally = match row.text()?.as_str() {
            "corrected" => &mut self.next.corrected,
            "repeated" => &mut self.next.repeated,
            "varied" => &mut self.next.varied,
            "gave_up" => &mut self.next.gave_up,
            "capped" => &mut self.next.capped,
            _ => &mut self.next.open,
        };
        *tally = count(row)?;
        Ok(())
    }

    fn read_sessions(&mut self, row: &mut Row) -> Result<(), StoreError> {
        let is_trial = row.integer()? == 1;
        let is_enforced = row.text()? == "enforce";
        let endings = Endings { sessions: count(row)?, ended_well: count(row)? };
        if is_enforced {
            self.blocked.sessions += endings.sessions;
            self.blocked.ended_well += endings.ended_well;
            self.storms += count(row)?;
        }
        if is_trial && is_enforced {
            self.trial_enforced = endings;
        } else if is_trial {
            self.trial_warned = endings;
        }
        Ok(())
    }
}

fn count(row: &mut Row) -> Result<u64, StoreError> {
    row.integer().map(i64::unsigned_abs)
}

impl Store {
    /// The fires and the labels alone. An index holds them, so it can be asked after every review.
    pub async fn review_evidence(&self) -> Result<Evidence, StoreError> {
        self.update_versions().await?;
        let mut evidence = Evidence::new();
        self.gather(&mut evidence, Statement::new(LABELS), GateEvidence::read_labels).await?;
        self.gather(&mut evidence, Statement::new(FIRES), GateEvidence::read_fires).await?;
        Ok(evidence)
    }

    pub async fn evidence(&self, now: Timestamp) -> Result<Evidence, StoreError> {
        self.update_versions().await?;
        let silent_since = now.checked_sub(SILENCE).unwrap_or(now);
        let after_rejection = Statement::new(AFTER_REJECTION).bind(silent_since);
        let sessions = Statement::new(SESSIONS).bind(STORM_BLOCKS);
        let mut evidence = Evidence::new();
        self.gather(&mut evidence, Statement::new(LABELS), GateEvidence::read_labels).await?;
        self.gather(&mut evidence, Statement::new(TOTALS), GateEvidence::read_totals).await?;
        self.gather(&mut evidence, after_rejection, GateEvidence::read_after_rejection).await?;
        self.gather(&mut evidence, sessions, GateEvidence::read_sessions).await?;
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
