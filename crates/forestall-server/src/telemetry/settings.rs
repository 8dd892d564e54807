//! Where spans go, from OpenTelemetry's standard variables.
//!
//! The library reads these too, but it sends to `localhost` when no endpoint is set, cannot be
//! turned off, skips a malformed header in silence, and quotes a bad URL with its password.

use std::collections::BTreeMap;

use opentelemetry::KeyValue;
use opentelemetry_sdk::Resource;
use percent_encoding::percent_decode_str;
use reqwest::Url;
use reqwest::header::HeaderMap;

pub(super) struct Settings {
    pub(super) url: Url,
    pub(super) headers: HeaderMap,
    pub(super) resource: Resource,
}

/// The variables may hold credentials, so no message quotes them.
#[derive(Debug, thiserror::Error)]
pub(super) enum SetupError {
    #[error("the OTLP protocol must be `http/protobuf`, not `grpc`")]
    Grpc,
    #[error("the OTLP endpoint must be an `http` or `https` URL")]
    Endpoint,
    #[error("the OTLP headers must be `name=value,name=value`")]
    Headers,
    #[error("`OTEL_RESOURCE_ATTRIBUTES` must be `key=value,key=value`")]
    Resource,
    #[error("{}", forestall_net::root_cause(.0))]
    Client(#[from] reqwest::Error),
}

impl Settings {
    /// `None` if spans are turned off, or no endpoint is set.
    pub(super) fn from_env() -> Result<Option<Self>, SetupError> {
        if is_set_to("OTEL_SDK_DISABLED", "true") || is_set_to("OTEL_TRACES_EXPORTER", "none") {
            return Ok(None);
        }
        let Some(endpoint) = endpoint() else { return Ok(None) };
        if otlp_variable("PROTOCOL").is_some_and(|name| name.eq_ignore_ascii_case("grpc")) {
            return Err(SetupError::Grpc);
        }
        let url = Url::parse(&endpoint).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        Ok(Some(Self {
            url: url.ok_or(SetupError::Endpoint)?,
            headers: headers().ok_or(SetupError::Headers)?,
            resource: resource().ok_or(SetupError::Resource)?,
        }))
    }
}

fn endpoint() -> Option<String> {
    variable("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT").or_else(|| {
        let base = variable("OTEL_EXPORTER_OTLP_ENDPOINT")?;
        Some(format!("{}/v1/traces", base.trim_end_matches('/')))
    })
}

fn headers() -> Option<HeaderMap> {
    let pairs = pairs(&otlp_variable("HEADERS").unwrap_or_default())?;
    pairs.into_iter().map(|(name, value)| Some((name.parse().ok()?, value.parse().ok()?))).collect()
}

fn resource() -> Option<Resource> {
    let mut pairs = pairs(&variable("OTEL_RESOURCE_ATTRIBUTES").unwrap_or_default())?;
    let service = pairs.entry("service.name".to_owned()).or_insert_with(|| "forestall".to_owned());
    if let Some(name) = variable("OTEL_SERVICE_NAME") {
        *service = name;
    }
    let attributes = pairs.into_iter().map(|(key, value)| KeyValue::new(key, value));
    Some(Resource::builder_empty().with_attributes(attributes).build())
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

fn is_set_to(name: &str, word: &str) -> bool {
    variable(name).is_some_and(|value| value.eq_ignore_ascii_case(word))
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
