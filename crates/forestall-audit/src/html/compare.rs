//! The page of a comparison.

use askama::Template;

use super::chart::{Curves, Scale, Whisker, series};
use super::figures::{p_value, points, points_between};
use crate::compare::{Comparison, Estimate};
use crate::wording::{counted, percent};

/// A comparison, which displays as an HTML page.
#[derive(Debug, Template)]
#[template(path = "compare.html")]
pub struct ComparisonPage<'a> {
    report: &'a Comparison,
    /// One scale for every interval, so that they can be compared by eye.
    scale: Scale,
}

impl<'a> ComparisonPage<'a> {
    /// Lays the report out.
    pub fn new(report: &'a Comparison) -> Self {
        let lifts = report.differences.iter();
        let lifts = lifts.flat_map(|arm| [Some(arm.overall), arm.fired, arm.not_fired]).flatten();
        let estimates = lifts.chain(report.removals.iter().map(|removal| removal.change));
        Self { report, scale: Scale::covering(estimates.flat_map(|estimate| estimate.ci)) }
    }

    /// What the first arm after the baseline shows.
    fn headline(&self) -> String {
        let Some(baseline) = self.report.arms.first() else { return String::new() };
        let Some(difference) = self.report.differences.first() else {
            let rate = baseline.pass_k.first().copied().unwrap_or_default();
            return format!("{} succeeds in {} of trials", baseline.name, percent(rate));
        };
        let arm = &difference.arm;
        let baseline = &baseline.name;
        let size = difference.overall.delta.abs() * 100.0;
        match difference.overall.ci {
            _ if !difference.overall.has_enough_tasks() => {
                format!("Too few tasks to compare “{arm}” with “{baseline}”")
            }
            [low, _] if low > 0.0 => format!("“{arm}” beats “{baseline}” by {size:.1} points"),
            [_, high] if high < 0.0 => format!("“{arm}” trails “{baseline}” by {size:.1} points"),
            _ => format!("No clear difference between “{arm}” and “{baseline}”"),
        }
    }

    fn greatest_k(&self) -> usize {
        self.report.arms.iter().map(|arm| arm.pass_k.len()).max().unwrap_or_default()
    }

    fn curves(&self) -> Curves {
        Curves::new(&self.report.arms.iter().map(|arm| arm.pass_k.as_slice()).collect::<Vec<_>>())
    }

    /// Red marks what does harm, as in an audit: an arm that loses, or a gate whose removal gains.
    fn whisker(&self, estimate: &Estimate, is_removal: bool) -> Whisker {
        if !estimate.has_enough_tasks() {
            return self.scale.whisker(estimate.delta, [estimate.delta; 2], "note");
        }
        let [low, high] = estimate.ci;
        let tone = if low <= 0.0 && high >= 0.0 {
            "note"
        } else if (low > 0.0) == is_removal {
            "bad"
        } else {
            ""
        };
        self.scale.whisker(estimate.delta, estimate.ci, tone)
    }
}
