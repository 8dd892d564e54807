//! `explain`, `log --prune` and `replay` on a store that a gatekeeper wrote.

use forestall_core::{Call, Policy};
use forestall_runtime::{Gatekeeper, Request, SessionId};
use forestall_store::Store;
use serde_json::{Value as Json, json};

use crate::harness::{Folder, Ran, admit};

pub(crate) const POLICY: &str = "
version: 1
redact: [card]
lookups:
  order: {params: [id], snapshot: 'state.orders[id]'}
  customer: {params: [id]}
gates:
  - name: limit
    tools: [refund]
    on_error: allow
    rules:
      - require: args.amount <= order(args.id).total
        message: Refund at most ${order(args.id).total}.
  - name: once
    tools: [refund]
    rules:
      - require: \"!called('refund')\"
";

/// Decisions 1 to 3 are over the limit, 4 is allowed, 5 is a second refund, and 6 has an error.
pub(crate) fn stored() -> Folder {
    let folder = Folder::new();
    let store = Store::at(folder.path().join("s.db").to_str()).unwrap();
    let keeper = Gatekeeper::new(store).with_state(Some(json!({"orders": {"A": {"total": 40}}})));
    let in_session = [90, 90, 90, 30, 5].map(|amount| ("a", json!(amount)));
    for (session, amount) in in_session.into_iter().chain([("b", json!("x"))]) {
        let args = json!({"id": "A", "amount": amount, "card": "4111111111111111"});
        let call = Call::new("refund", args, "2020-01-01T00:00:00Z".parse().unwrap());
        let request = Request::new(call, SessionId::known(session));
        admit(&keeper, Policy::from_yaml(POLICY).unwrap(), &request);
    }
    folder
}

fn run(folder: &Folder, line: &str) -> Ran {
    folder.run(&line.split(' ').chain(["--store", "s.db"]).collect::<Vec<_>>())
}

/// The id, and the new verdict or else the gap, of each decision that the edit changes.
fn changes(old: &str, new: &str) -> Json {
    let folder = stored().with("new.yaml", POLICY.replace(old, new));
    let lines = run(&folder, "replay new.yaml --json").exits(0).json_lines();
    let field = |line: &Json| if line["change"] == "flipped" { "verdict" } else { "why" };
    lines.iter().map(|line| json!([line["id"], line[field(line)]])).collect()
}

#[test]
fn explain_shows_the_rule_that_failed_and_its_parts() {
    let folder = stored();
    let manual = include_str!("../../../../docs/store.md");
    let example = manual.split("```text\n").nth(1).unwrap().split("```").next().unwrap();
    run(&folder, "explain 1")
        .exits(0)
        .prints(example)
        .prints(r#"refund {"id":"A","amount":90,"card":"[redacted]"}"#)
        .prints("once (enforce) was not reached")
        .prints(r#"order("A") = {"total":40}"#)
        .prints("the tool was not called");
    run(&folder, "explain 3").prints("Rejections in a row\n  limit: Refund at most 40.");
    run(&folder, "explain 4").prints(r#"ok: "refunded""#);
    run(&folder, "explain 6").prints("Errors\n  gate `limit`, rule 1:");
    let json = run(&folder, "explain 1 --json").json_lines();
    assert_eq!(json[0]["gates"][0]["parts"][1]["value"], "90");
    run(&folder, "explain 7").exits(1).complains("the store has no decision `7`");
    run(&Folder::new(), "explain 1").exits(1).complains("there is no store at `s.db`");
}

#[test]
fn explain_shows_a_status() {
    let registry = include_str!("../../../../examples/pipeline/registry.yaml");
    let folder = Folder::new().with("registry.yaml", registry);
    run(&folder, "status --registry registry.yaml --agent analyst --status DONE --run r1").exits(2);
    run(&folder, "explain 1").exits(0).prints("run      r1").prints("reason   REJECTED");
}

#[test]
fn pruning_keeps_a_live_session_whole() {
    let folder = stored();
    let call = Call::new("t", json!({}), "2020-01-01T00:00:00Z".parse().unwrap());
    let lone =
        Policy::from_yaml("{version: 1, gates: [{name: g, tools: t, rules: [require: true]}]}");
    let keeper = Gatekeeper::new(Store::at(folder.path().join("s.db").to_str()).unwrap());
    admit(&keeper, lone.unwrap(), &Request::new(call, SessionId::Unknown(String::new())));
    run(&folder, "log --prune 30d --session a").exits(1).complains("cannot be used with");
    run(&folder, "log --prune soon").exits(1).complains("expected an age such as");
    assert_eq!(run(&folder, "log --prune 2019-01-01 --json").json_lines()[0]["decisions"], 0);
    run(&folder, "log --prune 30d").exits(0).prints("Removed decisions: 1, calls: 1, sessions: 0");
    assert_eq!(run(&folder, "log --json").json_lines().len(), 6);
}

#[test]
fn an_unchanged_policy_flips_nothing() {
    let folder = stored().with("gates.yaml", POLICY);
    let total = "6 decisions, each at its stored time: 0 would flip, 0 cannot be judged.\n";
    assert_eq!(run(&folder, "replay gates.yaml").exits(0).stdout, total);
    assert_eq!(folder.run(&["replay", "gates.yaml", "s.db"]).exits(0).stdout, total);
    assert_eq!(changes("version: 1", "version: 1\nmax_rejections: 1"), json!([]));
}

#[test]
fn an_edit_lists_the_decisions_that_flip() {
    let looser = changes("args.amount <=", "args.amount - 50 <=");
    assert_eq!(looser, json!([[1, "allow"], [2, "allow"], [3, "allow"]]));
    assert_eq!(changes("name: once", "name: once\n    mode: warn"), json!([[5, "warn"]]));
    let folder = stored().with("gates.yaml", POLICY);
    run(&folder, "replay gates.yaml --without once").prints("now: allow").prints("1 would flip");
}

#[test]
fn what_the_store_lacks_is_not_a_flip() {
    let unfetched = "`customer(\"A\")` was never fetched";
    let by_customer = changes("!called('refund')", "customer(args.id).trusted");
    assert_eq!(by_customer, json!([[4, unfetched], [5, unfetched], [6, unfetched]]));
    let redacted = "`card` was redacted";
    let by_card = changes("!called('refund')", "args.card.startsWith('4')");
    assert_eq!(by_card, json!([[4, redacted], [5, redacted], [6, redacted]]));
    assert_eq!(changes("!called('refund')", "args.all(k, args[k] != '')"), by_card);
}

#[test]
fn a_schema_gate_cannot_judge_a_redacted_argument() {
    let policy = POLICY
        .replace("gates:", "tools: tools.json\ngates:\n  - {name: s, tools: refund, schema: true}");
    let schema = json!({"properties": {"card": {"pattern": "^[0-9]+$"}}});
    let tools = json!([{"name": "refund", "inputSchema": schema}]).to_string();
    let folder = stored().with("gates.yaml", policy).with("tools.json", tools);
    run(&folder, "replay gates.yaml").prints("`card` was redacted").prints("0 would flip");
}

#[test]
fn a_store_is_replayed_alone_and_at_its_own_time() {
    let folder = stored().with("gates.yaml", POLICY);
    run(&folder, "replay gates.yaml --now 2020-01-01")
        .exits(1)
        .complains("do not apply to a store");
    folder.run(&["replay", "gates.yaml", "s.db", "other.json"]).exits(1).complains("on its own");
    folder.run(&["replay", "gates.yaml"]).exits(1).complains("<TRACE>");
}

#[test]
fn a_fact_that_failed_is_not_reused_under_an_edited_policy() {
    let broken = "{version: 1, lookups: {open: {sql: {database: shpo.db, query: select 1}}}, \
                  gates: [{name: g, tools: t, rules: [require: open() != null]}]}";
    let folder =
        Folder::new().with("old.yaml", broken).with("new.yaml", broken.replace("shpo", "shop"));
    let store = Store::at(folder.path().join("s.db").to_str()).unwrap();
    let call = Call::new("t", json!({}), "2020-01-01T00:00:00Z".parse().unwrap());
    let request = Request::new(call, SessionId::known("a"));
    admit(&Gatekeeper::new(store), Policy::from_yaml(broken).unwrap(), &request);
    run(&folder, "replay old.yaml").prints("0 would flip, 0 cannot be judged");
    run(&folder, "replay new.yaml")
        .prints("`open()` could not be fetched at the time")
        .prints("0 would flip, 1 cannot be judged");
}

#[test]
fn a_fact_is_not_reused_once_its_lookup_has_changed() {
    let why = "the lookup `order` has changed";
    let moved = changes("state.orders", "state.archive");
    assert_eq!(moved, json!([[1, why], [2, why], [3, why], [4, why], [6, why]]));
    assert_eq!(changes("order: {", "order: {timeout: 9s, "), json!([]));
}
