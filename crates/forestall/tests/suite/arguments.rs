//! Arguments as agents really send them.

use forestall::Verdict;
use serde_json::json;

use crate::fixture::{decide, errors, requiring, summary};

#[test]
fn a_missing_field_is_an_error_even_under_not_equal() {
    for (head, verdict) in [("", Verdict::Allow), ("on_error: reject", Verdict::Reject)] {
        let decision = decide(&requiring(head, "args.role != 'admin'"), json!({"user": "u1"}));
        assert_eq!(decision.verdict, verdict);
        assert_eq!(errors(&decision), ["gate `g`, rule 1: no field `role` in `args.role`"]);
    }
}

#[test]
fn a_numbers_spelling_does_not_change_the_verdict() {
    for rule in ["args.n == 5", "args.n == 5.0", "args.n in [4, 5]", "args.n + 1 == 6"] {
        let policy = requiring("", rule);
        let verdict = |n| summary(&decide(&policy, format!(r#"{{"n": {n}}}"#).parse().unwrap()));
        assert_eq!(["5", "5.0", "5e0", "0.50e1"].map(verdict), ["allow"; 4], "{rule}");
        assert_eq!(verdict("5.5"), "reject by g: No.", "{rule}");
    }
}

#[test]
fn a_number_sent_as_text_is_an_error() {
    let decision = decide(&requiring("", "args.n != 5"), json!({"n": "5"}));
    assert_eq!(decision.verdict, Verdict::Reject);
    assert!(summary(&decision).contains("Send a number in its place"), "{decision:?}");
}

#[test]
fn null_is_an_ordinary_value() {
    let policy = requiring("", "args.record.owner == null");
    assert_eq!(summary(&decide(&policy, json!({"record": {"owner": null}}))), "allow");
    assert_eq!(summary(&decide(&policy, json!({"record": {"owner": "u1"}}))), "reject by g: No.");
}

#[test]
fn extra_fields_are_ignored() {
    let policy = requiring("", "args.items.all(item, item.n > 0)");
    assert_eq!(summary(&decide(&policy, json!({"items": [{"n": 1, "x": 2}], "y": 3}))), "allow");
}
