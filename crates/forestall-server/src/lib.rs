//! Forestall's servers.
//!
//! This crate is internal to Forestall and changes without notice. Depend on `forestall`.

#![expect(missing_docs, reason = "an internal crate documents what its names do not say")]

pub mod alerts;
pub mod api;
pub mod mcp;
mod origins;
mod request_body;
mod serving;
mod shutdown;
pub mod telemetry;

pub use self::origins::{Origin, PageUrl};
