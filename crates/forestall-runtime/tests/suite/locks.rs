//! Calls with one lock key run one at a time, from lookup to result.

use std::sync::atomic::Ordering;
use std::time::Duration;

use forestall_core::Policy;
use forestall_core::Verdict::{Allow, Reject};
use forestall_core::facts::{FactKey, Fetched};
use forestall_runtime::Request;
use forestall_runtime::lookups::HostLookups;
use futures_util::future::{BoxFuture, join_all};
use serde_json::json;
use tokio::time::timeout;

use crate::desk::{Desk, request};

fn policy(lock_timeout: &str) -> String {
    format!(
        "
version: 1
lock_timeout: {lock_timeout}
lookups:
  account: {{params: [id]}}
gates:
  - name: covered
    tools: [refund]
    lock: args.id
    rules:
      - require: args.amount <= account(args.id).balance
"
    )
}

fn refund(amount: i64) -> Request {
    request("", "refund", json!({"id": "A", "amount": amount}))
}

/// A lock that was never freed would keep the next call waiting for an hour.
async fn assert_is_free(desk: &Desk) {
    assert_eq!(timeout(Duration::from_mins(1), desk.verdict(&refund(1))).await, Ok(Allow));
}

async fn of_fifty_racing_refunds_one_goes_through(location: &str) {
    let desks = &[(); 2].map(|()| Desk::open(location, &policy("1h")));
    let race = (0..50).map(|turn| async move {
        let (keeper, bank, request) = (&desks[turn % 2].keeper, &desks[0], refund(100));
        let decision = keeper.admit(&keeper.edition(), &request, bank).await.unwrap().decision;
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

async fn a_rejected_or_abandoned_call_frees_its_lock(location: &str) {
    let (desk, held) = (Desk::open(location, &policy("1h")), refund(1));
    assert_eq!(desk.verdict(&held).await, Allow);
    desk.keeper.abandon(&held.call_id).await;
    assert_eq!(desk.verdict(&refund(101)).await, Reject);
    assert_is_free(&desk).await;
}

async fn a_cancelled_call_stops_waiting_and_keeps_no_lock(location: &str) {
    let (desk, held, waiting) = (Desk::open(location, &policy("1h")), refund(1), refund(1));
    assert_eq!(desk.verdict(&held).await, Allow);
    let cancel = async {
        tokio::time::sleep(Duration::from_millis(50)).await;
        waiting.cancellation.cancel();
    };
    assert!(tokio::join!(desk.admit(&waiting), cancel).0.is_none());
    desk.finish(&held, json!("refunded"), true).await;
    assert_is_free(&desk).await;
}

async fn a_call_cancelled_during_its_lookup_frees_its_lock(location: &str) {
    struct Cancels(Request);
    impl HostLookups for Cancels {
        fn fetch<'a>(&'a self, _: &'a Policy, _: &'a FactKey) -> Option<BoxFuture<'a, Fetched>> {
            self.0.cancellation.cancel();
            Some(Box::pin(std::future::pending()))
        }
    }
    let (desk, host) = (Desk::open(location, &policy("1h")), Cancels(refund(1)));
    assert!(desk.keeper.admit(&desk.keeper.edition(), &host.0, &host).await.is_none());
    assert_is_free(&desk).await;
}

async fn the_lock_of_a_holder_that_died_runs_out(location: &str) {
    assert_eq!(Desk::open(location, &policy("100ms")).verdict(&refund(1)).await, Allow);
    assert_is_free(&Desk::open(location, &policy("1h"))).await;
}

on_both_stores!(
    of_fifty_racing_refunds_one_goes_through,
    a_rejected_or_abandoned_call_frees_its_lock,
    a_cancelled_call_stops_waiting_and_keeps_no_lock,
    a_call_cancelled_during_its_lookup_frees_its_lock,
    the_lock_of_a_holder_that_died_runs_out,
);
