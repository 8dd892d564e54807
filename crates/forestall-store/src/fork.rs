//! Keeps SQLite's connections from crossing a fork. A child would believe that it held its parent's
//! file locks, and could go on writing to a log that has been deleted.

use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard, Weak};

use forestall_core::mutex::locked;

use crate::sqlite::OpenStore;

/// Holds a connection between its uses.
pub(crate) type Slot = Mutex<Option<OpenStore>>;

static IN_USE: RwLock<()> = RwLock::new(());
static SLOTS: Mutex<Vec<Weak<Slot>>> = Mutex::new(Vec::new());

/// Holds off a fork while SQLite is at work.
pub fn hold_off() -> RwLockReadGuard<'static, ()> {
    IN_USE.read().unwrap_or_else(PoisonError::into_inner)
}

/// `None` during a fork.
pub(crate) fn try_hold_off() -> Option<RwLockReadGuard<'static, ()>> {
    IN_USE.try_read().ok()
}

/// A slot that is emptied before each fork.
pub(crate) fn new_slot() -> Arc<Slot> {
    let slot = Arc::default();
    let mut slots = locked(&SLOTS);
    slots.retain(|slot| slot.strong_count() > 0);
    slots.push(Arc::downgrade(&slot));
    slot
}

/// Closes every connection to a SQLite file. None is opened until the guard is dropped.
pub fn prepare() -> RwLockWriteGuard<'static, ()> {
    let pause = IN_USE.write().unwrap_or_else(PoisonError::into_inner);
    let slots: Vec<_> = locked(&SLOTS).iter().filter_map(Weak::upgrade).collect();
    for slot in slots {
        *locked(&slot) = None;
    }
    pause
}
