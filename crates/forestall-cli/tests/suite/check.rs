//! `check` and `demo`, and what all commands share.

use std::io::{BufRead, BufReader, Write};

use serde_json::{Value as Json, json};

use crate::harness::Folder;

const POLICY: &str = "
version: 1
lookups:
  order: {params: [id], snapshot: 'state.orders[id]'}
gates:
  - name: refund_limit
    tools: [refund]
    rules:
      - require: args.amount <= order(args.id).total
        message: Refund at most ${order(args.id).total} for ${args.id}.
  - name: read_first
    tools: [close]
    rules:
      - require: \"called('read', {'id': args.id}, {'owner': context.user})\"
  - name: five
    tools: [count]
    rules:
      - require: args.n == 5
";
const CHECK: &[&str] = &["check", "gates.yaml", "--state", "state.json", "--json"];
const TOO_MUCH: &str = r#"{"tool": "refund", "args": {"id": "A", "amount": 41}, "session": "s"}"#;
const ENOUGH: &str = r#"{"tool": "refund", "args": {"id": "A", "amount": 40}, "session": "s"}"#;

fn shop() -> Folder {
    Folder::new()
        .with("gates.yaml", POLICY)
        .with("state.json", r#"{"orders": {"A": {"total": 40}}}"#)
}

fn verdicts(lines: &[&str], code: i32) -> Json {
    let ran = shop().pipe(CHECK, lines.join("\n")).exits(code);
    ran.json_lines().iter().map(|line| line["verdict"].clone()).collect()
}

#[test]
fn a_decision_has_the_documented_fields() {
    let expected = json!({
        "verdict": "reject", "gate": "refund_limit", "message": "Refund at most 40 for A.", "errors": []
    });
    assert_eq!(shop().pipe(CHECK, TOO_MUCH).exits(2).json_lines(), [expected]);
}

#[test]
fn each_line_is_answered_before_the_next_is_read() {
    let shop = shop();
    let mut child = shop.command(CHECK).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    let mut answers = BufReader::new(child.stdout.take().unwrap()).lines();
    for (call, verdict) in [(TOO_MUCH, "reject"), (ENOUGH, "allow")] {
        writeln!(input, "{call}").unwrap();
        assert!(answers.next().unwrap().unwrap().contains(verdict));
    }
    drop(input);
    assert_eq!(child.wait().unwrap().code(), Some(2));
}

#[test]
fn the_cap_counts_within_a_session_and_a_call_without_one_stands_alone() {
    let capped = verdicts(&[TOO_MUCH, TOO_MUCH, TOO_MUCH, ENOUGH, TOO_MUCH], 3);
    assert_eq!(capped, json!(["reject", "reject", "escalate", "allow", "reject"]));
    let alone = TOO_MUCH.replace(r#""s""#, "null");
    assert_eq!(verdicts(&[&alone, &alone, &alone], 2), json!(["reject", "reject", "reject"]));
}

#[test]
fn results_and_context_reach_the_rules() {
    let close = r#"{"tool": "close", "args": {"id": 1}, "session": 7, "context": {"user": "ann"}}"#;
    let read = r#"{"tool": "read", "args": {"id": 1}, "session": "7", "result": {"owner": "ann"}}"#;
    let failed_read = read.replace(r#""tool""#, r#""ok": false, "tool""#);
    let all = verdicts(&[&failed_read, close, read, close], 2);
    assert_eq!(all, json!(["allow", "reject", "allow", "allow"]));
}

#[test]
fn a_number_gives_one_verdict_however_it_is_typed() {
    let calls = ["5", "5.0", "0.5e1", "5.000000000000000001", "1e400"]
        .map(|n| format!(r#"{{"tool": "count", "args": {{"n": {n}}}}}"#));
    let all = verdicts(&calls.each_ref().map(String::as_str), 2);
    assert_eq!(all, json!(["allow", "allow", "allow", "reject", "reject"]));
}

#[test]
fn a_bad_line_is_named_and_loses_no_other() {
    let endless = format!(r#"{{"tool": "{}"}}"#, "x".repeat(17 << 20));
    let lines = ["{nope", r#"{"tool": "refund", "arguments": {}}"#, &endless, ENOUGH].join("\n");
    let ran = shop()
        .pipe(CHECK, lines)
        .exits(1)
        .complains("standard input, line 1: invalid JSON")
        .complains("line 2: unknown key `arguments`; did you mean `args`?")
        .complains("line 3: the line passes the limit of 16 MiB");
    let all: Json = ran.json_lines().iter().map(|line| line["verdict"].clone()).collect();
    assert_eq!(all, json!([null, null, null, "allow"]));
}

#[test]
fn a_file_saved_on_windows_reads_the_same() {
    let saved = format!("\u{feff}{TOO_MUCH}\r\n\r\n{ENOUGH}\r\n");
    assert_eq!(verdicts(&[&saved], 2), json!(["reject", "allow"]));
}

#[test]
fn people_see_errors_and_no_control_characters() {
    let call = r#"{"tool": "refund", "args": {"id": "\u001b[2J", "amount": 1}}"#;
    let ran =
        shop().pipe(&CHECK[..4], call).exits(2).prints("error in gate `refund_limit`, rule 1");
    assert!(!ran.stdout.contains('\u{1b}'));
}

#[test]
fn what_cannot_run_exits_1() {
    shop().run(&["check"]).exits(1).complains("Usage");
    shop().run(&["check", "none.yaml"]).exits(1).complains("cannot read `none.yaml`");
    shop()
        .run(&["check", "gates.yaml", "--only", "fiv"])
        .exits(1)
        .complains("did you mean `five`?");
    shop()
        .run(&["check", "gates.yaml", "--now", "5/6/24"])
        .exits(1)
        .complains("is not a timestamp");
    let misspelt = shop().with("gates.yaml", POLICY.replace("rules", "rulez"));
    misspelt.run(CHECK).exits(1).complains("gates.yaml:8:5").complains("did you mean `rules`?");
}

#[test]
fn the_demo_runs_from_any_folder() {
    let ran = Folder::new().run(&["demo"]).exits(0);
    let states = ran.stdout.lines().filter(|line| line.starts_with("  database"));
    let states: Vec<_> = states.map(|line| line.rsplit(": ").next().unwrap()).collect();
    assert_eq!(states, ["cancelled", "still booked", "cancelled"]);
}

#[test]
fn slips_that_would_quietly_disable_a_gate_or_cut_its_message_are_refused() {
    for tools in ["refund, close", "refund|close", "refund_.*"] {
        let shop = shop().with("gates.yaml", POLICY.replace("[refund]", tools));
        shop.run(CHECK).exits(1).complains("is not a tool's name");
    }
    let shop = shop().with("gates.yaml", POLICY.replace("for ${", "for #${"));
    shop.run(CHECK).exits(1).complains("YAML ends this message at the ` #`");
}

#[test]
fn asking_for_a_field_does_not_read_it() {
    let policy = POLICY.replace("args.n == 5", "has(args.n) && 'n' in args");
    shop()
        .with("gates.yaml", policy)
        .pipe(CHECK, r#"{"tool": "count", "args": {"n": 1e400}}"#)
        .exits(0);
}
