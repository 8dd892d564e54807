//! One operation apart from its operands, so that it can be tried again on others.

use super::origin::Traced;
use crate::evaluate::apply::{apply, cannot_run};
use crate::failure::{Failure, Outcome};
use crate::kinds::Kinds;
use crate::tree::Operation;
use crate::value::Value;
use crate::workspace::Workspace;

#[derive(Clone, Copy, Debug)]
pub(super) enum Step<'a> {
    /// An operation that evaluates all of its operands first.
    Apply(&'a Operation),
    /// A check of one operand's kind, as a condition or a macro makes.
    Expect(Kinds),
    /// A request to the host, which cannot be tried again.
    Host,
}

/// A step that gave no value.
#[derive(Debug)]
pub(super) struct FailedStep<'a> {
    pub(super) failure: Failure,
    pub(super) step: Step<'a>,
    pub(super) operands: &'a [Traced<'a>],
}

impl<'a> Step<'a> {
    pub(super) fn run(
        self,
        operands: &[Value<'a>],
        workspace: &mut Workspace<'a>,
    ) -> Outcome<Value<'a>> {
        match (self, operands) {
            (Self::Apply(operation), _) => apply(operation, operands, workspace),
            (Self::Expect(kinds), [value]) if value.kind().overlaps(kinds) => Ok(*value),
            (Self::Expect(kinds), [value]) => Err(value.unexpected(kinds)),
            _ => Err(cannot_run()),
        }
    }
}
