//! What touches the world: the decision store, live lookups and locks.
//!
//! This crate is internal to Forestall and changes without notice. Depend on `forestall`.

#![expect(missing_docs, reason = "an internal crate documents what its names do not say")]

mod cause;
pub mod fork;
mod gatekeeper;
pub mod lookups;
mod mutex;
pub mod postgres;
mod redaction;
pub mod store;
pub mod tls;
mod watched;

pub use cause::root_cause;
pub use gatekeeper::{Admitted, Edition, Gatekeeper, NotAdmitted, Request, SessionId};
pub use mutex::locked;
pub use redaction::{MARK as REDACTED, marked_fields};
pub use watched::{RELOAD_INTERVAL, Watched};
