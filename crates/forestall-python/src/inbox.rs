//! The way back to Python: the engine's threads leave events, and Python's threads come for them.

use std::sync::Mutex;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use forestall_core::mutex::locked;
use forestall_runtime::binding::Relay;
use pyo3::prelude::*;
use serde_json::Value as Json;

use crate::job::Place;

/// An address, and an event as JSON text.
type Letter = (u64, String);

#[pyclass(frozen, module = "forestall._native")]
pub(crate) struct Inbox {
    sender: Sender<Letter>,
    letters: Mutex<Receiver<Letter>>,
}

#[pymethods]
impl Inbox {
    #[new]
    fn new() -> Self {
        let (sender, letters) = channel();
        Self { sender, letters: Mutex::new(letters) }
    }

    /// For a thread that takes its own letters, and has nothing else to do until they come.
    fn post(&self) -> Post {
        Post { sender: self.sender.clone(), address: 0, place: Place::Here }
    }

    /// For an event loop, which must not be kept busy.
    fn post_to(&self, address: u64) -> Post {
        Post { sender: self.sender.clone(), address, place: Place::Background }
    }

    /// The next letter, or `None` if none comes in time. Other threads run meanwhile.
    fn take(&self, python: Python<'_>, milliseconds: u64) -> Option<Letter> {
        let patience = Duration::from_millis(milliseconds);
        python.detach(|| locked(&self.letters).recv_timeout(patience).ok())
    }
}

/// Sends events to one address, from any thread.
#[pyclass(frozen, from_py_object, module = "forestall._native")]
#[derive(Clone)]
pub(crate) struct Post {
    sender: Sender<Letter>,
    address: u64,
    /// Where the work that reports here goes on.
    pub(crate) place: Place,
}

impl Relay for Post {
    /// If the inbox is gone, nobody is left to tell.
    fn send(&self, event: &Json) {
        drop(self.sender.send((self.address, event.to_string())));
    }
}
