//! Runs a live model on scripted tasks, with and without gates.
//!
//! `preflight` checks the set-up, `run` finds the trials that are missing, `trial` holds one
//! conversation, `score` grades it, and `results` saves it.
//!
//! This crate is internal to Forestall and changes without notice. Depend on `forestall`.

#![expect(missing_docs, reason = "an internal crate documents what its names do not say")]

mod chat;
mod endpoint;
mod error;
mod gates;
mod journal;
mod model;
mod preflight;
mod results;
mod run;
mod score;
mod tasks;
mod tools;
mod trial;

pub use self::endpoint::{Endpoint, KEY_VARIABLE, Url};
pub use self::error::{ExperimentError, TrialError};
pub use self::run::{Experiment, Progress};
pub use self::score::Score;
pub use self::tasks::{Task, read_tasks};
