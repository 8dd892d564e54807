//! Stopping our servers and ending our sessions, also when the process is about to exit.

use std::sync::{Arc, Mutex, Weak};
use std::thread;

use forestall_core::mutex::locked;

static UNFINISHED: Mutex<Vec<Weak<Task>>> = Mutex::new(Vec::new());

/// Work that may block. It starts on a thread of its own when this is dropped, or at [`close_all`].
pub(crate) struct Cleanup(Arc<Task>);

struct Task {
    /// A forked child must leave its parent's servers alone.
    process: u32,
    work: Mutex<Option<Box<dyn FnOnce() + Send>>>,
}

impl Cleanup {
    pub(crate) fn new(work: impl FnOnce() + Send + 'static) -> Self {
        let task =
            Arc::new(Task { process: std::process::id(), work: Mutex::new(Some(Box::new(work))) });
        let mut unfinished = locked(&UNFINISHED);
        unfinished.retain(|task| task.strong_count() > 0);
        unfinished.push(Arc::downgrade(&task));
        Self(task)
    }
}

impl Drop for Cleanup {
    fn drop(&mut self) {
        let task = Arc::clone(&self.0);
        if thread::Builder::new().spawn(move || task.finish()).is_err() {
            self.0.finish();
        }
    }
}

impl Task {
    fn finish(&self) {
        if self.process != std::process::id() {
            return;
        }
        // The lock is held throughout, so a second caller waits for the first.
        let mut work = locked(&self.work);
        if let Some(work) = work.take() {
            work();
        }
    }
}

/// Stops the server, or ends the session, of every [`Client`](crate::Client) in this process, and
/// waits for that. A program calls it before it exits.
pub fn close_all() {
    let tasks: Vec<_> = locked(&UNFINISHED).iter().filter_map(Weak::upgrade).collect();
    for task in &tasks {
        drop(Cleanup(Arc::clone(task)));
    }
    for task in &tasks {
        task.finish();
    }
}
