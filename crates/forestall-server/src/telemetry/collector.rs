//! The HTTP client that the OTLP exporter sends with.
//!
//! The library's own would report a refused connection and a bad certificate alike, as a "network
//! error", and would ignore a user and password in the URL.

use std::mem::ManuallyDrop;
use std::sync::Mutex;
use std::time::Duration;

use forestall_core::mutex::locked;
use forestall_net::http::client_builder;
use forestall_net::root_cause;
use opentelemetry_http::{Bytes, HttpClient, HttpError, Request, Response};
use reqwest::Url;
use reqwest::blocking::{Client, ClientBuilder};
use reqwest::header::HeaderMap;

#[derive(Debug)]
pub(super) struct Collector {
    /// Dropping it would hold up the exit for as long as a host name is being resolved.
    client: ManuallyDrop<Client>,
    url: Url,
    last_failure: Mutex<Option<String>>,
}

impl Collector {
    pub(super) fn new(url: Url, headers: HeaderMap, timeout: Duration) -> reqwest::Result<Self> {
        let builder = ClientBuilder::from(client_builder(&url));
        let client = builder.default_headers(headers).timeout(timeout).build()?;
        Ok(Self { client: ManuallyDrop::new(client), url, last_failure: Mutex::default() })
    }

    /// Why the latest request failed, in words that hold nothing of the URL or the headers.
    pub(super) fn take_failure(&self) -> Option<String> {
        locked(&self.last_failure).take()
    }
}

#[async_trait::async_trait]
impl HttpClient for Collector {
    /// Blocks, which is safe on the thread that the batch processor keeps for exports.
    async fn send_bytes(&self, request: Request<Bytes>) -> Result<Response<Bytes>, HttpError> {
        let (head, body) = request.into_parts();
        let request = self.client.post(self.url.clone()).headers(head.headers).body(body);
        let sent = request.send().map_err(reqwest::Error::without_url);
        *locked(&self.last_failure) = match &sent {
            Ok(answer) if answer.status().is_success() => None,
            Ok(answer) => Some(format!("the collector answered {}", answer.status())),
            Err(why) => Some(root_cause(why)),
        };
        // The status and `Retry-After` decide on a retry. Nothing needs the body.
        let answer = sent?;
        let mut response = Response::new(Bytes::new());
        *response.status_mut() = answer.status();
        response.headers_mut().clone_from(answer.headers());
        Ok(response)
    }
}
