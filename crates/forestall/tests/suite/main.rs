//! The engine, as a program that embeds it sees it.

#![cfg(test)]

mod arguments;
mod conversation;
mod custom_gates;
mod dispatcher;
mod fixture;
mod gates;
mod history;
mod limits;
mod load_errors;
mod lookups;
mod needs;
mod properties;
mod ralph;
mod rejection_cap;
mod scenarios;
mod schema_dialects;
mod schema_gate;
mod slips;
mod status;
mod surface;
mod totals;
mod versions;
