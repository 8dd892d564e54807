//! In PostgreSQL decisions commit side by side, and a reader that pages by id still misses none.

use std::time::Duration;

use forestall_core::Timestamp;
use forestall_store::{Filter, Store};
use futures_util::future::join_all;
use serde_json::json;

use crate::desk::{BUDGET, Desk, request};
use crate::postgres_server::Postgres;
use crate::raw_sql;
use crate::recount::checked;

/// Runs `body`, which is PL/pgSQL, within the commit of each decision.
async fn at_commit(desk: &Desk, url: &str, body: &str) {
    assert_eq!(decide(desk, "stores the policy").await, 1);
    let trigger = format!(
        "CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {body}; RETURN NULL; END $$;
         CREATE CONSTRAINT TRIGGER dawdle AFTER INSERT ON decisions INITIALLY DEFERRED
         FOR EACH ROW EXECUTE FUNCTION dawdle()"
    );
    raw_sql::execute(url, &trigger).await;
}

async fn decide(desk: &Desk, session: &str) -> i64 {
    desk.admit(&request(session, "pay", json!({"amount": 101}))).await.unwrap().id.unwrap()
}

async fn page(store: &Store, after_id: Option<i64>) -> Vec<i64> {
    let records = store.oldest(&Filter { after_id, ..Filter::default() }, 20).await.unwrap();
    records.iter().map(|record| record.id).collect()
}

#[tokio::test]
async fn a_slow_commit_holds_up_readers_and_no_other_decision() {
    let server = Postgres::start();
    let url = server.url();
    let desk = Desk::open(&url, BUDGET);
    let store = desk.keeper.store();
    at_commit(&desk, &url, "IF NEW.session = 'slow' THEN PERFORM pg_advisory_xact_lock(7); END IF")
        .await;
    let obstacle = raw_sql::connect(&url).await;
    obstacle.batch_execute("SELECT pg_advisory_lock(7)").await.unwrap();

    let others = async {
        raw_sql::wait_for(&url, "SELECT count(*) FROM pg_locks WHERE NOT granted", 1).await;
        assert_eq!(decide(&desk, "quick").await, 3);
        assert!(store.decision(2).await.unwrap().is_none());
        let release = async {
            // Time for a reader that does not wait to get it wrong.
            tokio::time::sleep(Duration::from_millis(300)).await;
            assert_eq!(decide(&desk, "while readers wait").await, 4);
            drop(obstacle);
        };
        let all = Filter::default();
        let (oldest, newest, counted, ()) = tokio::join!(
            page(store, None),
            store.newest(&all, 20),
            store.update_summary(),
            release
        );
        counted.unwrap();
        assert_eq!(oldest[..3], [1, 2, 3]);
        assert!(newest.unwrap().iter().any(|record| record.id == 2));
    };
    assert_eq!(tokio::join!(decide(&desk, "slow"), others).0, 2);
    checked(store, &url, Timestamp::now(), "after a slow commit").await;
}

#[tokio::test]
async fn the_decision_whose_turn_it_is_to_count_does_not_wait_out_a_slow_commit() {
    let server = Postgres::start();
    let url = server.url();
    let desk = Desk::open(&url, BUDGET);
    at_commit(&desk, &url, "IF NEW.session = 'slow' THEN PERFORM pg_advisory_xact_lock(7); END IF")
        .await;
    raw_sql::execute(&url, "ALTER TABLE decisions ALTER id RESTART WITH 127").await;
    let obstacle = raw_sql::connect(&url).await;
    obstacle.batch_execute("SELECT pg_advisory_lock(7)").await.unwrap();

    let other = async {
        raw_sql::wait_for(&url, "SELECT count(*) FROM pg_locks WHERE NOT granted", 1).await;
        assert_eq!(decide(&desk, "counts").await, 128);
        drop(obstacle);
    };
    assert_eq!(tokio::join!(decide(&desk, "slow"), other).0, 127);
    checked(desk.keeper.store(), &url, Timestamp::now(), "left for later").await;
}

#[tokio::test]
async fn a_follower_sees_every_decision_in_order_though_commits_overtake_each_other() {
    let server = Postgres::start();
    let url = server.url();
    let replicas = [(); 2].map(|()| Desk::open(&url, BUDGET));
    at_commit(&replicas[0], &url, "PERFORM pg_sleep(NEW.id * 7 % 5 * 0.02)").await;

    let answered = std::cell::RefCell::new(vec![1]);
    let clients = join_all((0..16).map(|client| {
        let (desk, answered) = (&replicas[client % 2], &answered);
        async move {
            for _ in 0..20 {
                let id = decide(desk, &client.to_string()).await;
                answered.borrow_mut().push(id);
            }
        }
    }));
    let reader = async {
        let store = Store::at(Some(&url)).unwrap();
        let mut followed = Vec::new();
        while followed.last() != Some(&321) {
            followed.extend(page(&store, followed.last().copied()).await);
        }
        followed
    };
    let (_, followed) = tokio::join!(clients, reader);
    assert!(!answered.borrow().is_sorted(), "no commit overtook another");
    assert_eq!(followed, (1..=321).collect::<Vec<_>>());
    checked(replicas[0].keeper.store(), &url, Timestamp::now(), "counted meanwhile").await;
}
