//! Recorded conversations, and what the gates make of them.
//!
//! A [`Transcript`] reads a file in any known format into [`Conversation`]s, a [`Replayer`] judges
//! their calls, and a [`Summary`] adds the outcomes up. [`flips`] replays a store instead.

pub mod advice;
pub mod audit;
pub mod compare;
mod conversation;
mod dialogue;
pub mod flips;
pub mod html;
pub mod input;
mod interval;
mod recordings;
mod replay;
mod summary;
mod transcript;
pub mod wording;

pub use conversation::{Action, Conversation, RecordedCall, RecordedResult, Speaker, Turn};
pub use interval::wilson;
pub use recordings::Recordings;
pub use replay::{Replayed, ReplayedCall, Replayer};
pub use summary::{Example, GateSummary, LackedFacts, Summary, Tally};
pub use transcript::{ReadError, Transcript, expected_actions};
