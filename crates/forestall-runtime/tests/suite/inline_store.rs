//! A store that runs on its caller's thread.

use forestall_runtime::Gatekeeper;
use forestall_store::Store;
use futures_util::FutureExt;
use serde_json::json;
use tempfile::tempdir;

use crate::desk::{BUDGET, Desk, file_in, request};

async fn opened(file: &str) -> Desk {
    let desk = Desk::with(Gatekeeper::new(Store::at(Some(file)).unwrap().inline()), BUDGET);
    assert!(desk.pay("a", 10).await.proceeds());
    desk
}

#[tokio::test]
async fn it_leaves_the_thread_free_while_another_process_writes() {
    let folder = tempdir().unwrap();
    let file = file_in(folder.path());
    let desk = opened(&file).await;
    let other_writer = rusqlite::Connection::open(&file).unwrap();
    other_writer.execute_batch("BEGIN IMMEDIATE").unwrap();

    let payment = request("a", "pay", json!({"amount": 10}));
    let mut admitting = Box::pin(desk.admit(&payment));
    for _ in 0..10 {
        assert!(admitting.as_mut().now_or_never().is_none());
        tokio::task::yield_now().await;
    }
    other_writer.execute_batch("COMMIT").unwrap();
    assert_eq!(admitting.await.unwrap().id, Some(2));
}

#[tokio::test]
async fn it_fails_once_its_file_is_taken_away() {
    let folder = tempdir().unwrap();
    let file = file_in(folder.path());
    let desk = opened(&file).await;
    std::fs::rename(&file, format!("{file}.moved")).unwrap();
    let failure = desk.keeper.store().ping().await.unwrap_err().to_string();
    assert!(failure.contains("deleted, moved or replaced"), "{failure}");
}
