//! A store that fails is an evaluation error.

use forestall_core::Verdict::{Allow, Reject};
use serde_json::json;
use tempfile::tempdir;

use crate::desk::{Desk, file_in, request};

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
