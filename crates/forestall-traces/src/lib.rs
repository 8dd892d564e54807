//! Recorded conversations. A [`Transcript`] reads a file in any known format into [`Conversation`]s.
//!
//! This crate is internal to Forestall and changes without notice. Depend on `forestall`.

mod benchmark;
mod conversation;
mod error;
pub mod input;
mod lines;
mod messages;
mod pairing;
mod shape;
mod state;
mod transcript;

pub use benchmark::{Tasks, read_tasks};
pub use conversation::{
    Action, Conversation, RecordedCall, RecordedResult, Speaker, Task, Turn, is_success,
};
pub use transcript::{ReadError, Transcript};
