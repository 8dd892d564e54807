//! A store that fails is an evaluation error.

use forestall_core::Verdict::{Allow, Reject};
use serde_json::json;
use tempfile::tempdir;

use crate::desk::{BUDGET, Desk, file_in, request};

#[tokio::test]
async fn a_failing_store_follows_on_error_and_is_tried_again() {
    for (on_error, verdict) in [("allow", Allow), ("reject", Reject)] {
        for (session, lock) in [("a", ""), ("", ""), ("a", "lock: tool,")] {
            let folder = tempdir().unwrap();
            let file = folder.path().join("store.db");
            std::fs::write(&file, "This is some other file, and no database.").unwrap();
            let gate =
                format!("{{name: g, tools: pay, {lock} rules: [{{require: args.amount < 5}}]}}");
            let policy = format!("{{version: 1, on_error: {on_error}, gates: [{gate}]}}");
            let desk = Desk::open(&file_in(folder.path()), &policy);
            let pay = |amount: i64| request(session, "pay", json!({"amount": amount}));

            let admitted = desk.admit(&pay(1)).await.unwrap();
            assert_eq!((admitted.decision.verdict, admitted.id), (verdict, None));
            let error = &admitted.decision.errors[0].message;
            assert!(error.contains("store.db` failed: file is not a database"), "{error}");
            assert_eq!(desk.verdict(&pay(9)).await, Reject);

            std::fs::remove_file(&file).unwrap();
            let admitted = desk.admit(&pay(1)).await.unwrap();
            assert_eq!((admitted.decision.verdict, admitted.id), (Allow, Some(1)));
        }
    }
}

async fn stored_ids(file: &str) -> usize {
    let store = forestall_store::Store::at(Some(file)).unwrap();
    store.oldest(&forestall_store::Filter::default(), 100).await.unwrap().len()
}

async fn id_of_payment(desk: &Desk) -> Option<i64> {
    desk.admit(&request("a", "pay", json!({"amount": 30}))).await.unwrap().id
}

#[tokio::test]
async fn a_store_that_is_taken_away_fails_until_it_is_back_and_has_lost_nothing() {
    let folder = tempdir().unwrap();
    let file = file_in(folder.path());
    let moved = format!("{file}.moved");
    let desk = Desk::open(&file, BUDGET);
    assert_eq!(id_of_payment(&desk).await, Some(1));
    std::fs::rename(&file, &moved).unwrap();
    for _ in 0..2 {
        assert_eq!(id_of_payment(&desk).await, None);
        assert!(desk.keeper.store().ping().await.unwrap_err().to_string().contains("is gone"));
    }
    assert_eq!(stored_ids(&moved).await, 1);
    std::fs::rename(&moved, &file).unwrap();
    assert_eq!(id_of_payment(&desk).await, Some(2));
}

#[tokio::test]
async fn a_store_that_is_replaced_is_given_up_for_the_new_one() {
    let folder = tempdir().unwrap();
    let file = file_in(folder.path());
    let backup = format!("{file}.backup");
    assert_eq!(id_of_payment(&Desk::open(&file, BUDGET)).await, Some(1));
    drop(forestall_store::fork::prepare());
    std::fs::copy(&file, &backup).unwrap();
    let desk = Desk::open(&file, BUDGET);
    assert_eq!([id_of_payment(&desk).await, id_of_payment(&desk).await], [Some(2), Some(3)]);
    std::fs::rename(&backup, &file).unwrap();
    // Another test may have closed this connection too, so that it has nothing to notice.
    drop(desk.keeper.store().ping().await);
    assert_eq!(desk.pay("a", 70).await, Allow);
    assert_eq!(stored_ids(&file).await, 2);
}

#[tokio::test]
async fn a_log_that_is_deleted_loses_no_decision() {
    let folder = tempdir().unwrap();
    let file = file_in(folder.path());
    let desk = Desk::open(&file, BUDGET);
    assert_eq!(id_of_payment(&desk).await, Some(1));
    drop(std::fs::remove_file(format!("{file}-wal")));
    drop(desk.keeper.store().ping().await);
    assert_eq!(id_of_payment(&desk).await, Some(2));
    assert_eq!(stored_ids(&file).await, 2);
}
