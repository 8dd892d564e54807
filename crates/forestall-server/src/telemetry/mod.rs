//! What operators see of decisions: Prometheus metrics and OpenTelemetry spans.

mod destination;
mod exporter;
mod metrics;
mod observation;
mod otlp;
mod scrape;
mod span;
mod traceparent;

use std::sync::Arc;

use forestall_core::StatusDecision;
use forestall_runtime::{Admitted, Request};

use self::destination::Destination;
pub use self::exporter::Exporter;
use self::exporter::Queue;
use self::metrics::Metrics;
use self::observation::Observation;
pub(crate) use self::observation::Start;
pub(crate) use self::traceparent::TraceParent;

#[derive(Debug)]
pub struct Telemetry {
    metrics: Metrics,
    spans: Option<Queue>,
}

impl Telemetry {
    /// Exports spans if the `OTEL_*` variables ask for it, until the exporter is dropped.
    ///
    /// A proxy inherits those variables from its client, so bad ones do not keep it from starting.
    pub fn start() -> (Arc<Self>, Option<Exporter>) {
        let started = Destination::from_env().and_then(|to| to.map(Exporter::start).transpose());
        let started = started.inspect_err(|why| tracing::error!("no spans will be sent: {why}"));
        let (spans, exporter) = started.ok().flatten().unzip();
        (Arc::new(Self { metrics: Metrics::new(), spans }), exporter)
    }

    pub(crate) fn record_call(&self, start: Start, request: &Request, admitted: &Admitted) {
        if let Some(observation) = Observation::of_call(start, request, admitted) {
            self.record(&observation);
        }
    }

    pub(crate) fn record_status(
        &self,
        start: Start,
        decision: &StatusDecision,
        run: Option<&str>,
        id: Option<i64>,
    ) {
        self.record(&Observation::of_status(start, decision, run, id));
    }

    /// Never waits.
    fn record(&self, observation: &Observation<'_>) {
        self.metrics.record(observation);
        if let Some(queue) = &self.spans
            && observation.start.parent.is_none_or(|parent| parent.is_sampled)
        {
            queue.push(span::of(observation));
        }
    }
}
