//! The readers of MCP messages, for the fuzzer.

use forestall_core::json::mend_surrogates;
use forestall_core::tool_output::ToolOutput;
use forestall_mcp::http::events::Events;

use super::message::{Message, Payload};

/// # Panics
///
/// If a batch's text and its parsed message differ, so that one would be judged and another sent.
pub fn read(bytes: &[u8]) {
    if let Ok(Payload::Batch(messages)) = Payload::parse(bytes) {
        for (message, text) in messages {
            assert_eq!(
                serde_json::from_slice(&mend_surrogates(text.as_bytes())).ok(),
                Some(message.0)
            );
        }
    }
    for (message, _) in Message::from_server(bytes) {
        drop((message.response_id(), message.outcome().map(ToolOutput::read)));
    }
    let mut events = Events::default();
    let in_pieces: Vec<_> = bytes.chunks(3).flat_map(|piece| events.feed(piece)).collect();
    assert_eq!(in_pieces, Events::default().feed(bytes));
}
