//! Rejections in a row end in an escalation.

use forestall::Verdict::{Allow, Escalate, Reject};
use forestall::{Decision, Facts, Session, Verdict};
use serde_json::json;

use crate::fixture::{call, policy, summary};

/// One session's decisions. Only a call with 0 is permitted.
fn run(head: &str, calls: &[(&str, u8)]) -> Vec<Decision> {
    let rule = "{require: args.n == 0, message: 'Not ${args.n}.'}";
    let policy = policy(&format!("{head}\ngates: [{{name: g, tools: '*', rules: [{rule}]}}]"));
    let mut session = Session::new("s");
    let decide = |&(tool, n)| session.decide(&policy, &call(tool, json!({"n": n})), &Facts::new());
    calls.iter().map(decide).collect()
}

fn verdicts(head: &str, calls: &[(&str, u8)]) -> Vec<Verdict> {
    run(head, calls).iter().map(|decision| decision.verdict).collect()
}

#[test]
fn the_third_rejection_escalates_with_its_history() {
    let decisions = run("", &[("a", 1), ("a", 2), ("a", 3), ("a", 4)]);
    assert_eq!(summary(&decisions[1]), "reject by g: Not 2.");
    let expected = "escalate by g: Not 3. This is rejection 3 in a row for `a`. \
                    Stop retrying, and hand over to a person.";
    assert_eq!(summary(&decisions[2]), expected);
    let told = decisions[3].rejections.iter().map(|rejection| &rejection.message);
    assert!(told.eq(["Not 1.", "Not 2.", "Not 3.", "Not 4."]));
}

#[test]
fn a_corrected_call_goes_through_and_resets_the_count() {
    let found = verdicts("max_rejections: 2", &[("a", 1), ("a", 1), ("a", 0), ("a", 1)]);
    assert_eq!(found, [Reject, Escalate, Allow, Reject]);
}

#[test]
fn each_tool_has_its_own_count() {
    let found = verdicts("max_rejections: 2", &[("a", 1), ("b", 1), ("b", 0), ("a", 1)]);
    assert_eq!(found, [Reject, Reject, Allow, Escalate]);
}

#[test]
fn warnings_never_escalate() {
    assert_eq!(verdicts("mode: warn", &[("a", 1); 4]), [Verdict::Warn; 4]);
}

#[test]
fn an_endless_loop_keeps_only_its_latest_rejections() {
    let last = run("", &[("a", 1); 50]).pop().unwrap();
    assert_eq!(last.rejections.len(), 20);
    assert!(summary(&last).contains("rejection 50 in a row"));
}
