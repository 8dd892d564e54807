//! What operators see of decisions: Prometheus metrics and OpenTelemetry spans.

mod collector;
mod exporter;
mod metrics;
mod observation;
mod scrape;
mod settings;
mod span;
mod traceparent;

use std::sync::Arc;

use forestall_core::StatusDecision;
use forestall_runtime::{Admitted, Request};
use opentelemetry_sdk::trace::SdkTracer;

pub use self::exporter::Exporter;
use self::metrics::Metrics;
use self::observation::Observation;
pub(crate) use self::observation::Start;
use self::settings::Settings;
pub(crate) use self::traceparent::TraceParent;

#[derive(Debug)]
pub struct Telemetry {
    metrics: Metrics,
    tracer: Option<SdkTracer>,
}

impl Telemetry {
    /// Exports spans if the `OTEL_*` variables ask for it, until the exporter is dropped.
    ///
    /// A proxy inherits those variables from its client, so bad ones do not keep it from starting.
    pub fn start() -> (Arc<Self>, Option<Exporter>) {
        let started = Settings::from_env().and_then(|found| found.map(Exporter::start).transpose());
        let exporter = started.unwrap_or_else(|why| {
            tracing::error!("no spans will be sent: {why}");
            None
        });
        let tracer = exporter.as_ref().map(Exporter::tracer);
        (Arc::new(Self { metrics: Metrics::new(), tracer }), exporter)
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
        if let Some(tracer) = &self.tracer {
            span::record(tracer, observation);
        }
    }
}
