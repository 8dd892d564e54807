//! The response to a client, written by a task that outlives its connection.

use std::io;

use axum::body::{Body, Bytes};
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use futures_util::stream;
use serde_json::Value as Json;
use tokio::sync::{mpsc, oneshot};

use super::headers;
use crate::mcp::message::{self, INTERNAL_ERROR, INVALID_REQUEST};

/// A status, and a JSON-RPC error.
pub(super) struct Refusal(pub(super) StatusCode, pub(super) Json);

impl Refusal {
    pub(super) fn new(status: StatusCode, why: &str) -> Self {
        let code = if status.is_server_error() { INTERNAL_ERROR } else { INVALID_REQUEST };
        Self(status, message::error(&Json::Null, code, why))
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.0, [(CONTENT_TYPE, headers::JSON)], self.1.to_string()).into_response()
    }
}

/// Writing to a client that has gone does nothing.
pub(super) struct Client {
    head: Option<oneshot::Sender<(StatusCode, HeaderMap)>>,
    chunks: mpsc::Sender<io::Result<Bytes>>,
}

pub(super) fn channel() -> (Client, impl Future<Output = Result<Response, Refusal>>) {
    let (head, started) = oneshot::channel();
    // One chunk, so that a slow client slows the server and fills no memory here.
    let (chunks, mut written) = mpsc::channel(1);
    let response = async move {
        let cancelled = |_| Refusal::new(StatusCode::BAD_GATEWAY, "the request was given up");
        let (status, headers) = started.await.map_err(cancelled)?;
        let body = Body::from_stream(stream::poll_fn(move |context| written.poll_recv(context)));
        Ok((status, headers, body).into_response())
    };
    (Client { head: Some(head), chunks }, response)
}

impl Client {
    pub(super) fn has_started(&self) -> bool {
        self.head.is_none()
    }

    /// Sends the status and headers, unless some were sent before.
    pub(super) fn start(&mut self, status: StatusCode, headers: HeaderMap) {
        if let Some(head) = self.head.take() {
            let _ = head.send((status, headers));
        }
    }

    pub(super) async fn write(&self, chunk: impl Into<Bytes>) {
        let _ = self.chunks.send(Ok(chunk.into())).await;
    }

    /// Breaks the response off, so that it is not taken for a whole one.
    pub(super) async fn abort(&self) {
        let _ = self.chunks.send(Err(io::ErrorKind::ConnectionAborted.into())).await;
    }

    /// Writes a message as an event, and begins the stream if it is the first.
    pub(super) async fn event(&mut self, json: &str) {
        self.start(StatusCode::OK, HeaderMap::from_iter([(CONTENT_TYPE, headers::EVENT_STREAM)]));
        self.write(format!("event: message\ndata: {json}\n\n")).await;
    }

    /// The whole response or, in a stream that has begun, its last event.
    pub(super) async fn answer(&mut self, status: StatusCode, json: impl Into<Bytes>) {
        let json = json.into();
        if self.has_started() {
            return self.event(&String::from_utf8_lossy(&json)).await;
        }
        self.start(status, HeaderMap::from_iter([(CONTENT_TYPE, headers::JSON)]));
        self.write(json).await;
    }

    /// Completes when the client has closed the response.
    pub(super) fn gone(&self) -> impl Future<Output = ()> + use<> {
        let chunks = self.chunks.clone();
        async move { chunks.closed().await }
    }
}
