//! Recorded conversations, and what the gates make of them.
//!
//! A [`Transcript`] reads a file in any known format into [`Conversation`]s, a [`Replayer`] judges
//! their calls, and a [`Summary`] adds the outcomes up. [`review`] decides a stored decision again.

pub mod advice;
pub mod audit;
pub mod compare;
mod conversation;
pub mod html;
mod interval;
mod replay;
mod review;
mod summary;
mod transcript;
pub mod wording;

pub use conversation::{Action, Conversation, RecordedCall, RecordedResult, Speaker, Turn};
pub use interval::wilson;
pub use replay::{Replayed, ReplayedCall, Replayer};
pub use review::{Change, Gap, Reviewed, review};
pub use summary::{Example, GateSummary, LackedFacts, Summary, Tally};
pub use transcript::{ReadError, Transcript, expected_actions};
