//! An interval for precision that stays valid although people look after every label.
//!
//! An ordinary 95% interval, looked at again and again, will sooner or later exclude the truth.
//! This is a confidence sequence (Robbins, 1970): it keeps each precision under which the labels are
//! at least a twentieth as likely as under a Jeffreys mixture of all precisions. Under the true one
//! that ratio is a martingale, so by Ville's inequality it ever leaves with probability at most 5%.

/// The odds at which a precision is ruled out: 1 / 5%.
const ODDS: f64 = 20.0;
/// Past this, a gate is too near the threshold for reviews to settle.
const MOST_REVIEWS: u64 = 5000;

/// Labels drawn at random, and their likelihood under the mixture.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sample {
    right: f64,
    wrong: f64,
    log_mixture: f64,
}

impl Sample {
    /// The order of the labels does not matter.
    pub fn new(right: u64, wrong: u64) -> Self {
        let labels = (0..right).map(|_| true).chain((0..wrong).map(|_| false));
        labels.fold(Self::default(), Self::with_label)
    }

    /// The sample after one more label.
    #[must_use]
    pub fn with_label(mut self, is_right: bool) -> Self {
        let total = self.right + self.wrong;
        let alike = if is_right { &mut self.right } else { &mut self.wrong };
        self.log_mixture += ((*alike + 0.5) / (total + 1.0)).ln();
        *alike += 1.0;
        self
    }

    /// The share of labels that say "right", if there are any.
    pub fn estimate(self) -> Option<f64> {
        let total = self.right + self.wrong;
        (total > 0.0).then(|| self.right / total)
    }

    /// Whether the labels rule this precision out.
    pub fn excludes(self, precision: f64) -> bool {
        let term = |count: f64, chance: f64| if count > 0.0 { count * chance.ln() } else { 0.0 };
        self.log_mixture - term(self.right, precision) - term(self.wrong, 1.0 - precision)
            >= ODDS.ln()
    }

    /// The lowest and the highest precision that are not ruled out.
    pub fn interval(self) -> [f64; 2] {
        [0.0, 1.0].map(|mut outside| {
            let mut inside = self.estimate().unwrap_or(0.5);
            for _ in 0..40 {
                let middle = f64::midpoint(inside, outside);
                *(if self.excludes(middle) { &mut outside } else { &mut inside }) = middle;
            }
            outside
        })
    }

    /// How many more labels would rule `threshold` out, if they came in the same proportion. With
    /// none yet, they are taken to be right.
    pub fn labels_to_settle(self, threshold: f64) -> Option<u64> {
        let share = self.estimate().unwrap_or(1.0);
        let mut sample = self;
        (0..=MOST_REVIEWS).find(|_| {
            let is_settled = sample.excludes(threshold);
            sample = sample
                .with_label(sample.right + 0.5 <= share * (sample.right + sample.wrong + 1.0));
            is_settled
        })
    }
}
