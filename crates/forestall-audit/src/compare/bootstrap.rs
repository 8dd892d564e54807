//! The paired bootstrap over tasks.

use super::report::Estimate;

pub(super) const RESAMPLES: usize = 20_000;

/// How many resamples lie beyond each end of a 95% interval.
const TAIL: usize = RESAMPLES / 40;

/// A mean nearer to zero than this is a tie that rounding has hidden.
const TIE: f64 = 1e-12;

/// The mean of `changes`, one for each task, with its uncertainty. `None` if there are no tasks.
///
/// Each estimate starts from `seed` afresh, so adding an arm changes no other arm's figures.
pub(super) fn estimate(changes: impl Iterator<Item = f64>, seed: u64) -> Option<Estimate> {
    let changes = sorted(changes);
    let tasks = changes.len();
    if tasks == 0 {
        return None;
    }
    let mut generator = SplitMix64(seed);
    let resample = |_| mean((0..tasks).filter_map(|_| generator.choose(&changes)), tasks);
    let means = sorted((0..RESAMPLES).map(resample));
    let at_most_zero = means.partition_point(|&mean| mean <= 0.0);
    let at_least_zero = RESAMPLES - means.partition_point(|&mean| mean < 0.0);
    // The added one keeps a finite number of resamples from claiming a P of zero.
    let one_sided = (at_most_zero.min(at_least_zero) + 1) as f64 / (RESAMPLES + 1) as f64;
    Some(Estimate {
        tasks,
        delta: mean(changes.into_iter(), tasks),
        ci: [*means.get(TAIL)?, *means.get(RESAMPLES - 1 - TAIL)?],
        p: (2.0 * one_sided).min(1.0),
    })
}

fn sorted(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values
}

fn mean(values: impl Iterator<Item = f64>, count: usize) -> f64 {
    let mean = values.sum::<f64>() / count as f64;
    if mean.abs() < TIE { 0.0 } else { mean }
}

/// Written out here so that no dependency's release can change what a seed gives.
struct SplitMix64(u64);

impl SplitMix64 {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    fn choose(&mut self, values: &[f64]) -> Option<f64> {
        let scaled = (u128::from(self.next()) * values.len() as u128) >> 64;
        values.get(usize::try_from(scaled).ok()?).copied()
    }
}
