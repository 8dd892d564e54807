//! A child process that serves only us.

use std::io;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use tokio_util::task::AbortOnDropHandle;

use super::lines::{self, Line};
use super::{Output, Server, start};
use crate::UpstreamError;
use crate::cleanup::Cleanup;
use crate::message::{self, METHOD_NOT_FOUND, Message, id_at_edges};

/// How long the server gets to exit by itself. It has only been read from, and a hook waits for it.
const PATIENCE: Duration = Duration::from_millis(500);

pub struct Connection {
    pub(crate) server: Arc<Server>,
    _listening: AbortOnDropHandle<()>,
}

impl Connection {
    /// Starts the server. An answer of more than `limit` bytes fails its request.
    pub fn start(command: Command, limit: usize) -> io::Result<Self> {
        let (server, process, output) = start(command)?;
        let server = Arc::new(server);
        let cleanup = Cleanup::new(move || drop(process.stop(PATIENCE)));
        let listener = Arc::clone(&server);
        let listening = tokio::spawn(async move {
            listen(&listener, output, limit).await;
            listener.hang_up();
            drop(cleanup);
        });
        Ok(Self { server, _listening: AbortOnDropHandle::new(listening) })
    }
}

/// Hands answers to their requests until no more can come.
async fn listen(server: &Server, mut output: Output, limit: usize) {
    while let Ok(Some(line)) = lines::read(&mut output, limit).await {
        match line {
            Line::Whole(bytes) => {
                for message in messages_in(&bytes) {
                    receive(server, &message).await;
                }
            }
            Line::TooLong { head, tail } => {
                server.fail(&id_at_edges(&head, &tail), &UpstreamError::TooLarge(limit));
            }
        }
    }
}

/// Servers print banners and logs where they must not, and may leave them without a line end.
fn messages_in(line: &[u8]) -> Vec<Message> {
    let after_noise = line.iter().position(|&byte| byte == b'{').and_then(|at| line.get(at..));
    let readings = [line].into_iter().chain(after_noise).map(Message::from_server);
    let found = readings.into_iter().find(|messages| !messages.is_empty());
    found.into_iter().flatten().map(|(message, _)| message).collect()
}

async fn receive(server: &Server, message: &Message) {
    // A log in JSON may have a `method` and an `id` too.
    let request_id = message.id().filter(|_| message.0.get("jsonrpc").is_some());
    match (message.method(), request_id) {
        (Some("ping"), Some(id)) => {
            server.send(&json!({"jsonrpc": "2.0", "id": id, "result": {}})).await;
        }
        (Some(_), Some(id)) => {
            server.send(&message::error(id, METHOD_NOT_FOUND, "method not found")).await;
        }
        _ => _ = server.claim(message),
    }
}
