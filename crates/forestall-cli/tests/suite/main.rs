//! The `forestall` command, run as users run it.

#![cfg(test)]

mod check;
mod harness;
