//! The MCP proxy. [`Proxy`] judges messages and follows their answers; a transport moves the bytes.

mod answers;
mod batch;
mod catalog;
mod confirming;
mod elicitation;
#[cfg(fuzzing)]
pub mod fuzzing;
pub mod http;
mod in_flight;
mod message;
mod record_answer;
mod rejection;
mod screening;
mod sessions;
pub mod stdio;
mod tool_lookups;

use std::sync::{Arc, Mutex, MutexGuard, Once};

use forestall_core::Timestamp;
use forestall_core::mutex::locked;
use forestall_mcp::Upstream;
use forestall_runtime::lookups::missing_databases;
use forestall_runtime::{Gatekeeper, LoadedPolicy, RELOAD_INTERVAL, SessionId, Watched};
use serde_json::Value as Json;
use tokio::sync::Semaphore;

use self::catalog::Catalog;
use self::elicitation::{Elicitations, ToClient};
use self::in_flight::{InFlight, Scope};
pub use self::sessions::SessionSources;
use crate::telemetry::{Telemetry, TraceParent};

pub const DEFAULT_MAX_MESSAGE_BYTES: usize = 16 << 20;
/// How many calls may be waiting for their locks or lookups at once.
const MAX_JUDGING: usize = 4096;

#[derive(Clone, Debug)]
pub struct Settings {
    pub sessions: SessionSources,
    /// What rules see as `context`.
    pub context: serde_json::Map<String, Json>,
    /// A fixed time in place of the clock.
    pub now: Option<Timestamp>,
    pub max_message_bytes: usize,
    pub telemetry: Arc<Telemetry>,
}

#[derive(Debug)]
pub struct Proxy {
    gatekeeper: Gatekeeper,
    policy: Watched<LoadedPolicy>,
    settings: Settings,
    in_flight: Mutex<InFlight>,
    judging: Semaphore,
    catalog: Catalog,
    elicitations: Elicitations,
    sessionless_warning: Once,
}

/// Who sent a message, as far as the transport can tell.
#[derive(Clone)]
struct Caller {
    scope: Scope,
    /// The session of calls that name none in their `_meta`.
    session: SessionId,
    context: Json,
    /// The trace of calls that name none in their `_meta`.
    trace: Option<TraceParent>,
    upstream: Arc<dyn Upstream>,
    /// `None` where the user cannot be asked anything.
    to_client: Option<ToClient>,
}

impl Proxy {
    pub fn new(
        gatekeeper: Gatekeeper,
        policy: Watched<LoadedPolicy>,
        settings: Settings,
    ) -> Arc<Self> {
        Arc::new(Self {
            gatekeeper,
            policy,
            settings,
            in_flight: Mutex::default(),
            judging: Semaphore::new(MAX_JUDGING),
            catalog: Catalog::default(),
            elicitations: Elicitations::default(),
            sessionless_warning: Once::new(),
        })
    }

    pub fn policy(&self) -> &Watched<LoadedPolicy> {
        &self.policy
    }

    /// Logs what would otherwise first show at a call. The proxy still runs, since it may be mended.
    pub async fn report_faults(&self) {
        for (lookup, why) in missing_databases(&self.policy.get()) {
            tracing::error!("the lookup `{lookup}` will fail: {why}");
        }
        for gate in self.policy.get().active_gates() {
            let name = &gate.name;
            if gate.is_finish {
                tracing::warn!("gate `{name}` will never run: MCP does not say when a turn ends");
            } else if gate.reads_conversation() {
                tracing::warn!(
                    "gate `{name}` cannot be evaluated where it reads the conversation, which MCP \
                     does not carry; leave it out with `--without {name}`"
                );
            }
        }
        if let Err(why) = self.gatekeeper.store().ping().await {
            tracing::error!("gates that need the store cannot be evaluated until it opens: {why}");
        }
    }

    fn now(&self) -> Timestamp {
        self.settings.now.unwrap_or_else(Timestamp::now)
    }

    fn in_flight(&self) -> MutexGuard<'_, InFlight> {
        locked(&self.in_flight)
    }

    /// Reports on an edited policy without waiting for the next call. Never returns.
    async fn watch_policy(&self) {
        loop {
            tokio::time::sleep(RELOAD_INTERVAL).await;
            self.catalog.check(&self.policy.get());
        }
    }
}
