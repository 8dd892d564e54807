//! What rules see of a session's earlier calls.

use forestall::{Facts, Session, Verdict};
use serde_json::{Value as Json, json};

use crate::fixture::{call, policy, requiring, summary};

fn after_read(args: Json, result: Result<Json, String>) -> Session {
    let mut session = Session::new("s");
    let decision = session.decide(&policy(""), &call("read", args), &Facts::new());
    session.record(&decision, result);
    session
}

fn holds(session: &Session, rule: &str) -> bool {
    let decision = requiring("", rule).decide(&call("write", json!({})), session, &Facts::new());
    assert_eq!(decision.errors, [], "{rule}");
    decision.verdict == Verdict::Allow
}

#[test]
fn called_matches_the_fields_that_it_names() {
    let args = json!({"id": "A", "n": 250.0, "part": {"x": 0.5, "y": 2}, "tags": [1, 2]});
    let session = after_read(args, Ok(json!({"open": true, "owner": null})));
    for (fields, expected) in [
        ("{}", true),
        ("{'id': 'A', 'n': 250}", true),
        ("{'n': 250.0}", true),
        ("{'part': {'x': 0.5}, 'tags': [1, 2]}", true),
        ("{}, {'open': true, 'owner': null}", true),
        ("{'id': 'B'}", false),
        ("{'n': '250'}", false),
        ("{'id': {}}", false),
        ("{'tags': [1]}", false),
        ("{'absent': null}", false),
        ("{'id': 'A'}, {'open': false}", false),
    ] {
        assert_eq!(holds(&session, &format!("called('read', {fields})")), expected, "{fields}");
    }
    assert!(holds(&session, "called('read') && !called('other')"));
    assert!(holds(&after_read(json!({}), Ok(json!("done"))), "called('read', {}, 'done')"));
}

#[test]
fn a_failed_call_is_in_history_but_was_not_called() {
    let session = after_read(json!({"id": 1}), Err("no such id".to_owned()));
    assert!(holds(&session, "!called('read')"));
    let fields = "h.tool == 'read' && h.args.id == 1 && h.result == 'no such id' && h.at == now";
    assert!(holds(&session, &format!("history.exists(h, {fields} && !h.ok && !h.pending)")));
}

#[test]
fn a_call_in_flight_counts_toward_a_total_until_it_fails() {
    let total = "history.filter(h, h.ok || h.pending).map(h, h.args.n).sum() + args.n <= 100";
    let (policy, write) = (requiring("", total), call("write", json!({"n": 60})));
    let mut session = Session::new("s");
    let first = session.decide(&policy, &write, &Facts::new());
    assert!(holds(&session, "history[0].pending && !history[0].ok && !called('write')"));
    assert_eq!(summary(&session.decide(&policy, &write, &Facts::new())), "reject by g: No.");
    session.record(&first, Err("declined".to_owned()));
    session.record(&first, Ok(json!("a second result is ignored")));
    assert_eq!(summary(&session.decide(&policy, &write, &Facts::new())), "allow");
}

#[test]
fn blocked_calls_and_lookups_never_enter_history() {
    let policy = requiring("lookups: {item: {tool: read}}", "item()");
    let facts = Facts::new().function("item", |_| Ok(json!(false)));
    let mut session = Session::new("s");
    let decision = session.decide(&policy, &call("write", json!({})), &facts);
    session.record(&decision, Ok(json!("done")));
    assert_eq!(session.history(), []);
}

#[test]
fn error_pattern_tells_which_results_failed() {
    let texts = ["Error: no", "An Error", "failed"];
    assert_eq!(texts.map(|text| policy("").is_error_text(text)), [true, false, false]);
    let custom = policy("error_pattern: ^fail");
    assert_eq!(texts.map(|text| custom.is_error_text(text)), [false, false, true]);
}
