//! Making requests of an MCP server: as a [`Client`] of our own, for lookups and `init`, or on the
//! connection that the proxy relays.
//!
//! This crate is internal to Forestall and changes without notice. Depend on `forestall`.

#![expect(missing_docs, reason = "an internal crate documents what its names do not say")]

mod cleanup;
mod client;
pub mod http;
pub mod listing;
pub mod message;
pub mod stdio;
mod upstream;

pub use self::cleanup::close_all;
pub use self::client::{Client, ConnectError, Transport};
pub use self::upstream::{Upstream, UpstreamError};

/// A server is trusted, and its results may be large. This only bounds our memory.
pub const MAX_SERVER_MESSAGE_BYTES: usize = 256 << 20;
/// The first revision without a handshake or sessions. Revisions are dates, so they sort as text.
pub const STATELESS_SINCE: &str = "2026-07-28";
