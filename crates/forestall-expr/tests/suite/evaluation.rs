//! Runs source text as a policy would, with JSON bound to `args`.

use forestall_expr::{
    Arena, Evaluator, Expression, FailureKind, Outcome, Problem, Scope, Symbol, Value, Variables,
    Wanted, Workspace, diagnose,
};
use jiff::tz::TimeZone;
use serde_json::Value as Json;

pub(crate) const STEPS: usize = 100_000;

pub(crate) fn scope() -> Scope<'static> {
    let mut scope = Scope::new(TimeZone::UTC);
    scope.define("args", Symbol::Variable(0));
    scope
}

pub(crate) fn compile(source: &str) -> (Expression, Vec<Problem>) {
    let mut problems = Vec::new();
    (Expression::compile(source, &[], &scope(), &mut problems), problems)
}

/// Evaluates `expression`, and hands its value to `read` while the value's memory lives.
pub(crate) fn evaluate<T>(
    expression: &Expression,
    args: &Json,
    read: impl for<'a> FnOnce(Value<'a>, &mut Workspace<'a>) -> Outcome<T>,
) -> Outcome<T> {
    let arena = Arena::new();
    let zone = TimeZone::UTC;
    let mut workspace = Workspace::new(&arena, &zone, STEPS);
    let variables = [Value::from_json(args)?];
    let value =
        Evaluator::new(&mut Variables(&variables), &mut workspace).evaluate(expression, &[]);
    read(value?, &mut workspace)
}

/// The failures that a diagnosis finds.
pub(crate) fn diagnosed(expression: &Expression, args: &Json) -> Vec<String> {
    let arena = Arena::new();
    let zone = TimeZone::UTC;
    let workspace = &mut Workspace::new(&arena, &zone, STEPS);
    let variables = [Value::from_json(args).unwrap()];
    let faults = diagnose(expression, &[], Wanted::Value, &mut Variables(&variables), workspace);
    faults.iter().map(|fault| fault.failure.to_string()).collect()
}

/// The value as it would be written, or `error: …` or `limit: …`.
pub(crate) fn shown(expression: &Expression, args: &Json) -> String {
    match evaluate(expression, args, |value, _| Ok(value.quoted(1000))) {
        Ok(text) => text,
        Err(failure) if failure.kind() == FailureKind::Limit => format!("limit: {failure}"),
        Err(failure) => format!("error: {failure}"),
    }
}

/// Like [`shown`], for source that must compile.
pub(crate) fn run(source: &str, args: &str) -> String {
    let (expression, problems) = compile(source);
    assert_eq!(problems, [], "{source}");
    shown(&expression, &serde_json::from_str(args).unwrap())
}

/// Checks a table of sources and results, and reports every row that is wrong.
#[track_caller]
pub(crate) fn check(args: &str, rows: &[(&str, &str)]) {
    let results = rows.iter().map(|(source, wanted)| (source, wanted, run(source, args)));
    let wrong: Vec<_> = results.filter(|(_, wanted, found)| *wanted != found).collect();
    assert!(wrong.is_empty(), "source, wanted, found: {wrong:#?}");
}

/// A value's type and contents, at every depth and in a fixed order.
pub(crate) fn typed<'a>(value: Value<'a>, workspace: &mut Workspace<'a>) -> Outcome<String> {
    Ok(match value {
        Value::List(_) | Value::JsonList(_) => {
            let items = value.items()?.map(|item| typed(item?, workspace));
            format!("[{}]", items.collect::<Outcome<Vec<_>>>()?.join(", "))
        }
        Value::Map(_) | Value::JsonMap(_) => {
            let mut entries = Vec::new();
            for &(key, value) in value.entries(workspace)? {
                entries.push(format!("{}: {}", typed(key, workspace)?, typed(value, workspace)?));
            }
            entries.sort();
            format!("{{{}}}", entries.join(", "))
        }
        scalar => format!("{scalar:?}"),
    })
}
