//! Admission asks for leases, history and approvals only when a rule needs them.

use forestall::{Facts, Policy, Session};
use forestall_core::admission::{Admission, Need, ToolCall};
use forestall_core::engine::{Options, Setting};
use forestall_core::facts::KnownFacts;
use serde_json::{Value as Json, json};

use crate::fixture::{call, policy};

fn gates() -> Policy {
    policy(
        "limits: {lookups: 3}
gates:
  - {name: a, tools: [cancel, move], lock: args.id, rules: [require: true]}
  - {name: b, tools: move, lock: [args.to, args.via], rules: [require: true]}
  - {name: c, tools: [update, move], lock: args.order, when: 'false', rules: [require: true]}
  - {name: warns, tools: watch, lock: args.id, mode: warn, rules: [require: true]}
  - {name: tried, tools: watch, lock: args.id, enforce_percent: 0, rules: [require: true]}
  - {name: reads, tools: push, when: args.force, rules: [require: called('test')]}
  - {name: asks, tools: wire, rules: [{require: args.small, otherwise: ask}]}",
    )
}

/// The first need of a live call, in a session whose history has not been read.
fn need(tool: &str, args: Json) -> Option<Need> {
    let mut session = Session::new("a");
    session.set_revision(1, Vec::new());
    let options = Options { setting: Setting::Live, ..Options::default() };
    let policy = gates();
    let call = call(tool, args);
    Admission::new(ToolCall::new(&policy, &call, KnownFacts::default(), options))
        .step(&session)
        .err()
}

fn leases<const N: usize>(keys: [&str; N]) -> Need {
    Need::Leases(keys.map(str::to_owned).into())
}

#[test]
fn keys_are_shared_by_the_whole_policy_whatever_a_gates_when() {
    assert_eq!(need("cancel", json!({"id": 7.0})), Some(leases(["7"])));
    assert_eq!(need("update", json!({"order": "7"})), Some(leases(["7"])));
}

#[test]
fn keys_are_sorted_and_counted_for_each_gate() {
    let args = json!({"id": "z", "to": ["c", "a", "z"], "via": null, "order": "b"});
    assert_eq!(need("move", args), Some(leases(["a", "b", "c", "z"])));
}

#[test]
fn too_many_keys_cost_no_other_gate_its_lock() {
    let args = json!({"id": "x", "to": [1, 2, 3], "via": 4, "order": "y"});
    assert_eq!(need("move", args.clone()), Some(leases(["x", "y"])));
    let decision = gates().decide(&call("move", args), &Session::default(), &Facts::new());
    assert_eq!(decision.errors[0].to_string(), "gate `b`: the call has too many lock keys");
}

#[test]
fn a_gate_that_only_warns_takes_no_lock() {
    assert_eq!(need("watch", json!({"id": 1})), None);
}

#[test]
fn the_history_is_read_only_for_a_rule_that_gets_to_it() {
    assert_eq!(need("push", json!({"force": false})), None);
    assert!(matches!(need("push", json!({"force": true})), Some(Need::History(_))));
}

#[test]
fn approvals_are_read_only_for_a_call_that_is_held() {
    assert_eq!(need("wire", json!({"small": true})), None);
    assert!(matches!(need("wire", json!({"small": false})), Some(Need::Approvals(_))));
}
