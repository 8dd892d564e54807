//! When the summary is brought up to date, and by whom.

use std::convert::Infallible;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI64};
use std::time::Duration;

use tokio::sync::Notify;

use crate::{Store, StoreError};

/// After this many decisions, or endings of sessions. A report counts up to so many by itself.
const EVERY: i64 = 128;
/// How long a caller that does the counting waits for the commits of others.
const CALLERS_PATIENCE: Duration = Duration::from_millis(250);

#[derive(Debug, Default)]
pub(crate) struct Upkeep {
    has_task: AtomicBool,
    is_due: Notify,
    endings: AtomicI64,
}

impl Store {
    /// For a process that keeps running: does the counting that its callers would else wait for.
    pub async fn keep_summary_current(&self, on_failure: impl Fn(StoreError)) -> Infallible {
        self.upkeep.has_task.store(true, Relaxed);
        loop {
            self.update_summary().await.unwrap_or_else(&on_failure);
            self.upkeep.is_due.notified().await;
        }
    }

    /// It goes by the id, so that processes that make one decision each take their share.
    pub(crate) async fn note_decision(&self, id: i64) {
        if id % EVERY == 0 {
            self.count_soon().await;
        }
    }

    pub(crate) async fn note_ending(&self) {
        if (self.upkeep.endings.fetch_add(1, Relaxed) + 1) % EVERY == 0 {
            self.count_soon().await;
        }
    }

    async fn count_soon(&self) {
        if self.upkeep.has_task.load(Relaxed) {
            self.upkeep.is_due.notify_one();
        } else {
            // The caller's change is committed, and a failure here only leaves more for later.
            // Boxed, or the future of every commit would be as large as this one.
            drop(Box::pin(self.count_briefly()).await);
        }
    }

    /// A caller is waiting, so a backlog goes a page at a time, and moving versions is left to others.
    async fn count_briefly(&self) -> Result<(), StoreError> {
        if self.next_respaced_policy().await?.is_none() {
            self.count_a_page(self.settled_id_within(CALLERS_PATIENCE).await?).await?;
        }
        Ok(())
    }
}
