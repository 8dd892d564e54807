//! What a process that keeps running does for its store, beside deciding.

use std::time::Duration;

use forestall_core::Timestamp;
use forestall_store::{Pruned, Store};

use crate::{LoadedPolicy, RELOAD_INTERVAL, Watched};

/// Pruning reads the whole log, so it is not done often. A shorter period is pruned at its own pace.
const PRUNE_INTERVAL: Duration = Duration::from_hours(1);

/// Starts tasks that keep the store's summary current, and prune what is older than `retention`.
/// They end with the runtime. Any number of processes may run them on one store.
pub fn start_upkeep(store: &Store, policy: &Watched<LoadedPolicy>, retention: Option<Duration>) {
    let summarised = store.clone();
    tokio::spawn(async move {
        // No figure depends on it, and decisions report a store that fails.
        let note = |failure| tracing::debug!("the summary is behind: {failure}");
        summarised.keep_summary_current(note).await
    });
    tokio::spawn(follow_windows(store.clone(), policy.clone()));
    if let Some(period) = retention {
        tokio::spawn(retain(store.clone(), policy.clone(), period));
    }
}

/// Another process may prune between an edit that lengthens a window and the next decision.
async fn follow_windows(store: Store, policy: Watched<LoadedPolicy>) {
    let mut noted = String::new();
    loop {
        let current = policy.get();
        let version = &current.settings().version;
        if noted != *version && store.note_windows(&current).await.is_ok() {
            noted.clone_from(version);
        }
        tokio::time::sleep(RELOAD_INTERVAL).await;
    }
}

async fn retain(store: Store, policy: Watched<LoadedPolicy>, period: Duration) {
    loop {
        let now = store.now();
        let pruning = async {
            store.note_windows(&policy.get()).await?;
            store.prune(now.checked_sub(period).unwrap_or(Timestamp::MIN), now).await
        };
        match pruning.await {
            Ok(pruned) if pruned == Pruned::default() => {}
            Ok(Pruned { decisions, calls, sessions, shares, .. }) => {
                tracing::info!(decisions, calls, sessions, shares, "pruned the store");
            }
            Err(failure) => tracing::warn!("the store was not pruned: {failure}"),
        }
        tokio::time::sleep(period.min(PRUNE_INTERVAL)).await;
    }
}
