//! `forestall test --mutate`.

use serde_json::{Value as Json, json};

use crate::cases::cases_files;
use crate::harness::{Folder, Ran, repository};

const POLICY: &str = "version: 1
constants:
  limit: 100
gates:
  - name: refunds
    tools: refund
    rules:
      - require: >
          args.approved
          || args.amount <= limit
";

const WEAK_CASES: &str = "cases:
  - {name: small, call: {tool: refund, args: {approved: false, amount: 99}}, expect: {verdict: allow}}
  - {name: large, call: {tool: refund, args: {approved: false, amount: 101}}, expect: {verdict: reject}}
  - {name: approved, call: {tool: refund, args: {approved: true, amount: 101}}, expect: {verdict: allow}}
";

const AT_THE_LIMIT: &str = "  - name: at the limit
    call: {tool: refund, args: {approved: false, amount: 100}}
    expect: {verdict: allow}
";

const MARKS: &str = "equivalent:
  - {in: limit, from: 100, to: 99, reason: Nobody asks for 100.}
  - in: [refunds]
    from: args.amount  <=
      limit
    to: args.amount < limit
    reason: Nobody asks for 100.
";

fn folder(policy: &str, cases: &str) -> Folder {
    Folder::new().with("gates.yaml", policy).with("gates.test.yaml", cases)
}

fn mutate(folder: &Folder, flags: &[&str]) -> Ran {
    folder.run(&[&["test", "gates.yaml", "--mutate"], flags].concat())
}

fn report(ran: &Ran) -> Json {
    ran.json_lines()[0]["mutation"].clone()
}

/// Every mutant of a policy, since with no cases all survive.
fn mutants(policy: &str) -> Vec<String> {
    let tools =
        json!([{"name": "t", "inputSchema": {"properties": {"cabin": {"enum": ["low", "high"]}}}}]);
    let policy = format!("version: 1\ntools: tools.json\n{policy}");
    let folder = folder(&policy, "cases: []").with("tools.json", tools.to_string());
    let report = report(&mutate(&folder, &["--json"]).exits(2));
    let described = report["survivors"].as_array().unwrap().iter().map(|it| {
        let text = |key: &str| it[key].as_str().map(str::to_owned);
        let change = text("to").or(text("drop").map(|dropped| format!("drop {dropped}")));
        format!("{}: {}", text("in").unwrap(), change.unwrap())
    });
    described.collect()
}

/// The mutants of an expression that is no condition of its own.
fn mutants_of(expression: &str) -> Vec<String> {
    let gate =
        json!({"name": "g", "tools": "t", "let": {"x": expression}, "rules": [{"require": "x"}]});
    let all = mutants(&format!("gates: [{gate}]"));
    all.iter().filter_map(|one| one.strip_prefix("g.x: ")).map(str::to_owned).collect()
}

/// One conversation, with a refund of each amount.
fn recording(amounts: &[u32]) -> String {
    let calls = amounts.iter().enumerate().map(|(id, amount)| {
        let arguments = json!({"approved": false, "amount": amount}).to_string();
        let call =
            json!({"id": id.to_string(), "function": {"name": "refund", "arguments": arguments}});
        json!({"role": "assistant", "tool_calls": [call]})
    });
    json!({"id": "monday", "messages": calls.collect::<Json>()}).to_string()
}

#[test]
fn a_planted_weak_test_is_found_at_its_place() {
    let weak = folder(POLICY, WEAK_CASES);
    weak.run(&["test", "gates.yaml", "--require-coverage"]).exits(0);
    mutate(&weak, &[])
        .exits(2)
        .prints("SURVIVED in limit  gates.yaml:3:10\n      from: 100\n      to:   99\n")
        .prints("SURVIVED in refunds  gates.yaml:10:26\n      from: args.amount <= limit\n")
        .prints("7 mutants: 5 noticed, 0 marked equivalent, 2 survived");
    assert_eq!(
        report(&mutate(&weak, &["--json"]).exits(2))["survivors"][1],
        json!({
            "file": "gates.yaml", "line": 10, "column": 26, "in": "refunds",
            "from": "args.amount <= limit", "to": "args.amount < limit", "equivalent": null,
        })
    );
    let strong = folder(POLICY, &[WEAK_CASES, AT_THE_LIMIT].concat());
    mutate(&strong, &[]).exits(0).prints("7 mutants: 7 noticed");
}

#[test]
fn line_ends_and_a_byte_order_mark_change_nothing() {
    let saved = format!("\u{feff}{}", POLICY.replace('\n', "\r\n"));
    let [clean, saved] = [POLICY, &saved].map(|it| mutate(&folder(it, WEAK_CASES), &[]).stdout);
    assert_eq!(clean, saved);
}

#[test]
fn the_cases_must_pass_first() {
    let failing = folder(POLICY, &WEAK_CASES.replace("reject", "allow"));
    let ran = mutate(&failing, &["--json"]).exits(2).complains("the cases must pass first");
    assert_eq!(report(&ran), Json::Null);
}

#[test]
fn each_kind_of_expression_has_its_changes() {
    let table: &[(&str, &[&str])] = &[
        ("args.n <= 5", &["args.n < 5", "args.n <= 6"]),
        ("0 <= (args.n)", &["-1 <= (args.n)", "0 < (args.n)"]),
        ("(args.n) > 0.5", &["(args.n) >= 0.5", "(args.n) > 0.6"]),
        ("args.n == 2u", &["args.n != 2u", "args.n == 3u"]),
        ("args.a[0] - 1", &["args.a[1]", "args.a[0] + 1", "args.a[0] - 0", "args.a[0] - 2"]),
        ("args.a * args.b", &["args.a / args.b"]),
        ("args.a + '-'", &[]),
        ("args.t < duration('1h30m')", &["args.t <= duration('1h30m')", "duration('1h29m')"]),
        ("args.a && args.b", &["drop args.a", "args.a || args.b", "drop args.b"]),
        ("args.a ? args.b : false", &["true", "false", "args.a ? args.b : true"]),
        ("args.a.all(x, x)", &["args.a.exists"]),
        ("args.a.filter(x, x.b).map(x, x.c, x.d).map(x, x.e)", &["drop x.b", "drop x.c"]),
        ("math.least(args.a)", &["math.greatest"]),
        ("args.n in [1, ?args.?m]", &["drop 1", "drop ?args.?m"]),
        ("called('t', {'id': args.id})", &["drop 'id': args.id"]),
        ("args.cabin == 'high'", &["args.cabin != 'high'", "args.cabin == 'low'"]),
        ("args.free == 'text'", &["args.free != 'text'"]),
        (
            r#"['a' in args, ["a", "it's"]][args.n]"#,
            &[
                "drop 'a' in args",
                r"'it\'s' in args",
                r#"drop ["a", "it's"]"#,
                r#"drop "a""#,
                r#"drop "it's""#,
            ],
        ),
    ];
    for (expression, expected) in table {
        assert_eq!(mutants_of(expression), *expected, "{expression}");
    }
}

#[test]
fn all_that_a_verdict_rests_on_is_mutated_and_nothing_else() {
    let policy = "constants:
  table: {fees: {low: 0}, strict: true, wait: 7d, cabin: low, ids: [a, {n: 1.5}]}
  wording: 3
lookups:
  order: {snapshot: 'state.orders[0]', shape: {properties: {state: {enum: [open, shut]}}}}
definitions:
  is_shut: {expr: \"order().state == 'shut'\"}
  lock_key: {expr: args.n + 1}
totals:
  spent: {tools: t, amount: args.a * args.b, window: 1h}
gates:
  - name: g
    tools: t
    when: is_shut
    lock: lock_key
    let: {shown: args.n + 1}
    rules:
      - {when: spent() in table, require: false, message: '${shown} of ${wording + 1}'}
  - {name: unused, tools: t, mode: off, rules: [{require: args.n > 1}]}
";
    let expected = [
        "table.fees.low: 1",
        "table.strict: false",
        "table.wait: 6d",
        "table.wait: 8d",
        "table.cabin: high",
        "table.ids: drop a",
        r#"table.ids: drop {"n":1.5}"#,
        "table.ids.n: 1.4",
        "table.ids.n: 1.6",
        "is_shut: order().state != 'shut'",
        "is_shut: order().state == 'open'",
        "spent: args.a / args.b",
        // A window of `0h` does not load.
        "spent: 2h",
        "g: drop is_shut",
        "g: drop spent() in table",
        "g: true",
    ];
    assert_eq!(mutants(policy), expected);
}

#[test]
fn a_mark_excuses_its_survivor_wherever_that_moves() {
    let moved = folder(&format!("# One more line.\n{POLICY}"), &[WEAK_CASES, MARKS].concat());
    mutate(&moved, &[]).exits(0).prints("5 noticed, 2 marked equivalent, 0 survived");
    let report = report(&mutate(&moved, &["--json"]));
    assert_eq!(report["equivalent"][0]["equivalent"], "Nobody asks for 100.");
}

#[test]
fn a_mark_excuses_only_one_survivor() {
    let policy =
        "{version: 1, gates: [{name: g, tools: t, rules: [{require: args.a}, {require: args.a}]}]}";
    let marked =
        |names| format!("{{cases: [], equivalent: [{{in: {names}, drop: args.a, reason: Why.}}]}}");
    mutate(&folder(policy, &marked("g")), &[]).exits(2).prints("1 marked equivalent, 1 survived");
    mutate(&folder(policy, &marked("[g, g]")), &[]).exits(0);
}

#[test]
fn a_mark_that_matches_no_survivor_is_reported() {
    let stale = folder(POLICY, &[MARKS, WEAK_CASES, AT_THE_LIMIT].concat());
    stale.run(&["test", "gates.yaml"]).exits(0);
    mutate(&stale, &[])
        .exits(2)
        .prints("unused mark in limit, where no such change survives  gates.test.yaml:2\n");
    assert_eq!(
        report(&mutate(&stale, &["--json"]))["unused_marks"][0],
        json!({"line": 2, "in": "limit", "from": "100", "to": "99", "reason": "Nobody asks for 100."})
    );
}

#[test]
fn a_mistake_in_a_mark_is_shown_at_its_place() {
    for (mark, complaint) in [
        ("in: g, drop: a", "the key `reason` is missing"),
        ("in: g, drop: a, reason: ' '", "say why"),
        ("in: g, from: a, reason: Why.", "either `drop`, or `from` and `to`"),
        ("in: g, drop: a, to: b, reason: Why.", "either `drop`, or `from` and `to`"),
        ("in: [], drop: a, reason: Why.", "`in` is empty"),
        ("in: [{a: b}], drop: a, reason: Why.", "expected a string"),
    ] {
        let folder = folder(POLICY, &format!("cases: []\nequivalent: [{{{mark}}}]"));
        mutate(&folder, &[]).exits(1).complains(complaint).complains("gates.test.yaml:2:");
    }
}

#[test]
fn recordings_show_which_survivors_matter() {
    let weak = folder(POLICY, WEAK_CASES).with("runs/a.json", recording(&[5, 100, 100, 500]));
    mutate(&weak, &["--traces", "runs", "--now", "2024-05-15"])
        .exits(2)
        .prints("changes the verdict on 2 recorded calls, such as\n")
        .prints("refund from `allow` to `reject` (session monday, call 1)")
        .prints("2 survivors would change a verdict among 4 recorded calls");
    let weak = weak.with("runs/a.json", recording(&[5, 500]));
    let report = report(&mutate(&weak, &["--traces", "runs/a.json", "--json"]).exits(2));
    assert_eq!(report["survivors"][0]["flips"], json!({"calls": 0, "example": null}));
}

#[test]
fn a_recording_can_prove_a_mark_wrong() {
    let marked = folder(POLICY, &[WEAK_CASES, MARKS].concat())
        .with("agrees.json", recording(&[5]))
        .with("differs.json", recording(&[100]));
    mutate(&marked, &["--traces", "agrees.json"]).exits(0);
    mutate(&marked, &["--traces", "agrees.json", "differs.json"])
        .exits(2)
        .prints("1 recorded call, though it is marked equivalent");
}

#[test]
fn recordings_must_be_files_and_need_mutation() {
    let weak = folder(POLICY, WEAK_CASES);
    mutate(&weak, &["--traces", "-"]).exits(1).complains("save it as a file");
    mutate(&weak, &["--traces", "lost.json"]).exits(1).complains("cannot read `lost.json`");
    mutate(&weak, &["--now", "2024-05-15"]).exits(1).complains("--traces");
    weak.run(&["test", "gates.yaml", "--traces", "a.json"]).exits(1).complains("--mutate");
}

#[test]
fn only_equivalent_mutants_survive_in_the_examples() {
    for example in ["airline", "retail", "telecom", "cookbook"] {
        let files = cases_files(&repository().join("examples").join(example));
        assert!(!files.is_empty());
        for file in files {
            Folder::new().run(&["test", file.to_str().unwrap(), "--mutate"]).exits(0);
        }
    }
}

#[test]
fn a_rate_moves_in_its_last_digit() {
    let rule = "gates: [{name: g, tools: t, rules: [{require: args.fee == args.amount * 0.25}]}]";
    let all = mutants(rule).join("\n");
    assert!(all.contains("0.24") && all.contains("0.26") && !all.contains("1.25"), "{all}");
}

#[test]
fn recordings_that_lack_facts_do_not_reassure() {
    let policy = "version: 1
lookups: {limit: {snapshot: state.limit}}
gates: [{name: g, tools: refund, rules: [{require: args.amount <= limit()}]}]";
    let folder = folder(policy, "cases: []").with("a.json", recording(&[5]));
    mutate(&folder, &["--traces", "a.json"]).complains("may go unseen on 1 recorded call");
}
