//! A request's body: reading it within limits, and skipping what a refusal leaves unread.

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::body::{Body, BodyDataStream, Bytes, HttpBody};
use axum::extract::Request;
use axum::http::StatusCode;
use futures_util::{Stream, StreamExt};
use tokio::runtime::Handle;
use tokio::time::timeout;

/// A client that stalls must not keep its place, or its memory, for ever.
const READ_TIMEOUT: Duration = Duration::from_secs(30);
const SKIP_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_SKIPPED_BYTES: usize = 64 << 20;

pub(crate) enum Unread {
    /// With the bytes up to where reading stopped.
    TooLarge(Vec<u8>),
    /// The status to answer with, and why.
    Unfinished(StatusCode, &'static str),
}

pub(crate) async fn read(chunks: &mut BodyDataStream, limit: usize) -> Result<Bytes, Unread> {
    const BROKEN: Unread = Unread::Unfinished(StatusCode::BAD_REQUEST, "the body is incomplete");
    const LATE: Unread =
        Unread::Unfinished(StatusCode::REQUEST_TIMEOUT, "the body did not arrive in time");
    let reading = async {
        let mut bytes = Vec::new();
        while let Some(chunk) = chunks.next().await {
            bytes.extend_from_slice(&chunk.map_err(|_| BROKEN)?);
            if bytes.len() > limit {
                return Err(Unread::TooLarge(bytes));
            }
        }
        Ok(bytes.into())
    };
    timeout(READ_TIMEOUT, reading).await.unwrap_or(Err(LATE))
}

/// Shows the rest of a body to `see`, and keeps none of it. An endless one is given up.
pub(crate) async fn skip(mut chunks: BodyDataStream, mut see: impl FnMut(&[u8])) {
    let skipping = async {
        let mut skipped = 0;
        while skipped < MAX_SKIPPED_BYTES
            && let Some(Ok(chunk)) = chunks.next().await
        {
            skipped += chunk.len();
            see(&chunk);
        }
    };
    timeout(SKIP_TIMEOUT, skipping).await.ok();
}

/// Has a body that is dropped unread skipped in the background, while the refusal goes out.
///
/// Otherwise its connection closes at once, and a client that is still sending never reads why.
pub(crate) async fn linger(request: Request) -> Request {
    if request.body().is_end_stream() {
        return request;
    }
    request.map(|body| Body::from_stream(Lingering(Some(body.into_data_stream()))))
}

/// `None` once the body has ended.
struct Lingering(Option<BodyDataStream>);

impl Stream for Lingering {
    type Item = Result<Bytes, axum::Error>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let Some(chunks) = &mut self.0 else { return Poll::Ready(None) };
        let chunk = ready!(chunks.poll_next_unpin(context));
        if !matches!(chunk, Some(Ok(_))) {
            self.0 = None;
        }
        Poll::Ready(chunk)
    }
}

impl Drop for Lingering {
    fn drop(&mut self) {
        if let Some(rest) = self.0.take()
            && let Ok(runtime) = Handle::try_current()
        {
            runtime.spawn(skip(rest, |_| ()));
        }
    }
}
