//! Asking a server for its tools, as a client of our own.

use std::ffi::OsString;
use std::io;
use std::time::Duration;

use forestall_mcp::stdio::{self, Connection};
use forestall_mcp::{Client, ConnectError, MAX_SERVER_MESSAGE_BYTES, Transport};
use serde_json::Value as Json;
use tokio::time::timeout;

use crate::shutdown;

#[derive(Debug, thiserror::Error)]
enum ListingError {
    #[error(transparent)]
    Server(#[from] ConnectError),
    #[error("no answer came within {0:?}")]
    Late(Duration),
    #[error("interrupted")]
    Interrupted,
}

/// Starts `command`, reads every page of its tools within `patience`, and stops it.
pub async fn list_tools(command: &[OsString], patience: Duration) -> io::Result<Vec<Json>> {
    let stop = shutdown::requested()?;
    let connection = Connection::start(stdio::command(command)?, MAX_SERVER_MESSAGE_BYTES)?;
    let listed = tokio::select! {
        client = timeout(patience, Client::connect(Transport::Stdio(connection))) => match client {
            Ok(client) => client.map(|client| client.tools()).map_err(ListingError::from),
            Err(_) => Err(ListingError::Late(patience)),
        },
        () = stop => Err(ListingError::Interrupted),
    };
    listed.map_err(|why| io::Error::other(format!("cannot list the server's tools: {why}")))
}
