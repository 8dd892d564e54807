//! The caller's place in its trace, as W3C Trace Context writes it.

use std::collections::HashMap;

use axum::http::HeaderMap;
use opentelemetry::Context;
use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::{SpanContext, SpanId, TraceContextExt, TraceFlags, TraceId, TraceState};
use opentelemetry_sdk::propagation::TraceContextPropagator;

/// The digits of the version, the trace, the parent and the flags.
const FIELD_LENGTHS: [usize; 4] = [2, 32, 16, 2];

#[derive(Clone, Copy, Debug)]
pub(crate) struct TraceParent {
    trace_id: TraceId,
    span_id: SpanId,
    flags: TraceFlags,
}

impl TraceParent {
    /// The header, and the key in MCP's `_meta`.
    pub(crate) const KEY: &str = "traceparent";

    pub(crate) fn in_headers(headers: &HeaderMap) -> Option<Self> {
        Self::parse(headers.get(Self::KEY)?.to_str().ok()?)
    }

    /// The standard has a malformed value ignored.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        // The propagator would pad an id that was cut short, and so join a trace that nobody has.
        if !text.split('-').map(str::len).take(FIELD_LENGTHS.len()).eq(FIELD_LENGTHS) {
            return None;
        }
        let carrier = HashMap::from([(Self::KEY.to_owned(), text.to_owned())]);
        let context = TraceContextPropagator::new().extract(&carrier);
        let span = context.span();
        let parent = span.span_context();
        parent.is_valid().then(|| Self {
            trace_id: parent.trace_id(),
            span_id: parent.span_id(),
            flags: parent.trace_flags(),
        })
    }

    pub(super) fn context(self) -> Context {
        let is_remote = true;
        let parent =
            SpanContext::new(self.trace_id, self.span_id, self.flags, is_remote, TraceState::NONE);
        Context::new().with_remote_span_context(parent)
    }
}
