//! The threads that do the work.

use std::sync::Mutex;

use forestall_core::mutex::locked;
use pyo3::prelude::*;
use tokio::runtime::{Builder, Runtime};
use tokio::task::JoinHandle;

/// Threads do not survive a fork, so each process starts its own.
static RUNTIME: Mutex<Option<(u32, &'static Runtime)>> = Mutex::new(None);

pub(crate) fn spawn<T: Send + 'static>(
    work: impl Future<Output = T> + Send + 'static,
) -> PyResult<JoinHandle<T>> {
    let mut current = locked(&RUNTIME);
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
