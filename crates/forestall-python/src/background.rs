//! The threads that do the work, and the way back to Python.

use std::sync::{Arc, Mutex, PoisonError};

use pyo3::prelude::*;
use serde_json::Value as Json;
use tokio::runtime::{Builder, Runtime};
use tokio::task::JoinHandle;

/// Threads do not survive a fork, so each process starts its own.
static RUNTIME: Mutex<Option<(u32, &'static Runtime)>> = Mutex::new(None);

pub(crate) fn spawn(work: impl Future<Output = ()> + Send + 'static) -> PyResult<JoinHandle<()>> {
    let mut current = RUNTIME.lock().unwrap_or_else(PoisonError::into_inner);
    let process = std::process::id();
    let runtime = match *current {
        Some((owner, runtime)) if owner == process => runtime,
        _ => {
            let runtime = Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
            current.insert((process, Box::leak(Box::new(runtime)))).1
        }
    };
    Ok(runtime.spawn(work))
}

/// A Python callable that takes events as JSON text, from any thread.
#[derive(Clone)]
pub(crate) struct Post(Arc<Py<PyAny>>);

impl Post {
    pub(crate) fn new(callback: Py<PyAny>) -> Self {
        Self(Arc::new(callback))
    }

    /// If the interpreter or the caller's event loop has ended, nobody is left to tell.
    pub(crate) fn send(&self, event: &Json) {
        let text = event.to_string();
        Python::try_attach(|python| drop(self.0.call1(python, (text,))));
    }
}
