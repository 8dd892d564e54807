//! One queue for each key, within this process.

use std::collections::HashMap;
use std::sync::Arc;

use forestall_core::mutex::locked;
use tokio::sync::{Mutex, OwnedMutexGuard};

/// About this many idle keys keep their values.
const KEPT: usize = 512;

type Slots<T> = HashMap<String, Arc<Mutex<T>>>;

/// Gives tasks their turn on a key in the order in which they ask, with a value that is kept for
/// the keys used lately. Correctness rests on the store; taking turns only spares it the contention.
#[derive(Debug, Default)]
pub(super) struct KeyedQueues<T> {
    /// The keys used since the last sweep, and in the period before.
    generations: std::sync::Mutex<(Slots<T>, Slots<T>)>,
}

impl<T: Default> KeyedQueues<T> {
    pub(super) async fn take(&self, key: &str) -> OwnedMutexGuard<T> {
        self.slot(key).lock_owned().await
    }

    fn slot(&self, key: &str) -> Arc<Mutex<T>> {
        let (recent, older) = &mut *locked(&self.generations);
        if let Some(slot) = recent.get(key) {
            return Arc::clone(slot);
        }
        if recent.len() >= KEPT {
            older.retain(|_, slot| Arc::strong_count(slot) > 1);
            older.extend(recent.drain());
        }
        let slot = older.remove(key).unwrap_or_default();
        recent.insert(key.to_owned(), Arc::clone(&slot));
        slot
    }
}
