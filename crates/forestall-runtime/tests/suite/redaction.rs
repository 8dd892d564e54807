//! What `redact:` names stays out of the store.

use forestall_core::Policy;
use forestall_core::Verdict::{Allow, Escalate, Reject};
use serde_json::json;
use tempfile::tempdir;

use crate::desk::{BUDGET, Desk, file_in, request, with_id};

const POLICY: &str = "
version: 1
redact: [card, pin]
lookups:
  account: {params: [card]}
gates:
  - name: covered
    tools: [pay]
    lock: args.card
    rules:
      - require: int(context.pin) > 0
      - require: args.card != '' && account(args.card).balance >= args.amount
        message: ${args.card} is short, see ${account(args.card).pin}.
";

#[tokio::test]
async fn redacted_values_are_in_none_of_the_stores_files() {
    let folder = tempdir().unwrap();
    let desk = Desk::open(&file_in(folder.path()), POLICY);
    let card = format!("secret-of-args-{}", "4".repeat(300));
    for (amount, verdict) in [(500, Reject), (500, Reject), (500, Escalate), (1, Allow)] {
        let mut pay =
            request("a", "pay", json!({"card": card, "amount": amount, "memo": "kept-memo"}));
        pay.call.context = json!({"pin": "secret-of-context"});
        let decision = desk.admit(&pay).await.unwrap().decision;
        assert_eq!(decision.verdict, verdict);
        if let Some(message) = decision.message {
            assert!(message.contains("secret-of-args"), "the agent reads the real value");
        } else {
            let result =
                json!({"rows": [{"pin": "secret-of-result"}], "note": format!("paid by {card}")});
            desk.finish(&pay, result, true).await;
        }
    }
    let ungated = request("a", "save", json!({"wallet": [{"card": card}]}));
    desk.admit(&ungated).await;
    desk.finish(&ungated, json!(format!("saved {card}")), true).await;

    let files = std::fs::read_dir(folder.path()).unwrap();
    let bytes: Vec<_> =
        files.flat_map(|file| std::fs::read(file.unwrap().path()).unwrap()).collect();
    let stored = String::from_utf8_lossy(&bytes);
    assert!(stored.contains("kept-memo") && stored.contains("paid by [redacted]"));
    assert_eq!(stored.find("secret-").map(|at| stored.get(at..at + 17)), None);
}

#[tokio::test]
async fn a_short_secret_is_not_found_again_in_the_mark() {
    let folder = tempdir().unwrap();
    let policy = "{version: 1, redact: [pin], gates: [{name: g, tools: pay, rules: [{require: 'false', message: 'PIN e'}]}]}";
    let desk = Desk::open(&file_in(folder.path()), policy);
    assert_eq!(desk.call("a", "pay", json!({"pin": vec!["e"; 100]})).await, Reject);
    let record = desk.keeper.store().decision(1).await.unwrap().unwrap();
    assert_eq!(record.entry.message(), Some("PIN [redacted]"));
}

#[test]
fn a_field_that_is_read_from_history_cannot_be_redacted() {
    let error = Policy::from_yaml(&format!("{BUDGET}redact: [amount]")).unwrap_err().to_string();
    assert!(error.contains("gate `budget` may read `amount` from history"), "{error}");
}

#[test]
fn nothing_can_be_redacted_where_whole_arguments_meet_the_history() {
    let load = |rule: &str| {
        let gate = json!({"name": "once", "tools": "pay", "rules": [{"require": rule}]});
        Policy::from_yaml(&json!({"version": 1, "redact": "pin", "gates": [gate]}).to_string())
    };
    for rule in ["!called('pay', args)", "history.all(h, h.args != {'id': 1})"] {
        let error = load(rule).unwrap_err().to_string();
        assert!(
            error.contains("may read `pin` from history, since it uses `args` whole"),
            "{error}"
        );
    }
    load("'id' in args && history.all(h, h.args.id != args['id'])").unwrap();
}

#[tokio::test]
async fn a_verdict_is_not_repeated_for_an_argument_that_cannot_be_compared() {
    let policy = "{version: 1, redact: pin, gates: [{name: g, tools: pay, rules: [require: args.pin == 1]}]}";
    let desk = Desk::open(":memory:", policy);
    let [first, second] =
        [1, 2].map(|pin| with_id(request("a", "pay", json!({"pin": pin})), "one"));
    assert!(desk.verdict(&first).await.proceeds());
    assert!(desk.admit(&second).await.is_none());
}

const ECHOES: &str = "
version: 1
redact: card
gates:
  - {name: shows, tools: pay, mode: warn, rules: [{require: 'false', message: 'Sent ${args}'}]}
  - {name: errs, tools: pay, on_error: allow, rules: [require: args.card > 0]}
";

async fn stored_result(desk: &Desk, id: Option<i64>) -> serde_json::Value {
    desk.keeper.store().decision(id.unwrap()).await.unwrap().unwrap().result.unwrap().value
}

async fn another_process_takes_the_secrets_out_of_a_result(location: &str) {
    let cases = [
        (
            json!("4111111111111111"),
            json!("Refunded to 4111111111111111"),
            json!("Refunded to [redacted]"),
        ),
        (
            json!("4111111111111111"),
            json!({"to": 4_111_111_111_111_111_u64}),
            json!({"to": "[redacted]"}),
        ),
        (json!("4111111111111111"), json!("Order 411111111111112"), json!("Order 411111111111112")),
        (
            json!("pa\"ss\\wörd"),
            json!(r#"é pa"ss\wörd, "pa\"ss\\wörd""#),
            json!(r#"é [redacted], "[redacted]""#),
        ),
        (json!("4111111111111111"), json!({"4111111111111111": 1}), json!({"[redacted]": 1})),
        (
            json!("é\"\n\\pass"),
            json!(r#"'é"\n\\pass' "\u00e9\"\n\\pass""#),
            json!(r#"'[redacted]' "[redacted]""#),
        ),
        (json!(["abcdefgh", "efghijkl"]), json!("(abcdefghijkl)"), json!("([redacted])")),
        (
            (0..300).map(|n| format!("secret-{n}")).collect(),
            json!(["a", 1]),
            json!(["[redacted]", 1]),
        ),
    ];
    let [first, other] = [(); 2].map(|()| Desk::open(location, ECHOES));
    for (card, result, stored) in cases {
        let pay = request("a", "pay", json!({"card": card}));
        let id = first.admit(&pay).await.unwrap().id;
        other.finish(&pay, result, true).await;
        assert_eq!(stored_result(&other, id).await, stored);
    }
}

on_both_stores!(another_process_takes_the_secrets_out_of_a_result);

#[tokio::test]
async fn a_process_with_another_key_keeps_no_text_of_the_result() {
    let folder = tempdir().unwrap();
    let pay = request("a", "pay", json!({"card": "4111111111111111"}));
    let id = Desk::open(&file_in(folder.path()), ECHOES).admit(&pay).await.unwrap().id;
    std::fs::remove_file(folder.path().join("store.db.key")).unwrap();
    let other = Desk::open(&file_in(folder.path()), ECHOES);
    other.finish(&pay, json!({"note": "to 4111111111111111", "left": 20}), true).await;
    assert_eq!(stored_result(&other, id).await, json!({"note": "[redacted]", "left": 20}));
}

#[tokio::test]
async fn errors_and_warnings_show_no_secret_in_any_spelling_even_while_the_store_fails() {
    let folder = tempdir().unwrap();
    let broken = file_in(folder.path());
    std::fs::write(&broken, "This is some other file, and no database.").unwrap();
    for location in [":memory:", &broken] {
        for card in ["a\"hunter", "a\\hunter", "a\nhunter", "a\u{7}hunter"] {
            let desk = Desk::open(location, ECHOES);
            let admitted = desk.admit(&request("a", "pay", json!({"card": card}))).await.unwrap();
            let stored = desk.keeper.store().decision(1).await;
            let shown = format!("{:?} {stored:?}", admitted.decision);
            assert!(shown.contains("[redacted]") && !shown.contains("hunter"), "{shown}");
        }
    }
}
