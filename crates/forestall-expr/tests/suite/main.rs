//! Tests of the expression language, through the crate's public API.
#![cfg(test)]

mod conformance;
mod data;
mod depth;
mod evaluation;
mod facts;
mod limits;
mod messages;
mod problems;
mod properties;
#[cfg(feature = "shell")]
mod shell;
