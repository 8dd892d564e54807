//! What the gates make of recorded conversations.
//!
//! A [`Replayer`] judges their calls, and a [`Summary`] adds the outcomes up. [`flips`] replays a
//! store instead.

pub mod advice;
pub mod audit;
pub mod compare;
mod dialogue;
mod excerpt;
pub mod flips;
mod gaps;
pub mod html;
mod interval;
mod knowledge;
mod recordings;
mod replay;
mod storing;
mod summary;
pub mod wording;

pub use interval::wilson;
pub use knowledge::Lack;
pub use recordings::Recordings;
pub use replay::{Replayed, ReplayedCall, Replayer};
pub use storing::put_in_store;
pub use summary::{Example, GateSummary, LackedFacts, Summary, Tally};
