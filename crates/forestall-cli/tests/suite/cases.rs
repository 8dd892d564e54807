//! `forestall test` and `explain --case`.

use std::path::{Path, PathBuf};

use forestall_authoring::cases::StoredCase;
use forestall_core::record::Entry;
use forestall_core::{Call, Policy};
use forestall_runtime::{Gatekeeper, Request, SessionId};
use forestall_store::Store;
use serde_json::json;

use crate::harness::{Folder, Ran, admit, repository};
use crate::store;

const POLICY: &str = "version: 1
lookups:
  order: {params: [id], snapshot: 'state.orders[id]'}
gates:
  - name: limit
    tools: [refund]
    rules:
      - require: args.amount <= order(args.id).total
        message: Refund at most ${order(args.id).total}.
  - {name: read, tools: [ship], mode: warn, rules: [{require: \"called('get')\", message: Read.}]}
  - {name: never, tools: [ship], mode: warn, rules: [{require: false, message: Never.}]}
";

const REFUND: &str = "call: {tool: refund, args: {id: A, amount: 30}}";

/// Runs one case, given as the inside of a flow map, on line 3 of its file.
fn test(case: &str, flags: &[&str]) -> Ran {
    let folder = Folder::new()
        .with("p/gates.yaml", POLICY)
        .with("p/state.json", "\u{feff}{\"orders\": {\"A\": {\"total\": 40}}}")
        .with("p/gates.test.yaml", format!("state: state.json\ncases:\n- {{name: one, {case}}}"));
    folder.run(&[&["test", "p/gates.yaml"], flags].concat())
}

pub(crate) fn cases_files(folder: &Path) -> Vec<PathBuf> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let paths = paths.flat_map(|path| if path.is_dir() { cases_files(&path) } else { vec![path] });
    paths.filter(|path| path.to_string_lossy().ends_with(".test.yaml")).collect()
}

#[test]
fn the_cases_of_every_example_pass_and_cover_its_rules() {
    let files = cases_files(&repository().join("examples"));
    assert!(!files.is_empty());
    for file in files {
        let policy = file.to_str().unwrap().replace(".test.yaml", ".yaml");
        Folder::new().run(&["test", &policy, "--require-coverage"]).exits(0);
    }
}

#[test]
fn the_manual_prints_what_it_shows() {
    let page = std::fs::read_to_string(repository().join("docs/testing.md")).unwrap();
    let blocks = page.split("```").skip(1).step_by(2);
    let blocks: Vec<_> = blocks.map(|block| block.split_once('\n').unwrap().1).collect();
    let folder = Folder::new().with("gates.yaml", blocks[0]).with("gates.test.yaml", blocks[1]);
    for block in blocks.iter().filter(|block| block.starts_with("$ ")) {
        let (command, shown) = block.split_once('\n').unwrap();
        let words = command.split('\'').enumerate().flat_map(|(index, text)| {
            if index % 2 == 0 { text.split_whitespace().collect() } else { vec![text] }
        });
        assert_eq!(folder.run(&words.skip(2).collect::<Vec<_>>()).exits(0).stdout, shown);
    }
}

#[test]
fn a_failure_shows_the_parts_of_the_expected_gate_though_it_held() {
    test(&format!("{REFUND}, expect: {{verdict: reject, gate: limit}}"), &[])
        .exits(2)
        .prints("FAIL  one  p/gates.test.yaml:3")
        .prints("expected `reject`, got `allow`")
        .prints("order(args.id).total  →  40");
}

#[test]
fn an_evaluation_error_fails_a_case_that_does_not_count_it() {
    let case = format!("facts: [{{lookup: order, args: [A], error: down}}], {REFUND}");
    test(&format!("{case}, expect: {{verdict: reject}}"), &[])
        .exits(2)
        .prints("expected 0 evaluation errors, got 1")
        .prints("error in gate `limit`, rule 1: down");
    test(&format!("{case}, expect: {{verdict: reject, errors: 1}}"), &[]).exits(0);
    test(&format!("{case}, expect: {{verdict: reject, cause: outside}}"), &[]).exits(0);
    test(&format!("{case}, expect: {{verdict: reject, cause: call}}"), &[])
        .exits(2)
        .prints("expected an evaluation error of cause `call`");
}

#[test]
fn any_warning_matches_but_only_with_its_own_message() {
    let ship = |history: &str, expect: &str| {
        let call = "call: {tool: ship}";
        test(&format!("history: [{history}], {call}, expect: {{verdict: warn, {expect}}}"), &[])
    };
    ship("", "gate: never, message: Never").exits(0);
    ship("", "gate: never, message: Read").exits(2).prints("a message that contains `Read`");
    ship("{tool: get}", "gate: read").exits(2).prints("expected gate `read`, got `never`");
    ship("{tool: get, ok: false}, {tool: get, pending: true}", "gate: read").exits(0);
}

#[test]
fn coverage_fails_the_run_only_when_required() {
    let case = "call: {tool: ship}, expect: {verdict: warn}";
    test(case, &[]).exits(0).prints("no case sees gate `limit`, rule 1 pass or fail");
    let report = test(case, &["--require-coverage", "--json"]).exits(2).json_lines();
    let uncovered = json!([
        {"gate": "limit", "rule": 1, "file": "p/gates.yaml", "line": 8, "never_seen": ["pass", "fail"]},
        {"gate": "read", "rule": 1, "file": "p/gates.yaml", "line": 10, "never_seen": ["pass"]},
    ]);
    assert_eq!(report[0]["uncovered"], uncovered);
}

#[test]
fn a_mistake_in_a_case_is_shown_in_its_place() {
    for (keys, complaint) in [
        ("histroy: []", "did you mean `history`?"),
        ("now: soon", "soon"),
        ("state: gone.json", "gone.json`: No such file"),
        ("facts: [{lookup: ordr}]", "did you mean `order`?"),
        ("facts: [{lookup: order}]", "`order` takes `args: [id]`"),
        ("facts: [{lookup: order, args: [A], value: 1, error: x}]", "a `value` or an `error`"),
        ("history: [{tool: get, ok: true, pending: true}]", "a pending call is not `ok` yet"),
    ] {
        let ran = test(&format!("{keys}, {REFUND}, expect: {{verdict: allow}}"), &[]);
        ran.exits(1).complains(complaint).complains("gates.test.yaml:3:");
    }
    test(&format!("{REFUND}, expect: {{verdict: allow, gate: limt}}"), &[])
        .exits(1)
        .complains("did you mean `limit`?")
        .complains("a call that is allowed has no `gate`");
}

#[test]
fn every_stored_decision_becomes_a_case_that_passes() {
    let folder = store::stored().with("gates.yaml", store::POLICY);
    let cases = ["1", "2", "3", "4", "5", "6"].map(|id| {
        let ran = folder.run(&["explain", id, "--case", "--store", "s.db"]).exits(0);
        ran.stdout.strip_prefix("cases:\n").unwrap().to_owned()
    });
    assert!(cases[2].contains("rejections: 2") && cases[4].contains("history:"));
    let folder = folder.with("gates.test.yaml", format!("cases:\n{}", cases.concat()));
    folder.run(&["test", "gates.yaml"]).exits(0).prints("6 passed");
}

#[tokio::test]
async fn a_corrected_case_expects_its_gate_to_pass_and_keeps_any_text() {
    let folder = tokio::task::spawn_blocking(store::stored).await.unwrap();
    let store = Store::existing(folder.path().join("s.db").to_str()).unwrap();
    let record = store.decision(1).await.unwrap().unwrap();
    let Entry::Tool(entry) = &record.entry else { panic!("not a tool decision") };
    let name = "a: \"b\" #c\n\u{1b}\u{7f}\u{85}\u{2028}\u{feff}é😀";
    let case = StoredCase {
        name,
        at: record.at,
        session: None,
        seen: &forestall_core::Session::default(),
        conversation: None,
        entry,
        wrong_gates: &["limit".to_owned()],
    };
    let folder = folder.with("g.yaml", store::POLICY).with("g.test.yaml", case.to_string());
    let report = folder.run(&["test", "g.yaml", "--json"]).exits(2).json_lines();
    assert_eq!(report[0]["cases"][0]["name"], name);
    let mismatch = "expected gate `limit` to pass, got: Refund at most 40.";
    assert_eq!(report[0]["cases"][0]["mismatches"], json!([mismatch]));
}

#[test]
fn a_gate_passes_or_not_whatever_the_others_do() {
    let policy = "version: 1
gates:
  - {name: first, tools: pay, rules: [{require: args.n < 10}]}
  - {name: second, tools: pay, rules: [{require: args.n < 100}]}
  - {name: broken, tools: pay, rules: [{require: args.misspelt > 0}]}";
    let test = |expect: &str| {
        let case = format!("{{name: a, call: {{tool: pay, args: {{n: 50}}}}, expect: {expect}}}");
        let folder = Folder::new().with("g.yaml", policy);
        folder.with("g.test.yaml", format!("cases: [{case}]")).run(&["test", "g.yaml"])
    };
    test("{passes: [second]}").exits(0);
    test("{passes: [second], verdict: reject, gate: first}").exits(0);
    test("{passes: [first, second]}").exits(2).prints("expected gate `first` to pass");
    test("{passes: [broken]}").exits(2).prints("expected gate `broken` to pass");
    test("{passes: [secund]}").exits(1).complains("did you mean `second`");
    for incomplete in ["{}", "{passes: []}", "{passes: [second], errors: 0}"] {
        test(incomplete).exits(1).complains("missing key `verdict`");
    }
}

#[test]
fn a_case_from_a_trials_warned_group_passes_before_and_after_enforcement() {
    const TRIAL: &str = "version: 1
max_rejections: 2
gates:
  - name: tried
    tools: pay
    enforce_percent: 0
    rules:
      - {require: args.amount < 10, otherwise: ask, message: Ask.}
      - {require: args.amount < 100, message: Too much.}
  - {name: later, tools: pay, rules: [{require: args.note != 'bad', message: Bad.}]}
";
    let folder = Folder::new().with("trial.yaml", TRIAL);
    let folder = folder.with("enforced.yaml", TRIAL.replace("enforce_percent: 0", "mode: enforce"));
    let store = Store::at(folder.path().join("s.db").to_str()).unwrap();
    let keeper = Gatekeeper::new(store);
    let calls = [
        (json!({"amount": 500, "note": ""}), r#""verdict":"reject","gate":"tried""#),
        (json!({"amount": 50, "note": ""}), r#""verdict":"hold","gate":"tried""#),
        (json!({"amount": 500}), r#""gate":"tried","errors":0"#),
        (json!({"amount": 50, "note": "bad"}), r#""verdict":"reject","gate":"later""#),
        (json!({"amount": 500, "note": "bad"}), r#""verdict":"escalate","gate":"tried""#),
        (json!({"amount": 5, "note": ""}), r#""verdict":"allow""#),
    ];
    for (id, (args, expectation)) in (1..).zip(calls) {
        let call = Call::new("pay", args, "2020-01-01T00:00:00Z".parse().unwrap());
        let request = Request::new(call, SessionId::known("a"));
        admit(&keeper, Policy::from_yaml(TRIAL).unwrap(), &request);
        let explain = ["explain", &id.to_string(), "--store", "s.db", "--case"];
        folder.run(&explain).prints(expectation);
        folder.run(&[&explain[..], &["--append", "cases.yaml"]].concat()).exits(0);
    }
    for policy in ["trial.yaml", "enforced.yaml"] {
        folder.run(&["test", policy, "cases.yaml"]).exits(0).prints("6 passed");
    }
}

#[test]
fn a_missing_fact_shows_the_line_to_add() {
    let line = r#"facts: [{lookup: order, args: ["A"], value: null}]"#;
    let cases = format!("cases: [{{name: one, {REFUND}, expect: {{verdict: allow}}}}]");
    let folder = Folder::new().with("gates.yaml", POLICY).with("gates.test.yaml", cases);
    folder.run(&["test", "gates.yaml"]).exits(2).prints(line);
}

#[test]
fn a_cases_file_finds_its_policy() {
    let folder = Folder::new().with("a.b.test.yaml", "cases: []");
    folder.run(&["test", "a.b.test.yaml"]).exits(1).complains("cannot read `a.b.yaml`");
    folder.with("a.b.yml", POLICY).run(&["test", "a.b.test.yaml"]).exits(0).prints("0 passed");
}

#[test]
fn a_stored_case_is_appended_in_the_files_own_layout() {
    let append = ["explain", "1", "--case", "--append", "gates.test.yaml", "--store", "s.db"];
    let mut folder = store::stored().with("gates.yaml", store::POLICY);
    folder.run(&append).exits(0).prints("added `decision 1`");
    let case = "{name: a, call: {tool: other}, expect: {verdict: allow}}";
    for (text, count) in [
        ("cases: [] # none\n".to_owned(), "1 passed"),
        (format!("cases:\n- {case}"), "2 passed"),
        (format!("\u{feff}# a-b\r\ncases:\r\n\r\n    - {case}\r\ncontext: {{}}\r\n"), "2 passed"),
    ] {
        folder = folder.with("gates.test.yaml", text);
        folder.run(&append).exits(0);
        folder.run(&["test", "gates.yaml"]).exits(0).prints(count);
    }
    let flow = format!("cases: [{case}]");
    let folder = folder.with("gates.test.yaml", &flow);
    folder.run(&append).exits(1).complains("cannot add to `gates.test.yaml`");
    assert_eq!(std::fs::read_to_string(folder.path().join("gates.test.yaml")).unwrap(), flow);
}

#[test]
fn a_case_sees_the_same_bare_message_at_any_stage_of_a_trial() {
    let case =
        "{name: a, call: {tool: t}, expect: {verdict: reject, message: The call was rejected.}}";
    for percent in [1, 100] {
        let gate =
            format!("{{name: g, tools: t, enforce_percent: {percent}, rules: [require: false]}}");
        Folder::new()
            .with("gates.yaml", format!("{{version: 1, messages: bare, gates: [{gate}]}}"))
            .with("gates.test.yaml", format!("cases: [{case}]"))
            .run(&["test", "gates.yaml"])
            .exits(0);
    }
}
