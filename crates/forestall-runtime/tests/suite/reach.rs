//! A gatekeeper reads only part of a history, and must decide as if it had read all of it.

use fastrand::Rng;
use forestall_core::Verdict::{Allow, Reject};
use forestall_core::{Cause, Decision, Facts, Policy, Session};
use forestall_expr::Fields;
use serde_json::{Value as Json, json};

use crate::desk::{Desk, request};

/// Conditions on an earlier call. Each `_` is another.
const TESTS: [&str; 22] = [
    "h.tool == 'a'",
    "h.tool != 'b'",
    "h.tool in ['a', 'c']",
    "h.tool.startsWith('c')",
    "h.tool == tool",
    "h.tool == args.?of.orValue('a')",
    "h.ok",
    "h.pending",
    "h.args.size > 1",
    "h.args['size'] == args.size",
    "has(h.args.inner)",
    "'size' in h.result",
    "h.args.inner.size > 1",
    "h.result.?inner.?size.orValue(0) > 1",
    "h.result.size < 2",
    "h.result.sise < 2",
    "h.result != null",
    "size(h.args) > 2",
    "is_large(h.result)",
    "!(_)",
    "(_) && (_)",
    "(_) || (_)",
];
/// Values of the history. Each `_` is a condition on an earlier call.
const VALUES: [&str; 16] = [
    "history.exists(h, _)",
    "history.all(h, _)",
    "history.exists_one(h, _)",
    "size(history.filter(h, _))",
    "history.filter(h, _).filter(h, _).map(h, h.args.size).sum()",
    "history.map(h, _, h.result.?size.orValue(0)).sum()",
    "history.filter(h, _)[0].args.size",
    "history.filter(h, _).map(h, h.tool).join(' ')",
    "history.exists(i, h, i > 2 && (_))",
    "history.exists(g, g.tool == 'b' && history.exists(h, (_) && h.args.size == g.args.size))",
    "history[size(history) - 1].tool",
    "returned(3)",
    "returned(args.?size.orValue(0), 'b')",
    "called('a', {'size': args.size})",
    "called('b', {}, {'inner': {'size': 2}})",
    "called(args.?of.orValue('c'), {'size': 1}, {'size': 2})",
];
const TOOLS: [&str; 4] = ["a", "b", "c", "write"];

fn filled(form: &str, depth: u8, rng: &mut Rng) -> String {
    let mut parts = form.split(" _").flat_map(|part| part.split("(_)")).map(str::to_owned);
    let first = parts.next().unwrap();
    parts.fold(first, |text, part| {
        let test = match rng.u8(..3) {
            0 if depth > 0 => rng.choice(&TESTS[19..]).unwrap(),
            1 => rng.choice(&TESTS[..6]).unwrap(),
            _ => rng.choice(&TESTS[..19]).unwrap(),
        };
        format!("{text}({}){part}", filled(test, depth.saturating_sub(1), rng))
    })
}

/// Two gates that only warn, and tell the value of their expression.
fn policy(rng: &mut Rng) -> String {
    let gates = ["one", "other"].map(|name| {
        let value = filled(rng.choice(VALUES).unwrap(), 3, rng);
        json!({
            "name": name,
            "tools": "write",
            "mode": "warn",
            "when": if name == "one" { "true" } else { "args.size > 1" },
            "let": {"value": value},
            "rules": [{"require": "value == 'never'", "message": "${value}"}],
        })
    });
    let is_large = json!({"params": ["it"], "expr": "it.?size.orValue(0) > 1"});
    json!({"version": 1, "definitions": {"is_large": is_large}, "gates": gates}).to_string()
}

/// Long enough to be trimmed, and sometimes short of a field.
fn record(rng: &mut Rng) -> Json {
    let padding = "x".repeat(300);
    match rng.u8(..12) {
        0 => json!({"padding": padding}),
        1 => json!({"size": rng.u8(..4), "padding": padding, "of": "b"}),
        _ => json!({"size": rng.u8(..4), "inner": {"size": rng.u8(..4), "padding": padding}}),
    }
}

fn findings(decision: &Decision) -> (Vec<&str>, Vec<Cause>) {
    let warnings = decision.warnings.iter().map(|warning| &*warning.message).collect();
    (warnings, decision.errors.iter().map(|error| error.cause).collect())
}

async fn any_rule_finds_what_it_would_in_the_whole_history(location: &str) {
    let keepers = [(); 2].map(|()| Desk::open(location, "version: 1").keeper);
    let seeds = if location.starts_with("postgres") { 25 } else { 250 };
    for seed in 0..seeds {
        let rng = &mut Rng::with_seed(seed);
        let text = policy(rng);
        let desks = keepers.clone().map(|keeper| Desk::with(keeper, &text));
        let mut session = Session::new(seed.to_string());
        let mut open = Vec::new();
        for _ in 0..20 {
            let desk = &desks[rng.usize(..2)];
            let request = request(&seed.to_string(), rng.choice(TOOLS).unwrap(), record(rng));
            let expected = session.decide(&desk.policy, &request.call, &Facts::new());
            let found = desk.admit(&request).await.unwrap().decision;
            assert_eq!(findings(&found), findings(&expected), "seed {seed}: {text}");
            open.push((request, expected));
            while !open.is_empty() && rng.u8(..4) > 0 {
                let (request, decision) = open.swap_remove(rng.usize(..open.len()));
                let result = if rng.u8(..6) > 0 { Ok(record(rng)) } else { Err("no".to_owned()) };
                desk.finish(&request, result.clone().unwrap_or_else(Json::from), result.is_ok())
                    .await;
                session.record(&decision, result);
            }
        }
    }
}

fn requiring(head: &str, rule: &str) -> String {
    format!("version: 1\n{head}\ngates: [{{name: g, tools: write, rules: [require: {rule:?}]}}]")
}

async fn a_rule_that_needs_a_result_that_was_not_kept_has_an_error(location: &str) {
    let rules = [
        "history.exists(h, h.tool == 'read' && h.result == 'done')",
        "history.all(h, h.tool != 'read' || h.?result.orValue('') != 'bad')",
        "called('read', {}, 'done')",
    ];
    for (session, head, verdict) in [("a", "", Reject), ("b", "keep_results: 're*'", Allow)] {
        let before = Desk::open(location, &requiring(head, "called('read')"));
        before.call(session, "read", json!({})).await;
        for rule in rules {
            let after = Desk::open(location, &requiring("max_rejections: 9", rule));
            let admitted = after.admit(&request(session, "write", json!({}))).await.unwrap();
            let Decision { verdict: found, errors, .. } = admitted.decision;
            assert_eq!(found, verdict, "{rule}");
            assert!(
                errors
                    .iter()
                    .all(|it| it.cause == Cause::Outside && it.message.contains("keep_results"))
            );
            assert_eq!(errors.len(), usize::from(verdict == Reject));
        }
        assert_eq!(before.call(session, "write", json!({})).await, Allow);
    }
}

async fn tools_of_any_name_are_found(location: &str) {
    let desk = Desk::open(location, &requiring("", "called(args.of, {}, 'done')"));
    for tool in
        ["a/b".to_owned(), String::new(), "a\0b".to_owned(), "é".repeat(401), "x".repeat(9000)]
    {
        assert_eq!(desk.call("s", "write", json!({"of": tool})).await, Reject);
        desk.call("s", &tool, json!({})).await;
        assert_eq!(desk.call("s", "write", json!({"of": tool})).await, Allow);
    }
}

on_both_stores!(
    any_rule_finds_what_it_would_in_the_whole_history,
    a_rule_that_needs_a_result_that_was_not_kept_has_an_error,
    tools_of_any_name_are_found,
);

#[test]
fn the_starters_push_rule_reaches_commands_and_edits_and_no_file_that_was_read() {
    let starter = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/coding-agent/gates.yaml");
    let policy = Policy::load(starter).unwrap();
    let reach = |earlier| policy.reach(&["test_before_push".to_owned()], "Bash", earlier);
    assert_eq!(reach("Read"), None);
    assert_eq!(reach("Edit").unwrap().of("args").unwrap().of("new_string"), None);
    assert_eq!(reach("Bash").unwrap().of("args"), Some(&Fields::Whole.at(&["command"])));
}
