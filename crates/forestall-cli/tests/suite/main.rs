//! The `forestall` command, run as users run it.

#![cfg(test)]

mod agent_logs;
mod airline;
mod audit;
mod cases;
mod check;
mod compare;
mod contracts;
mod conversation;
mod coverage;
mod doctor;
mod eval;
mod harness;
mod hook;
mod hook_context;
mod hook_install;
mod hook_protocols;
mod hook_recorded;
mod html;
mod include;
mod init;
mod init_pairing;
mod init_traces;
mod lint;
mod lookups;
mod mutation;
#[path = "../../../forestall-runtime/tests/suite/postgres_server.rs"]
mod postgres_server;
mod proxy_http;
mod ralph;
mod released;
mod replay;
mod retail;
mod spans;
mod starter;
mod state;
mod status;
mod store;
mod telecom;
mod totals;
mod traces;
