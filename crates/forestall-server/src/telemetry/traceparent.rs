//! The caller's place in its trace, as W3C Trace Context writes it.

use axum::http::HeaderMap;

#[derive(Clone, Copy, Debug)]
pub(crate) struct TraceParent {
    pub(super) trace_id: u128,
    pub(super) span_id: u64,
    pub(super) is_sampled: bool,
}

impl TraceParent {
    /// The header, and the key in MCP's `_meta`.
    pub(crate) const KEY: &str = "traceparent";

    pub(crate) fn in_headers(headers: &HeaderMap) -> Option<Self> {
        Self::parse(headers.get(Self::KEY)?.to_str().ok()?)
    }

    /// The standard has a malformed value ignored, and lets later versions add fields.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let mut fields = text.split('-');
        let mut hex = |digits| {
            let field = fields.next().filter(|field| field.len() == digits)?;
            let is_hex = field.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
            u128::from_str_radix(field, 16).ok().filter(|_| is_hex)
        };
        let (version, trace_id, span_id, flags) = (hex(2)?, hex(32)?, hex(16)?, hex(2)?);
        let fits_version = version != 0xff && (version > 0 || fields.next().is_none());
        (fits_version && trace_id != 0 && span_id != 0).then_some(Self {
            trace_id,
            span_id: span_id.try_into().ok()?,
            is_sampled: flags & 1 == 1,
        })
    }
}
