//! Whatever happens to a store, the figures of its report are those of a plain recount.

use std::collections::BTreeSet;
use std::time::Duration;

use fastrand::Rng;
use forestall_core::admission::EmittedStatus;
use forestall_core::record::Kind;
use forestall_core::{Call, Policy, StatusGate, Timestamp};
use forestall_net::postgres::is_url;
use forestall_runtime::{Gatekeeper, Request, Ticket};
use forestall_store::{Evidence, Judgement, Store};
use futures_util::future::join_all;
use serde_json::json;

use crate::desk::{BUDGET, Desk, ManualClock, SECOND, request};
use crate::recount::checked;
use crate::{first_schema, raw_sql};

const SILENCE: Duration = Duration::from_mins(10);
const DAY: Duration = Duration::from_hours(24);

const POLICY: &str = "
version: 1
status: {registry: registry.yaml}
gates:
  - {name: limit, tools: [pay, tip], rules: [require: args.amount <= LIMIT]}
  - {name: watched, tools: pay, mode: warn, rules: [require: args.amount != 2]}
  - {name: trial, tools: [pay, tip], enforce_percent: 50, rules: [require: args.amount != 1]}
  - {name: asks, tools: tip, rules: [{require: args.amount != 3, otherwise: ask}]}
";
const REGISTRY: &str = "agents: {clerk: {subscribes_to: [GOAL], publishes: [DONE]}}";

/// A store's users, and the clock that they share.
struct World {
    location: String,
    store: Store,
    clock: ManualClock,
    /// One for each version of the policy.
    desks: Vec<Desk>,
    status_gate: StatusGate,
}

impl World {
    fn at(location: &str) -> Self {
        let clock = ManualClock::default();
        clock.advance(2000 * SECOND);
        let store = clock.store(location);
        let policies = ["3", "4"].map(|limit| POLICY.replace("LIMIT", limit));
        let desks = policies.iter().map(|text| Desk::with(Gatekeeper::new(store.renewed()), text));
        let desks = desks.collect();
        let policy = Policy::from_yaml(&policies[0]).unwrap();
        let status_gate = StatusGate::from_registry_text(&policy, REGISTRY).unwrap();
        Self { location: location.to_owned(), store, clock, desks, status_gate }
    }

    /// Something that an agent, its host or a reviewer does.
    async fn act(&self, rng: &mut Rng) {
        // A few sessions are long, and many are short.
        let session = match rng.u8(..10) {
            0 => String::new(),
            1..6 => format!("s{}", rng.u8(..3)),
            _ => format!("s{}", rng.u8(..60)),
        };
        let desk = &self.desks[usize::from(rng.u8(..5) == 0)];
        match rng.u8(..20) {
            0..14 => {
                let tool = rng.choice(["pay", "pay", "tip", "ungated"]).unwrap();
                let amount = if rng.u8(..20) == 0 { json!("text") } else { json!(rng.u8(..7)) };
                let call = Call::new(tool, json!({"amount": amount}), self.store.now());
                let request = Request { call, ..request(&session, tool, json!({})) };
                let admitted = desk.admit(&request).await.unwrap();
                if let Some((id, gate)) = admitted.id.zip(admitted.decision.gate) {
                    self.maybe_review(id, &gate, rng).await;
                }
            }
            14..17 => {
                let status = rng.choice(["DONE", "MADE_UP", "OTHER"]);
                let at = self.store.now();
                let status = EmittedStatus { gate: &self.status_gate, agent: "clerk", status, at };
                let ticket = Ticket::of_status(Some(&session), None);
                desk.keeper.admit_status(status, &ticket).await.unwrap();
            }
            17 => {
                let kind = rng.choice([Kind::Tool, Kind::Tool, Kind::Status]).unwrap();
                self.store.end_session(kind, &session, rng.bool()).await.unwrap();
            }
            _ => self.clock.advance(rng.choice([1, SECOND / 3, SECOND, 200 * SECOND]).unwrap()),
        }
    }

    async fn maybe_review(&self, id: i64, gate: &str, rng: &mut Rng) {
        let judgement =
            rng.choice([Judgement::Right, Judgement::Wrong, Judgement::Unsure]).unwrap();
        match rng.u8(..20) {
            0 => drop(self.store.label(id, gate, judgement, None).await.unwrap()),
            1 => {
                let gate = &self.desks[0].policy.gates()[0];
                if let Some(id) = self.store.draw(&gate.name, &gate.version).await.unwrap() {
                    self.store.label(id, &gate.name, judgement, None).await.unwrap();
                }
            }
            _ => {}
        }
    }

    async fn prune(&self, age: Duration) {
        self.store.prune(self.store.now() - age, self.store.now()).await.unwrap();
    }

    /// Mostly at the moment when the sessions that were just active fall silent.
    async fn check(&self, rng: &mut Rng, case: &str) -> Evidence {
        let ahead = rng.choice([0, 1, 2, 500_000, 1_000_000, 600_000_000]).unwrap();
        let now = self.store.now() + SILENCE - Duration::from_micros(ahead);
        checked(&self.store, &self.location, now, case).await
    }

    /// Gives the names of the figures that were ever above zero.
    async fn live_through(&self, seed: u64) -> BTreeSet<&'static str> {
        let mut rng = Rng::with_seed(seed);
        let mut exercised = BTreeSet::new();
        for step in 0..700 {
            match rng.u8(..200) {
                0..8 => self.store.update_summary().await.unwrap(),
                8..10 => self.clock.advance(rng.choice([5, 20, 30, 500]).unwrap() * 3600 * SECOND),
                10..12 => {
                    self.prune(rng.choice([Duration::ZERO, DAY * 2, DAY * 40]).unwrap()).await
                }
                12..24 => {
                    let evidence = self.check(&mut rng, &format!("seed {seed}, step {step}")).await;
                    exercised.extend(figures_in(&evidence));
                }
                _ => self.act(&mut rng).await,
            }
        }
        exercised
    }
}

fn figures_in(evidence: &Evidence) -> impl Iterator<Item = &'static str> {
    let figures = evidence.gates.values().flat_map(|gate| {
        [
            ("errors", gate.errors),
            ("labels", gate.labels.right),
            ("hand_picked", gate.labels.hand_picked),
            ("corrected", gate.next.corrected),
            ("repeated", gate.next.repeated),
            ("varied", gate.next.varied),
            ("gave_up", gate.next.gave_up),
            ("capped", gate.next.capped),
            ("open", gate.next.open),
            ("blocked", gate.blocked.ended_well),
            ("trial_enforced", gate.trial_enforced.ended_well),
            ("trial_warned", gate.trial_warned.ended_well),
            ("storms", gate.storms),
        ]
    });
    figures.filter(|(_, count)| *count > 0).map(|(name, _)| name)
}

async fn any_course_of_events_gives_the_figures_of_a_recount(location: &str) {
    let world = World::at(location);
    let mut exercised = BTreeSet::new();
    for seed in 0..4 {
        exercised.extend(world.live_through(seed).await);
    }
    assert_eq!(exercised.len(), 13, "some figure was never put to the test: {exercised:?}");

    world.clock.advance(100 * 24 * 3600 * SECOND);
    world.prune(Duration::ZERO).await;
    let left =
        "SELECT (SELECT count(*) FROM summary_counts) + (SELECT count(*) FROM summary_gates)";
    assert_eq!(raw_sql::number(location, left).await, 0);
}

async fn so_does_one_that_starts_from_the_first_schema(location: &str) {
    first_schema::create(location).await;
    first_schema::fill(location, 1300).await;
    let exercised = World::at(location).live_through(4).await;
    assert!(exercised.contains("storms"), "{exercised:?}");
}

async fn so_do_processes_that_decide_count_and_prune_at_once(location: &str) {
    first_schema::create(location).await;
    first_schema::fill(location, 3000).await;
    let world = World::at(location);
    world.clock.advance(48 * 3600 * SECOND);
    let world = &world;
    let agents = join_all((0..4).map(|seed| async move {
        let mut rng = Rng::with_seed(seed);
        for _ in 0..100 {
            world.act(&mut rng).await;
        }
    }));
    let replicas = join_all([(); 3].map(|()| async {
        let store = world.store.renewed();
        store.update_summary().await.unwrap();
        let pruned = store.prune(store.now() - DAY, store.now()).await.unwrap();
        store.update_summary().await.unwrap();
        pruned.decisions
    }));
    let (_, pruned) = tokio::join!(agents, replicas);
    let left = raw_sql::number(location, "SELECT count(*) FROM decisions WHERE id <= 3000").await;
    assert_eq!(i64::try_from(pruned.iter().sum::<usize>()).unwrap(), 3000 - left);
    assert!(left < 1500, "{left}");
    world.check(&mut Rng::with_seed(0), "at the end").await;
}

async fn pruning_that_is_cut_short_leaves_the_figures_of_what_remains(location: &str) {
    first_schema::create(location).await;
    first_schema::fill(location, 1300).await;
    let store = Store::at(Some(location)).unwrap();
    store.update_summary().await.unwrap();
    let pin = "CREATE TABLE pin (id BIGINT REFERENCES decisions); INSERT INTO pin VALUES (700)";
    raw_sql::execute(location, pin).await;
    store.prune(Timestamp::now(), Timestamp::now()).await.unwrap_err();
    assert_eq!(raw_sql::number(location, "SELECT min(id) FROM decisions").await, 501);
    checked(&store, location, Timestamp::from_second(1500).unwrap(), "in the middle").await;
}

async fn a_reader_that_may_not_write_counts_a_backlog_by_itself(location: &str) {
    first_schema::create(location).await;
    first_schema::fill(location, 8000).await;
    let store = Store::at(Some(location)).unwrap();
    store.update_summary().await.unwrap();
    // More than a page of new decisions, and of sessions that have ended since.
    let more = "INSERT INTO decisions (call_id, kind, at, session, subject, attempt, verdict, body)
                SELECT 'new ' || id, kind, at, session, subject, attempt, verdict, body
                FROM decisions WHERE id <= 1200 ORDER BY id;
                INSERT INTO outcomes SELECT decision + 8000, gate, version, mode, trial, fired, errored
                FROM outcomes WHERE decision <= 1200;
                UPDATE sessions SET succeeded = 1 - coalesce(succeeded, 0)";
    raw_sql::execute(location, more).await;

    let read_only = read_only(location).await;
    let reader = Store::at(Some(&read_only)).unwrap();
    checked(&reader, location, Timestamp::from_second(8000).unwrap(), "read only").await;
    assert_eq!(counted_to(&read_only).await, 8000);
    checked(&store, location, Timestamp::from_second(8000).unwrap(), "writable").await;
    assert_eq!(counted_to(location).await, 9200);
}

async fn read_only(location: &str) -> String {
    if is_url(location) {
        return format!("{location}?options=-c%20default_transaction_read_only%3Don");
    }
    // Permissions would not stop root. SQLite only reads a file whose write version is above 2.
    let copy = format!("{location}.copy");
    raw_sql::execute(location, &format!("VACUUM INTO '{copy}'")).await;
    let mut bytes = std::fs::read(&copy).unwrap();
    bytes[18] = 3;
    std::fs::write(&copy, bytes).unwrap();
    copy
}

async fn counted_to(location: &str) -> i64 {
    raw_sql::number(location, "SELECT counted_to FROM summary").await
}

async fn decisions_and_endings_keep_the_summary_current_with_no_reader(location: &str) {
    let desk = Desk::open(location, BUDGET);
    for session in 0..300 {
        desk.pay(&session.to_string(), 101).await;
    }
    assert_eq!(counted_to(location).await, 256);
    for session in 0..300 {
        desk.keeper.store().end_session(Kind::Tool, &session.to_string(), true).await.unwrap();
    }
    let counted = "SELECT count(*) FROM sessions WHERE counted_succeeded = 1";
    assert_eq!(raw_sql::number(location, counted).await, 256);
}

on_both_stores!(
    any_course_of_events_gives_the_figures_of_a_recount,
    so_does_one_that_starts_from_the_first_schema,
    so_do_processes_that_decide_count_and_prune_at_once,
    pruning_that_is_cut_short_leaves_the_figures_of_what_remains,
    a_reader_that_may_not_write_counts_a_backlog_by_itself,
    decisions_and_endings_keep_the_summary_current_with_no_reader,
);
