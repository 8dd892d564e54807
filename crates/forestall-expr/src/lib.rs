//! The expression language of Forestall policies: CEL, evaluated over borrowed JSON.
//!
//! Source text becomes [`Syntax`], then an [`Expression`] whose names are resolved against a
//! [`Scope`]. An [`Evaluator`] runs it without I/O, within the step limit of its [`Workspace`],
//! and asks a [`Host`] for variables and facts.
//!
//! This crate is internal to Forestall and changes without notice. Depend on `forestall`.
#![expect(clippy::inline_always, reason = "a value that crosses a call is copied through memory")]

mod arithmetic;
mod check;
mod compare;
mod compile;
mod diagnose;
mod evaluate;
mod failure;
mod functions;
mod kinds;
mod number;
mod pattern;
mod problem;
mod render;
mod scope;
mod survey;
mod syntax;
mod template;
mod time;
mod tree;
mod value;
mod workspace;

pub use bumpalo::Bump as Arena;
pub use bumpalo::collections::Vec as ArenaVec;
pub use check::{Checker, Mistake, NUMERIC_TEXT, Shape, Signature, Types, looks_numeric};
pub use compare::{same_key, same_scalar};
pub use diagnose::{Fault, Origin, Suspect, Symptom, Traced, Wanted, diagnose};
pub use evaluate::{Evaluator, Host, Part, Variables};
pub use failure::{Failure, FailureKind, Outcome};
pub use functions::compile_regex;
pub use kinds::Kinds;
pub use number::{canonical_number, decimal};
pub use problem::{Problem, Span, did_you_mean, near_miss};
pub use render::shorten;
pub use rust_decimal::Decimal;
pub use scope::{Scope, Symbol};
pub use survey::{Fields, Guess, Subject, Survey};
pub use syntax::Syntax;
pub use syntax::mutation::{Mutation, neighbours};
pub use template::Template;
pub use time::{parse_duration, parse_timestamp};
pub use tree::{Expression, Uses};
pub use value::{Unread, Value};
pub use workspace::{UnlikeKinds, Workspace};
