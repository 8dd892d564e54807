//! Where spans go, from OpenTelemetry's standard variables. Their values may hold credentials, so
//! no error quotes them.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;
use reqwest::Url;
use reqwest::header::HeaderMap;

use super::otlp::KeyValue;

pub(super) struct Destination {
    pub(super) url: Url,
    pub(super) headers: HeaderMap,
    pub(super) resource: Vec<KeyValue>,
}

impl Destination {
    /// `None` unless an endpoint is set: unlike OpenTelemetry's SDKs, this has no default one.
    pub(super) fn from_env() -> Result<Option<Self>, String> {
        let is_off = says("OTEL_SDK_DISABLED", "true") || says("OTEL_TRACES_EXPORTER", "none");
        let endpoint = variable("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT").or_else(|| {
            let base = variable("OTEL_EXPORTER_OTLP_ENDPOINT")?;
            Some(format!("{}/v1/traces", base.trim_end_matches('/')))
        });
        let Some(endpoint) = endpoint.filter(|_| !is_off) else { return Ok(None) };
        if otlp_variable("PROTOCOL").is_some_and(|name| name.eq_ignore_ascii_case("grpc")) {
            return Err("the OTLP protocol must be `http/protobuf`, not `grpc`".to_owned());
        }
        let url = Url::parse(&endpoint).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        Ok(Some(Self {
            url: url.ok_or("the OTLP endpoint must be an `http` or `https` URL")?,
            headers: headers().ok_or("the OTLP headers must be `name=value,name=value`")?,
            resource: resource()
                .ok_or("`OTEL_RESOURCE_ATTRIBUTES` must be `key=value,key=value`")?,
        }))
    }
}

fn headers() -> Option<HeaderMap> {
    let pairs = pairs(&otlp_variable("HEADERS").unwrap_or_default())?;
    pairs.into_iter().map(|(name, value)| Some((name.parse().ok()?, value.parse().ok()?))).collect()
}

fn resource() -> Option<Vec<KeyValue>> {
    let mut pairs = pairs(&variable("OTEL_RESOURCE_ATTRIBUTES").unwrap_or_default())?;
    let service = pairs.entry("service.name".to_owned()).or_insert_with(|| "forestall".to_owned());
    if let Some(name) = variable("OTEL_SERVICE_NAME") {
        *service = name;
    }
    Some(pairs.iter().map(|(key, value)| KeyValue::text(key, value)).collect())
}

fn pairs(list: &str) -> Option<BTreeMap<String, String>> {
    let decode = |text: &str| percent_decode_str(text.trim()).decode_utf8_lossy().into_owned();
    let pair = |item: &str| item.split_once('=').map(|(key, value)| (decode(key), decode(value)));
    list.split(',').filter(|item| !item.trim().is_empty()).map(pair).collect()
}

/// The setting for traces, or else the one for every signal.
fn otlp_variable(setting: &str) -> Option<String> {
    variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{setting}"))
        .or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{setting}")))
}

fn says(name: &str, word: &str) -> bool {
    variable(name).is_some_and(|value| value.eq_ignore_ascii_case(word))
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
