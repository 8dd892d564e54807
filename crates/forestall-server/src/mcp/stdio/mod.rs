//! The proxy over standard input and output, with the server as its child.

mod gathering;
mod listing;
mod streams;

use std::ffi::OsString;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use forestall_core::mutex::locked;
use forestall_mcp::MAX_SERVER_MESSAGE_BYTES;
use forestall_mcp::stdio::lines::{self, Line, Outlet};
use forestall_mcp::stdio::{self, Server};
use forestall_runtime::SessionId;
use serde_json::Value as Json;
use tokio::io::{AsyncBufRead, BufReader};
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_util::task::TaskTracker;

use self::gathering::Gathering;
pub use self::listing::list_tools;
use self::streams::Streams;
use super::batch::{self, Screening};
use super::in_flight::{Key, Scope};
use super::message::{self, INVALID_REQUEST, Message, Payload};
use super::record_answer::RecordAnswer;
use super::screening::{Received, Screened};
use super::{Caller, Proxy};
use crate::shutdown;

/// How long the server gets to exit after its input is closed.
const GRACE: Duration = Duration::from_secs(2);
/// After the client's input has ended, how long its last calls may take to be judged.
const LAST_CALLS: Duration = Duration::from_secs(10);

struct Relay {
    proxy: Arc<Proxy>,
    caller: Caller,
    client: Outlet,
    server: Arc<Server>,
    gathering: Mutex<Gathering>,
    judging: TaskTracker,
    /// Held while an ungated call enters the history, which its answer must not overtake.
    noting: tokio::sync::Mutex<()>,
}

/// Runs `command` behind the proxy, until the client or the server ends. Calls that name no session
/// belong to `session`.
pub async fn run(proxy: Arc<Proxy>, command: &[OsString], session: &str) -> io::Result<()> {
    let stop = shutdown::requested()?;
    let streams = Streams::new();
    let input = BufReader::with_capacity(1 << 16, streams.input()?);
    let client = Outlet::new(streams.output()?);
    let (server, mut process, output) = stdio::start(stdio::command(command)?)?;
    let server = Arc::new(server);
    let (to_client, mut own_messages) = mpsc::unbounded_channel();
    let caller = Caller {
        to_client: Some(to_client),
        scope: Scope::default(),
        session: SessionId::known(session),
        context: proxy.settings.context.clone().into(),
        trace: None,
        upstream: Arc::clone(&server) as _,
    };
    let relay = Arc::new(Relay {
        proxy,
        caller,
        client,
        server,
        gathering: Mutex::default(),
        judging: TaskTracker::new(),
        noting: tokio::sync::Mutex::default(),
    });

    let answers = TaskTracker::new();
    answers.spawn(Arc::clone(&relay).relay_server(output));
    answers.close();
    let requests = async {
        let _ = relay.relay_client(input).await;
        relay.judging.close();
        let _ = timeout(LAST_CALLS, relay.judging.wait()).await;
    };
    let questions = async {
        while let Some(message) = own_messages.recv().await {
            let _ = relay.answer(&message).await;
        }
    };
    let (server_ended_first, patience) = tokio::select! {
        () = process.exited() => (true, GRACE),
        () = answers.wait() => (true, GRACE),
        () = requests => (false, GRACE),
        () = questions => (false, GRACE),
        () = relay.proxy.watch_policy() => (false, GRACE),
        // Whoever signals the proxy may soon kill it, and the server must be gone by then.
        () = stop => (false, Duration::ZERO),
    };
    let status = tokio::task::spawn_blocking(move || process.stop(patience)).await?;
    let _ = timeout(GRACE, answers.wait()).await;
    relay.proxy.in_flight().give_up_all(|_| true);
    relay.judging.close();
    let _ = timeout(GRACE, relay.judging.wait()).await;
    match status? {
        status if server_ended_first && !status.success() => {
            Err(io::Error::other(format!("the server ended with {status}")))
        }
        _ => Ok(()),
    }
}

impl Relay {
    fn gathering(&self) -> MutexGuard<'_, Gathering> {
        locked(&self.gathering)
    }

    async fn answer(&self, answer: &Json) -> io::Result<()> {
        self.client.send(answer.to_string().into_bytes()).await
    }

    async fn relay_client(
        self: &Arc<Self>,
        mut input: impl AsyncBufRead + Unpin,
    ) -> io::Result<()> {
        let limit = self.proxy.settings.max_message_bytes;
        while let Some(line) = lines::read(&mut input, limit).await? {
            let bytes = match line {
                Line::Whole(bytes) => bytes,
                Line::TooLong { head, tail } => {
                    self.answer(&message::too_large(&head, &tail, limit)).await?;
                    continue;
                }
            };
            match read_payload(&bytes) {
                None => self.pass(Screened::Forward, bytes).await?,
                Some(Err(refusal)) => self.answer(&refusal).await?,
                Some(Ok(Payload::Single(message))) => self.relay_message(message, bytes).await?,
                Some(Ok(Payload::Batch(messages))) => self.relay_batch(messages, bytes).await,
            }
        }
        Ok(())
    }

    /// Messages keep their order, except that others may overtake a call while it is being judged.
    async fn relay_message(self: &Arc<Self>, message: Message, bytes: Vec<u8>) -> io::Result<()> {
        self.gathering().note_cancellation(&message);
        self.proxy.elicitations.note_offer(&message, &self.caller.scope.connection);
        match self.proxy.receive(&message, &self.caller) {
            Received::Screened(screened) => self.pass(screened, bytes).await,
            // Its verdict is known, so the server can start on it while the store takes note.
            Received::Ungated(call) => {
                let answers_wait = self.noting.lock().await;
                let noting = async {
                    self.proxy.judge(&call, &message, &self.caller).await;
                    drop(answers_wait);
                };
                tokio::join!(biased; self.forward(bytes), noting);
                Ok(())
            }
            Received::Gated(call) => {
                let relay = Arc::clone(self);
                self.judging.spawn(async move {
                    let screened = relay.proxy.judge(&call, &message, &relay.caller).await;
                    relay.pass(screened, bytes).await
                });
                Ok(())
            }
        }
    }

    async fn forward(&self, bytes: Vec<u8>) {
        // A server that has stopped reading is about to exit, and that is what gets reported.
        let _ = self.server.input.send(bytes).await;
    }

    async fn pass(&self, screened: Screened, bytes: Vec<u8>) -> io::Result<()> {
        match screened {
            Screened::Forward => self.forward(bytes).await,
            Screened::ForwardAs(bytes) => self.forward(bytes).await,
            Screened::Answer(answer) => self.answer(&answer).await?,
            Screened::Drop => {}
        }
        Ok(())
    }

    /// A batch keeps its place too, unless it holds a tool call.
    async fn relay_batch(self: &Arc<Self>, messages: Vec<(Message, String)>, bytes: Vec<u8>) {
        for (message, _) in &messages {
            self.gathering().note_cancellation(message);
        }
        let relay = Arc::clone(self);
        if messages.iter().any(|(message, _)| message.tool().is_some()) {
            self.judging.spawn(async move { relay.send_batch(messages, bytes).await });
        } else {
            relay.send_batch(messages, bytes).await;
        }
    }

    async fn send_batch(self: Arc<Self>, messages: Vec<(Message, String)>, bytes: Vec<u8>) {
        if messages.is_empty() {
            return self.forward(bytes).await;
        }
        let mut screening = Screening::new(messages);
        let mut expected = Vec::new();
        while let Some(portion) = screening.next(&self.proxy, &self.caller).await {
            if screening.is_whole(&portion) {
                return self.forward(bytes).await;
            }
            expected.extend(portion.ids.iter().map(|id| self.gathering().expect(id.clone())));
            self.forward(portion.to_bytes()).await;
        }
        let mut answers = screening.answers;
        self.judging.clone().spawn(async move {
            for answer in expected {
                answers.extend(answer.await);
            }
            if !answers.is_empty() {
                let _ = self.client.send(batch::join(&answers)).await;
            }
        });
    }

    async fn relay_server(self: Arc<Self>, mut output: impl AsyncBufRead + Unpin) {
        while let Ok(Some(line)) = lines::read(&mut output, MAX_SERVER_MESSAGE_BYTES).await {
            let bytes = match line {
                Line::Whole(bytes) => bytes,
                Line::TooLong { head, tail } => {
                    // The tool has run, so this is no failure of its call: that stays pending.
                    let refusal =
                        Message(message::too_large(&head, &tail, MAX_SERVER_MESSAGE_BYTES));
                    if !self.server.claim(&refusal) {
                        if let Some(id) = refusal.response_id() {
                            self.proxy.in_flight().give_up(&Key::Request(Scope::default(), id));
                        }
                        let _ = self.answer(&refusal.0).await;
                    }
                    continue;
                }
            };
            // Results are still recorded after the client has gone.
            if let Some(for_client) = self.take_ours(bytes).await {
                let _ = self.client.send(for_client).await;
            }
        }
        self.server.hang_up();
    }

    /// Shows a line to the proxy, and gives what is left of it for the client.
    async fn take_ours(&self, bytes: Vec<u8>) -> Option<Vec<u8>> {
        drop(self.noting.lock().await);
        if let Ok(line) = str::from_utf8(&bytes)
            && let Some(answer) = RecordAnswer::read(line)
            && self.proxy.observe_record(&self.caller.scope, &answer).await
        {
            let is_gathered = self.gathering().claim(Some(answer.id()), line.trim_ascii());
            return (!is_gathered).then_some(bytes);
        }
        let messages = Message::from_server(&bytes);
        let mut left = Vec::new();
        for (message, text) in messages.iter().filter(|(message, _)| !self.server.claim(message)) {
            self.proxy.observe(&self.caller.scope, message).await;
            if !self.gathering().claim(message.response_id(), text.get()) {
                left.push(*text);
            }
        }
        if left.len() == messages.len() {
            return Some(bytes);
        }
        let left: Vec<_> = left.iter().map(|text| text.get().to_owned()).collect();
        (!left.is_empty()).then(|| batch::join(&left))
    }
}

/// `None` for a blank line.
fn read_payload(line: &[u8]) -> Option<Result<Payload, Json>> {
    match line.trim_ascii() {
        [] => None,
        // Some servers end a line there too, and would find a message that was never judged.
        inner if inner.contains(&b'\r') => Some(Err(message::error(
            &message::id_at_edges(inner, inner),
            INVALID_REQUEST,
            "a message must not hold a carriage return",
        ))),
        inner => Some(Payload::parse(inner)),
    }
}
