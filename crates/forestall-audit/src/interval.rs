//! Confidence intervals of proportions.

/// The normal distribution's 97.5th percentile.
const Z: f64 = 1.959_963_984_540_054;

/// The 95% Wilson score interval, which stays sound for few trials and for rates of 0 or 1.
/// There is none for no trials.
pub fn wilson(successes: usize, trials: usize) -> Option<[f64; 2]> {
    let failures = trials.checked_sub(successes).filter(|_| trials > 0)?;
    Some([lower_bound(successes, failures), 1.0 - lower_bound(failures, successes)])
}

fn lower_bound(successes: usize, failures: usize) -> f64 {
    if successes == 0 {
        return 0.0;
    }
    let successes = successes as f64;
    let failures = failures as f64;
    let trials = successes + failures;
    let spread = Z * (successes * failures / trials + Z * Z / 4.0).sqrt();
    (successes + Z * Z / 2.0 - spread) / (trials + Z * Z)
}
