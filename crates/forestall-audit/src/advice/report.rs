//! The report on gates in production, as people and programs read it.

use forestall_core::{Mode, Timestamp};
use forestall_store::{AfterRejection, Endings, LabelCounts};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Which gates deserve to be enforced. It advises; only the policy file changes a mode.
#[derive(Debug, Serialize, JsonSchema)]
#[schemars(rename = "Report")]
pub struct AdviceReport {
    /// The precision that a gate must be shown to have.
    pub threshold: f64,
    /// When the first period of each gate's `fires_over_time` starts.
    #[schemars(with = "String")]
    pub periods_start: Timestamp,
    /// The length of a period.
    pub period_hours: i64,
    /// The current version of each gate.
    pub gates: Vec<GateReport>,
}

/// The evidence on one version of one gate, and what follows from it.
#[derive(Debug, Serialize, JsonSchema)]
pub struct GateReport {
    /// The gate's name. The status gate's is `status`.
    pub name: String,
    /// A hash of its logic. Labels and counts belong to this version alone.
    pub version: String,
    /// What it is for, if the policy is known and says.
    pub description: Option<String>,
    /// Its mode, if the policy is known.
    pub mode: Option<Mode>,
    /// The share of sessions in which a trial enforces it.
    pub enforce_percent: Option<u8>,
    /// What to do with it.
    pub advice: Advice,
    /// Why, in words.
    pub why: String,
    /// While it is being watched, about how many more reviews would settle it.
    pub reviews_needed: Option<u64>,
    /// What else deserves a look.
    pub flags: Vec<Flag>,
    /// The decisions in which it ran.
    pub decisions: u64,
    /// Those in which it blocked or warned.
    pub fires: u64,
    /// Those in which it had an evaluation error.
    pub errors: u64,
    /// Its fires in each period, of any version.
    pub fires_over_time: Vec<u64>,
    /// Reviewers' labels.
    pub labels: LabelCounts,
    /// The share of sampled labels that say "right".
    pub precision: Option<f64>,
    /// A 95% interval for it, valid however often it is looked at.
    pub precision_ci: [f64; 2],
    /// What agents did after its rejections.
    pub next: AfterRejection,
    /// How the sessions in which it blocked ended.
    pub endings: Endings,
    /// Its trial, once sessions of one have ended.
    pub trial: Option<Trial>,
}

/// What to do with a gate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Advice {
    /// Its precision is shown to be above the threshold.
    ReadyToEnforce,
    /// The evidence does not settle it.
    KeepWatching,
    /// Its precision is shown to be below the threshold.
    LikelyWrong,
}

/// Something about a gate that deserves a look.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Flag {
    /// `errors`, `never_fires`, `reject_storm` or `trial_harm`.
    pub kind: &'static str,
    /// The same in words.
    pub message: String,
}

/// The sessions in which a gate fired, by the group that its trial put them in.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Trial {
    /// Those in which it was enforced.
    pub enforced: Endings,
    /// Those in which it only warned.
    pub warned: Endings,
    /// The share that ended well when enforced, less the share when warned.
    pub delta: Option<f64>,
    /// Newcombe's 95% interval for that. It holds for one look, at a size fixed beforehand.
    pub ci: Option<[f64; 2]>,
}
