//! Asking a server for its tools, as a client of our own.

use std::ffi::OsString;
use std::io;
use std::time::Duration;

use serde_json::{Value as Json, json};
use tokio::io::AsyncBufRead;
use tokio::time::timeout;

use super::lines::{self, Line};
use super::server::{self, GRACE, Server};
use crate::mcp::message::{self, Message};
use crate::mcp::upstream::{Upstream, UpstreamError};
use crate::mcp::{MAX_SERVER_MESSAGE_BYTES, catalog};
use crate::shutdown;

const LAST_WITH_HANDSHAKE: &str = "2025-11-25";
const STATELESS: &str = "2026-07-28";
const METHOD_NOT_FOUND: i32 = -32601;

#[derive(Debug, thiserror::Error)]
enum ListingError {
    #[error(transparent)]
    Server(#[from] UpstreamError),
    #[error("{listing} (`initialize`: {handshake})")]
    EitherWay { listing: UpstreamError, handshake: UpstreamError },
    #[error("no answer came within {0:?}")]
    Late(Duration),
    #[error("an answer is longer than {MAX_SERVER_MESSAGE_BYTES} bytes")]
    TooLong,
    #[error("interrupted")]
    Interrupted,
}

/// Starts `command`, reads every page of its tools within `patience`, and stops it.
pub async fn list_tools(command: &[OsString], patience: Duration) -> io::Result<Vec<Json>> {
    let stop = shutdown::requested()?;
    let (server, process, output) = server::start(command)?;
    let listed = tokio::select! {
        biased;
        listed = timeout(patience, ask(&server)) => {
            listed.unwrap_or(Err(ListingError::Late(patience)))
        }
        why = listen(&server, output) => Err(why),
        () = stop => Err(ListingError::Interrupted),
    };
    process.stop(&server, GRACE).await?;
    listed.map_err(|why| io::Error::other(format!("cannot list the server's tools: {why}")))
}

/// The handshake comes first, since some older servers exit at any other first request. A server
/// that refuses it is taken to be stateless.
async fn ask(server: &Server) -> Result<Vec<Json>, ListingError> {
    let client = json!({"name": "forestall", "version": env!("CARGO_PKG_VERSION")});
    let greeting =
        json!({"protocolVersion": LAST_WITH_HANDSHAKE, "capabilities": {}, "clientInfo": client});
    let Err(handshake) = server.request("initialize", greeting).await else {
        send(server, &json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).await;
        return Ok(catalog::list_tools(server, &Message(Json::Null)).await?);
    };
    let caller = Message(json!({"params": {"_meta": {
        "io.modelcontextprotocol/protocolVersion": STATELESS,
        "io.modelcontextprotocol/clientCapabilities": {},
        "io.modelcontextprotocol/clientInfo": client,
    }}}));
    catalog::list_tools(server, &caller).await.map_err(|listing| {
        if listing == handshake {
            listing.into()
        } else {
            ListingError::EitherWay { listing, handshake }
        }
    })
}

/// Hands answers to their requests until no more can come, and then says why.
async fn listen(server: &Server, mut output: impl AsyncBufRead + Unpin) -> ListingError {
    while let Ok(Some(line)) = lines::read(&mut output, MAX_SERVER_MESSAGE_BYTES).await {
        let Line::Whole(bytes) = line else {
            return ListingError::TooLong;
        };
        for (message, _) in Message::from_server(&bytes) {
            match (message.method(), message.id()) {
                (Some("ping"), Some(id)) => {
                    send(server, &json!({"jsonrpc": "2.0", "id": id, "result": {}})).await;
                }
                (Some(_), Some(id)) => {
                    send(server, &message::error(id, METHOD_NOT_FOUND, "method not found")).await;
                }
                _ => _ = server.claim(&message),
            }
        }
    }
    // The last answer may have come just before the end, and has yet to be read.
    tokio::task::yield_now().await;
    UpstreamError::Stopped.into()
}

/// A server that has gone is noticed by the next request.
async fn send(server: &Server, message: &Json) {
    let _ = server.input.send(message.to_string().into_bytes()).await;
}
