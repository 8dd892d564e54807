//! Totals in the library: what counts, and who is blamed where a call cannot be counted.

use forestall::{Cause, Decision, Facts, Policy, Session, Totals, Verdict};
use serde_json::{Value as Json, json};

use crate::fixture::{call, errors, policy, summary};

const TOTAL: &str = "
totals:
  paid: {tools: [pay, credit], key: args.to, amount: args.amount, window: 1h}";

fn budget(more: &str) -> Policy {
    policy(&format!(
        "{TOTAL}
gates:
  - name: budget
    tools: pay
    {more}
    rules:
      - require: paid(args.to) + args.amount <= 100
        message: ${{100 - paid(args.to)}} is left."
    ))
}

fn decide(policy: &Policy, totals: &Totals, tool: &str, to: Json, amount: Json) -> Decision {
    let args = [("to", to), ("amount", amount)].into_iter().collect();
    Session::new("s").with_totals(totals).decide(policy, &call(tool, args), &Facts::new())
}

#[test]
fn sums_are_exact_and_a_number_is_the_same_key_as_its_text() {
    let (policy, totals) = (budget(""), Totals::new());
    let pay = |to, amount| summary(&decide(&policy, &totals, "pay", to, amount));
    for to in [json!(7), json!("7"), json!(7.0)] {
        assert_eq!(pay(to, json!(33.1)), "allow");
    }
    assert_eq!(pay(json!(7), json!(0.71)), "reject by budget: 0.7 is left.");
    assert_eq!(pay(json!("07"), json!(100)), "allow");
    assert_eq!(pay(json!(7), json!(0.7)), "allow");
}

#[test]
fn only_a_call_that_is_known_to_have_failed_gives_its_share_back() {
    let policy = budget("");
    let endings = [(Ok(json!("paid")), false), (Err("declined"), true), (Err("timed out"), false)];
    for (ending, has_room) in endings {
        let totals = Totals::new();
        let mut session = Session::new("other").with_totals(&totals);
        let first = call("pay", json!({"to": "a", "amount": 60}));
        let decision = session.decide(&policy, &first, &Facts::new());
        // Told twice, it gives back once.
        for _ in 0..2 {
            session.record(&decision, ending.clone().map_err(str::to_owned));
        }
        let next = |amount| decide(&policy, &totals, "pay", json!("a"), amount).verdict.proceeds();
        assert!(!next(json!(101)));
        assert_eq!(next(json!(60)), has_room, "{ending:?}");
    }
}

#[test]
fn a_bad_amount_is_the_calls_fault_even_on_a_tool_that_no_gate_covers() {
    let (policy, totals) = (budget(""), Totals::new());
    for tool in ["pay", "credit"] {
        for amount in [json!(-1), json!("5"), json!(null), json!([1])] {
            let decision = decide(&policy, &totals, tool, json!("a"), amount);
            assert_eq!(
                (decision.verdict, decision.gate.as_deref()),
                (Verdict::Reject, Some("budget"))
            );
            assert_eq!(decision.errors[0].cause, Cause::Call);
        }
    }
    assert_eq!(
        decide(&policy, &totals, "credit", json!("a"), json!(1e16)).message.unwrap(),
        "The call was not carried out, because it could not be checked: `args.amount` must be a \
         number from 0 to 10^15. Correct it, and try again."
    );
    assert_eq!(summary(&decide(&policy, &totals, "credit", json!("a"), json!(70))), "allow");
    let over = decide(&policy, &totals, "pay", json!("a"), json!(31));
    assert_eq!(summary(&over), "reject by budget: 30 is left.");
}

#[test]
fn under_a_gate_that_only_warns_nothing_is_blocked_and_all_that_can_be_is_counted() {
    let (policy, totals) = (budget("mode: warn"), Totals::new());
    let pay = |amount| decide(&policy, &totals, "pay", json!("a"), amount);
    assert_eq!(pay(json!(-50)).verdict, Verdict::Warn);
    assert_eq!(summary(&pay(json!(120))), "warn by budget: 100 is left.");
    assert_eq!(summary(&pay(json!(1))), "warn by budget: -20 is left.");
}

#[test]
fn a_session_without_totals_is_told_so_and_opens_no_gate() {
    for tool in ["pay", "credit"] {
        let first = call(tool, json!({"to": "a", "amount": 1}));
        let decision = Session::new("s").decide(&budget(""), &first, &Facts::new());
        assert_eq!(decision.verdict, Verdict::Reject);
        assert!(errors(&decision)[0].contains("Session::with_totals"), "{decision:?}");
    }
}

#[test]
fn threads_that_race_keep_to_the_budget() {
    let (policy, totals) = (budget(""), Totals::new());
    let passed = std::thread::scope(|scope| {
        let pay =
            |_: &_| decide(&policy, &totals, "pay", json!("a"), json!(0.5)).verdict.proceeds();
        let threads = [(); 4].map(|()| scope.spawn(move || (0..200).filter(pay).count()));
        threads.map(|thread| thread.join().unwrap())
    });
    assert_eq!(passed.iter().sum::<usize>(), 200);
}

#[test]
fn pruning_keeps_what_is_within_the_window() {
    let (policy, totals) = (budget(""), Totals::new());
    let pay = || decide(&policy, &totals, "pay", json!("a"), json!(60)).verdict;
    assert_eq!(pay(), Verdict::Allow);
    totals.prune(&policy, "2024-05-15T15:59:59Z".parse().unwrap());
    assert_eq!(pay(), Verdict::Reject);
    totals.prune(&policy, "2024-05-15T16:00:00Z".parse().unwrap());
    assert_eq!(pay(), Verdict::Allow);
}

#[test]
fn a_total_that_could_not_be_kept_does_not_load() {
    let mistakes = [
        ("totals: {t: {tools: a, amount: size(history)}}", "a total cannot read `history`"),
        ("totals: {t: {tools: a, amount: t()}}", "a total cannot read `t`"),
        ("totals: {t: {tools: []}}", "the total names no tool"),
        ("totals: {t: {tools: a, window: 0s}}", "above zero"),
        ("totals: {size: {tools: a}}", "already taken"),
        ("redact: card\ntotals: {t: {tools: a, key: args.card}}", "`card`, which is redacted"),
    ];
    for (body, message) in mistakes {
        let error = Policy::from_yaml(&format!("version: 1\n{body}")).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn the_usual_words_for_a_lost_answer_keep_a_share() {
    let lost = [
        "timeout",
        "Error: Timeout",
        r#"{"error": "timeout"}"#,
        "timeout of 5000ms exceeded",
        "The operation was aborted due to timeout",
        "read tcp: i/o timeout",
        "Request failed with status code 504",
        "read ECONNRESET",
        "socket hang up",
        "Server disconnected",
        "Remote end closed connection without response",
        "context canceled",
        "unexpected EOF",
        "Payment outcome unknown",
    ];
    let failed = ["`timeout` must be above 0", "dial tcp: i/o timeout", "Order 504 is closed"];
    for (error, is_kept) in
        lost.map(|it| (it, true)).into_iter().chain(failed.map(|it| (it, false)))
    {
        let mut session = Session::new("s").with_totals(&Totals::new());
        let pay = call("pay", json!({"to": "a", "amount": 60}));
        let decision = session.decide(&budget(""), &pay, &Facts::new());
        session.record(&decision, Err(error.to_owned()));
        assert_eq!(session.history()[0].pending, is_kept, "{error}");
    }
}

#[test]
fn a_key_of_another_kind_is_no_fresh_budget() {
    for tool in ["pay", "credit"] {
        for to in [json!(["a"]), json!({"id": "a"}), json!(null)] {
            let decision = decide(&budget(""), &Totals::new(), tool, to, json!(1));
            assert_eq!(
                (decision.verdict, decision.errors[0].cause),
                (Verdict::Reject, Cause::Call)
            );
        }
    }
}
