//! The advice on one gate, with its reason and its flags.

use forestall_core::Mode;
use forestall_store::{GateEvidence, LabelCounts, STORM_BLOCKS};

use super::{Advice, Flag, GateReport, Sample, Subject, Trial};
use crate::wording::percent;

/// What a sample says against a threshold.
pub fn advise(sample: Sample, threshold: f64) -> Advice {
    match sample.estimate().filter(|_| sample.excludes(threshold)) {
        Some(precision) if precision > threshold => Advice::ReadyToEnforce,
        Some(_) => Advice::LikelyWrong,
        None => Advice::KeepWatching,
    }
}

pub(super) fn gate_report(
    evidence: &GateEvidence,
    subject: Subject,
    fires_over_time: Vec<u64>,
    threshold: f64,
) -> GateReport {
    let labels = evidence.labels;
    let sample = Sample::new(labels.right, labels.wrong);
    let interval = sample.interval();
    let trial = Trial::of(evidence);
    let harms = trial.as_ref().is_some_and(Trial::shows_harm);
    let by_reviews = advise(sample, threshold);
    let reviews_needed =
        sample.labels_to_settle(threshold).filter(|_| by_reviews == Advice::KeepWatching);
    let [low, high] = interval.map(percent);
    let bar = percent(threshold);
    let so_far = reviews_so_far(labels);
    let (advice, why) = match by_reviews {
        Advice::LikelyWrong => {
            (by_reviews, format!("{so_far}: its precision is at most {high}, below {bar}."))
        }
        Advice::ReadyToEnforce if harms => (
            Advice::KeepWatching,
            format!("{so_far}, but sessions end worse where it is enforced."),
        ),
        Advice::ReadyToEnforce => {
            (by_reviews, format!("{so_far}: its precision is at least {low}, above {bar}."))
        }
        Advice::KeepWatching => (by_reviews, why_unsettled(evidence, reviews_needed, &bar)),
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

fn reviews_so_far(LabelCounts { right, wrong, .. }: LabelCounts) -> String {
    format!("{right} of {} sampled objections were right", right + wrong)
}

fn why_unsettled(evidence: &GateEvidence, reviews_needed: Option<u64>, bar: &str) -> String {
    if evidence.fires == 0 {
        return "It has not fired, so there is nothing to review.".to_owned();
    }
    let so_far = reviews_so_far(evidence.labels);
    let is_unreviewed = evidence.labels.right + evidence.labels.wrong == 0;
    match reviews_needed {
        Some(1) if is_unreviewed => {
            "Nothing is reviewed yet. One review would settle it, if it is right.".to_owned()
        }
        Some(1) => format!("{so_far}. One more review like these would settle it."),
        Some(more) if is_unreviewed => format!(
            "Nothing is reviewed yet. About {more} reviews would settle it, if all are right."
        ),
        Some(more) => format!("{so_far}. About {more} more reviews like these would settle it."),
        None => format!("{so_far}, which is too near {bar} for reviews to settle."),
    }
}

fn flags(evidence: &GateEvidence, mode: Option<Mode>, harms: bool) -> Vec<Flag> {
    let GateEvidence { decisions, fires, errors, storms, .. } = *evidence;
    let mut flags = Vec::new();
    if errors > 0 {
        let message = format!("It could not be evaluated in {errors} of {decisions} decisions.");
        flags.push(Flag { kind: "errors", message });
    }
    if fires == 0 && mode != Some(Mode::Off) {
        let message = match decisions {
            0 => "No call has reached it.".to_owned(),
            _ => format!("It has never fired. Decisions: {decisions}."),
        };
        flags.push(Flag { kind: "never_fires", message });
    }
    if storms > 0 {
        let message =
            format!("Sessions in which it blocked {STORM_BLOCKS} times or more: {storms}.");
        flags.push(Flag { kind: "reject_storm", message });
    }
    if harms {
        let message = "In its trial, sessions end well less often where it is enforced.".to_owned();
        flags.push(Flag { kind: "trial_harm", message });
    }
    flags
}
