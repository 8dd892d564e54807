//! Checks that run before deployment.
//!
//! This crate is internal to Forestall and changes without notice. Depend on `forestall`.

#![expect(missing_docs, reason = "an internal crate documents what its names do not say")]

pub mod cases;
pub mod contracts;
pub mod coverage;
pub mod mutation;
pub mod starter;
