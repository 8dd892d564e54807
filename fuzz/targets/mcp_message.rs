//! Any bytes are read as a client's message, a server's, and an event stream.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| forestall_server::mcp::fuzzing::read(bytes));
