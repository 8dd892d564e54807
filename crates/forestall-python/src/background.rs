//! The threads that do the work.

use std::sync::Mutex;

use forestall_core::mutex::locked;
use pyo3::prelude::*;
use tokio::runtime::{Builder, Runtime};

/// Threads do not survive a fork, so each process starts its own.
static RUNTIME: Mutex<Option<(u32, &'static Runtime)>> = Mutex::new(None);

pub(crate) fn runtime() -> PyResult<&'static Runtime> {
    let mut current = locked(&RUNTIME);
    let process = std::process::id();
    Ok(match *current {
        Some((owner, runtime)) if owner == process => runtime,
        _ => {
            let runtime = Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
            current.insert((process, Box::leak(Box::new(runtime)))).1
        }
    })
}
