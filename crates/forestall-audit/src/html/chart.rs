//! The charts, as inline SVG. Places are percentages, so a chart stretches and its text does not.

use askama::Template;
use askama::filters::HtmlSafe;

/// The range of a chart, whose ends are whole steps from zero.
#[derive(Clone, Copy, Debug)]
pub(super) struct Scale {
    low: f64,
    high: f64,
    step: f64,
}

/// A grid line.
struct Tick {
    place: f64,
    label: String,
    is_zero: bool,
}

impl Scale {
    /// From 0 to 100%.
    pub(super) const RATE: Self = Self { low: 0.0, high: 1.0, step: 0.25 };

    /// The tightest round scale that holds zero and all these fractions.
    pub(super) fn covering(values: impl Iterator<Item = f64>) -> Self {
        let (low, high) = values.fold((0.0, 0.01), |(low, high), at| (at.min(low), at.max(high)));
        let steps = [0.01, 0.02, 0.05, 0.1, 0.2];
        let step = steps.into_iter().find(|step| high - low <= 5.0 * step).unwrap_or(0.5);
        Self { low: (low / step).floor() * step, high: (high / step).ceil() * step, step }
    }

    pub(super) fn axis(self) -> Axis {
        Axis { scale: self }
    }

    pub(super) fn whisker(self, value: f64, interval: [f64; 2], tone: &'static str) -> Whisker {
        let [from, to] = interval.map(|end| self.place(end));
        Whisker { scale: self, dot: self.place(value), from, to, tone }
    }

    fn place(self, value: f64) -> f64 {
        hundredths(100.0 * (value - self.low) / (self.high - self.low))
    }

    fn ticks(self) -> impl Iterator<Item = Tick> {
        let values = (0..).map(move |steps| self.low + f64::from(steps) * self.step);
        values.take_while(move |value| *value < self.high + self.step / 2.0).map(move |value| {
            let is_zero = value.abs() < self.step / 2.0;
            let label = if is_zero { "0".to_owned() } else { format!("{:.0}", value * 100.0) };
            Tick { place: self.place(value), label: label.replace('-', "−"), is_zero }
        })
    }
}

fn hundredths(value: f64) -> f64 {
    (value * 100.0).round() / 100.0
}

/// An estimate as a dot, and its interval as a whisker.
#[derive(Debug, Template)]
#[template(path = "whisker.html")]
pub(super) struct Whisker {
    scale: Scale,
    dot: f64,
    from: f64,
    to: f64,
    /// The class that colours it.
    tone: &'static str,
}

/// The labels under a column of whiskers.
#[derive(Debug, Template)]
#[template(path = "axis.html")]
pub(super) struct Axis {
    scale: Scale,
}

/// pass^k against k, a line for each arm.
#[derive(Debug, Template)]
#[template(path = "curves.html")]
pub(super) struct Curves {
    scale: Scale,
    /// Each labelled k, and its place.
    labels: Vec<(usize, f64)>,
    lines: Vec<Vec<(f64, f64)>>,
}

impl Curves {
    const MOST_LABELS: usize = 10;

    pub(super) fn new(arms: &[&[f64]]) -> Self {
        let scale = Scale::covering(arms.iter().copied().flatten().copied());
        let longest = arms.iter().map(|rates| rates.len()).max().unwrap_or_default();
        let across = |k: usize| hundredths(100.0 * (k as f64 - 0.5) / longest as f64);
        let point = |(k, rate): (usize, &f64)| (across(k), hundredths(100.0 - scale.place(*rate)));
        let labelled = (1..=longest).step_by(longest.div_ceil(Self::MOST_LABELS).max(1));
        Self {
            scale,
            labels: labelled.map(|k| (k, across(k))).collect(),
            lines: arms.iter().map(|rates| (1..).zip(*rates).map(point).collect()).collect(),
        }
    }
}

/// The class that colours the arm at this position. The first colour is the baseline's alone.
pub(super) fn series(position: usize) -> String {
    const COLOURS: usize = 5;
    format!("series-{}", position.checked_sub(1).map_or(0, |later| 1 + later % COLOURS))
}

// Their own templates escape what they print.
impl HtmlSafe for Whisker {}
impl HtmlSafe for Axis {}
impl HtmlSafe for Curves {}
