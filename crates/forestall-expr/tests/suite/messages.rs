//! What people read: rendered messages, and the parts of an explanation.

use forestall_expr::{Arena, Evaluator, Template, Value, Variables, Workspace};
use jiff::tz::TimeZone;
use serde_json::{Value as Json, json};

use crate::evaluation::{STEPS, compile, scope};

fn render(source: &str, args: &Json) -> (String, Vec<String>) {
    let mut problems = Vec::new();
    let template = Template::compile(source, &scope(), &mut problems);
    assert_eq!(problems, []);
    let arena = Arena::new();
    let zone = TimeZone::UTC;
    let mut workspace = Workspace::new(&arena, &zone, STEPS);
    let variables = [Value::from_json(args).unwrap()];
    let (message, failures) =
        template.render(&mut Evaluator::new(&mut Variables(&variables), &mut workspace));
    (message, failures.iter().map(|(_, failure)| failure.to_string()).collect())
}

fn explain(source: &str, args: &Json) -> Vec<String> {
    let expression = compile(source).0;
    let arena = Arena::new();
    let zone = TimeZone::UTC;
    let mut workspace = Workspace::new(&arena, &zone, STEPS);
    let variables = [Value::from_json(args).unwrap()];
    let parts = Evaluator::new(&mut Variables(&variables), &mut workspace).explain(&expression);
    parts
        .iter()
        .map(|part| format!("{}{}: {}", " ".repeat(part.depth), part.text, part.value))
        .collect()
}

#[test]
fn placeholders_show_values_as_text() {
    let args = json!({"id": "${args.fee}", "fee": 50.0, "seats": ["1A", "é"]});
    for (source, wanted) in [
        ("Pay $${args.fee} for ${args.seats}.\n", "Pay $50 for [1A, é]."),
        ("${args.id}", "${args.fee}"),
        ("${{'}': 1}['}']} {}", "1 {}"),
        ("${'${'}x}", "${x}"),
    ] {
        assert_eq!(render(source, &args), (wanted.to_owned(), Vec::new()));
    }
}

#[test]
fn a_failed_placeholder_leaves_the_rest() {
    let (message, failures) = render("${args.fare} of ${args.id}", &json!({"id": "A"}));
    assert_eq!(message, "(unknown) of A");
    assert_eq!(failures, ["no field `fare` in `args.fare`"]);
}

#[test]
fn a_long_value_is_cut() {
    let (message, _) = render("${args}!", &json!("é".repeat(9000)));
    assert_eq!(message, "é".repeat(500) + "…!");
}

#[test]
fn problems_point_into_the_message() {
    let source = "é ${arg.id} ${args";
    let mut problems = Vec::new();
    Template::compile(source, &scope(), &mut problems);
    let found: Vec<_> = problems.iter().map(|p| (&*p.message, p.span.clone())).collect();
    assert_eq!(found, [("unknown name `arg`", 5..8), ("`${` is never closed", 13..15)]);
}

#[test]
fn an_explanation_stops_at_the_part_that_decided() {
    let source = "args.city == 'Zürich' && (args.n + 1) * 2 < 5 && args.never";
    assert_eq!(
        explain(source, &json!({"city": "Zürich", "n": 2}))[1..],
        [
            " args.city == 'Zürich': true",
            "  args.city: \"Zürich\"",
            " (args.n + 1) * 2 < 5: false",
            "  (args.n + 1) * 2: 6",
            "   args.n + 1: 3",
            "    args.n: 2",
        ]
    );
}

#[test]
fn an_explanation_shows_the_item_that_refutes_all() {
    assert_eq!(
        explain("args.all(n, n < 2)", &json!([1, 7])),
        ["args.all(n, n < 2): false", " args: [1, 7]", " n < 2: false", "  n: 7"]
    );
}

#[test]
fn an_explanation_follows_a_broken_path() {
    assert_eq!(
        explain("args.user.id", &json!({"user": null})),
        ["args.user.id: error: null has no field `id`", " args.user: null"]
    );
}
