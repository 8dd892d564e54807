//! Drives admission with Tokio, over the store and live lookups.
//!
//! This crate is internal to Forestall and changes without notice. Depend on `forestall`.

#![expect(missing_docs, reason = "an internal crate documents what its names do not say")]

pub mod binding;
mod gatekeeper;
mod loaded_policy;
pub mod lookups;
mod upkeep;
mod watched;

pub use gatekeeper::{
    Admitted, AdmittedStatus, Gatekeeper, NotAdmitted, OpenCall, Request, SessionId, Ticket,
};
pub use loaded_policy::LoadedPolicy;
pub use upkeep::start_upkeep;
pub use watched::{RELOAD_INTERVAL, Watched};
