//! History and counts, across restarts and gatekeepers.

use forestall::Verdict::{Allow, Escalate, Reject};
use futures_util::future::join_all;
use serde_json::json;
use tempfile::tempdir;

use crate::desk::{BUDGET, Desk, request};

#[tokio::test]
async fn history_and_counts_survive_a_restart() {
    let folder = tempdir().unwrap();
    let restarted = || Desk::open(folder.path(), BUDGET);
    assert_eq!(restarted().call("a", "read", json!({"id": 1})).await, Allow);
    assert_eq!(restarted().call("a", "close", json!({"id": 1})).await, Allow);
    assert_eq!(restarted().call("b", "close", json!({"id": 1})).await, Reject);
    let steps = [(60, Allow), (60, Reject), (60, Reject), (60, Escalate), (40, Allow), (1, Reject)];
    for (amount, verdict) in steps {
        assert_eq!(restarted().pay("a", amount).await, verdict);
    }
}

#[tokio::test]
async fn a_pending_call_counts_until_it_fails_or_is_withdrawn() {
    let folder = tempdir().unwrap();
    let desk = Desk::open(folder.path(), BUDGET);
    let [first, second] = [(); 2].map(|()| request("a", "pay", json!({"amount": 60})));
    assert_eq!(desk.verdict(&first).await, Allow);
    assert_eq!(desk.pay("a", 60).await, Reject);
    desk.keeper.abandon(&first.call_id).await;
    assert_eq!(desk.pay("a", 60).await, Reject);
    desk.finish(&first, json!("declined"), false).await;
    assert_eq!(desk.verdict(&second).await, Allow);
    desk.keeper.withdraw(&second.call_id).await;
    assert_eq!(desk.pay("a", 100).await, Allow);
}

#[tokio::test]
async fn two_gatekeepers_on_one_file_share_a_session() {
    let folder = tempdir().unwrap();
    let [one, other] = [(); 2].map(|()| Desk::open(folder.path(), BUDGET));
    let turns =
        [(&one, Allow), (&other, Allow), (&one, Reject), (&other, Reject), (&one, Escalate)];
    for (desk, verdict) in turns {
        assert_eq!(desk.pay("a", 50).await, verdict);
    }
}

#[tokio::test]
async fn fifty_racing_calls_keep_to_a_running_total_without_a_lock() {
    let folder = tempdir().unwrap();
    let desks = [(); 2].map(|()| Desk::open(folder.path(), BUDGET));
    let verdicts = join_all((0..50).map(|turn| desks[turn % 2].pay("a", 10))).await;
    let count = |verdict| verdicts.iter().filter(|one| **one == verdict).count();
    assert_eq!([Allow, Reject, Escalate].map(count), [10, 2, 38]);
}
