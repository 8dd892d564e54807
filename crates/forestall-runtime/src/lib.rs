//! Drives admission with Tokio, over the store and live lookups.
//!
//! This crate is internal to Forestall and changes without notice. Depend on `forestall`.

#![expect(missing_docs, reason = "an internal crate documents what its names do not say")]

mod gatekeeper;
pub mod lookups;
mod watched;

pub use gatekeeper::{Admitted, Edition, Gatekeeper, NotAdmitted, Request, SessionId};
pub use watched::{RELOAD_INTERVAL, Watched};
