//! The figures of a report, counted the plain and slow way: from every decision, each time.

use std::time::Duration;

use forestall_core::Timestamp;
use forestall_store::{Endings, Evidence, GateEvidence, Store};

use crate::raw_sql;

const TOTALS: &str = "
    SELECT gate, version, count(*), sum(fired), sum(errored), max(decision) FROM outcomes GROUP BY 1, 2";

const LABELS: &str = "
    SELECT gate, version, sampled, judgement, count(*) FROM labels
    WHERE judgement IS NOT NULL GROUP BY 1, 2, 3, 4";

const AFTER_REJECTION: &str = "
    SELECT o.gate, o.version, CASE
        WHEN n.id IS NULL AND s.succeeded IS NULL AND s.active_at > $SILENT_SINCE THEN 'open'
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

const SESSIONS: &str = "
    SELECT gate, version, trial, mode, count(succeeded), coalesce(sum(succeeded), 0),
        count(CASE WHEN blocks >= 5 THEN 1 END)
    FROM (SELECT o.gate, o.version, o.trial, o.mode, max(s.succeeded) AS succeeded,
              count(CASE WHEN d.verdict IN ('reject', 'escalate') THEN 1 END) AS blocks
          FROM outcomes o JOIN decisions d ON d.id = o.decision
          JOIN sessions s ON s.kind = d.kind AND s.id = d.session
          WHERE o.fired = 1 GROUP BY o.gate, o.version, o.trial, o.mode, s.kind, s.id) AS each_session
    GROUP BY 1, 2, 3, 4";

const HOURS: &str = "
    SELECT o.gate, d.at / 3600000000, count(*) FROM outcomes o
    JOIN decisions d ON d.id = o.decision WHERE o.fired = 1 GROUP BY 1, 2";

/// Checks what `store` says against the tables at `location`, and gives it.
pub(crate) async fn checked(store: &Store, location: &str, now: Timestamp, case: &str) -> Evidence {
    let summarised = reported_part(store.evidence(now).await.unwrap());
    assert_eq!(summarised, reported_part(recount(location, now).await), "{case}");
    summarised
}

/// A report shows the last 30 days, and asks when the first fire was.
fn reported_part(mut evidence: Evidence) -> Evidence {
    let hours = || evidence.hourly_fires.values().flat_map(|hours| hours.keys().copied());
    let first = hours().min().unwrap_or_default();
    let last = hours().max().unwrap_or_default();
    evidence.hourly_fires.retain(|_, hours| {
        hours.retain(|hour, _| *hour == first || *hour >= last - 31 * 24);
        !hours.is_empty()
    });
    evidence
}

async fn recount(location: &str, now: Timestamp) -> Evidence {
    let silent_since = (now - Duration::from_mins(10)).as_microsecond().to_string();
    let after_rejection = AFTER_REJECTION.replace("$SILENT_SINCE", &silent_since);
    let queries = [TOTALS, LABELS, &after_rejection, SESSIONS, HOURS];
    let mut results = raw_sql::select(location, &queries).await;
    let mut evidence = Evidence::default();
    for row in results.pop().unwrap() {
        let hours = evidence.hourly_fires.entry(row[0].clone()).or_default();
        hours.insert(row[1].parse().unwrap(), count(&row[2]));
    }
    let readers = [read_totals, read_labels, read_after_rejection, read_sessions];
    for (rows, read) in results.into_iter().zip(readers) {
        for row in rows {
            read(evidence.gates.entry((row[0].clone(), row[1].clone())).or_default(), &row[2..]);
        }
    }
    evidence
}

fn count(text: &str) -> u64 {
    text.parse().unwrap()
}

fn read_totals(gate: &mut GateEvidence, row: &[String]) {
    gate.decisions = count(&row[0]);
    gate.fires = count(&row[1]);
    gate.errors = count(&row[2]);
    gate.last_decision = row[3].parse().unwrap();
}

fn read_labels(gate: &mut GateEvidence, row: &[String]) {
    *match (&*row[0], &*row[1]) {
        ("0", _) => &mut gate.labels.hand_picked,
        (_, "\"right\"") => &mut gate.labels.right,
        (_, "\"wrong\"") => &mut gate.labels.wrong,
        _ => &mut gate.labels.unsure,
    } += count(&row[2]);
}

fn read_after_rejection(gate: &mut GateEvidence, row: &[String]) {
    *match &*row[0] {
        "corrected" => &mut gate.next.corrected,
        "repeated" => &mut gate.next.repeated,
        "varied" => &mut gate.next.varied,
        "gave_up" => &mut gate.next.gave_up,
        "capped" => &mut gate.next.capped,
        _ => &mut gate.next.open,
    } = count(&row[1]);
}

fn read_sessions(gate: &mut GateEvidence, row: &[String]) {
    let is_trial = row[0] == "1";
    let is_enforced = row[1] == "enforce";
    let endings = Endings { sessions: count(&row[2]), ended_well: count(&row[3]) };
    if is_enforced {
        gate.blocked.sessions += endings.sessions;
        gate.blocked.ended_well += endings.ended_well;
        gate.storms += count(&row[4]);
    }
    if is_trial && is_enforced {
        gate.trial_enforced = endings;
    } else if is_trial {
        gate.trial_warned = endings;
    }
}
