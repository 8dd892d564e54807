//! One operation apart from its operands, so that it can be tried again on others.

use super::origin::Traced;
use crate::arithmetic;
use crate::evaluate::{access, collections};
use crate::failure::{Failure, FailureKind, Outcome};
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

fn apply<'a>(
    operation: &'a Operation,
    operands: &[Value<'a>],
    workspace: &mut Workspace<'a>,
) -> Outcome<Value<'a>> {
    match (operation, operands) {
        (Operation::Literal(literal), _) => literal.evaluate(workspace.over_data),
        (Operation::Invalid(why), _) => Err(Failure::new(FailureKind::Invalid, why)),
        (Operation::Function(function, _), _) => function.call(workspace, operands),
        (Operation::Matches(_, regex), [text]) => {
            workspace.spend_bytes(text.str()?.len())?;
            Ok(Value::Bool(regex.is_match(text.str()?)))
        }
        (Operation::Field { name, access, .. }, &[of]) => {
            access::field(of, &name.text, *access, workspace)
        }
        (Operation::Index { optional, .. }, &[of, key]) => {
            access::index(of, key, *optional, workspace)
        }
        (Operation::List { optional, .. }, _) => {
            collections::list(workspace.arena.alloc_slice_copy(operands), optional, workspace)
        }
        (Operation::Map { optional, .. }, _) => collections::map(operands, optional, workspace),
        (Operation::Negate(_), &[operand]) => arithmetic::negate(operand),
        (Operation::Compare(how, _), &[left, right]) => {
            how.apply(left, right, workspace).map(Value::Bool)
        }
        (Operation::Arithmetic(how, _), &[left, right]) => how.apply(left, right, workspace),
        _ => Err(cannot_run()),
    }
}

fn cannot_run() -> Failure {
    Failure::new(FailureKind::Invalid, "the operation cannot be run by itself")
}
