//! One operation over operands that have their values, for walks other than the evaluator's.

use super::{access, collections};
use crate::arithmetic;
use crate::failure::{Failure, FailureKind, Outcome};
use crate::tree::Operation;
use crate::value::Value;
use crate::workspace::Workspace;

pub(crate) fn apply<'a>(
    operation: &'a Operation,
    operands: &[Value<'a>],
    workspace: &mut Workspace<'a>,
) -> Outcome<Value<'a>> {
    match (operation, operands) {
        (Operation::Literal(literal), _) => literal.evaluate(workspace.over_data),
        (Operation::Invalid(why), _) => Err(Failure::new(FailureKind::Invalid, why)),
        (Operation::Function(function, _), _) => function.call(workspace, operands),
        (Operation::Matches(_, pattern), &[text]) => pattern.test(text, workspace),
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

pub(crate) fn cannot_run() -> Failure {
    Failure::new(FailureKind::Invalid, "the operation cannot be run by itself")
}
