//! What a comparison found. Rates and their differences are fractions of 1.

use serde::Serialize;

/// Statistics over the arms of a benchmark. It holds nothing of their configuration.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Comparison {
    /// Every arm, the baseline first.
    pub arms: Vec<ArmSummary>,
    /// Each later arm against the baseline.
    pub differences: Vec<Difference>,
    /// Each leave-one-out arm against its whole arm.
    pub removals: Vec<Removal>,
    /// What the trials record besides success, by measure and then by arm.
    pub measures: Vec<Measure>,
    /// How many resamples stand behind each interval.
    pub resamples: usize,
    /// What they were drawn from.
    pub seed: u64,
    /// What a reader should know before trusting the figures.
    pub warnings: Vec<String>,
}

/// One arm on its own.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ArmSummary {
    /// The name that it was given.
    pub name: String,
    /// How many tasks it attempted.
    pub tasks: usize,
    /// How many trials it has over all tasks.
    pub trials: usize,
    /// pass^k, from k = 1 to the fewest trials that any task has.
    pub pass_k: Vec<f64>,
}

/// An arm against the baseline.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Difference {
    /// The arm's name.
    pub arm: String,
    /// Its pass^1 less the baseline's.
    #[serde(flatten)]
    pub overall: Estimate,
    /// The same over the tasks where a gate fired. `None` if there are none.
    pub fired: Option<Estimate>,
    /// The same over the other tasks. `None` if there are none, or the arm records no fires.
    pub not_fired: Option<Estimate>,
    /// The tasks where a gate fired and the arm did worse, the greatest loss first.
    pub lost_ground: Vec<LostTask>,
}

/// One measure in one arm.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Measure {
    /// The measure's name.
    pub name: String,
    /// The arm's name.
    pub arm: String,
    /// How many of its tasks have the measure.
    pub tasks: usize,
    /// The mean over those tasks.
    pub mean: f64,
    /// Its change from the first arm that has it, over the tasks that have it in both.
    pub change: Option<Estimate>,
}

/// A change in pass^1 or in a measure, by a paired bootstrap over tasks.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Estimate {
    /// How many tasks it is over.
    pub tasks: usize,
    /// The mean of their changes.
    pub delta: f64,
    /// Its 95% percentile interval.
    pub ci: [f64; 2],
    /// The two-sided P value for no change.
    pub p: f64,
}

impl Estimate {
    /// With fewer tasks than this, a percentile bootstrap is far too sure of itself.
    pub(crate) const ENOUGH_TASKS: usize = 10;

    /// Whether it is over enough tasks for its interval and P to support a claim.
    pub fn has_enough_tasks(&self) -> bool {
        self.tasks >= Self::ENOUGH_TASKS
    }
}

/// A task where a gate fired and the success rate fell.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LostTask {
    /// The task's id.
    pub task: String,
    /// Its success rate in the baseline.
    pub baseline: f64,
    /// Its success rate in the arm.
    pub rate: f64,
    /// The gates that fired, if the results name them.
    pub gates: Vec<String>,
}

/// What leaving one gate out changed.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Removal {
    /// The gate.
    pub gate: String,
    /// The arm that ran without it.
    pub arm: String,
    /// The arm that ran with every gate.
    pub whole: String,
    /// The pass^1 of `arm` less that of `whole`: negative where the gate helped.
    #[serde(flatten)]
    pub change: Estimate,
}
