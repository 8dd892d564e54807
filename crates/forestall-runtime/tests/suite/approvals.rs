//! An approval is spent by a call that may have run, and by no other.

use forestall_core::Verdict::{Allow, Hold};
use serde_json::json;

use crate::desk::{Desk, request};

const ASKS: &str = "{version: 1, redact: pin, gates: [{name: g, tools: wire, rules: [{require: 'false', otherwise: ask}]}]}";

async fn approve(desk: &Desk, pin: &str) {
    let held = desk.admit(&request("a", "wire", json!({"pin": pin}))).await.unwrap();
    assert!(desk.keeper.store().answer(held.id.unwrap(), true, None, None).await.unwrap());
}

async fn a_call_that_is_withdrawn_gives_its_approval_back(location: &str) {
    let desk = Desk::open(location, ASKS);
    let wire = || request("a", "wire", json!({"pin": "1234"}));
    approve(&desk, "1234").await;
    assert!(desk.begin(&wire()).await.withdraw().await.unwrap());
    let ran = wire();
    assert_eq!(desk.verdict(&ran).await, Allow);
    desk.finish(&ran, json!("sent"), true).await;
    assert!(!desk.keeper.reopen(&desk.policy, &ran.ticket.call_id).withdraw().await.unwrap());
    assert_eq!(desk.verdict(&wire()).await, Hold);
}

async fn an_approval_is_for_one_redacted_value_in_every_process(location: &str) {
    approve(&Desk::open(location, ASKS), "1234").await;
    let other = Desk::open(location, ASKS);
    assert_eq!(other.call("a", "wire", json!({"pin": "4321"})).await, Hold);
    assert_eq!(other.call("a", "wire", json!({"pin": "1234"})).await, Allow);
}

on_both_stores!(
    a_call_that_is_withdrawn_gives_its_approval_back,
    an_approval_is_for_one_redacted_value_in_every_process,
);

#[tokio::test]
async fn a_guess_at_a_secret_cannot_be_tried_against_the_store_alone() {
    let mut subjects = Vec::new();
    for _ in 0..2 {
        let folder = tempfile::tempdir().unwrap();
        let file = crate::desk::file_in(folder.path());
        approve(&Desk::open(&file, ASKS), "1234").await;
        let database = rusqlite::Connection::open(&file).unwrap();
        let subject = database.query_row("SELECT subject FROM approvals", [], |row| row.get(0));
        subjects.push(subject.map(|subject: String| subject).unwrap());
    }
    assert_ne!(subjects[0], subjects[1], "each store has a key of its own, in another file");
}
