//! Calls with one lock key run one at a time, from lookup to result.

use std::sync::atomic::Ordering;
use std::time::Duration;

use forestall_core::Verdict::{Allow, Reject};
use forestall_core::facts::{FactKey, Fetched};
use forestall_core::{Policy, Timestamp};
use forestall_runtime::lookups::HostLookups;
use forestall_runtime::{Gatekeeper, Request};
use futures_util::future::{BoxFuture, join, join_all};
use serde_json::json;
use tokio::time::timeout;

use crate::desk::{COVERED, Desk, ManualClock, SECOND, refund};

fn policy(lock_timeout: &str) -> String {
    format!("{COVERED}lock_timeout: {lock_timeout}")
}

/// A lock that was never freed would keep the next call waiting for an hour.
async fn assert_is_free(desk: &Desk) {
    assert_eq!(timeout(Duration::from_mins(1), desk.verdict(&refund(1))).await, Ok(Allow));
}

async fn of_fifty_racing_refunds_one_goes_through(location: &str) {
    let desks = &[(); 2].map(|()| Desk::open(location, &policy("1h")));
    let race = (0..50).map(|turn| async move {
        let [bank, desk] = [&desks[0], &desks[turn % 2]];
        let request = refund(100);
        let decision = desk.keeper.admit_call(&desk.policy, &request, bank).await.unwrap().decision;
        assert_eq!(decision.errors, []);
        if decision.verdict.proceeds() {
            tokio::time::sleep(Duration::from_millis(50)).await;
            bank.balance.fetch_sub(100, Ordering::SeqCst);
            desks[turn % 2].finish(&request, json!("refunded"), true).await;
        }
    });
    join_all(race).await;
    assert_eq!(desks[0].balance.load(Ordering::SeqCst), 0);
}

async fn a_rejected_or_withdrawn_call_frees_its_lock(location: &str) {
    let desk = Desk::open(location, &policy("1h"));
    desk.begin(&refund(1)).await.withdraw().await.unwrap();
    assert_eq!(desk.verdict(&refund(101)).await, Reject);
    assert_is_free(&desk).await;
}

async fn a_cancelled_call_stops_waiting_and_keeps_no_lock(location: &str) {
    let (desk, held, waiting) = (Desk::open(location, &policy("1h")), refund(1), refund(1));
    assert_eq!(desk.verdict(&held).await, Allow);
    let cancel = async {
        tokio::time::sleep(Duration::from_millis(50)).await;
        waiting.ticket.cancellation.cancel();
    };
    assert!(tokio::join!(desk.admit(&waiting), cancel).0.is_none());
    desk.finish(&held, json!("refunded"), true).await;
    assert_is_free(&desk).await;
}

async fn a_call_cancelled_during_its_lookup_frees_its_lock(location: &str) {
    struct Cancels(Request);
    impl HostLookups for Cancels {
        fn fetch<'a>(&'a self, _: &'a Policy, _: &'a FactKey) -> Option<BoxFuture<'a, Fetched>> {
            self.0.ticket.cancellation.cancel();
            Some(Box::pin(std::future::pending()))
        }
    }
    let (desk, host) = (Desk::open(location, &policy("1h")), Cancels(refund(1)));
    assert!(desk.keeper.admit_call(&desk.policy, &host.0, &host).await.is_err());
    assert_is_free(&desk).await;
}

async fn a_lapsed_lock_is_told_even_after_pruning(location: &str) {
    assert_eq!(Desk::open(location, &policy("1ms")).verdict(&refund(1)).await, Allow);
    let desk = Desk::open(location, &policy("1h"));
    desk.keeper.store().prune(Timestamp::MAX, Timestamp::MAX).await.unwrap();
    assert_eq!(desk.verdict(&refund(1)).await, Reject);
    assert_is_free(&desk).await;
}

/// The clock is set by hand, so that every call is waiting before the lock lapses.
async fn all_calls_that_wait_for_a_lock_are_told_when_it_lapses(location: &str) {
    let clock = ManualClock::default();
    let desks =
        &[(); 2].map(|()| Desk::with(Gatekeeper::new(clock.store(location)), &policy("1h")));
    assert_eq!(desks[0].verdict(&refund(1)).await, Allow);
    let args = &json!({"id": "A", "amount": 1});
    let race = (0..10).map(|turn| desks[turn % 2].call("", "refund", args.clone()));
    let lapse = async { clock.advance(2 * 3600 * SECOND) };
    assert_eq!(join(join_all(race), lapse).await.0, [Reject; 10]);
    assert_is_free(&desks[0]).await;
}

on_both_stores!(
    of_fifty_racing_refunds_one_goes_through,
    a_rejected_or_withdrawn_call_frees_its_lock,
    a_cancelled_call_stops_waiting_and_keeps_no_lock,
    a_call_cancelled_during_its_lookup_frees_its_lock,
    a_lapsed_lock_is_told_even_after_pruning,
    all_calls_that_wait_for_a_lock_are_told_when_it_lapses,
);
