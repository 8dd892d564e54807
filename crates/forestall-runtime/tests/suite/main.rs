//! The gatekeeper and its store, on real files.

#![cfg(test)]

mod desk;
mod history;
mod locks;
mod pruning;
mod redaction;
mod store_failure;
