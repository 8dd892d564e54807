//! Where alerts go, and the request that each kind of receiver takes.

use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use forestall_core::Timestamp;
use forestall_core::policy::fingerprint;
use forestall_store::Delivery;
use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, RequestBuilder, Url};
use ring::hmac;
use serde_json::json;

use super::notice::{Kind, Notice};
use super::slack;

/// The least that Standard Webhooks allows.
const MIN_SECRET_BYTES: usize = 24;

#[derive(Clone)]
pub struct Destination {
    pub(super) url: Url,
    format: Format,
}

#[derive(Clone)]
enum Format {
    /// As <https://www.standardwebhooks.com> has it, signed with each of these keys.
    Standard(Vec<hmac::Key>),
    Slack,
}

/// A URL may be a secret too, so no message quotes one.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum DestinationError {
    #[error("a webhook's URL must start with `https://` or `http://`")]
    Url,
    #[error(
        "a webhook needs a secret of 24 bytes or more in base64; \
         `export FORESTALL_WEBHOOK_SECRET=whsec_$(openssl rand -base64 32)` makes one"
    )]
    Secret,
}

impl Destination {
    /// `secrets` has spaces between them. There are two while one replaces the other.
    pub fn webhook(url: &str, secrets: &str) -> Result<Self, DestinationError> {
        let key = |secret: &str| {
            let bytes = BASE64_STANDARD.decode(secret.trim_start_matches("whsec_")).ok()?;
            (bytes.len() >= MIN_SECRET_BYTES).then(|| hmac::Key::new(hmac::HMAC_SHA256, &bytes))
        };
        let keys: Option<Vec<_>> = secrets.split_whitespace().map(key).collect();
        let keys = keys.filter(|keys| !keys.is_empty()).ok_or(DestinationError::Secret)?;
        Self::new(url, Format::Standard(keys))
    }

    pub fn slack(url: &str) -> Result<Self, DestinationError> {
        Self::new(url, Format::Slack)
    }

    fn new(url: &str, format: Format) -> Result<Self, DestinationError> {
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        Ok(Self { url: url.ok_or(DestinationError::Url)?, format })
    }

    /// What the store knows it by.
    pub(super) fn id(&self) -> String {
        fingerprint(&format!("{} {}", self.name(), self.url))
    }

    /// What the log calls it.
    pub(super) fn name(&self) -> &'static str {
        match self.format {
            Format::Standard(_) => "webhook",
            Format::Slack => "Slack",
        }
    }

    /// How many alerts one message stands for. Slack's only counts those that it does not show.
    pub(super) fn group_size(&self) -> u32 {
        match self.format {
            Format::Standard(_) => 100,
            Format::Slack => 5000,
        }
    }

    /// `None` for a kind of alert that only a later release knows.
    pub(super) fn request(
        &self,
        client: &Client,
        delivery: &Delivery,
        page: &str,
    ) -> Option<RequestBuilder> {
        let kind = Kind::named(&delivery.kind)?;
        let notices = delivery.alerts.iter().map(|alert| {
            let notice: Notice = serde_json::from_value(alert.clone()).ok()?;
            Some(Notice { url: Some(kind.url(page, notice.decision)), ..notice })
        });
        let notices: Vec<_> = notices.collect::<Option<_>>()?;
        let request = client.post(self.url.clone()).header(CONTENT_TYPE, "application/json");
        let Format::Standard(keys) = &self.format else {
            return Some(request.body(slack::body(kind, &notices, page).to_string()));
        };
        let data = json!({"alerts": notices});
        let body = json!({"type": kind.name(), "timestamp": delivery.raised_at, "data": data});
        Some(signed(request, keys, &delivery.id, body.to_string()))
    }
}

fn signed(request: RequestBuilder, keys: &[hmac::Key], id: &str, body: String) -> RequestBuilder {
    let id = format!("msg_{id}");
    let now = Timestamp::now().as_second();
    let content = format!("{id}.{now}.{body}");
    let sign = |key| format!("v1,{}", BASE64_STANDARD.encode(hmac::sign(key, content.as_bytes())));
    request
        .header("webhook-id", id)
        .header("webhook-timestamp", now)
        .header("webhook-signature", keys.iter().map(sign).collect::<Vec<_>>().join(" "))
        .body(body)
}

impl fmt::Debug for Destination {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.name())
    }
}
