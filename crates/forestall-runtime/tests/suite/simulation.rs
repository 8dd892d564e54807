//! Agents on three replicas, in a seeded disorder of calls, cancellations, lapses, crashes and
//! store failures, on a paused clock.

use std::collections::HashMap;
use std::future::poll_fn;
use std::path::PathBuf;
use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::Poll;
use std::time::Duration;

use fastrand::Rng;
use forestall_core::Policy;
use forestall_core::facts::{FactKey, Fetched};
use forestall_core::record::ToolResult;
use forestall_runtime::lookups::HostLookups;
use forestall_runtime::{Admitted, Gatekeeper, OpenCall, Request};
use futures_util::future::{BoxFuture, join_all};
use serde_json::json;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::desk::{Clock, Desk, request};

const SEEDS: u64 = 12;
const AGENTS: usize = 120;
const BURSTS: u64 = 8;
const CAP: u64 = 100;
/// The `lock_timeout`, in milliseconds like every time below.
const TERM: u64 = 900;
const SPAN: u64 = 20 * TERM;

const POLICY: &str = "
version: 1
lock_timeout: 900ms
lookups:
  left: {params: [order]}
gates:
  - name: covered
    tools: refund
    lock: args.of
    rules: [require: args.amount <= left(args.of)]
  - name: budget
    tools: pay
    rules:
      - require: >
          history.filter(h, h.tool == 'pay' && (h.ok || h.pending)).map(h, h.args.amount).sum()
          + args.amount <= 100
  - name: approved
    tools: wire
    rules: [{require: 'false', otherwise: ask}]
";

/// What really happened, whatever the store believes.
#[derive(Default)]
struct Ledger {
    /// By tool, and by order or session.
    done: HashMap<(String, String), u64>,
    approvals: u64,
    /// Each id that an agent was given, with its call's.
    acknowledged: Vec<(i64, String)>,
    lapses: usize,
    store_failures: usize,
    crashes: usize,
}

struct World {
    file: PathBuf,
    replicas: [Desk; 3],
    ledger: Mutex<Ledger>,
    tools: TaskTracker,
}

fn millis(count: u64) -> Duration {
    Duration::from_millis(count)
}

impl HostLookups for World {
    /// The answer is on its way for a while, and may be stale when it arrives.
    fn fetch<'a>(&'a self, _: &'a Policy, key: &'a FactKey) -> Option<BoxFuture<'a, Fetched>> {
        let order = ("refund".to_owned(), key.args[0].as_str().unwrap().to_owned());
        let left = CAP.saturating_sub(self.ledger().done.get(&order).copied().unwrap_or(0));
        Some(Box::pin(async move {
            sleep(millis(30)).await;
            Ok(json!(left))
        }))
    }
}

impl World {
    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap()
    }

    /// One agent's call. A crash drops it wherever it is waiting, in mid-commit too.
    async fn agent(self: &Arc<Self>, mut rng: Rng) {
        // Most come in bursts, so that they race.
        let burst = rng.u64(..BURSTS);
        let lateness = if rng.u8(..3) == 0 { rng.u64(..SPAN / BURSTS) } else { 0 };
        sleep(millis(burst * SPAN / BURSTS + lateness)).await;
        let mut polls_left = if rng.u8(..5) == 0 { rng.usize(1..16) } else { usize::MAX };
        let mut call = pin!(self.call(burst, rng));
        let crashing = poll_fn(|context| {
            if polls_left == 0 {
                self.ledger().crashes += 1;
                return Poll::Ready(());
            }
            polls_left -= 1;
            call.as_mut().poll(context)
        });
        crashing.await;
    }

    async fn call(self: &Arc<Self>, burst: u64, mut rng: Rng) {
        let session = format!("session {}", burst / 2);
        let (tool, of, amount) = match rng.u8(..4) {
            0 => ("pay", session.clone(), rng.u64(30..70)),
            1 => ("wire", String::new(), 1),
            _ => ("refund", format!("order {}", rng.u8(..12)), rng.u64(40..90)),
        };
        let request = request(
            if tool == "wire" { "wires" } else { &session },
            tool,
            json!({"of": of, "amount": amount}),
        );
        let cancel_after = if rng.u8(..6) == 0 { rng.u64(..TERM) } else { 100 * SPAN };
        let desk = &self.replicas[rng.usize(..3)];
        let mut admitting = pin!(desk.keeper.admit_call(&desk.policy, &request, &**self));
        let admitted = timeout(millis(cancel_after), &mut admitting).await;
        request.ticket.cancellation.cancel();
        let Ok(admitted) = (if let Ok(done) = admitted { done } else { admitting.await }) else {
            return;
        };
        self.note(&request, &admitted);
        match admitted.open {
            Some(open) if rng.u8(..8) == 0 => drop(open.withdraw().await),
            Some(open) => self.run_tool((tool.to_owned(), of), amount, open, rng).await,
            None => {}
        }
    }

    fn note(&self, request: &Request, Admitted { id, decision, .. }: &Admitted) {
        let mut ledger = self.ledger();
        ledger.acknowledged.extend(id.map(|id| (id, request.ticket.call_id.clone())));
        ledger.store_failures += usize::from(id.is_none());
        ledger.lapses +=
            decision.errors.iter().filter(|it| it.message.contains("may have run")).count();
    }

    /// A tool may take several terms. One whose caller has gone still ends, within what is left of
    /// its lease: nothing can be promised of one that runs on for longer.
    async fn run_tool(
        self: &Arc<Self>,
        key: (String, String),
        amount: u64,
        mut open: OpenCall,
        mut rng: Rng,
    ) {
        let caller_gone = CancellationToken::new();
        let caller = caller_gone.clone().drop_guard();
        let duration = millis(rng.u64(..3 * TERM));
        let succeeds = rng.u8(..5) > 0;
        let world = Arc::clone(self);
        let tool = self.tools.spawn(async move {
            if timeout(duration, caller_gone.cancelled()).await.is_ok() {
                sleep(millis(TERM / 5)).await;
            }
            *world.ledger().done.entry(key).or_default() += if succeeds { amount } else { 0 };
        });
        match rng.u8(..6) {
            0 => return,
            1 => {
                open.abandon();
                drop(caller);
            }
            _ => {}
        }
        tool.await.unwrap();
        drop(open.finish(ToolResult::new(json!("done"), succeeds)).await);
    }

    async fn operator(&self, mut rng: Rng) {
        for _ in 0..8 {
            sleep(millis(rng.u64(..SPAN / 4))).await;
            let store = self.replicas[rng.usize(..3)].keeper.store();
            if let Some(request) = store.waiting(1).await.unwrap_or_default().pop() {
                // An answer that fails may have been committed.
                let is_given =
                    store.answer(request.decision, true, None, None).await.unwrap_or(true);
                self.ledger().approvals += u64::from(is_given);
            }
        }
    }

    /// Takes the store's file away now and then, for too short a time to cost two renewals.
    async fn outages(&self, mut rng: Rng) {
        let away = self.file.with_extension("away");
        for _ in 0..8 {
            sleep(millis(rng.u64(TERM..4 * TERM))).await;
            std::fs::rename(&self.file, &away).unwrap();
            sleep(millis(rng.u64(..TERM / 4))).await;
            std::fs::rename(&away, &self.file).unwrap();
        }
    }
}

async fn simulate(seed: u64) -> Ledger {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("store.db");
    let clock = Clock::start();
    let store = || clock.store(file.to_str().unwrap());
    let replicas = [(); 3].map(|()| Desk::with(Gatekeeper::new(store()), POLICY));
    for replica in &replicas {
        replica.keeper.store().ping().await.unwrap();
    }
    let world =
        World { file: file.clone(), replicas, ledger: Mutex::default(), tools: TaskTracker::new() };
    let world = Arc::new(world);
    let mut rng = Rng::with_seed(seed);
    let agents = join_all((0..AGENTS).map(|_| world.agent(rng.fork())));
    tokio::join!(agents, world.operator(rng.fork()), world.outages(rng.fork()));
    world.tools.close();
    world.tools.wait().await;

    let ledger = std::mem::take(&mut *world.ledger());
    for ((tool, of), done) in &ledger.done {
        let cap = if tool == "wire" { ledger.approvals } else { CAP };
        assert!(*done <= cap, "seed {seed}: {tool} of {of} came to {done}, past {cap}");
    }
    let restarted = store();
    for (id, call_id) in &ledger.acknowledged {
        let stored = restarted.decision(*id).await.unwrap().map(|record| record.call_id);
        assert_eq!(stored.as_ref(), Some(call_id), "seed {seed}: decision {id} is lost");
    }
    ledger
}

#[tokio::test(start_paused = true)]
async fn no_cap_is_passed_no_approval_is_used_twice_and_no_decision_is_lost() {
    let mut ledgers = Vec::new();
    for seed in 0..SEEDS {
        ledgers.push(simulate(seed).await);
    }
    let in_all = |count: &dyn Fn(&Ledger) -> usize| ledgers.iter().map(count).sum::<usize>();
    let ran =
        |tool: &'static str| move |it: &Ledger| it.done.keys().filter(|key| key.0 == tool).count();
    let counts = [
        in_all(&|it| it.lapses),
        in_all(&|it| it.store_failures),
        in_all(&|it| it.crashes),
        in_all(&ran("refund")),
        in_all(&ran("pay")),
        in_all(&ran("wire")),
    ];
    assert!(counts.iter().all(|count| *count >= 8), "too little was exercised: {counts:?}");
}
