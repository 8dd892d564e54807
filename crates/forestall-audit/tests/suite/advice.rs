//! The advice keeps its word although people look after every label.

use forestall_audit::advice::{Advice, Sample, advise};

const TRIALS: usize = 2000;
const LABELS: usize = 500;

/// In how many seeded trials `happens` holds after any label at all.
fn trials_in_which(precision: f64, happens: impl Fn(Sample) -> bool) -> usize {
    let mut random = fastrand::Rng::with_seed(1);
    let mut trial = || {
        let mut sample = Sample::default();
        (0..LABELS).any(|_| {
            sample = sample.with_label(random.f64() < precision);
            happens(sample)
        })
    };
    (0..TRIALS).filter(|_| trial()).count()
}

fn trials_advised(precision: f64, advice: Advice) -> usize {
    trials_in_which(precision, |sample| advise(sample, 0.9) == advice)
}

#[test]
fn the_interval_keeps_its_coverage_under_continuous_looking() {
    for precision in [0.05, 0.3, 0.5, 0.7, 0.9, 0.99] {
        let missed = trials_in_which(precision, |sample| sample.excludes(precision));
        println!("at {precision}, {missed} of {TRIALS} trials ever missed");
        assert!(missed <= TRIALS / 20, "{missed} misses at {precision}");
    }
}

#[test]
fn a_gate_of_70_percent_is_rarely_ready_at_90() {
    let ready = trials_advised(0.7, Advice::ReadyToEnforce);
    println!("{ready} of {TRIALS} trials were ever ready");
    assert!(ready < TRIALS / 20, "{ready}");
}

#[test]
fn reviews_settle_a_gate_that_is_far_from_the_threshold() {
    assert_eq!(trials_advised(0.7, Advice::LikelyWrong), TRIALS);
    assert_eq!(trials_advised(0.99, Advice::ReadyToEnforce), TRIALS);
}

#[test]
fn the_interval_is_what_is_not_excluded() {
    for (right, wrong) in [(0, 0), (5, 0), (0, 5), (11, 22), (900, 100)] {
        let sample = Sample::new(right, wrong);
        let [low, high] = sample.interval();
        for precision in (1..100).map(|percent| f64::from(percent) / 100.0) {
            assert_eq!(sample.excludes(precision), !(low..=high).contains(&precision));
        }
    }
}

#[test]
fn the_forecast_is_the_first_count_that_settles() {
    assert_eq!(Sample::default().labels_to_settle(0.9), Some(53));
    assert_eq!(advise(Sample::new(52, 0), 0.9), Advice::KeepWatching);
    assert_eq!(advise(Sample::new(53, 0), 0.9), Advice::ReadyToEnforce);
    assert_eq!(advise(Sample::new(0, 2), 0.9), Advice::LikelyWrong);
    assert_eq!(Sample::new(90, 10).labels_to_settle(0.9), None);
}
