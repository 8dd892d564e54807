//! Whether sessions end better where a gate is enforced than where it only warns.

use forestall_store::{Endings, GateEvidence};

use super::Trial;
use crate::interval::wilson;

/// The share of a group that ended well, and how far its interval reaches to each side.
struct Rate {
    share: f64,
    below: f64,
    above: f64,
}

impl Rate {
    fn of(group: Endings) -> Option<Self> {
        let [low, high] =
            wilson(group.ended_well.try_into().ok()?, group.sessions.try_into().ok()?)?;
        let share = group.ended_well as f64 / group.sessions as f64;
        Some(Self { share, below: share - low, above: high - share })
    }
}

impl Trial {
    pub(super) fn of(evidence: &GateEvidence) -> Option<Self> {
        let enforced = evidence.trial_enforced;
        let warned = evidence.trial_warned;
        let mut trial = Self { enforced, warned, delta: None, ci: None };
        if let Some((enforced, warned)) = Rate::of(enforced).zip(Rate::of(warned)) {
            let delta = enforced.share - warned.share;
            let low = delta - enforced.below.hypot(warned.above);
            let high = delta + enforced.above.hypot(warned.below);
            trial.delta = Some(delta);
            trial.ci = Some([low, high]);
        }
        (enforced.sessions + warned.sessions > 0).then_some(trial)
    }

    pub(super) fn shows_harm(&self) -> bool {
        self.ci.is_some_and(|[_, high]| high < 0.0)
    }
}
