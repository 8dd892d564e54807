//! A forked child has none of its parent's threads, and may use none of its connections.

use std::cell::Cell;
use std::sync::{Mutex, RwLockReadGuard, RwLockWriteGuard};

use forestall_core::mutex::locked;
use pyo3::prelude::*;

thread_local! {
    static PAUSE: Cell<Option<RwLockWriteGuard<'static, ()>>> = const { Cell::new(None) };
    static QUERY: Cell<Option<RwLockReadGuard<'static, ()>>> = const { Cell::new(None) };
}

#[pyfunction]
pub(crate) fn before_fork(python: Python<'_>) {
    python.detach(|| PAUSE.set(Some(forestall_store::fork::prepare())));
}

#[pyfunction]
pub(crate) fn after_fork() {
    PAUSE.take();
}

/// Holds off forks while this thread runs a query in Python's SQLite.
#[pyfunction]
pub(crate) fn before_query(python: Python<'_>) {
    python.detach(|| QUERY.set(Some(forestall_store::fork::hold_off())));
}

#[pyfunction]
pub(crate) fn after_query() {
    QUERY.take();
}

/// A value that a child replaces when it first uses it.
pub(crate) struct PerProcess<T: Clone> {
    owned: Mutex<(u32, T)>,
    renew: fn(&T) -> T,
}

impl<T: Clone> PerProcess<T> {
    pub(crate) fn new(value: T, renew: fn(&T) -> T) -> Self {
        Self { owned: Mutex::new((std::process::id(), value)), renew }
    }

    pub(crate) fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        let (owner, value) = &mut *locked(&self.owned);
        let process = std::process::id();
        if *owner != process {
            let renewed = (self.renew)(value);
            // Dropping it would touch the parent's threads and descriptors.
            std::mem::forget(std::mem::replace(value, renewed));
            *owner = process;
        }
        work(value)
    }
}

impl<T: Clone> Drop for PerProcess<T> {
    fn drop(&mut self) {
        let (owner, value) = &*locked(&self.owned);
        if *owner != std::process::id() {
            // A clone shares the value's parts, and so keeps them from being dropped.
            std::mem::forget(value.clone());
        }
    }
}
