//! Which gates deserve to be enforced, from the decision store alone and with no ground truth.

mod precision;
mod report;

use std::collections::BTreeMap;

use forestall_core::status::STATUS_GATE;
use forestall_core::{Mode, Policy, StatusGate, Timestamp};
use forestall_store::{Endings, Evidence, GateEvidence, STORM_BLOCKS, Store, StoreError};

pub use self::precision::Sample;
pub use self::report::{Advice, Flag, GateReport, Report, Trial};
use crate::interval::wilson;
use crate::wording::percent;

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
        let mut by_age: Vec<_> = evidence.iter().collect();
        by_age.sort_by_key(|(_, gate)| gate.last_decision);
        let versions: BTreeMap<_, _> = by_age.into_iter().map(|(key, _)| key.clone()).collect();
        versions
            .into_iter()
            .map(|(name, version)| Self { name, version, ..Self::default() })
            .collect()
    }

    fn evidence(&self, all: &Evidence) -> GateEvidence {
        all.get(&(self.name.clone(), self.version.clone())).cloned().unwrap_or_default()
    }
}

/// Reports on `subjects`, or else on every gate in the store.
pub async fn report(
    store: &Store,
    subjects: Option<Vec<Subject>>,
    threshold: f64,
    now: Timestamp,
) -> Result<Report, StoreError> {
    let (evidence, fires) = (store.evidence(now).await?, store.hourly_fires().await?);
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
        judge(&subject.evidence(&evidence), subject, over_time, threshold)
    });
    let periods_start = Timestamp::from_second(first * 3600).unwrap_or(now);
    Ok(Report { threshold, periods_start, period_hours, gates: gates.collect() })
}

/// The next objection to review, with its gate: drawn at random from the gate that is least
/// certain, or from the one named. Doubt is counted in objections, as the width of a gate's interval
/// times its fires, since a gate does harm each time that it fires. Settled gates come last.
pub async fn next_review(
    store: &Store,
    subjects: Vec<Subject>,
    only: Option<&str>,
    threshold: f64,
) -> Result<Option<(i64, String)>, StoreError> {
    let evidence = store.review_evidence().await?;
    let wanted =
        subjects.into_iter().filter(|subject| only.is_none_or(|name| name == subject.name));
    let mut ranked: Vec<_> = wanted
        .map(|subject| {
            let GateEvidence { labels, fires, .. } = subject.evidence(&evidence);
            let sample = Sample::new(labels.right, labels.wrong);
            let [low, high] = sample.interval();
            (sample.excludes(threshold), (high - low) * fires as f64, subject)
        })
        .filter(|(_, doubt, _)| *doubt > 0.0)
        .collect();
    ranked.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
    for (.., subject) in ranked {
        if let Some(decision) = store.draw(&subject.name, &subject.version).await? {
            return Ok(Some((decision, subject.name)));
        }
    }
    Ok(None)
}

/// What a sample says against a threshold.
pub fn advise(sample: Sample, threshold: f64) -> Advice {
    match sample.estimate().filter(|_| sample.excludes(threshold)) {
        Some(precision) if precision > threshold => Advice::ReadyToEnforce,
        Some(_) => Advice::LikelyWrong,
        None => Advice::KeepWatching,
    }
}

fn judge(
    evidence: &GateEvidence,
    subject: Subject,
    fires_over_time: Vec<u64>,
    threshold: f64,
) -> GateReport {
    let labels = evidence.labels;
    let sample = Sample::new(labels.right, labels.wrong);
    let (interval, trial) = (sample.interval(), trial(evidence));
    let harms = trial.as_ref().and_then(|trial| trial.ci).is_some_and(|[_, high]| high < 0.0);
    let by_reviews = advise(sample, threshold);
    let reviews_needed =
        sample.labels_to_settle(threshold).filter(|_| by_reviews == Advice::KeepWatching);
    let [low, high, bar] = [interval[0], interval[1], threshold].map(percent);
    let so_far = format!(
        "{} of {} sampled objections were right",
        labels.right,
        labels.right + labels.wrong
    );
    let (advice, why) = match (by_reviews, reviews_needed) {
        (Advice::LikelyWrong, _) => {
            (by_reviews, format!("{so_far}: its precision is at most {high}, below {bar}."))
        }
        (Advice::ReadyToEnforce, _) if harms => (
            Advice::KeepWatching,
            format!("{so_far}, but sessions end worse where it is enforced."),
        ),
        (Advice::ReadyToEnforce, _) => {
            (by_reviews, format!("{so_far}: its precision is at least {low}, above {bar}."))
        }
        _ if evidence.fires == 0 => {
            (by_reviews, "It has not fired, so there is nothing to review.".to_owned())
        }
        (_, Some(1)) if sample.estimate().is_none() => (
            by_reviews,
            "Nothing is reviewed yet. One review would settle it, if it is right.".to_owned(),
        ),
        (_, Some(1)) => {
            (by_reviews, format!("{so_far}. One more review like these would settle it."))
        }
        (_, Some(more)) if sample.estimate().is_none() => (
            by_reviews,
            format!(
                "Nothing is reviewed yet. About {more} reviews would settle it, if all are right."
            ),
        ),
        (_, Some(more)) => {
            (by_reviews, format!("{so_far}. About {more} more reviews like these would settle it."))
        }
        (_, None) => {
            (by_reviews, format!("{so_far}, which is too near {bar} for reviews to settle."))
        }
    };
    GateReport {
        flags: flags(evidence, subject.mode, harms),
        name: subject.name,
        version: subject.version,
        description: subject.description,
        mode: subject.mode,
        enforce_percent: subject.enforce_percent,
        advice,
        why,
        reviews_needed,
        decisions: evidence.decisions,
        fires: evidence.fires,
        errors: evidence.errors,
        fires_over_time,
        labels,
        precision: sample.estimate(),
        precision_ci: interval,
        next: evidence.next,
        endings: evidence.blocked,
        trial,
    }
}

fn flags(evidence: &GateEvidence, mode: Option<Mode>, harms: bool) -> Vec<Flag> {
    let GateEvidence { decisions, fires, errors, storms, .. } = *evidence;
    let silent = if decisions == 0 {
        "No call has reached it.".to_owned()
    } else {
        format!("It has never fired. Decisions: {decisions}.")
    };
    let all = [
        (
            errors > 0,
            "errors",
            format!("It could not be evaluated in {errors} of {decisions} decisions."),
        ),
        (fires == 0 && mode != Some(Mode::Off), "never_fires", silent),
        (
            storms > 0,
            "reject_storm",
            format!("Sessions in which it blocked {STORM_BLOCKS} times or more: {storms}."),
        ),
        (
            harms,
            "trial_harm",
            "In its trial, sessions end well less often where it is enforced.".to_owned(),
        ),
    ];
    all.into_iter()
        .filter(|(is_raised, ..)| *is_raised)
        .map(|(_, kind, message)| Flag { kind, message })
        .collect()
}

fn trial(evidence: &GateEvidence) -> Option<Trial> {
    let (enforced, warned) = (evidence.trial_enforced, evidence.trial_warned);
    let rate = |group: Endings| {
        let [low, high] =
            wilson(group.ended_well.try_into().ok()?, group.sessions.try_into().ok()?)?;
        let share = group.ended_well as f64 / group.sessions as f64;
        Some((share, share - low, high - share))
    };
    let (delta, ci) = rate(enforced)
        .zip(rate(warned))
        .map(|((ours, below, above), (theirs, their_below, their_above))| {
            let difference = ours - theirs;
            (
                difference,
                [difference - below.hypot(their_above), difference + above.hypot(their_below)],
            )
        })
        .unzip();
    (enforced.sessions + warned.sessions > 0).then_some(Trial { enforced, warned, delta, ci })
}
