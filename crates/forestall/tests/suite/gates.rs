//! Order, modes, messages and errors.

use forestall::{Facts, Session, Verdict};
use serde_json::json;

use crate::fixture::{call, decide, errors, policy, requiring, summary};

#[test]
fn the_first_rejection_wins_and_nothing_later_runs() {
    let policy = policy(
        "gates:
  - {name: other, tools: read, rules: [require: false]}
  - {name: glob, tools: 'wr*', rules: [{require: args.n < 9, message: A.}, require: args.m]}
  - {name: exact, tools: write, rules: [{require: args.n < 5, message: B.}]}",
    );
    assert_eq!(summary(&decide(&policy, json!({"n": 9}))), "reject by glob: A.");
    assert_eq!(summary(&decide(&policy, json!({"n": 5, "m": true}))), "reject by exact: B.");
    assert_eq!(summary(&decide(&policy, json!({"n": 1, "m": true}))), "allow");
}

#[test]
fn a_warning_lets_the_call_through_and_hides_no_later_gate() {
    let policy = policy(
        "mode: warn
gates:
  - {name: z, tools: write, mode: off, rules: [require: args.absent]}
  - {name: a, tools: write, rules: [{require: false, message: A.}]}
  - {name: b, tools: write, rules: [{require: false, message: B.}]}
  - {name: c, tools: write, mode: enforce, rules: [{require: args.ok, message: C.}]}",
    );
    for (ok, expected) in [(true, "warn by a: A."), (false, "reject by c: C.")] {
        let decision = decide(&policy, json!({"ok": ok}));
        assert_eq!(summary(&decision), expected);
        assert_eq!(decision.verdict.proceeds(), ok);
        assert!(decision.warnings.iter().map(|warning| &warning.gate).eq(["a", "b"]));
    }
}

#[test]
fn when_narrows_a_gate_or_a_rule() {
    let policy = policy(
        "gates:
  - {name: g, tools: write, when: args.a, rules: [{when: args.b, require: false, message: No.}]}",
    );
    for (args, expected) in [
        (json!({"a": false}), "allow"),
        (json!({"a": true, "b": false}), "allow"),
        (json!({"a": true, "b": true}), "reject by g: No."),
        (json!({"b": true}), "allow [errors: 1]"),
    ] {
        assert_eq!(summary(&decide(&policy, args)), expected);
    }
}

#[test]
fn rules_see_the_call_and_the_policys_names() {
    let policy = policy(
        "timezone: America/New_York
constants: {most: 3}
definitions:
  fits: {params: [n], expr: twice(n) <= most}
  twice: {params: [n], expr: n * 2}
gates:
  - name: g
    tools: write
    let: {a: b + 1, b: args.n, unused: args.absent}
    rules:
      - require: fits(a)
        message: >
          ${tool} ${session} ${context.user} ${a}
          ${size(history)} ${now == timestamp('2024-05-15T11:00:00')}
",
    );
    let call = call("write", json!({"n": 1})).with_context(json!({"user": "u1"}));
    let decision = policy.decide(&call, &Session::new("s1"), &Facts::new());
    assert_eq!(summary(&decision), "reject by g: write s1 u1 2 0 true");
}

#[test]
fn an_error_belongs_to_one_rule() {
    let policy = policy(
        "gates:
  - {name: a, tools: write, rules: [require: args.x, require: true, require: args.y]}
  - {name: b, tools: write, rules: [require: args.z, {require: false, message: B.}]}",
    );
    let decision = decide(&policy, json!({}));
    assert_eq!(summary(&decision), "reject by b: B. [errors: 3]");
    let places = decision.errors.iter().map(|error| (error.gate.as_str(), error.rule));
    assert!(places.eq([("a", Some(1)), ("a", Some(3)), ("b", Some(1))]));
}

#[test]
fn on_error_is_set_for_the_policy_or_the_gate() {
    for (of_policy, of_gate, verdict) in [
        ("", "", Verdict::Allow),
        ("on_error: reject", "", Verdict::Reject),
        ("", "on_error: reject", Verdict::Reject),
        ("on_error: reject", "on_error: allow", Verdict::Allow),
        ("on_error: reject", "mode: warn", Verdict::Warn),
    ] {
        let gate = format!("{{name: g, tools: write, rules: [require: args.x], {of_gate}}}");
        let decision = decide(&policy(&format!("{of_policy}\ngates: [{gate}]")), json!({}));
        assert_eq!((decision.verdict, decision.errors.len()), (verdict, 1), "{of_policy} {gate}");
    }
}

#[test]
fn a_message_that_fails_still_rejects() {
    let policy = policy(
        "gates: [{name: g, tools: write, rules: [{require: false, message: 'Not ${args.x}.'}]}]",
    );
    let decision = decide(&policy, json!({}));
    assert_eq!(summary(&decision), "reject by g: Not (unknown). [errors: 1]");
    assert!(errors(&decision)[0].starts_with("gate `g`, rule 1: in the message: "));
}

#[test]
fn a_rule_without_a_message_states_itself() {
    let policy = policy(
        "gates: [{name: g, description: Be brief., tools: write, rules: [require: args.n < 3]}]",
    );
    let expected = "reject by g: Be brief. The call must satisfy `args.n < 3`.";
    assert_eq!(summary(&decide(&policy, json!({"n": 3}))), expected);
}

#[test]
fn bare_messages_give_no_reason() {
    let decision = decide(&requiring("messages: bare", "false"), json!({}));
    assert_eq!(summary(&decision), "reject by g: The call was rejected.");
}
