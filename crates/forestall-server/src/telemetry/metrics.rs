//! Counters and histograms. Every label is a fixed word or a name from the policy, so no agent can
//! add a series.

use prometheus_client::encoding::text;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::{Metric, Registry};

use super::Observation;

/// From a decision in memory to a lookup that times out.
const BUCKET_SECONDS: [f64; 15] = [
    0.000_25, 0.000_5, 0.001, 0.002_5, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0,
    10.0,
];

type Labels = Vec<(&'static str, String)>;
type Counters = Family<Labels, Counter>;
type Histograms = Family<Labels, Histogram>;

#[derive(Debug)]
pub(super) struct Metrics {
    registry: Registry,
    decisions: Counters,
    decision_time: Histograms,
    gate_verdicts: Counters,
    gate_errors: Counters,
    gate_time: Histograms,
    lookup_time: Histograms,
}

impl Metrics {
    pub(super) fn new() -> Self {
        let mut registry = Registry::with_prefix("forestall");
        let mut counters = |name, help| register(&mut registry, name, help, Counters::default());
        let decisions = counters("decisions", "Decisions, by verdict");
        let gate_verdicts = counters("gate_verdicts", "Each gate's own verdicts");
        let gate_errors = counters("gate_errors", "Evaluation errors");
        let mut histograms = |name, help| {
            let family = Histograms::new_with_constructor(|| Histogram::new(BUCKET_SECONDS));
            register(&mut registry, name, help, family)
        };
        let decision_time = histograms("decision_seconds", "Time to a stored decision");
        let gate_time = histograms("gate_decision_seconds", "Time of a gate's decisions");
        let lookup_time = histograms("lookup_seconds", "Time of a live lookup");
        Self {
            registry,
            decisions,
            decision_time,
            gate_verdicts,
            gate_errors,
            gate_time,
            lookup_time,
        }
    }

    pub(super) fn record(&self, observation: &Observation<'_>) {
        let kind = ("kind", observation.subject.kind());
        let seconds = observation.duration.as_secs_f64();
        let verdict = ("verdict", observation.verdict.as_str());
        self.decisions.get_or_create(&labels([kind, verdict])).inc();
        self.decision_time.get_or_create(&labels([kind])).observe(seconds);
        for &(gate, verdict) in &observation.gates {
            let gate = ("gate", gate);
            let verdict = ("verdict", verdict.as_str());
            self.gate_verdicts.get_or_create(&labels([kind, gate, verdict])).inc();
            self.gate_time.get_or_create(&labels([kind, gate])).observe(seconds);
        }
        for &gate in &observation.errors {
            self.gate_errors.get_or_create(&labels([kind, ("gate", gate)])).inc();
        }
        for (lookup, time) in observation.lookup_times {
            let lookup = labels([("lookup", lookup)]);
            self.lookup_time.get_or_create(&lookup).observe(time.as_secs_f64());
        }
    }

    pub(super) fn to_text(&self) -> Result<String, std::fmt::Error> {
        let mut page = String::new();
        text::encode(&mut page, &self.registry)?;
        Ok(page)
    }
}

fn register<M: Metric + Clone>(registry: &mut Registry, name: &str, help: &str, metric: M) -> M {
    registry.register(name, help, metric.clone());
    metric
}

fn labels<const N: usize>(pairs: [(&'static str, &str); N]) -> Labels {
    pairs.map(|(name, value)| (name, value.to_owned())).into()
}
