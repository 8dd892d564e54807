//! Deciding with no store and no async caller, as `check` does.

use forestall_core::admission::ToolCall;
use forestall_core::engine::Options;
use forestall_core::facts::{FactKey, Fetched, KnownFacts};
use forestall_core::{Call, Decision, Policy, Session};
use futures_util::future::{BoxFuture, join_all, ready};
use serde_json::Value as Json;
use tokio::runtime::{Builder, Runtime};

use super::{HostLookups, LiveLookups};

/// Finds facts in the snapshot first, then in live sources.
#[derive(Debug)]
pub struct BlockingLookups<'a> {
    policy: &'a Policy,
    snapshot: KnownFacts<'a>,
    live: LiveLookups,
    runtime: Runtime,
}

impl<'a> BlockingLookups<'a> {
    pub fn new(policy: &'a Policy, state: Option<&'a Json>) -> std::io::Result<Self> {
        // The worker looks after the connections while the caller waits for input.
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        Ok(Self {
            policy,
            snapshot: KnownFacts { state, ..KnownFacts::default() },
            live: LiveLookups::new(policy),
            runtime,
        })
    }

    /// Decides a call, and commits the decision to the session.
    pub fn decide(&self, call: &Call, session: &mut Session) -> Decision {
        let event = ToolCall::new(self.policy, call, self.snapshot, Options::default());
        let fetch = |keys: &[FactKey]| {
            let fetching = keys.iter().map(|key| self.live.fetch(self.policy, key, &Unanswerable));
            self.runtime.block_on(join_all(fetching))
        };
        session.admit(event, fetch)
    }
}

/// Says what to do about a lookup that has no source here.
struct Unanswerable;

impl HostLookups for Unanswerable {
    fn fetch<'a>(&'a self, policy: &'a Policy, key: &'a FactKey) -> Option<BoxFuture<'a, Fetched>> {
        let lookup = policy.lookup(&key.lookup).filter(|it| !it.is_live())?;
        let snapshot = if lookup.has_snapshot() {
            "pass `--state`"
        } else {
            "add `snapshot:` and pass `--state`"
        };
        let live = match lookup.tool {
            Some(_) => "give its `tool:` a `server:`, or use `forestall proxy`",
            None => "add `sql:` or `http:`",
        };
        let why = format!("nothing answers the lookup `{}`; {snapshot}, or {live}", lookup.name);
        Some(Box::pin(ready(Err(why.into()))))
    }
}
