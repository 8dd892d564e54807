//! Sends spans in batches from a thread of its own. A slow collector costs spans, never time.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use opentelemetry::InstrumentationScope;
use opentelemetry::trace::TracerProvider;
use opentelemetry_otlp::{RetryPolicy, WithExportConfig, WithHttpConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::trace::{
    BatchConfigBuilder, BatchSpanProcessor, SdkTracer, SdkTracerProvider, SpanData, SpanExporter,
    SpanLimits,
};

use super::collector::Collector;
use super::settings::{Settings, SetupError};

const MAX_QUEUED: usize = 8192;
const MAX_BATCH: usize = 512;
/// How long a batch that is not full waits for more spans.
const BATCH_DELAY: Duration = Duration::from_millis(500);
/// Bounds each request, and the time within which a retry may start.
const EXPORT_TIMEOUT: Duration = Duration::from_secs(10);
const FLUSH_TIMEOUT: Duration = Duration::from_secs(2);

/// Dropping it sends the spans that are still queued.
#[derive(Debug)]
pub struct Exporter {
    provider: SdkTracerProvider,
}

impl Exporter {
    pub(super) fn start(settings: Settings) -> Result<Self, SetupError> {
        let Settings { url, headers, resource } = settings;
        let collector = Arc::new(Collector::new(url.clone(), headers, EXPORT_TIMEOUT)?);
        let otlp = opentelemetry_otlp::SpanExporter::builder()
            .with_http()
            .with_endpoint(url)
            .with_shared_http_client(Arc::clone(&collector) as _)
            .with_timeout(EXPORT_TIMEOUT)
            .with_retry_policy(RetryPolicy::recommended())
            .build()
            // Only the endpoint can be at fault, and the library's message quotes it.
            .map_err(|_| SetupError::Endpoint)?;
        let exporter = LoggingExporter { otlp, collector, is_failing: AtomicBool::new(false) };
        let batching = BatchConfigBuilder::default()
            .with_max_queue_size(MAX_QUEUED)
            .with_max_export_batch_size(MAX_BATCH)
            .with_scheduled_delay(BATCH_DELAY)
            .build();
        let provider = SdkTracerProvider::builder()
            .with_span_processor(BatchSpanProcessor::new(exporter, batching))
            // The policy bounds the events, and each is worth keeping.
            .with_span_limits(SpanLimits { max_events_per_span: u32::MAX, ..SpanLimits::default() })
            .with_resource(resource)
            .build();
        Ok(Self { provider })
    }

    pub(super) fn tracer(&self) -> SdkTracer {
        let scope = InstrumentationScope::builder("forestall");
        self.provider.tracer_with_scope(scope.with_version(env!("CARGO_PKG_VERSION")).build())
    }
}

impl Drop for Exporter {
    fn drop(&mut self) {
        if self.provider.shutdown_with_timeout(FLUSH_TIMEOUT).is_err() {
            tracing::warn!("the last spans were lost: the collector is too slow");
        }
    }
}

/// Logs when an outage starts and when it ends.
#[derive(Debug)]
struct LoggingExporter {
    otlp: opentelemetry_otlp::SpanExporter,
    collector: Arc<Collector>,
    is_failing: AtomicBool,
}

impl SpanExporter for LoggingExporter {
    /// Returns no error, since the batch processor would log one for every batch of an outage.
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        let sent = self.otlp.export(batch).await;
        let failure = self.collector.take_failure();
        let was_failing = self.is_failing.swap(sent.is_err(), Ordering::Relaxed);
        match sent {
            Err(why) if !was_failing => {
                let why = failure.unwrap_or_else(|| why.to_string());
                tracing::warn!("spans are being lost: {why}");
            }
            Ok(()) if was_failing => tracing::info!("the collector takes spans again"),
            _ => {}
        }
        Ok(())
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.otlp.set_resource(resource);
    }
}
