//! History and counts, across restarts and gatekeepers.

use forestall_core::Timestamp;
use forestall_core::Verdict::{Allow, Escalate, Reject};
use forestall_expr::Fields;
use forestall_store::Filter;
use futures_util::future::join_all;
use serde_json::json;

use crate::desk::{BUDGET, Desk, request, with_id};

async fn history_and_counts_survive_a_restart(location: &str) {
    let restarted = || Desk::open(location, BUDGET);
    assert_eq!(restarted().call("a", "read", json!({"id": 1})).await, Allow);
    assert_eq!(restarted().call("a", "close", json!({"id": 1})).await, Allow);
    assert_eq!(restarted().call("b", "close", json!({"id": 1})).await, Reject);
    let steps = [(60, Allow), (60, Reject), (60, Reject), (60, Escalate), (40, Allow), (1, Reject)];
    for (amount, verdict) in steps {
        assert_eq!(restarted().pay("a", amount).await, verdict);
    }
}

async fn a_pending_call_counts_until_it_fails_or_is_withdrawn(location: &str) {
    let desk = Desk::open(location, BUDGET);
    let [first, second] = [(); 2].map(|()| request("a", "pay", json!({"amount": 60})));
    let mut open = desk.begin(&first).await;
    assert_eq!(desk.pay("a", 60).await, Reject);
    open.abandon();
    assert_eq!(desk.pay("a", 60).await, Reject);
    desk.finish(&first, json!("declined"), false).await;
    assert!(desk.begin(&second).await.withdraw().await.unwrap());
    assert_eq!(desk.pay("a", 100).await, Allow);
}

async fn two_gatekeepers_on_one_store_share_a_session(location: &str) {
    let [one, other] = [(); 2].map(|()| Desk::open(location, BUDGET));
    let turns =
        [(&one, Allow), (&other, Allow), (&one, Reject), (&other, Reject), (&one, Escalate)];
    for (desk, verdict) in turns {
        assert_eq!(desk.pay("a", 50).await, verdict);
    }
}

async fn fifty_racing_calls_keep_to_a_running_total_without_a_lock(location: &str) {
    let desks = [(); 2].map(|()| Desk::open(location, BUDGET));
    let verdicts = join_all((0..50).map(|turn| desks[turn % 2].pay("a", 10))).await;
    let count = |verdict| verdicts.iter().filter(|one| **one == verdict).count();
    assert_eq!([Allow, Reject, Escalate].map(count), [10, 2, 38]);
}

async fn any_text_comes_back_as_it_was(location: &str) {
    let desk = Desk::open(location, BUDGET);
    for session in ["a\0", "a\u{1}0", "a\u{1}1", "a", "'?1 $1 é\\"] {
        assert_eq!(desk.pay(session, 60).await, Allow);
        assert_eq!(desk.pay(session, 60).await, Reject);
        let last = desk.keeper.store().newest(&Filter::default(), 1).await.unwrap();
        assert_eq!(last[0].session.as_deref(), Some(session));
    }
}

async fn a_session_is_found_by_an_id_too_long_to_store(location: &str) {
    let (desk, id) = (Desk::open(location, BUDGET), "s".repeat(3000));
    assert_eq!(desk.pay(&id, 1).await, Allow);
    let filter = Filter { session: Some(id), ..Filter::default() };
    assert_eq!(desk.keeper.store().newest(&filter, 2).await.unwrap().len(), 1);
}

async fn a_reader_that_follows_racing_writers_misses_no_decision(location: &str) {
    let desk = Desk::open(location, BUDGET);
    let writers = join_all((0..200).map(|_| desk.pay("", 1)));
    let follower = async {
        let mut filter = Filter::default();
        for id in 1..=200 {
            while filter.after_id < Some(id) {
                let next = desk.keeper.store().oldest(&filter, 1).await.unwrap().pop();
                filter.after_id = next.map(|record| record.id).or(filter.after_id);
            }
            assert_eq!(filter.after_id, Some(id));
        }
    };
    tokio::join!(writers, follower);
}

async fn one_of_two_calls_that_race_under_one_id_goes_ahead(location: &str) {
    let [one, other] = [(); 2].map(|()| Desk::open(location, BUDGET));
    for round in 0..20 {
        let [gated, ungated] = ["pay", "read"]
            .map(|tool| with_id(request("a", tool, json!({"amount": 1})), &round.to_string()));
        let (gated, ungated) = tokio::join!(one.admit(&gated), other.admit(&ungated));
        assert_ne!(gated.is_some(), ungated.is_some());
    }
}

async fn a_policy_that_was_pruned_is_stored_again(location: &str) {
    let desk = Desk::open(location, BUDGET);
    let store = desk.keeper.store();
    assert_eq!(desk.pay("a", 1).await, Allow);
    assert_eq!(store.prune(Timestamp::MAX, Timestamp::MAX).await.unwrap().policies, 1);
    assert_eq!(desk.pay("a", 1).await, Allow);
    let text = store.policy_text(&desk.policy.settings().version).await.unwrap();
    assert_eq!(text.as_deref(), Some(BUDGET));
}

async fn a_rewind_shows_each_call_as_it_stood(location: &str) {
    let desk = Desk::open(location, BUDGET);
    let [first, second] = [1, 2].map(|id| request("a", "read", json!({"id": id})));
    desk.admit(&first).await;
    desk.admit(&second).await;
    desk.finish(&second, json!("done"), true).await;
    desk.finish(&first, json!("done"), true).await;
    let mut rewind =
        desk.keeper.store().rewind("a", None, 0, &|_| Some(Fields::Whole)).await.unwrap();
    let stages: [&[bool]; 5] = [&[], &[false], &[false, false], &[false, true], &[true, true]];
    for (revision, finished) in (0..).zip(stages) {
        assert!(rewind.advance_to(revision));
        assert_eq!(
            rewind.session().history().iter().map(|call| call.ok).collect::<Vec<_>>(),
            finished
        );
    }
    assert!(!rewind.advance_to(1));
}

on_both_stores!(
    one_of_two_calls_that_race_under_one_id_goes_ahead,
    a_policy_that_was_pruned_is_stored_again,
    a_rewind_shows_each_call_as_it_stood,
    history_and_counts_survive_a_restart,
    a_pending_call_counts_until_it_fails_or_is_withdrawn,
    two_gatekeepers_on_one_store_share_a_session,
    fifty_racing_calls_keep_to_a_running_total_without_a_lock,
    any_text_comes_back_as_it_was,
    a_session_is_found_by_an_id_too_long_to_store,
    a_reader_that_follows_racing_writers_misses_no_decision,
);
