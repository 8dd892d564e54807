//! When facts are fetched, and what a source's answer becomes.

use std::cell::RefCell;

use forestall::{CustomGate, Facts, Session};
use forestall_core::admission::{Admission, Need, ToolCall};
use forestall_core::engine::{Options, Ruling};
use forestall_core::facts::{Fact, FactKey, FactTable, KnownFacts};
use serde_json::{Value as Json, json};

use crate::fixture::{call, decide, decide_from, errors, policy, requiring, summary};

const ITEM: &str = "lookups: {item: {params: [id], snapshot: 'state.items[id]'}}";

#[test]
fn a_fact_is_fetched_only_if_needed_and_once_a_decision() {
    let policy = policy(&format!(
        "{ITEM}
gates:
  - name: a
    tools: write
    let: {{unused: item('let')}}
    rules:
      - {{require: item(args.id) == item(7), message: \"${{item('message')}}\"}}
      - require: true || item('or')
      - {{when: false, require: item('when')}}
  - {{name: b, tools: write, rules: [{{require: item(7) == 0, message: '${{item(8)}}'}}]}}
  - {{name: c, tools: write, rules: [require: item('late')]}}"
    ));
    let asked = RefCell::new(Vec::new());
    let facts = Facts::new().function("item", |args| {
        asked.borrow_mut().push(args[0].to_string());
        Ok(json!(1))
    });
    for _ in 0..2 {
        assert_eq!(summary(&decide_from(&policy, json!({"id": 7.0}), &facts)), "reject by b: 1");
        assert_eq!(asked.take(), ["7", "8"]);
    }
}

#[test]
fn a_step_names_every_fact_that_it_can_at_once() {
    let policy = requiring(ITEM, "item('order').map(id, item(id)).all(n, n > 0)");
    let call = call("write", json!({}));
    let event = ToolCall::new(&policy, &call, KnownFacts::default(), Options::default());
    let mut admission = Admission::new(event);
    let key = |id: &str| FactKey::new("item", [&json!(id)]);
    let session = &Session::default();
    assert_eq!(admission.step(session), Err(Need::Facts(vec![key("order")])));
    admission.supply_facts([(key("order"), Ok(json!(["a", "b", "a", "c"])))]);
    assert_eq!(admission.step(session), Err(Need::Facts(["a", "b", "c"].map(key).into())));
    admission.supply_facts(["a", "b", "c"].map(|id| (key(id), Ok(json!(1)))));
    assert_eq!(admission.step(session), Ok(Ruling::allow()));
}

fn explained(
    policy: &forestall::Policy,
    table: &FactTable,
    state: Option<&serde_json::Value>,
) -> Ruling {
    let options = Options { trace: true, explain: true, ..Options::default() };
    let call = call("write", json!({}));
    let event = ToolCall::new(policy, &call, KnownFacts::new(table, state), options);
    event.rule_with(&Session::default(), |key| panic!("{key} was fetched"))
}

#[test]
fn a_decision_runs_again_from_its_own_facts() {
    let mut policy = requiring(ITEM, "item('a').n > 1 || item('absent') != null");
    let reader =
        CustomGate::new("reader", ["write"], |input| Ok(input.lookup("item", &[json!("a")]).err()));
    policy.add_gate(reader.before("g")).unwrap();
    let state = json!({"items": {"a": {"n": 1}, "b": {}}});
    let first = explained(&policy, &FactTable::new(), Some(&state));
    assert_eq!(summary(&first.decision), "reject by g: No.");
    assert_eq!(first.trace.facts.len(), 2);
    assert_eq!(explained(&policy, &Fact::table(&first.trace.facts), None), first);
}

#[test]
fn functions_and_newer_copies_lie_over_the_snapshot() {
    let (policy, state) = (requiring(ITEM, "item('a') == 'new'"), json!({"items": {"a": "old"}}));
    let verdict = |facts| summary(&decide_from(&policy, json!({}), &facts));
    assert_eq!(verdict(Facts::new().snapshot(&state)), "reject by g: No.");
    assert_eq!(
        verdict(Facts::new().snapshot(&state).function("item", |_| Ok(json!("new")))),
        "allow"
    );

    let key =
        policy.lookup("item").unwrap().key_in_record(&json!({"id": "a"}), &json!({"id": "x"}));
    let newer = FactTable::from([(key.unwrap(), Ok(json!("new")))]);
    assert_eq!(summary(&explained(&policy, &newer, Some(&state)).decision), "allow");
}

#[test]
fn a_lookup_with_no_source_is_an_error() {
    let expected =
        "gate `g`, rule 1: no function or snapshot answers the lookup `item` in `item(1)`";
    assert_eq!(errors(&decide(&requiring(ITEM, "item(1)"), json!({}))), [expected]);
}

#[test]
fn select_picks_the_fact_and_not_found_means_null() {
    let head = "lookups: {item: {params: [id], select: 'result[id]', not_found: not found}}";
    let policy = requiring(head, "item('a') == null");
    let decide = |answer: Result<Json, &str>| {
        let facts = Facts::new().function("item", |_| answer.clone().map_err(str::to_owned));
        decide_from(&policy, json!({}), &facts)
    };
    assert_eq!(summary(&decide(Ok(json!({"a": 1})))), "reject by g: No.");
    for absent in
        [Ok(json!({"a": null})), Ok(json!({})), Ok(Json::Null), Err("Error: item Not Found")]
    {
        assert_eq!(summary(&decide(absent)), "allow");
    }
    assert_eq!(errors(&decide(Err("down"))), ["gate `g`, rule 1: down in `item('a')`"]);
    assert!(errors(&decide(Ok(json!(7))))[0].contains("`select` failed: "));
}
