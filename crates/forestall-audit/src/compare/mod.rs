//! Statistics over the arms of a benchmark.
//!
//! `results` reads an [`Arm`], this module pairs arms task by task, and `bootstrap` says how sure
//! each difference is.

mod arm;
mod bootstrap;
mod report;
mod results;

use std::collections::BTreeSet;

pub use self::arm::Arm;
use self::arm::Outcomes;
use self::bootstrap::{RESAMPLES, estimate};
pub use self::report::{ArmSummary, Comparison, Difference, Estimate, LostTask, Measure, Removal};
pub use self::results::TrialError;

/// Results that cannot be read or compared.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each variant's message describes it")]
pub enum CompareError {
    #[error("cannot read `{file}`: {why}")]
    Unreadable { file: String, why: String },
    #[error("{file}:{line}: {why}")]
    Trial { file: String, line: usize, why: TrialError },
    #[error("the arm `{0}` has no scored trials")]
    Empty(String),
    #[error("two arms are named `{0}`")]
    RepeatedName(String),
    #[error("the arms' tasks differ: {0}; run those tasks, or leave them out with `--skip-tasks`")]
    TasksDiffer(String),
}

/// Compares `arms`, of which the first is the baseline, on all tasks but `skip_tasks`.
pub fn compare(
    mut arms: Vec<Arm>,
    skip_tasks: &[String],
    seed: u64,
) -> Result<Comparison, CompareError> {
    let mut warnings = skip(&mut arms, skip_tasks);
    let arms = arms.as_slice();
    warnings.extend(arms.iter().filter_map(unscored_warning));
    ensure_comparable(arms)?;
    let mut comparison = Comparison {
        arms: arms.iter().map(Arm::summary).collect(),
        differences: Vec::new(),
        removals: Vec::new(),
        measures: measures(arms, seed),
        resamples: RESAMPLES,
        seed,
        warnings,
    };
    let Some((baseline, others)) = arms.split_first() else { return Ok(comparison) };
    comparison.differences.extend(others.iter().filter_map(|arm| difference(baseline, arm, seed)));
    add_removals(&mut comparison, arms);
    comparison.warnings.extend(few_tasks_warning(&comparison.differences));
    Ok(comparison)
}

/// Compares each arm that leaves a gate out with its whole arm: the one that its name gives, or
/// else the last whole one before it.
fn add_removals(comparison: &mut Comparison, arms: &[Arm]) {
    let mut last_whole = None;
    for arm in arms.iter().skip(1) {
        let (whole, gate) = if let Some(gate) = arm.name.strip_prefix("without-") {
            (last_whole, gate)
        } else if let Some((whole, gate)) = arm.name.rsplit_once("-without-") {
            (arms.iter().find(|arm| arm.name == whole), gate)
        } else {
            last_whole = Some(arm);
            continue;
        };
        match whole {
            Some(whole) => comparison.removals.extend(removal(whole, arm, gate, comparison.seed)),
            None => comparison.warnings.push(format!(
                "`{}` has no whole arm, so it is compared with the baseline only",
                arm.name
            )),
        }
    }
}

/// Takes `tasks` out of every arm, and gives a warning for each that none has.
fn skip(arms: &mut [Arm], tasks: &[String]) -> Vec<String> {
    let unknown = tasks.iter().filter(|&task| arms.iter().all(|arm| !arm.tasks.contains_key(task)));
    let warnings =
        unknown.map(|task| format!("`--skip-tasks`: no arm has the task `{task}`")).collect();
    for arm in arms {
        arm.tasks.retain(|task, _| !tasks.contains(task));
    }
    warnings
}

/// Every arm has the same tasks, so one warning serves for all.
fn few_tasks_warning(differences: &[Difference]) -> Option<String> {
    let overall = differences.first()?.overall;
    let tasks = overall.tasks;
    let enough = Estimate::ENOUGH_TASKS;
    (!overall.has_enough_tasks()).then(|| {
        format!(
            "too few tasks to claim a difference: that takes {enough}, and the arms have {tasks}"
        )
    })
}

fn ensure_comparable(arms: &[Arm]) -> Result<(), CompareError> {
    let mut names = BTreeSet::new();
    for arm in arms {
        if !names.insert(&arm.name) {
            return Err(CompareError::RepeatedName(arm.name.clone()));
        }
        if arm.tasks.is_empty() {
            return Err(CompareError::Empty(arm.name.clone()));
        }
    }
    let tasks: BTreeSet<_> = arms.iter().flat_map(|arm| arm.tasks.keys()).collect();
    let gap = |arm: &Arm| {
        let lacked = tasks.iter().filter(|&&task| !arm.tasks.contains_key(task));
        let lacked: Vec<_> = lacked.map(|task| format!("`{task}`")).collect();
        (!lacked.is_empty()).then(|| format!("`{}` lacks {}", arm.name, lacked.join(", ")))
    };
    let gaps: Vec<_> = arms.iter().filter_map(gap).collect();
    if gaps.is_empty() { Ok(()) } else { Err(CompareError::TasksDiffer(gaps.join("; "))) }
}

fn unscored_warning(Arm { name, unscored, .. }: &Arm) -> Option<String> {
    (*unscored > 0).then(|| format!("`{name}`: left out {unscored} of its trials for no reward"))
}

/// One task in two arms.
struct Pair<'a> {
    task: &'a str,
    before: &'a Outcomes,
    after: &'a Outcomes,
}

impl Pair<'_> {
    fn change(&self) -> f64 {
        self.after.rate() - self.before.rate()
    }
}

fn pairs<'a>(before: &'a Arm, after: &'a Arm) -> impl Iterator<Item = Pair<'a>> {
    let pair = |(task, before): (&'a String, _)| {
        Some(Pair { task, before, after: after.tasks.get(task)? })
    };
    before.tasks.iter().filter_map(pair)
}

fn difference(baseline: &Arm, arm: &Arm, seed: u64) -> Option<Difference> {
    let (fired, quiet): (Vec<_>, Vec<_>) = pairs(baseline, arm).partition(|pair| pair.after.fired);
    let split = |pairs: &[Pair<'_>]| {
        arm.records_fires.then(|| estimate(pairs.iter().map(Pair::change), seed)).flatten()
    };
    let mut lost: Vec<_> = fired.iter().filter(|pair| pair.change() < 0.0).collect();
    lost.sort_by(|one, other| one.change().total_cmp(&other.change()));
    let lost_task = |pair: &Pair<'_>| LostTask {
        task: pair.task.to_owned(),
        baseline: pair.before.rate(),
        rate: pair.after.rate(),
        gates: pair.after.gates.iter().cloned().collect(),
    };
    Some(Difference {
        arm: arm.name.clone(),
        overall: estimate(fired.iter().chain(&quiet).map(Pair::change), seed)?,
        fired: split(&fired),
        not_fired: split(&quiet),
        lost_ground: lost.into_iter().map(lost_task).collect(),
    })
}

fn removal(whole: &Arm, arm: &Arm, gate: &str, seed: u64) -> Option<Removal> {
    Some(Removal {
        gate: gate.to_owned(),
        arm: arm.name.clone(),
        whole: whole.name.clone(),
        change: estimate(pairs(whole, arm).map(|pair| pair.change()), seed)?,
    })
}

fn measures(arms: &[Arm], seed: u64) -> Vec<Measure> {
    let tasks = arms.iter().flat_map(|arm| arm.tasks.values());
    let names: BTreeSet<_> = tasks.flat_map(|task| task.measures.keys()).collect();
    let mut measures = Vec::new();
    for name in names {
        let mut first = None;
        for arm in arms {
            let values: Vec<_> = arm.tasks.values().filter_map(|task| task.measure(name)).collect();
            if values.is_empty() {
                continue;
            }
            let change = |it: Pair<'_>| Some(it.after.measure(name)? - it.before.measure(name)?);
            measures.push(Measure {
                name: name.clone(),
                arm: arm.name.clone(),
                tasks: values.len(),
                mean: values.iter().sum::<f64>() / values.len() as f64,
                change: first
                    .and_then(|first| estimate(pairs(first, arm).filter_map(change), seed)),
            });
            first.get_or_insert(arm);
        }
    }
    measures
}
