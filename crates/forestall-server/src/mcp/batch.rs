//! JSON-RPC batches, which revision 2025-03-26 allows. Each call in one is judged.

use std::sync::Arc;

use super::message::{Id, Message};
use super::screening::Screened;
use super::{Caller, Proxy};

/// Messages of a batch that go on to the server together.
#[derive(Debug, Default)]
pub(super) struct Portion {
    texts: Vec<String>,
    /// The requests among them.
    pub(super) ids: Vec<Id>,
    /// The tool calls among those.
    pub(super) calls: Vec<Id>,
}

impl Portion {
    pub(super) fn to_bytes(&self) -> Vec<u8> {
        join(&self.texts)
    }
}

pub(super) fn join(texts: &[String]) -> Vec<u8> {
    format!("[{}]", texts.join(",")).into_bytes()
}

/// Screens a batch from left to right, a portion at a time.
///
/// A portion ends before its second call with a lock, which might wait for the first one's result:
/// so send each portion before asking for the next.
pub(super) struct Screening {
    rest: std::iter::Peekable<std::vec::IntoIter<(Message, String)>>,
    size: usize,
    /// The proxy's own answers so far, to be joined with the server's.
    pub(super) answers: Vec<String>,
}

impl Screening {
    pub(super) fn new(messages: Vec<(Message, String)>) -> Self {
        Self { size: messages.len(), rest: messages.into_iter().peekable(), answers: Vec::new() }
    }

    /// Whether `portion` is the whole batch, whose own bytes can then be relayed.
    pub(super) fn is_whole(&self, portion: &Portion) -> bool {
        portion.texts.len() == self.size
    }

    pub(super) async fn next(&mut self, proxy: &Arc<Proxy>, caller: &Caller) -> Option<Portion> {
        while self.rest.peek().is_some() {
            let mut portion = Portion::default();
            for (message, text) in self.admit_some(proxy, caller).await {
                // Cancelled while its neighbours were judged, a call is not sent.
                if !proxy.withdraw_if_cancelled(&message, &caller.scope).await {
                    portion.ids.extend(message.request_id());
                    portion.calls.extend(message.tool().and(message.request_id()));
                    portion.texts.push(text);
                }
            }
            if !portion.texts.is_empty() {
                return Some(portion);
            }
        }
        None
    }

    async fn admit_some(&mut self, proxy: &Arc<Proxy>, caller: &Caller) -> Vec<(Message, String)> {
        let mut admitted = Vec::new();
        let mut has_lock = false;
        // The one revision that has batches has no way to ask the user.
        let caller = &Caller { to_client: None, ..caller.clone() };
        while let Some((message, text)) =
            self.rest.next_if(|(next, _)| !(has_lock && proxy.takes_lock(next)))
        {
            match proxy.screen(&message, caller).await {
                Screened::Forward | Screened::ForwardAs(_) => {
                    has_lock |= proxy.takes_lock(&message);
                    admitted.push((message, text));
                }
                Screened::Answer(answer) => self.answers.push(answer.to_string()),
                Screened::Drop => {}
            }
        }
        admitted
    }
}
