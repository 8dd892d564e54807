//! Nothing that is accepted or refused overflows a 2 MB stack, even in a debug build.

use std::sync::Arc;

use forestall_expr::{Arena, Evaluator, Expression, Symbol, Value, Variables, Workspace};
use jiff::tz::TimeZone;
use serde_json::{Value as Json, json};

use crate::evaluation::{STEPS, compile, evaluate, run, scope, shown};

/// What goes before and after `args` at each level.
const SHAPES: [(&str, &str); 20] = [
    ("(", ")"),
    ("[", "]"),
    ("{'a': ", "}"),
    ("dyn(", ")"),
    ("args[", "]"),
    ("!(", ")"),
    ("-(", ")"),
    ("!", ""),
    ("-", ""),
    ("true ? 1 : ", ""),
    ("[1].all(x, ", ")"),
    ("[1].map(x, ", ")"),
    ("cel.bind(x, 1, ", ")"),
    ("false || true && 1 == 1 + 1 * -dyn(", ").a"),
    ("", "+args"),
    ("", "==1"),
    ("", "||false"),
    ("", ".a"),
    ("", "[0]"),
    ("", ".trim()"),
];

fn on_small_stack(work: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(2 << 20).spawn(work).unwrap().join().unwrap();
}

fn explain(expression: &Expression) {
    let arena = Arena::new();
    let zone = TimeZone::UTC;
    let mut workspace = Workspace::new(&arena, &zone, STEPS);
    let parts =
        Evaluator::new(&mut Variables(&[Value::Int(1)]), &mut workspace).explain(expression);
    assert!(parts.len() <= 40);
}

/// Compiles and runs `source`. It may be refused, but only for passing a limit.
fn survives(source: &str) {
    let (expression, problems) = compile(source);
    assert!(problems.iter().all(|p| p.message.contains("passes")), "{source}: {problems:?}");
    assert_ne!(shown(&expression, &json!(1)), "");
    explain(&expression);
}

#[test]
fn nesting_and_chains_of_any_length() {
    on_small_stack(|| {
        for (before, after) in SHAPES {
            let longest = 16_000 / (before.len() + after.len());
            for levels in [1, 10, 20, 38, 39, 40, 41, longest] {
                survives(&format!("{}args{}", before.repeat(levels), after.repeat(levels)));
            }
        }
    });
}

#[test]
fn chains_inside_nesting() {
    on_small_stack(|| {
        for link in [".a", "+1", "[0]"] {
            for (levels, links) in [(4, 30), (10, 28), (20, 18), (30, 38), (38, 38)] {
                let tail = format!("{})", link.repeat(links));
                survives(&format!("{}args{}", "(".repeat(levels), tail.repeat(levels)));
            }
        }
    });
}

#[test]
fn the_longest_chain_of_definitions() {
    on_small_stack(|| {
        let mut scope = scope();
        let mut problems = Vec::new();
        let mut source = "args";
        while problems.is_empty() {
            let body = Expression::compile(source, &[], &scope, &mut problems);
            assert_eq!(shown(&body, &json!(true)) == "true", problems.is_empty());
            scope.define("previous", Symbol::Definition(Arc::new(body)));
            source = "[1].all(x, previous)";
        }
        assert_eq!(problems[0].message, "with its definitions, this passes 128 levels of nesting");
    });
}

#[test]
fn the_deepest_json_is_compared_and_printed() {
    on_small_stack(|| {
        for (open, close) in [("[", "]"), ("{\"a\":", "}")] {
            let args = format!("{}1{}", open.repeat(127), close.repeat(127));
            assert_eq!(run("args == args && '%s'.format([args]) != ''", &args), "true");
        }
    });
}

#[test]
#[expect(clippy::redundant_closure_for_method_calls, reason = "the method fixes its lifetime")]
fn a_value_built_too_deep_passes_a_limit() {
    on_small_stack(|| {
        let mut scope = scope();
        for body in
            ["[{'a': optional.of([[x]])}]", "f(f(f(f(x))))"].into_iter().chain(["f(f(x))"; 7])
        {
            let body = Expression::compile(body, &["x".to_owned()], &scope, &mut Vec::new());
            scope.define("f", Symbol::Definition(Arc::new(body)));
        }
        let compiled = |source| Expression::compile(source, &[], &scope, &mut Vec::new());
        let limit = "a value passes the limit of 160 levels of nesting";
        for source in ["f(1) == f(1)", "'%s'.format([f(1)])"] {
            let found = shown(&compiled(source), &Json::Null);
            assert_eq!(found, format!("limit: {limit} in `{source}`"));
        }
        let json =
            evaluate(&compiled("f(1)"), &Json::Null, |value, workspace| value.to_json(workspace));
        assert_eq!(json.unwrap_err().to_string(), limit);
        assert!(shown(&compiled("f(1)"), &Json::Null).ends_with('…'));
    });
}

#[test]
fn brackets_that_never_close() {
    on_small_stack(|| {
        for opening in ["(", "[", "{", "a(", "a[", "a?", "a?(", "!-", "a{a:", "{1:"] {
            let (_, problems) = compile(&opening.repeat(16_000 / opening.len()));
            assert_eq!(problems.len(), 1, "{opening}");
        }
    });
}

#[test]
fn nesting_has_a_stated_limit_that_spares_long_conditions() {
    let nested = |levels| format!("{}1{}", "(".repeat(levels), ")".repeat(levels));
    assert_eq!(run(&nested(40), "0"), "1");
    let (_, problems) = compile(&nested(41));
    assert_eq!(problems[0].message, "the expression passes the limit of 40 levels of nesting");
    assert_eq!(run(&format!("{}true", "args == 1 || ".repeat(500)), "0"), "true");
}
