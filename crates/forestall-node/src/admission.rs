//! One call, from its decision to its end.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use forestall_core::mutex::locked;
use forestall_core::record::ToolResult;
use forestall_runtime::binding::{Relay, RelayedLookups, SqliteReader};
use forestall_runtime::{Gatekeeper, LoadedPolicy, OpenCall, Request};
use napi::Result;
use napi_derive::napi;
use serde_json::{Value as Json, json};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use crate::{error, read_json};

#[napi]
pub struct Admission {
    work: Arc<Work>,
    events: tokio::sync::Mutex<UnboundedReceiver<String>>,
}

struct Work {
    policy: Arc<LoadedPolicy>,
    request: Request,
    lookups: RelayedLookups<Events>,
    /// Set once the call goes ahead, and until it ends.
    open: Mutex<Option<OpenCall>>,
}

struct Events(UnboundedSender<String>);

impl Relay for Events {
    fn send(&self, event: &Json) {
        let mut event = event.clone();
        // Each as JSON text, so that an id of many digits can become a `bigint`.
        let args = event.get_mut("args").and_then(Json::as_array_mut);
        args.into_iter().flatten().for_each(|arg| *arg = arg.to_string().into());
        drop(self.0.send(event.to_string()));
    }
}

impl Admission {
    pub(crate) fn start(
        keeper: Gatekeeper,
        policy: Arc<LoadedPolicy>,
        request: Request,
        functions: HashSet<String>,
        has_state: bool,
    ) -> Self {
        let (sender, events) = unbounded_channel();
        let lookups =
            RelayedLookups::new(functions, has_state, SqliteReader::OtherProcess, Events(sender));
        let work = Arc::new(Work { policy, request, lookups, open: Mutex::default() });
        napi::bindgen_prelude::spawn(Arc::clone(&work).decide(keeper));
        Self { work, events: events.into() }
    }

    fn take_open(&self) -> Option<OpenCall> {
        locked(&self.work.open).take()
    }
}

impl Work {
    async fn decide(self: Arc<Self>, keeper: Gatekeeper) {
        let done = match keeper.admit_call(&self.policy, &self.request, &self.lookups).await {
            Ok(admitted) => {
                *locked(&self.open) = admitted.open;
                json!({"event": "done", "decision": admitted.decision, "id": admitted.id})
            }
            Err(_) => json!({"event": "undecided"}),
        };
        self.lookups.relay.send(&done);
    }
}

#[napi]
impl Admission {
    /// A `need` for each fact that JavaScript has, and at last `done` or `undecided`.
    #[napi]
    pub async fn next(&self) -> Option<String> {
        self.events.lock().await.recv().await
    }

    #[napi]
    pub fn answer(&self, token: u32, value: String) -> Result<()> {
        read_json(&value).map(|json| self.work.lookups.reply(token.into(), Ok(json)))
    }

    #[napi]
    pub fn fail(&self, token: u32, why: String) {
        self.work.lookups.reply(token.into(), Err(why));
    }

    /// Cuts short the waits for locks and lookups. A decision that is being committed still comes.
    #[napi]
    pub fn cancel(&self) {
        self.work.request.ticket.cancellation.cancel();
    }

    /// Records the result, and frees the locks.
    #[napi]
    pub async fn finish(&self, result: String, ok: Option<bool>) -> Result<()> {
        let Some(open) = self.take_open() else { return Ok(()) };
        // The tool has run, so a result that is refused must not keep its call from ending.
        let result = read_json(&result).unwrap_or_default();
        let ok = ok.unwrap_or_else(|| {
            !result.as_str().is_some_and(|it| self.work.policy.is_error_text(it))
        });
        open.finish(ToolResult::new(result, ok)).await.map(drop).map_err(error)
    }

    #[napi]
    pub async fn withdraw(&self) -> Result<()> {
        let Some(open) = self.take_open() else { return Ok(()) };
        open.withdraw().await.map(drop).map_err(error)
    }

    /// Lets the locks run out. A result that comes after all can still finish the call.
    #[napi]
    pub fn abandon(&self) {
        locked(&self.work.open).iter_mut().for_each(OpenCall::abandon);
    }
}
