//! An expression, then a line of JSON for `args`. With no policy around it, this runs many times
//! faster than the `expression` target. Every mistake has a place in the source.
#![no_main]

use forestall_expr::{Arena, Evaluator, Expression, Scope, Symbol, Value, Variables, Workspace};
use jiff::tz::TimeZone;
use serde_json::json;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (source, args) = text.split_once('\n').unwrap_or((text, ""));
    let args = serde_json::from_str(args)
        .unwrap_or_else(|_| json!({"n": 2.5, "s": "é", "l": [1, "a", null], "m": {"k": {"k": 1}}}));
    let (mut scope, mut problems) = (Scope::new(TimeZone::UTC), Vec::new());
    scope.define("args", Symbol::Variable(0));
    let expression = Expression::compile(source, &[], &scope, &mut problems);
    assert!(problems.iter().all(|problem| source.get(problem.span.clone()).is_some()));

    let Ok(args) = Value::from_json(&args) else { return };
    let (arena, zone) = (Arena::new(), TimeZone::UTC);
    let (host, workspace) = (&mut Variables(&[args]), &mut Workspace::new(&arena, &zone, 20_000));
    let mut evaluator = Evaluator::new(host, workspace);
    let value = evaluator.evaluate(&expression, &[]);
    drop(value.and_then(|value| value.to_json(evaluator.workspace)).map_err(|why| why.to_string()));
    drop(evaluator.explain(&expression));
});
