//! The `forestall` command, run as users run it.

#![cfg(test)]

mod airline;
mod check;
mod harness;
mod replay;
