//! Work that a caller's own thread can move along, since waking another thread for each step takes
//! longer than the steps. It never depends on that caller: whatever else wakes it, such as a timer
//! or a freed lock, has it carried on in the background.

use std::sync::{Arc, Mutex};
use std::task::{Context, Wake, Waker};

use forestall_core::mutex::locked;
use futures_util::future::BoxFuture;
use pyo3::prelude::*;
use tokio::runtime::Runtime;

use crate::background;

/// Where a job goes on.
#[derive(Clone, Copy)]
pub(crate) enum Place {
    /// On this thread, as far as it gets without waiting.
    Here,
    /// On Tokio's threads, as an event loop needs.
    Background,
}

pub(crate) struct Job {
    runtime: &'static Runtime,
    state: Mutex<State>,
}

enum State {
    Waiting(BoxFuture<'static, ()>),
    /// Some thread has the work, or it is done.
    Taken {
        is_woken: bool,
    },
}

impl Job {
    /// It starts with the first [`advance`](Self::advance).
    pub(crate) fn new(work: impl Future<Output = ()> + Send + 'static) -> PyResult<Arc<Self>> {
        let state = Mutex::new(State::Waiting(Box::pin(work)));
        Ok(Arc::new(Self { runtime: background::runtime()?, state }))
    }

    /// Runs `unblock`, which gives the job what it waits for, and goes on with the job.
    pub(crate) fn advance(
        self: &Arc<Self>,
        python: Python<'_>,
        place: Place,
        unblock: impl FnOnce(),
    ) {
        // Taken first, so that being unblocked does not send it to the background.
        let work = self.take();
        unblock();
        match (work, place) {
            (Some(work), Place::Here) => python.detach(|| {
                let _context = self.runtime.enter();
                self.poll(work);
            }),
            (Some(work), Place::Background) => self.poll_in_background(work),
            (None, _) => {}
        }
    }

    /// If another thread has the work, that one is told to poll it again.
    fn take(&self) -> Option<BoxFuture<'static, ()>> {
        match std::mem::replace(&mut *locked(&self.state), State::Taken { is_woken: true }) {
            State::Waiting(work) => Some(work),
            State::Taken { .. } => None,
        }
    }

    fn poll(self: &Arc<Self>, mut work: BoxFuture<'static, ()>) {
        *locked(&self.state) = State::Taken { is_woken: false };
        let waker = Waker::from(Arc::clone(self));
        if work.as_mut().poll(&mut Context::from_waker(&waker)).is_ready() {
            return;
        }
        let before = std::mem::replace(&mut *locked(&self.state), State::Waiting(work));
        if matches!(before, State::Taken { is_woken: true }) {
            waker.wake();
        }
    }

    fn poll_in_background(self: &Arc<Self>, work: BoxFuture<'static, ()>) {
        let job = Arc::clone(self);
        self.runtime.spawn(async move { job.poll(work) });
    }
}

impl Wake for Job {
    fn wake(self: Arc<Self>) {
        if let Some(work) = self.take() {
            self.poll_in_background(work);
        }
    }
}
