//! What a process that keeps running does for its store, beside deciding.

use std::time::Duration;

use forestall_core::Timestamp;
use forestall_store::{Pruned, Store};

/// Pruning reads the whole log, so it is not done often. A shorter period is pruned at its own pace.
const PRUNE_INTERVAL: Duration = Duration::from_hours(1);

/// Starts tasks that keep the store's summary current, and prune what is older than `retention`.
/// They end with the runtime. Any number of processes may run them on one store.
pub fn start_upkeep(store: &Store, retention: Option<Duration>) {
    let summarised = store.clone();
    tokio::spawn(async move {
        // No figure depends on it, and decisions report a store that fails.
        let note = |failure| tracing::debug!("the summary is behind: {failure}");
        summarised.keep_summary_current(note).await
    });
    if let Some(period) = retention {
        tokio::spawn(retain(store.clone(), period));
    }
}

async fn retain(store: Store, period: Duration) {
    loop {
        let now = store.now();
        match store.prune(now.checked_sub(period).unwrap_or(Timestamp::MIN), now).await {
            Ok(pruned) if pruned == Pruned::default() => {}
            Ok(Pruned { decisions, calls, sessions, .. }) => {
                tracing::info!(decisions, calls, sessions, "pruned the store");
            }
            Err(failure) => tracing::warn!("the store was not pruned: {failure}"),
        }
        tokio::time::sleep(period.min(PRUNE_INTERVAL)).await;
    }
}
