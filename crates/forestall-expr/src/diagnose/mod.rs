//! Finding the values that an evaluation failed on, and where each came from.
//!
//! The evaluator's values are bare, which keeps it fast. Once it has failed, the expression is
//! walked again here with values that carry their origins.

mod origin;
mod step;
mod symptom;
mod walk;

pub use self::origin::{Origin, Traced};
pub use self::symptom::{Suspect, Symptom};
use self::walk::Walk;
use crate::evaluate::Host;
use crate::failure::Failure;
use crate::tree::Expression;
use crate::value::Value;
use crate::workspace::Workspace;

/// One of the reasons why an expression has no value.
#[derive(Debug)]
pub struct Fault<'a> {
    /// The failure, as the evaluator reports it.
    pub failure: Failure,
    /// What is wrong with the operands.
    pub symptom: Symptom<'a>,
}

/// What an expression was evaluated for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wanted {
    /// Any value.
    Value,
    /// `true` or `false`.
    Condition,
}

/// The faults that keep `expression` from a value, from left to right. It has none if it has a value.
pub fn diagnose<'a>(
    expression: &'a Expression,
    arguments: &[Value<'a>],
    wanted: Wanted,
    host: &mut impl Host<'a>,
    workspace: &mut Workspace<'a>,
) -> Vec<Fault<'a>> {
    // On a budget of its own, so that a diagnosis cannot make a later rule pass the limit.
    let workspace = &mut workspace.with_own_budget(expression.reads_data());
    let Err(failed) = Walk::new(host, workspace).run(expression, arguments, wanted) else {
        return Vec::new();
    };
    let faults = failed.into_iter().map(|failed| {
        workspace.refill();
        Fault { symptom: Symptom::of(&failed, workspace), failure: failed.failure }
    });
    faults.collect()
}
