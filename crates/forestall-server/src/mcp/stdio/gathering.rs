//! Putting together the one answer to a batch that did not go to the server whole.

use std::collections::HashMap;

use tokio::sync::oneshot;

use crate::mcp::message::{Id, Message};

/// The requests whose answers are held back from the client.
#[derive(Default)]
pub(super) struct Gathering(HashMap<Id, oneshot::Sender<String>>);

impl Gathering {
    pub(super) fn expect(&mut self, id: Id) -> oneshot::Receiver<String> {
        let (sender, answer) = oneshot::channel();
        self.0.insert(id, sender);
        answer
    }

    /// Takes the answer if a batch waits for it.
    pub(super) fn claim(&mut self, id: Option<Id>, text: &str) -> bool {
        id.and_then(|id| self.0.remove(&id))
            .is_some_and(|batch| batch.send(text.to_owned()).is_ok())
    }

    /// Stops waiting for the request that `message` cancels, if it cancels one.
    pub(super) fn note_cancellation(&mut self, message: &Message) {
        if let Some(id) = message.cancelled_id() {
            self.0.remove(&id);
        }
    }
}
