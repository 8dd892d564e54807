//! The outcomes of one arm, by task.

use std::collections::{BTreeMap, BTreeSet};

use super::report::ArmSummary;

/// One configuration of a benchmark, as it was really run.
#[derive(Clone, Debug)]
pub struct Arm {
    pub(super) name: String,
    /// Ordered, so that no sum depends on the order of a file's lines.
    pub(super) tasks: BTreeMap<String, Outcomes>,
    /// Whether any trial says if a gate fired.
    pub(super) records_fires: bool,
    /// How many trials were left out for having no reward.
    pub(super) unscored: usize,
}

/// The trials of one task, of which there is at least one.
#[derive(Clone, Debug, Default)]
pub(super) struct Outcomes {
    pub(super) trials: usize,
    pub(super) successes: usize,
    /// Whether a gate fired in any trial.
    pub(super) fired: bool,
    pub(super) gates: BTreeSet<String>,
    /// The values of each measure, from the trials that have it.
    pub(super) measures: BTreeMap<String, Vec<f64>>,
}

impl Arm {
    pub(super) fn summary(&self) -> ArmSummary {
        let tasks = self.tasks.len();
        let trials = self.tasks.values().map(|task| task.trials);
        let mut sums = vec![0.0; trials.clone().min().unwrap_or(0)];
        for task in self.tasks.values() {
            sums.iter_mut().zip(task.pass_k()).for_each(|(sum, pass)| *sum += pass);
        }
        let pass_k = sums.into_iter().map(|sum| sum / tasks as f64).collect();
        ArmSummary { name: self.name.clone(), tasks, trials: trials.sum(), pass_k }
    }
}

impl Outcomes {
    pub(super) fn rate(&self) -> f64 {
        self.successes as f64 / self.trials as f64
    }

    pub(super) fn measure(&self, name: &str) -> Option<f64> {
        let values = self.measures.get(name)?;
        Some(values.iter().sum::<f64>() / values.len() as f64)
    }

    /// C(c,k)/C(n,k) from k = 1, as a running product, which cannot overflow.
    fn pass_k(&self) -> impl Iterator<Item = f64> {
        (0..self.trials).scan(1.0, |chance, drawn| {
            *chance *= self.successes.saturating_sub(drawn) as f64 / (self.trials - drawn) as f64;
            Some(*chance)
        })
    }
}
