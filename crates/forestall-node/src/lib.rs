//! The engine, for the npm package to drive. `node/native/index.d.cts` has its types.
//!
//! Values cross as JSON text, and all work runs on Tokio's threads. Rust never calls JavaScript: the
//! package pulls each event, so users' functions run in their caller's async context.

#![expect(clippy::needless_pass_by_value, reason = "napi hands over owned arguments")]

pub mod admission;
pub mod engine;
pub mod status;

use forestall_core::json::{json_mistake, parse_strictly};
use napi::{Error, Result};
use napi_derive::napi;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

/// Stops the MCP servers that lookups have started in this process.
#[napi]
pub fn close_servers() {
    forestall_runtime::lookups::close_servers();
}

/// For the child process that reads SQLite.
#[napi]
pub async fn run_errand(errand: String) -> Result<String> {
    forestall_runtime::lookups::run_errand(&errand).await.map_err(error)
}

fn error(why: impl ToString) -> Error {
    Error::from_reason(why.to_string())
}

/// Reads a user's value.
fn read_json(text: &str) -> Result<Json> {
    parse_strictly(text.as_bytes())
        .map_err(|why| error(format!("the value is refused: {}", json_mistake(&why))))
}

/// Reads the package's own options.
fn read_options<T: DeserializeOwned>(text: &str) -> Result<T> {
    serde_json::from_str(text).map_err(|why| error(json_mistake(&why)))
}
