//! What both a hook and the reader of a session log must know of a coding agent.

pub mod folders;
pub mod outcome;
