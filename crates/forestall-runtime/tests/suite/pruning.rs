//! Pruning removes what is old, and leaves live sessions whole.

use std::time::Duration;

use forestall_core::Timestamp;
use forestall_core::Verdict::{Allow, Reject};
use forestall_store::{Claim, Filter, Pruned};
use serde_json::json;

use crate::desk::{BUDGET, Desk, request};

const TWO_DAYS: Duration = Duration::from_hours(48);

async fn a_session_active_since_the_cutoff_or_in_the_last_day_is_kept_whole(location: &str) {
    let desk = Desk::open(location, BUDGET);
    for session in ["idle", "busy"] {
        assert_eq!(desk.pay(session, 60).await, Allow);
    }
    let lone = "{version: 1, gates: [{name: g, tools: pay, rules: [require: 'true']}]}";
    assert_eq!(Desk::open(location, lone).pay("", 60).await, Allow);
    let (store, cutoff) = (desk.keeper.store(), Timestamp::now());
    desk.call("busy", "read", json!({})).await;
    let one_each = Pruned { decisions: 1, calls: 1, ..Pruned::default() };
    assert_eq!(store.prune(cutoff, cutoff).await.unwrap(), Pruned { policies: 1, ..one_each });
    let pruned = store.prune(cutoff, cutoff + TWO_DAYS).await.unwrap();
    assert_eq!(pruned, Pruned { sessions: 1, ..one_each });
    assert!(store.decision(2).await.unwrap().is_some());
    assert_eq!(desk.pay("busy", 60).await, Reject);
    assert_eq!(desk.pay("idle", 60).await, Allow);
}

async fn pruning_goes_on_past_a_batch_and_takes_locks_and_policies(location: &str) {
    let policy =
        "{version: 1, gates: [{name: g, tools: pay, lock: args.id, rules: [{require: 'true'}]}]}";
    let desk = Desk::open(location, policy);
    for id in 0..510 {
        assert_eq!(desk.verdict(&request(&id.to_string(), "pay", json!({"id": id}))).await, Allow);
    }
    let store = desk.keeper.store();
    let later = Timestamp::now() + TWO_DAYS;
    let never_used: Vec<_> = (0..510).map(|id| format!("other {id}")).collect();
    let claim = Claim {
        keys: &never_used,
        call_id: "died-early",
        term: Duration::ZERO,
        arrived: store.now(),
        server: None,
        twin: None,
    };
    store.take_leases(claim).await.unwrap();
    let all =
        Pruned { decisions: 510, calls: 510, sessions: 510, shares: 0, locks: 510, policies: 1 };
    assert_eq!(store.prune(later, later).await.unwrap(), all);
    assert!(store.oldest(&Filter::default(), 1).await.unwrap().is_empty());

    // The policy is stored again with the next decision that it makes.
    desk.call("new", "pay", json!({"id": "new"})).await;
    assert_eq!(store.prune(later, later).await.unwrap().policies, 1);
}

on_both_stores!(
    a_session_active_since_the_cutoff_or_in_the_last_day_is_kept_whole,
    pruning_goes_on_past_a_batch_and_takes_locks_and_policies,
);
