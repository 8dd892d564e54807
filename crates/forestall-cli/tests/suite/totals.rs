//! Totals in `check`, `lint`, `explain` and both kinds of replay.

use forestall_core::{Call, Policy};
use forestall_runtime::{Gatekeeper, Request, SessionId};
use forestall_store::Store;
use serde_json::{Value as Json, json};

use crate::harness::{Folder, admit};

pub(crate) const BUDGET: &str = "
version: 1
totals:
  refunded: {tools: refund, key: args.to, amount: args.amount, window: 24h}
gates:
  - name: budget
    tools: refund
    rules:
      - require: refunded(args.to) + args.amount <= 500
        message: ${500 - refunded(args.to)} is left.
";

fn folder() -> Folder {
    Folder::new().with("gates.yaml", BUDGET)
}

fn lines(values: impl IntoIterator<Item = Json>) -> String {
    values.into_iter().map(|value| value.to_string() + "\n").collect()
}

fn column(lines: &[Json], name: &str) -> Json {
    lines.iter().map(|line| line[name].clone()).collect()
}

#[test]
fn check_counts_the_earlier_lines_of_every_session() {
    let refund = |session: &str, day: u8, ok: bool| {
        let (args, now) = (json!({"to": "ann", "amount": 400}), format!("2024-05-{day}T12:00:00"));
        json!({"tool": "refund", "args": args, "session": session, "now": now, "ok": ok})
    };
    let calls = [("a", 15, false), ("b", 15, true), ("c", 15, true), ("c", 16, true)];
    let calls = lines(calls.map(|(session, day, ok)| refund(session, day, ok)));
    let decisions = folder().pipe(&["check", "gates.yaml", "--json"], calls).json_lines();
    assert_eq!(column(&decisions, "message"), json!([null, null, "100 is left.", null]));
}

#[test]
fn lint_checks_a_totals_tools_key_and_amount() {
    let properties = json!({"to": {"type": "string"}, "amount": {"type": "number"}});
    let schema = json!({"type": "object", "properties": properties, "required": ["to", "amount"]});
    let tools = json!([{"name": "refund", "inputSchema": schema}]).to_string();
    let codes = |written: &str, planted: &str| {
        let policy = format!("{}tools: tools.json", BUDGET.replacen(written, planted, 1));
        let folder = Folder::new().with("gates.yaml", policy).with("tools.json", &tools);
        let report = folder.run(&["lint", "gates.yaml", "--json"]).json_lines().remove(0);
        column(report["findings"].as_array().unwrap(), "code")
    };
    assert_eq!(codes("", ""), json!([]));
    assert_eq!(codes("tools: refund,", "tools: refnd,"), json!(["unknown-tool"]));
    assert_eq!(codes("key: args.to", "key: args.too"), json!(["other-key", "unknown-field"]));
    assert_eq!(codes("amount: args.amount", "amount: args.to"), json!(["type-mismatch"]));
    assert_eq!(codes("key: args.to", "key: context.user"), json!(["other-key"]));
    assert_eq!(codes("amount: args.amount", "amount: "), json!(["invalid"]));
    assert_eq!(codes("refunded(args.to) +", "refunded() +"), json!(["invalid"]));
    assert_eq!(codes("+ args.amount <= 500", "<= '500'"), json!(["type-mismatch"]));
}

fn conversation(id: &str, at: Option<&str>, amount: u32, result: &str) -> Json {
    let arguments = json!({"to": "ann", "amount": amount}).to_string();
    let call = json!({"id": "1", "function": {"name": "refund", "arguments": arguments}});
    let mut asks = json!({"role": "assistant", "tool_calls": [call]});
    asks.as_object_mut().unwrap().extend(at.map(|at| ("timestamp".to_owned(), at.into())));
    json!({"id": id, "messages": [asks, {"role": "tool", "tool_call_id": "1", "content": result}]})
}

#[test]
fn a_replay_counts_earlier_calls_wherever_they_stand_in_the_files() {
    let later = [
        conversation("next day", Some("2024-05-16T13:00:00"), 500, "done"),
        conversation("second", Some("2024-05-15T12:00:00"), 400, "done"),
    ];
    let earlier = [
        conversation("failed", Some("2024-05-15T10:00:00"), 50, "Error: no"),
        conversation("first", Some("2024-05-15T11:00:00"), 300, "done"),
    ];
    let folder = folder().with("later.jsonl", lines(later));
    let replay = ["replay", "gates.yaml", "later.jsonl", "-", "--json"];
    let calls = folder.pipe(&replay, lines(earlier)).exits(0).json_lines();
    assert_eq!(column(&calls, "message"), json!([null, "200 is left.", null, null]));
}

#[test]
fn calls_with_no_time_are_not_judged_until_they_are_given_one() {
    let folder =
        folder().with("a.jsonl", lines(["a", "b"].map(|id| conversation(id, None, 400, ""))));
    let calls = folder.run(&["replay", "gates.yaml", "a.jsonl", "--json"]).json_lines();
    assert_eq!(column(&calls, "not_judged"), json!([["budget"], ["budget"]]));
    let dated = ["replay", "gates.yaml", "a.jsonl", "--json", "--now", "2024-05-15T10:00:00"];
    assert_eq!(column(&folder.run(&dated).json_lines(), "verdict"), json!(["allow", "reject"]));
}

/// Three refunds of 200, each in its own session, an hour apart.
fn stored(policy: &str) -> Folder {
    let folder = folder();
    let keeper = Gatekeeper::new(Store::at(folder.path().join("s.db").to_str()).unwrap());
    for hour in 10..13 {
        let at = format!("2024-05-15T{hour}:00:00Z").parse().unwrap();
        let call = Call::new("refund", json!({"to": "ann", "amount": 200}), at);
        let request = Request::new(call, SessionId::known(&hour.to_string()));
        admit(&keeper, Policy::from_yaml(policy).unwrap(), &request);
    }
    folder
}

#[test]
fn a_stored_decision_shows_what_it_read_and_added_and_makes_a_case_that_passes() {
    let folder = stored(BUDGET);
    let explained = folder.run(&["explain", "2", "--store", "s.db"]);
    explained.prints("refunded(\"ann\") = 200").prints("refunded(\"ann\") + 200");
    let case = folder.run(&["explain", "3", "--case", "--store", "s.db"]).prints("100 is left.");
    folder.with("gates.test.yaml", case.stdout).run(&["test", "gates.yaml"]).exits(0);
}

#[test]
fn a_replay_of_the_store_works_out_a_total_that_is_new_or_edited() {
    let replay = |folder: Folder, policy: &str, outcome: &str| {
        let folder = folder.with("gates.yaml", policy);
        folder.run(&["replay", "gates.yaml", "--store", "s.db"]).exits(0).prints(outcome);
    };
    let unlimited = "{version: 1, gates: [{name: g, tools: refund, rules: [require: 'true']}]}";
    replay(stored(BUDGET), BUDGET, "0 would flip, 0 cannot be judged");
    replay(stored(BUDGET), &BUDGET.replace("24h", "90m"), "1 would flip, 0 cannot be judged");
    replay(stored(unlimited), BUDGET, "1 would flip, 0 cannot be judged");
    let by_record = BUDGET.replace("key: args.to", "key: owner(args.to)");
    let by_record = by_record + "lookups: {owner: {params: [id]}}";
    replay(stored(unlimited), &by_record, "0 would flip, 3 cannot be judged");
}

#[test]
fn a_replay_of_the_store_follows_the_order_of_its_decisions_and_knows_what_was_pruned() {
    let folder = folder().with("edited.yaml", BUDGET.replace("24h", "25h"));
    let keeper = Gatekeeper::new(Store::at(folder.path().join("s.db").to_str()).unwrap());
    // As in a race, the call that came last has the earliest time.
    for (session, second) in [(None, 3), (Some("live"), 2), (Some("live"), 1)] {
        let at = format!("2024-05-15T10:00:0{second}Z").parse().unwrap();
        let call = Call::new("refund", json!({"to": "ann", "amount": 200}), at);
        let request = Request::new(call, SessionId::or_unknown(session, "no session"));
        admit(&keeper, Policy::from_yaml(BUDGET).unwrap(), &request);
    }
    let replay = || folder.run(&["replay", "edited.yaml", "--store", "s.db"]);
    replay().prints("0 would flip, 0 cannot be judged");
    folder.run(&["log", "--prune", "1d", "--store", "s.db"]).exits(0);
    replay().prints("0 would flip, 2 cannot be judged");
}
