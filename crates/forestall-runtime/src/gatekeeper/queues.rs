//! One queue for each key, within this process.

use std::collections::HashMap;
use std::sync::Arc;

use forestall_core::mutex::locked;
use tokio::sync::{Mutex, OwnedMutexGuard};

/// A generation ends at this many keys, or at this many bytes of values. Two are kept.
const GENERATION_KEYS: usize = 512;
const GENERATION_BYTES: usize = 24 << 20;

type Slots<T> = HashMap<String, Arc<Mutex<T>>>;

/// A value that is kept between turns.
pub(super) trait Cached: Default {
    fn bytes(&self) -> usize {
        0
    }
}

/// Gives tasks their turn on a key in the order in which they ask, with a value that is kept for
/// the keys used lately. Correctness rests on the store; taking turns only spares it the contention.
#[derive(Debug, Default)]
pub(super) struct KeyedQueues<T>(std::sync::Mutex<Generations<T>>);

#[derive(Debug, Default)]
struct Generations<T> {
    /// The keys used since the last sweep.
    recent: Slots<T>,
    recent_bytes: usize,
    /// Those used in the period before.
    older: Slots<T>,
}

impl<T: Cached> KeyedQueues<T> {
    pub(super) async fn take(&self, key: &str) -> OwnedMutexGuard<T> {
        let slot = locked(&self.0).slot(key);
        slot.lock_owned().await
    }

    /// Whoever has the turn calls this after changing the value.
    pub(super) fn note_growth(&self, bytes_before: usize, value: &T) {
        locked(&self.0).recent_bytes += value.bytes().saturating_sub(bytes_before);
    }
}

impl<T: Cached> Generations<T> {
    fn slot(&mut self, key: &str) -> Arc<Mutex<T>> {
        let known = self.recent.remove(key);
        let is_recent = known.is_some();
        let slot = known.or_else(|| self.older.remove(key)).unwrap_or_default();
        let is_full = self.recent.len() >= GENERATION_KEYS || self.recent_bytes >= GENERATION_BYTES;
        // One long session must not sweep out all the others each time that it is used.
        if is_full && !self.recent.is_empty() {
            self.older.retain(|_, slot| Arc::strong_count(slot) > 1);
            self.older.extend(self.recent.drain());
            self.recent_bytes = 0;
        }
        if !is_recent || self.recent_bytes == 0 {
            self.recent_bytes += slot.try_lock().map_or(0, |value| value.bytes());
        }
        self.recent.insert(key.to_owned(), Arc::clone(&slot));
        slot
    }
}
