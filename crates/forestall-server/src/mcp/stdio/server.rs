//! A server that runs as a child process.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io;
use std::process::{ExitStatus, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use forestall_core::mutex::locked;
use forestall_store::new_id;
use futures_util::future::BoxFuture;
use serde_json::{Value as Json, json};
use tokio::io::BufReader;
use tokio::process::{Child, ChildStdout, Command};
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::lines::Outlet;
use crate::mcp::message::Message;
use crate::mcp::upstream::{Upstream, UpstreamError};

/// How long the server gets to exit after its input is closed.
pub(super) const GRACE: Duration = Duration::from_secs(2);
/// And after SIGTERM. Clients give the proxy itself two seconds at each step, so this is shorter.
const LAST_GRACE: Duration = Duration::from_secs(1);

type Waiting = HashMap<String, oneshot::Sender<Result<Json, UpstreamError>>>;

/// The server's input, and the proxy's own requests to it.
pub(super) struct Server {
    pub(super) input: Arc<Outlet>,
    /// Starts the ids of our requests. It is random, so no client's id can be taken for one.
    prefix: String,
    sent: AtomicU64,
    waiting: Mutex<Waiting>,
}

pub(super) struct Process {
    child: Child,
    id: Option<u32>,
}

pub(super) fn start(command: &[OsString]) -> io::Result<(Server, Process, BufReader<ChildStdout>)> {
    let (program, arguments) =
        command.split_first().ok_or_else(|| io::Error::other("no server is named"))?;
    let mut command = Command::new(program);
    command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true);
    // Launchers such as `npx` start the real server as their own child; a group reaches it too.
    #[cfg(unix)]
    command.process_group(0);
    let mut child = command.spawn().map_err(|error| {
        io::Error::other(format!("cannot start the server `{}`: {error}", program.display()))
    })?;
    let (input, output) =
        child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
    let server = Server {
        input: Arc::new(Outlet::new(input)),
        prefix: format!("forestall-{}-", new_id()),
        sent: AtomicU64::new(0),
        waiting: Mutex::default(),
    };
    Ok((server, Process { id: child.id(), child }, BufReader::with_capacity(1 << 16, output)))
}

impl Server {
    fn waiting(&self) -> MutexGuard<'_, Waiting> {
        locked(&self.waiting)
    }

    /// Takes an answer to one of our requests, also a late one. False for any other message.
    pub(super) fn claim(&self, message: &Message) -> bool {
        let id = message.id().and_then(Json::as_str).filter(|id| id.starts_with(&self.prefix));
        let Some(id) = id.filter(|_| message.method().is_none()) else { return false };
        if let Some(waiter) = self.waiting().remove(id) {
            let _ = waiter.send(message.outcome().cloned());
        }
        true
    }

    /// Fails our open requests, once the server's output has ended.
    pub(super) fn hang_up(&self) {
        self.waiting().clear();
    }
}

impl Upstream for Server {
    fn request(
        &self,
        method: &'static str,
        params: Json,
    ) -> BoxFuture<'_, Result<Json, UpstreamError>> {
        let id = format!("{}{}", self.prefix, self.sent.fetch_add(1, Ordering::Relaxed));
        let line =
            json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}).to_string();
        let params = json!({"requestId": id, "reason": "the proxy no longer waits for the answer"});
        let cancellation =
            json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params});
        let (sender, answer) = oneshot::channel();
        let mut waiting = self.waiting();
        waiting.retain(|_, waiter| !waiter.is_closed());
        waiting.insert(id, sender);
        // A task of its own, so that a lookup's timeout cannot cut a line in half, and the
        // cancellation cannot overtake its request.
        let input = Arc::clone(&self.input);
        let (mut asker, outcome) = oneshot::channel();
        tokio::spawn(async move {
            input.send(line.into_bytes()).await.ok()?;
            tokio::select! {
                biased;
                answer = answer => asker.send(answer.ok()?).ok(),
                () = asker.closed() => input.send(cancellation.to_string().into_bytes()).await.ok(),
            }
        });
        Box::pin(async move { outcome.await.map_err(|_| UpstreamError::Stopped)? })
    }
}

impl Process {
    pub(super) async fn exited(&mut self) -> io::Result<ExitStatus> {
        self.child.wait().await
    }

    /// Closes the server's input, asks it to stop after `patience`, then makes it. Nothing of its
    /// group is left.
    pub(super) async fn stop(
        mut self,
        server: &Server,
        patience: Duration,
    ) -> io::Result<ExitStatus> {
        let by_itself = async {
            server.input.close().await;
            self.child.wait().await
        };
        if timeout(patience, by_itself).await.is_err() {
            self.signal(false);
            let _ = timeout(LAST_GRACE, self.child.wait()).await;
        }
        self.signal(true);
        let _ = self.child.start_kill();
        self.child.wait().await
    }

    fn signal(&self, kill: bool) {
        #[cfg(unix)]
        if let Some(group) = self.id.and_then(|id| rustix::process::Pid::from_raw(id.cast_signed()))
        {
            use rustix::process::{Signal, kill_process_group};
            // It fails only if the group is already gone.
            let _ = kill_process_group(group, if kill { Signal::KILL } else { Signal::TERM });
        }
    }
}
