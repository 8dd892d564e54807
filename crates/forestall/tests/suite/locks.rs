//! The keys that a call must hold.

use forestall::{Facts, Policy, Session};
use forestall_core::engine::{Locks, Options, Question, Step};
use forestall_core::facts::FactTable;
use serde_json::{Value as Json, json};

use crate::fixture::{call, policy};

fn locks(tool: &str, args: Json) -> Locks {
    let (call, session, facts) = (call(tool, args), Session::default(), Facts::new());
    let question =
        Question { call: &call, session: &session, facts: &facts, options: Options::default() };
    match locking().locks(&question, &FactTable::new()) {
        Step::Done(locks) => locks,
        Step::Needs(keys) => panic!("lacks {keys:?}"),
    }
}

fn locking() -> Policy {
    policy(
        "limits: {lookups: 3}
gates:
  - {name: a, tools: [cancel, move], lock: args.id, rules: [require: true]}
  - {name: b, tools: move, mode: warn, lock: [args.to, args.via], rules: [require: true]}
  - {name: c, tools: [update, move], lock: args.order, rules: [require: true]}",
    )
}

#[test]
fn keys_are_shared_by_the_whole_policy() {
    assert!(locks("cancel", json!({"id": 7.0})).keys.iter().eq(["7"]));
    assert!(locks("update", json!({"order": "7"})).keys.iter().eq(["7"]));
}

#[test]
fn keys_are_sorted_and_counted_for_each_gate() {
    let locks = locks("move", json!({"id": "z", "to": ["c", "a", "z"], "via": null, "order": "b"}));
    assert!(locks.keys.iter().eq(["a", "b", "c", "z"]), "{locks:?}");
    assert!(locks.setbacks.is_empty());
}

#[test]
fn too_many_keys_cost_no_other_gate_its_lock() {
    let locks = locks("move", json!({"id": "x", "to": [1, 2, 3], "via": 4, "order": "y"}));
    assert!(locks.keys.iter().eq(["x", "y"]), "{locks:?}");
    let [setback] = &locks.setbacks[..] else { panic!("{locks:?}") };
    assert_eq!((&*setback.gate, &*setback.error.message), ("b", "the call has too many lock keys"));
}

#[test]
fn a_key_that_fails_is_an_error_of_its_gate() {
    let locks = locks("cancel", json!({}));
    let [setback] = &locks.setbacks[..] else { panic!("{locks:?}") };
    assert_eq!(setback.gate, "a");
    assert!(setback.error.message.starts_with("in the lock: "));
}
