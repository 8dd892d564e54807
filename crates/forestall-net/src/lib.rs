//! Connections that the store, lookups and servers share: TLS, HTTP and PostgreSQL.
//!
//! This crate is internal to Forestall and changes without notice. Depend on `forestall`.

#![expect(missing_docs, reason = "an internal crate documents what its names do not say")]

mod cause;
pub mod http;
mod loopback;
pub mod postgres;
pub mod tls;

pub use cause::root_cause;
pub use loopback::is_loopback;
