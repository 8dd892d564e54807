//! How long locks last, on a paused clock and with the default `lock_timeout` of 30 seconds.

use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use forestall_core::Verdict::{Allow, Reject};
use forestall_core::facts::{FactKey, Fetched};
use forestall_core::record::ToolResult;
use forestall_core::{Cause, Decision, Policy};
use forestall_runtime::lookups::HostLookups;
use forestall_runtime::{Gatekeeper, OpenCall};
use futures_util::future::{BoxFuture, join_all};
use serde_json::json;
use tokio::time::sleep;

use crate::desk::{COVERED, Clock, Desk, refund};

fn desk(policy: &str) -> (Desk, Clock) {
    let clock = Clock::start();
    (Desk::with(Gatekeeper::new(clock.store(":memory:")), policy), clock)
}

/// The tool pays 80 after this many seconds.
async fn pay_after(seconds: u64, desk: &Desk, open: OpenCall) {
    sleep(Duration::from_secs(seconds)).await;
    desk.balance.fetch_sub(80, SeqCst);
    assert!(open.finish(ToolResult::new(json!("refunded"), true)).await.unwrap());
}

async fn decide(desk: &Desk, amount: i64) -> Decision {
    desk.admit(&refund(amount)).await.unwrap().decision
}

#[tokio::test(start_paused = true)]
async fn a_holder_that_is_alive_keeps_its_lock_past_the_timeout() {
    let (desk, clock) = desk(COVERED);
    let open = desk.begin(&refund(80)).await;
    let ((), second) = tokio::join!(pay_after(32, &desk, open), decide(&desk, 80));
    assert_eq!((second.verdict, second.errors, clock.seconds()), (Reject, vec![], 32));
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_call_keeps_its_lock_until_its_result() {
    let (desk, clock) = desk(COVERED);
    let mut open = desk.begin(&refund(80)).await;
    open.abandon();
    let ((), retry) = tokio::join!(pay_after(2, &desk, open), decide(&desk, 80));
    assert_eq!((retry.verdict, retry.errors, clock.seconds()), (Reject, vec![], 2));
}

#[tokio::test(start_paused = true)]
async fn a_lock_that_lapses_blocks_the_next_call_whatever_the_settings_and_other_gates() {
    let earlier_gate =
        "gates:\n  - {name: small, tools: refund, rules: [require: args.amount < 90]}";
    let policy = COVERED.replace("gates:", earlier_gate);
    let (desk, clock) = desk(&format!("{policy}on_error: allow\nmessages: bare"));
    drop(desk.begin(&refund(80)).await);
    let told = decide(&desk, 95).await;
    assert_eq!(
        (told.verdict, told.gate.as_deref(), clock.seconds()),
        (Reject, Some("covered"), 30)
    );
    assert_eq!(told.errors[0].cause, Cause::Outside);
    let message = told.message.unwrap();
    assert!(message.contains("earlier call of `refund`") && message.contains("may have run"));
    assert_eq!((decide(&desk, 10).await.verdict, clock.seconds()), (Allow, 30));
}

#[tokio::test(start_paused = true)]
async fn a_late_result_or_renewal_undoes_a_lapse_that_nobody_has_noticed() {
    let (desk, _) = desk(COVERED);
    let mut open = desk.begin(&refund(80)).await;
    open.abandon();
    sleep(Duration::from_secs(40)).await;
    assert_eq!(open.renew().await.unwrap().unwrap().as_second(), 70);
    let ((), second) = tokio::join!(pay_after(1, &desk, open), decide(&desk, 20));
    assert_eq!(second.verdict, Allow);
}

#[tokio::test(start_paused = true)]
async fn calls_behind_a_holder_that_never_ends_give_up_together() {
    let (desk, clock) = desk(COVERED);
    let _open = desk.begin(&refund(1)).await;
    for waiter in join_all([(); 3].map(|()| decide(&desk, 1))).await {
        assert!(waiter.message.unwrap().contains("twice the `lock_timeout`"));
    }
    assert_eq!(clock.seconds(), 60);
}

#[tokio::test(start_paused = true)]
async fn a_queue_that_moves_may_be_longer_than_the_timeout() {
    let (desk, clock) = desk(&format!("{COVERED}lock_timeout: 1s"));
    desk.balance.store(400, SeqCst);
    join_all([(); 5].map(async |()| pay_after(1, &desk, desk.begin(&refund(80)).await).await))
        .await;
    assert_eq!((desk.balance.load(SeqCst), clock.seconds()), (0, 5));
}

/// Between its lookup and its commit, the first call's lease goes to a second, which pays.
#[tokio::test(start_paused = true)]
async fn a_call_that_lost_its_lease_before_its_commit_reads_again() {
    struct Frozen<'a>(&'a Desk, &'a str);
    impl HostLookups for Frozen<'_> {
        fn fetch<'a>(&'a self, _: &'a Policy, _: &'a FactKey) -> Option<BoxFuture<'a, Fetched>> {
            let Self(desk, call_id) = *self;
            Some(Box::pin(async move {
                let balance = desk.balance.load(SeqCst);
                if balance == 100 {
                    desk.keeper.store().renew_leases(call_id, Duration::ZERO).await.unwrap();
                    pay_after(0, desk, desk.begin(&refund(80)).await).await;
                }
                Ok(json!({"balance": balance}))
            }))
        }
    }
    let (desk, _) = desk(COVERED);
    let first = refund(80);
    let host = Frozen(&desk, &first.ticket.call_id);
    let admitted = desk.keeper.admit_call(&desk.policy, &first, &host).await.unwrap();
    assert_eq!((admitted.decision.verdict, admitted.decision.errors), (Reject, vec![]));
}
