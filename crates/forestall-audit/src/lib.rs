//! What the gates make of recorded conversations.
//!
//! A [`Replayer`] judges their calls, and a [`Summary`] adds the outcomes up. [`flips`] replays a
//! store instead.

pub mod advice;
pub mod audit;
pub mod compare;
mod dialogue;
pub mod flips;
pub mod html;
mod interval;
mod recordings;
mod replay;
mod summary;
pub mod wording;

pub use interval::wilson;
pub use recordings::Recordings;
pub use replay::{Replayed, ReplayedCall, Replayer};
pub use summary::{Example, GateSummary, LackedFacts, Summary, Tally};
