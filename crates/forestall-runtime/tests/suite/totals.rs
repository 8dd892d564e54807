//! Totals in the store: races, calls that end badly, windows and pruning.

use std::time::Duration;

use fastrand::Rng;
use forestall_core::Verdict::{Allow, Reject};
use forestall_core::record::ToolResult;
use forestall_core::server::Server;
use forestall_core::{Cause, Facts, Session, Timestamp, Totals};
use forestall_runtime::{Gatekeeper, Request};
use forestall_store::Store;
use futures_util::future::join_all;
use serde_json::json;

use crate::desk::{Desk, request};

/// `look` adds nothing, and is told the sum.
fn budget(window: &str) -> String {
    format!(
        "
version: 1
totals:
  paid: {{tools: [pay, credit], key: args.to, amount: args.amount, window: {window}}}
gates:
  - name: budget
    tools: pay
    rules: [require: paid(args.to) + args.amount <= 500]
  - name: show
    tools: look
    mode: warn
    rules: [{{require: 'false', message: '${{paid(args.to)}}'}}]
"
    )
}

fn minute(number: u64) -> Timestamp {
    Timestamp::UNIX_EPOCH + Duration::from_mins(number)
}

fn made(at: u64, tool: &str, to: u8, amount: u32) -> Request {
    let mut request = request("", tool, json!({"to": to, "amount": amount}));
    request.call.at = minute(at);
    request
}

async fn sum(desk: &Desk, at: u64, to: u8) -> u32 {
    let admitted = desk.admit(&made(at, "look", to, 0)).await.unwrap();
    admitted.decision.message.unwrap().parse().unwrap()
}

async fn of_two_hundred_racing_calls_in_as_many_sessions_fifty_pass(location: &str) {
    let desks = [(); 2].map(|()| Desk::open(location, &budget("24h")));
    let sessions: Vec<_> = (0..200).map(|number| number.to_string()).collect();
    let calls = sessions.iter().zip(desks.iter().cycle());
    let calls = calls.map(|(id, desk)| desk.call(id, "pay", json!({"to": 1, "amount": 10})));
    let verdicts = join_all(calls).await;
    let count = |verdict| verdicts.iter().filter(|one| **one == verdict).count();
    assert_eq!([Allow, Reject].map(count), [50, 150]);
}

/// Each reads the total that the other adds to, so neither's own key shows the race.
async fn two_calls_that_exclude_each_other_do_not_both_pass(location: &str) {
    let policy = "
version: 1
totals:
  shipped: {tools: ship, key: args.id}
  cancelled: {tools: cancel, key: args.id}
gates:
  - {name: ship, tools: ship, rules: [require: cancelled(args.id) == 0]}
  - {name: cancel, tools: cancel, rules: [require: shipped(args.id) == 0]}
";
    let [one, other] = [(); 2].map(|()| Desk::open(location, policy));
    for id in 0..30 {
        let args = json!({"id": id});
        let both = tokio::join!(one.call("", "ship", args.clone()), other.call("", "cancel", args));
        assert_ne!(both.0, both.1);
    }
}

async fn a_share_comes_back_only_from_a_call_that_failed_or_never_ran(location: &str) {
    let desk = Desk::open(location, &budget("24h"));
    let begin = async |amount| desk.begin(&made(0, "pay", 1, amount)).await;
    let failure = |text: &str| ToolResult::new(text.into(), false);
    begin(1).await.finish(ToolResult::new("paid".into(), true)).await.unwrap();
    begin(2).await.finish(failure("declined")).await.unwrap();
    begin(4).await.withdraw().await.unwrap();
    begin(8).await.finish(failure("the request timed out")).await.unwrap();
    drop(begin(16).await);
    assert_eq!(sum(&desk, 0, 1).await, 1 + 8 + 16);

    let done = made(0, "pay", 2, 32);
    desk.begin(&done).await.finish(ToolResult::new("paid".into(), true)).await.unwrap();
    let again = || desk.keeper.reopen(&desk.policy, &done.ticket.call_id);
    assert!(!again().finish(failure("declined")).await.unwrap());
    assert!(!again().withdraw().await.unwrap());
    assert_eq!(sum(&desk, 0, 2).await, 32);
}

/// Calls come a little out of order, fail late, and are pruned as hard as can be.
async fn every_sum_is_that_of_a_recount_and_of_the_library(location: &str) {
    const WINDOW: u64 = 60;
    const DISORDER: u64 = 10;
    let desks = [(); 2].map(|()| Desk::open(location, &budget("1h")));
    let mut session = Session::default().with_totals(&Totals::new());
    let mut rng = Rng::with_seed(16);
    let mut open = Vec::new();
    let mut counted: Vec<(String, u64, u8, u32)> = Vec::new();
    let mut pruned = 0;
    let mut clock = 100;
    for _ in 0..400 {
        clock += if rng.u8(..40) == 0 { 2 * WINDOW } else { rng.u64(..4) };
        let (desk, at, to) = (&desks[rng.usize(..2)], clock - rng.u64(..DISORDER), rng.u8(..3));
        let within = counted.iter().filter(|(_, then, key, _)| *key == to && then + WINDOW > at);
        let expected: u32 = within.map(|(.., amount)| amount).sum();
        match rng.u8(..10) {
            0 | 1 => assert_eq!(sum(desk, at, to).await, expected),
            2 => {
                let now = minute(clock - DISORDER);
                // Calls that are pruned can no longer fail.
                open.clear();
                pruned += desk.keeper.store().prune(now, now).await.unwrap().shares;
            }
            3 | 4 if let Some((request, decision)) = open.pop() => {
                desk.finish(&request, json!("declined"), false).await;
                session.record(&decision, Err("declined".to_owned()));
                counted.retain(|(id, ..)| *id != request.ticket.call_id);
            }
            _ => {
                let amount = rng.u32(..200);
                let request = made(at, "pay", to, amount);
                let decision = session.decide(&desk.policy, &request.call, &Facts::new());
                let fits = expected + amount <= 500;
                assert_eq!(desk.verdict(&request).await.proceeds(), fits);
                assert_eq!(decision.verdict.proceeds(), fits);
                if fits {
                    counted.push((request.ticket.call_id.clone(), at, to, amount));
                    open.push((request, decision));
                }
            }
        }
    }
    assert!(pruned > 50, "{pruned}");
}

async fn a_longer_window_counts_earlier_calls_and_pruning_spares_them(location: &str) {
    let [hour, week] = ["1h", "7d"].map(|it| Desk::open(location, &budget(it)));
    let for_ever = Desk::open(location, &budget("1h").replace(", window: 1h", ""));
    let store = hour.keeper.store();
    for (at, to) in [(0, 1), (100, 1), (0, 2)] {
        hour.begin(&made(at, "pay", to, 300)).await;
    }
    store.note_windows(&week.policy).await.unwrap();
    store.prune(minute(200), minute(200)).await.unwrap();
    assert_eq!([sum(&week, 200, 1).await, sum(&week, 200, 2).await], [600, 300]);
    assert_eq!(sum(&hour, 150, 1).await, 300);

    for_ever.begin(&made(0, "pay", 3, 1)).await;
    let years_later = 10_000_000;
    for _ in 0..2 {
        store.prune(minute(years_later), minute(years_later)).await.unwrap();
    }
    assert_eq!(sum(&for_ever, years_later, 3).await, 1);
}

on_both_stores!(
    of_two_hundred_racing_calls_in_as_many_sessions_fifty_pass,
    two_calls_that_exclude_each_other_do_not_both_pass,
    a_share_comes_back_only_from_a_call_that_failed_or_never_ran,
    every_sum_is_that_of_a_recount_and_of_the_library,
    a_longer_window_counts_earlier_calls_and_pruning_spares_them,
);

#[tokio::test]
async fn servers_share_a_total_and_hooks_do_not_count_one_call_twice() {
    let store = Store::at(Some(":memory:")).unwrap();
    let behind =
        |server| Desk::with(Gatekeeper::new(store.clone()).with_server(server), &budget("1h"));
    let servers = ["a", "b"].map(|name| behind(name.parse().unwrap()));
    let hooks = ["a.yaml", "b.yaml"].map(|file| behind(Server::of_hook(file)));
    for desk in servers.iter().chain(&hooks) {
        desk.begin(&made(0, "pay", 1, 10)).await;
    }
    assert_eq!([sum(&servers[0], 0, 1).await, sum(&hooks[0], 0, 1).await], [20, 10]);
}

#[tokio::test]
async fn a_call_that_cannot_be_counted_for_want_of_a_store_is_rejected() {
    let desk = Desk::with(Gatekeeper::new(Store::at_or_failing(Some("no://store"))), &budget("1h"));
    for tool in ["pay", "credit"] {
        let decision = desk.admit(&made(0, tool, 1, 10)).await.unwrap().decision;
        assert_eq!((decision.verdict, decision.errors[0].cause), (Reject, Cause::Outside));
    }
}
