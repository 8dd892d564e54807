//! The queue of alerts, as several replicas see it.

use std::time::Duration;

use forestall_core::Timestamp;
use forestall_store::{Alert, Delivery, Store, StoreError};
use serde_json::json;

const TERM: Duration = Duration::from_secs(20);

/// A replica whose clock stands at this second.
fn at(second: i64, store: &Store) -> Store {
    store.clone().with_clock(move || Timestamp::from_second(second).unwrap())
}

fn alerts(numbers: &[i64]) -> Vec<Alert> {
    numbers.iter().map(|number| Alert { kind: "held", data: json!(number) }).collect()
}

async fn raise(store: &Store, numbers: &[i64]) {
    let mut watch = store.watch::<i64>("to", "log").await.unwrap();
    watch.state = numbers.last().copied();
    store.raise(watch, alerts(numbers)).await.unwrap();
}

async fn claim(second: i64, store: &Store) -> Option<Delivery> {
    at(second, store).claim_delivery("to", 2, TERM).await.unwrap()
}

async fn of_two_replicas_that_saw_the_same_only_one_raises_it(location: &str) {
    let store = Store::at(Some(location)).unwrap();
    for number in [1, 2] {
        let late = store.watch::<i64>("to", "log").await.unwrap();
        raise(&store, &[number]).await;
        assert!(matches!(store.raise(late, alerts(&[number])).await, Err(StoreError::Conflict)));
    }
    assert_eq!(claim(1, &store).await.unwrap().alerts, [1, 2]);
    assert!(store.claim_delivery("elsewhere", 2, TERM).await.unwrap().is_none());
}

async fn a_message_is_one_replicas_and_stays_the_same_until_it_is_sent(location: &str) {
    let store = Store::at(Some(location)).unwrap();
    raise(&store, &[1]).await;
    let first = claim(1, &store).await.unwrap();
    raise(&store, &[2, 3, 4]).await;
    assert!(claim(20, &store).await.is_none());

    // Its sender has died.
    let second = claim(21, &store).await.unwrap();
    assert_eq!((&second.id, &second.alerts, second.attempts), (&first.id, &first.alerts, 2));
    at(21, &store).retry_delivery(&second, Duration::from_secs(2)).await.unwrap();
    assert!(claim(22, &store).await.is_none());
    let third = claim(23, &store).await.unwrap();
    at(23, &store).end_delivery(&third, Duration::from_secs(10)).await.unwrap();

    assert!(claim(32, &store).await.is_none());
    let next = claim(33, &store).await.unwrap();
    assert_ne!(next.id, first.id);
    assert_eq!(next.alerts, [2, 3]);
    // The first sender was only slow, and its word is now about a message that is gone.
    at(33, &store).end_delivery(&first, Duration::ZERO).await.unwrap();
    assert!(claim(34, &store).await.is_none());
    at(34, &store).end_delivery(&next, Duration::ZERO).await.unwrap();
    assert_eq!(claim(34, &store).await.unwrap().alerts, [4]);
}

on_both_stores!(
    of_two_replicas_that_saw_the_same_only_one_raises_it,
    a_message_is_one_replicas_and_stays_the_same_until_it_is_sent,
);
