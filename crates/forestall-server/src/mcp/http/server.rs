//! The upstream server, and how a client's request is addressed to it.

use std::str::FromStr;

use axum::body::Bytes;
use axum::http::header::{ACCEPT_ENCODING, CONTENT_LENGTH, EXPECT, HOST, LOCATION, ORIGIN};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderValue, Method};
use forestall_mcp::http::client_for;
use reqwest::{Response, Url};

use super::headers;

/// The URL of a server's MCP endpoint.
#[derive(Clone, Debug)]
pub struct Endpoint(Url);

impl FromStr for Endpoint {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        url.map(Self).ok_or("give a URL that starts with `http://` or `https://`")
    }
}

impl Endpoint {
    /// The URL without its credentials, which may change while the server stays the same.
    pub fn address(&self) -> String {
        let url = &self.0;
        format!(
            "{}{}?{}",
            url.origin().ascii_serialization(),
            url.path(),
            url.query().unwrap_or_default()
        )
    }
}

pub(super) struct Server {
    endpoint: Url,
    client: reqwest::Client,
}

/// One client request's way to the server.
pub(super) struct Route {
    client: reqwest::Client,
    url: Url,
    pub(super) method: Method,
    pub(super) headers: HeaderMap,
    pub(super) is_endpoint: bool,
}

impl Server {
    pub(super) fn new(Endpoint(endpoint): Endpoint) -> reqwest::Result<Self> {
        Ok(Self { client: client_for(&endpoint)?, endpoint })
    }

    pub(super) fn path(&self) -> &str {
        self.endpoint.path()
    }

    /// The request keeps its path, and never chooses the host.
    pub(super) fn route(&self, request: &Parts) -> Route {
        let mut url = self.endpoint.clone();
        url.set_path(request.uri.path());
        let is_endpoint = url.path().trim_end_matches('/') == self.path().trim_end_matches('/');
        let queries = [self.endpoint.query().filter(|_| is_endpoint), request.uri.query()];
        let query = queries.into_iter().flatten().collect::<Vec<_>>().join("&");
        url.set_query(Some(query.as_str()).filter(|query| !query.is_empty()));

        let mut headers = headers::end_to_end(&request.headers);
        // A request from our own origin is one from the server's own, as its checks see it.
        let own = headers::text(&headers, HOST.as_str()).map(|host| format!("http://{host}"));
        if own.is_some_and(|own| headers.get(ORIGIN).is_some_and(|origin| *origin == own))
            && let Ok(origin) = url.origin().ascii_serialization().try_into()
        {
            headers.insert(ORIGIN, origin);
        }
        for name in [HOST, CONTENT_LENGTH, EXPECT] {
            headers.remove(name);
        }
        headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        Route {
            client: self.client.clone(),
            url,
            method: request.method.clone(),
            headers,
            is_endpoint,
        }
    }
}

impl Route {
    pub(super) async fn send(
        &self,
        method: Method,
        headers: HeaderMap,
        body: Bytes,
    ) -> reqwest::Result<Response> {
        self.client.request(method, self.url.clone()).headers(headers).body(body).send().await
    }

    /// A response's headers for the client. A redirect must not lead it around the proxy.
    pub(super) fn headers_of(&self, response: &Response) -> HeaderMap {
        let mut headers = headers::end_to_end(response.headers());
        let target = headers.get(LOCATION).and_then(|to| self.url.join(to.to_str().ok()?).ok());
        if let Some(target) = target.filter(|target| target.authority() == self.url.authority())
            && let Some(path) = target.as_str().splitn(4, '/').nth(3)
            && let Ok(location) = format!("/{}", path.trim_start_matches('/')).try_into()
        {
            headers.insert(LOCATION, location);
        }
        headers
    }
}
