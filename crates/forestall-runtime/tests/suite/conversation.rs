//! What the store keeps of a conversation, and calls that the user confirms.

use std::sync::atomic::Ordering;

use forestall_core::Verdict::{Allow, Hold, Reject};
use forestall_core::admission::Confirmation;
use forestall_core::{Message, Role};
use forestall_runtime::{Admitted, Request};
use serde_json::json;

use crate::desk::{Desk, request};

const CONFIRMED: &str = "
version: 1
max_rejections: 99
lookups:
  account: {params: [id]}
gates:
  - name: agreed
    tools: refund
    rules:
      - require: args.amount <= account(1).balance
      - {require: args.amount <= account(1).balance / 10, otherwise: confirm, message: Refund it?}
      - {require: args.amount != 99, otherwise: ask, message: Odd.}
      - {require: account(1).balance != 77, otherwise: confirm, message: Are you sure?}
";

fn refund(session: &str, amount: i64, key: &str, answer: Option<bool>) -> Request {
    let confirmation = Some(Confirmation { key: key.to_owned(), answer });
    Request { confirmation, ..request(session, "refund", json!({"amount": amount})) }
}

async fn ask(desk: &Desk, session: &str, amount: i64, key: &str) -> Admitted {
    desk.admit(&refund(session, amount, key, None)).await.unwrap()
}

async fn a_yes_lets_that_very_call_through_once(location: &str) {
    let [one, other] = [(); 2].map(|()| Desk::open(location, CONFIRMED));
    for session in ["s", ""] {
        assert_eq!(ask(&one, session, 50, "k").await.decision.prompt.unwrap(), "Refund it?");
        for wrong in [(session, 51, "k"), ("another", 50, "k"), (session, 50, "guess")] {
            for _ in 0..2 {
                let forged = refund(wrong.0, wrong.1, wrong.2, Some(true));
                assert_eq!(other.verdict(&forged).await, Hold);
            }
        }
        assert_eq!(other.verdict(&refund(session, 50, "k", Some(true))).await, Allow);
        assert_eq!(one.verdict(&refund(session, 50, "k", Some(true))).await, Hold);
    }
    assert!(one.keeper.store().waiting(9).await.unwrap().is_empty());
}

async fn a_no_is_final_and_every_gate_runs_again_after_a_yes(location: &str) {
    let desk = Desk::open(location, CONFIRMED);
    let answered = async |key, balance, answer| {
        desk.balance.store(100, Ordering::SeqCst);
        assert_eq!(ask(&desk, "s", 50, key).await.decision.verdict, Hold);
        desk.balance.store(balance, Ordering::SeqCst);
        desk.verdict(&refund("s", 50, key, answer)).await
    };
    assert_eq!(answered("a", 100, Some(false)).await, Reject);
    assert_eq!(desk.verdict(&refund("s", 50, "a", Some(true))).await, Hold);
    assert_eq!(answered("b", 40, Some(true)).await, Reject);
    // A rule that the user has not seen is not waived.
    assert_eq!(answered("c", 77, Some(true)).await, Hold);
    // No rule asks any more, but the user has been asked.
    assert_eq!(answered("d", 1000, Some(false)).await, Reject);
    assert_eq!(answered("e", 1000, None).await, Hold);
}

async fn an_operator_comes_first_and_stands_in_where_the_user_cannot_be_asked(location: &str) {
    let desk = Desk::open(location, CONFIRMED);
    let store = desk.keeper.store();
    let held = ask(&desk, "s", 99, "k").await;
    assert_eq!((held.decision.verdict, held.decision.prompt), (Hold, None));
    assert!(store.answer(held.id.unwrap(), true, None, None).await.unwrap());
    assert!(ask(&desk, "s", 99, "k").await.decision.prompt.is_some());
    assert_eq!(desk.verdict(&refund("s", 99, "k", Some(true))).await, Allow);

    let plain = |said: &str| {
        let mut request = request("s", "refund", json!({"amount": 50}));
        request.call = request.call.with_conversation([Message::new(Role::User, said)]);
        request
    };
    let held = desk.admit(&plain("Refund it.")).await.unwrap();
    assert_eq!((held.decision.verdict, held.decision.prompt), (Hold, None));
    assert!(store.answer(held.id.unwrap(), true, None, None).await.unwrap());
    assert_eq!(desk.verdict(&plain("Any news?")).await, Allow);
}

async fn messages_are_kept_only_where_a_rule_read_them_and_nothing_is_redacted(location: &str) {
    let gate =
        "gates: [{name: g, tools: pay, when: args.large, rules: [require: user_said('yes')]}]";
    let messages = ["yes", "card 4111", "yes"].map(|text| Message::new(Role::User, text));
    for (head, large, is_kept) in
        [("", false, false), ("redact: card", true, false), ("", true, true)]
    {
        let desk = Desk::open(location, &format!("version: 1\n{head}\n{gate}"));
        let mut pay = request("s", "pay", json!({"large": large}));
        pay.call = pay.call.with_conversation(messages.clone());
        let id = desk.admit(&pay).await.unwrap().id.unwrap();
        let store = desk.keeper.store();
        let kept =
            store.conversation_of(&store.decision(id).await.unwrap().unwrap()).await.unwrap();
        assert_eq!(kept, is_kept.then(|| messages.to_vec()));
    }
}

on_both_stores!(
    a_yes_lets_that_very_call_through_once,
    a_no_is_final_and_every_gate_runs_again_after_a_yes,
    an_operator_comes_first_and_stands_in_where_the_user_cannot_be_asked,
    messages_are_kept_only_where_a_rule_read_them_and_nothing_is_redacted,
);
