//! Recorded conversations. A [`Transcript`] reads a file in any known format into [`Conversation`]s.
//!
//! This crate is internal to Forestall and changes without notice. Depend on `forestall`.

pub mod agents;
mod benchmark;
mod checklist;
mod conversation;
mod error;
mod event;
mod fields;
mod folder;
mod formats;
pub mod input;
mod lines;
mod logs;
mod messages;
mod non_finite;
mod pairing;
mod shape;
mod spans;
mod state;
mod transcript;
mod unknown;

pub use benchmark::{Tasks, identifier, read_tasks};
pub use checklist::Checklist;
pub use conversation::{
    Action, Conversation, RecordedCall, RecordedResult, Speaker, Task, Turn, Unrecorded, is_success,
};
pub use folder::files_in;
pub use logs::read_with_parents;
pub use transcript::{ReadError, Transcript, join_spans};
