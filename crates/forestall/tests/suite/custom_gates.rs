//! Gates written as closures, in one suite with those of the file.

use forestall::{CustomGate, Facts, Fallback, Mode, Policy, Verdict};
use serde_json::json;

use crate::fixture::{decide, decide_from, errors, requiring, summary};

fn suite(rule: &str, gate: CustomGate) -> Policy {
    let mut policy = requiring("lookups: {item: {params: [id]}}\nlimits: {lookups: 2}", rule);
    policy.add_gate(gate).unwrap();
    policy
}

fn objector(name: &str) -> CustomGate {
    CustomGate::new(name, ["wr*"], |input| Ok(Some(format!("No {}.", input.call().tool))))
}

#[test]
fn a_closure_runs_last_unless_it_is_placed() {
    let verdict = |rule, gate| summary(&decide(&suite(rule, gate), json!({})));
    assert_eq!(verdict("false", objector("c")), "reject by g: No.");
    assert_eq!(verdict("false", objector("c").before("g")), "reject by c: No write.");
    assert_eq!(verdict("true", objector("c").mode(Mode::Warn)), "warn by c: No write.");
    assert_eq!(verdict("true", objector("c").mode(Mode::Off)), "allow");
}

#[test]
fn a_gate_that_cannot_be_placed_changes_nothing() {
    let mut policy = suite("true", objector("budget"));
    let mut refusal = |gate| policy.add_gate(gate).unwrap_err().to_string();
    assert_eq!(refusal(objector("g")), "the name `g` is already taken");
    let expected = "no gate is named `budgte`; did you mean `budget`?";
    assert_eq!(refusal(objector("c").before("budgte")), expected);
    assert!(refusal(CustomGate::new("c", ["["], |_| Ok(None))).starts_with("invalid glob: "));
    assert!(policy.gate_names().eq(["g", "budget"]));
}

#[test]
fn a_panic_is_an_evaluation_error() {
    for (fallback, verdict) in
        [(Fallback::Allow, Verdict::Allow), (Fallback::Reject, Verdict::Reject)]
    {
        let gate = CustomGate::new("c", ["write"], |_| panic!("oh no")).on_error(fallback);
        let decision = decide(&suite("true", gate), json!({}));
        assert_eq!(decision.verdict, verdict);
        assert_eq!(errors(&decision), ["gate `c`: the gate panicked: oh no"]);
    }
}

#[test]
fn a_closure_asks_the_policys_lookups() {
    let gate = CustomGate::new("c", ["write"], |input| {
        let first = input.lookup("item", &[json!(1)])?;
        Ok(Some(input.lookup("item", &[first])?.to_string()))
    });
    let facts = Facts::new().function("item", |id| Ok(json!(id)));
    assert_eq!(
        summary(&decide_from(&suite("true", gate), json!({}), &facts)),
        "reject by c: [[1]]"
    );
}

#[test]
fn swallowing_a_lookups_error_does_not_escape_the_limit() {
    let gate = CustomGate::new("c", ["write"], |input| {
        let found = (0..5).any(|id| input.lookup("item", &[json!(id)]) == Ok(json!(4)));
        Ok(found.then(String::new))
    });
    let facts = Facts::new().function("item", |id| Ok(id[0].clone()));
    let decision = decide_from(&suite("true", gate), json!({}), &facts);
    assert_eq!(decision.verdict, Verdict::Reject);
    assert_eq!(errors(&decision), ["gate `c`: the limit of 2 lookups was passed"]);
}
