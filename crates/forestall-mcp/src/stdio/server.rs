//! A child process's input, and our own requests on it.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use forestall_core::mutex::locked;
use futures_util::future::BoxFuture;
use serde_json::{Value as Json, json};
use tokio::sync::oneshot;

use super::lines::Outlet;
use crate::message::{Message, new_request_id};
use crate::{Upstream, UpstreamError};

type Waiting = HashMap<String, oneshot::Sender<Result<Json, UpstreamError>>>;

pub struct Server {
    pub input: Arc<Outlet>,
    /// Starts the ids of our requests.
    prefix: String,
    sent: AtomicU64,
    /// `None` once the server's output has ended.
    waiting: Mutex<Option<Waiting>>,
}

impl Server {
    pub(super) fn new(input: Arc<Outlet>) -> Self {
        Self {
            input,
            prefix: format!("{}-", new_request_id()),
            sent: AtomicU64::new(0),
            waiting: Mutex::new(Some(Waiting::new())),
        }
    }

    /// Takes an answer to one of our requests, also a late one. False for any other message.
    pub fn claim(&self, message: &Message) -> bool {
        let id = message.id().and_then(Json::as_str).filter(|id| id.starts_with(&self.prefix));
        let Some(id) = id.filter(|_| message.method().is_none()) else { return false };
        if let Some(waiter) = locked(&self.waiting).as_mut().and_then(|all| all.remove(id)) {
            let _ = waiter.send(message.outcome().cloned());
        }
        true
    }

    /// Fails the request with this id or, if that is `null`, each that it may be.
    pub(super) fn fail(&self, id: &Json, why: &UpstreamError) {
        if let Some(waiting) = locked(&self.waiting).as_mut() {
            for (_, waiter) in waiting.extract_if(|own, _| id.is_null() || id == own) {
                let _ = waiter.send(Err(why.clone()));
            }
        }
    }

    /// Fails our open requests and all later ones, once the server's output has ended.
    pub fn hang_up(&self) {
        locked(&self.waiting).take();
    }

    pub(crate) fn has_hung_up(&self) -> bool {
        locked(&self.waiting).is_none()
    }

    /// A server that has gone is noticed by the next request.
    pub(crate) async fn send(&self, message: &Json) {
        let _ = self.input.send(message.to_string().into_bytes()).await;
    }
}

impl Upstream for Server {
    fn request(
        &self,
        method: &'static str,
        params: Json,
    ) -> BoxFuture<'_, Result<Json, UpstreamError>> {
        let id = format!("{}{}", self.prefix, self.sent.fetch_add(1, Ordering::Relaxed));
        let line =
            json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}).to_string();
        let params = json!({"requestId": id, "reason": "Forestall no longer waits for the answer"});
        let cancellation =
            json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params});
        let (sender, answer) = oneshot::channel();
        if let Some(waiting) = locked(&self.waiting).as_mut() {
            waiting.retain(|_, waiter| !waiter.is_closed());
            waiting.insert(id, sender);
        }
        // A task of its own, so that a lookup's timeout cannot cut a line in half, and the
        // cancellation cannot overtake its request.
        let input = Arc::clone(&self.input);
        let (mut asker, outcome) = oneshot::channel();
        tokio::spawn(async move {
            input.send(line.into_bytes()).await.ok()?;
            tokio::select! {
                biased;
                answer = answer => asker.send(answer.ok()?).ok(),
                () = asker.closed() => input.send(cancellation.to_string().into_bytes()).await.ok(),
            }
        });
        Box::pin(async move { outcome.await.map_err(|_| UpstreamError::Stopped)? })
    }
}
