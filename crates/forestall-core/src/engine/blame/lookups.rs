//! Whose fault it is that a lookup's own `select` or `snapshot` could not be evaluated.

use forestall_expr::{
    Expression, Origin, Symptom, Traced, Value, Variables, Wanted, Workspace, diagnose,
};

use crate::decision::Cause;
use crate::json::is_error_report;

/// The cause of the failure of an expression over one variable and the lookup's arguments.
#[cold]
pub(crate) fn cause_in_lookup<'a>(
    expression: &'a Expression,
    variable: Value<'a>,
    arguments: &[Value<'a>],
    workspace: &mut Workspace<'a>,
) -> Cause {
    let host = &mut Variables(&[variable]);
    let faults = diagnose(expression, arguments, Wanted::Value, host, workspace);
    let is_argument = |traced: &Traced<'a>| matches!(traced.path().0.origin, Origin::Parameter(_));
    let blames_argument = faults.iter().any(|fault| match &fault.symptom {
        Symptom::WrongKind(suspects) => suspects.iter().any(|it| is_argument(&it.operand)),
        Symptom::Unusable(operands) => {
            operands.iter().flat_map(|it| it.sources()).any(|it| is_argument(&it))
        }
        _ => false,
    });
    if blames_argument {
        Cause::Call
    } else if matches!(variable, Value::String(_))
        || matches!(variable, Value::JsonMap(fields) if is_error_report(fields))
    {
        Cause::Outside
    } else {
        Cause::Gate
    }
}
