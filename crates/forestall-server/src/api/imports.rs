//! Taking into the log the decisions that hooks have made on their own machines.

use forestall_core::Timestamp;
use forestall_core::record::{Entry, Record};
use forestall_store::{StoreError, scoped_id, session_key};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value as Json;

use super::error::{ApiError, Reply};
use super::results::Recorded;
use super::routes::Context;

/// A decision as `forestall hook --send-to` sends it.
#[derive(Debug, Deserialize, JsonSchema)]
pub(super) struct HookDecision {
    call_id: String,
    #[schemars(with = "String")]
    at: Timestamp,
    session: Option<String>,
    /// As the store keeps it.
    #[schemars(with = "Json")]
    entry: Entry,
    /// The text of the policy that made it.
    policy: String,
}

pub(super) async fn add(Context { service, .. }: Context, input: HookDecision) -> Reply<Recorded> {
    let HookDecision { call_id, at, session, mut entry, policy } = input;
    // Its history and its messages have stayed on the hook's machine.
    if let Entry::Tool(entry) = &mut entry {
        (entry.revision, entry.conversation) = (None, None);
    }
    // The log is pruned by time, so such a decision would stay for ever.
    if at.duration_since(Timestamp::now()).as_hours() >= 24 {
        return Err(ApiError::invalid("`at` is in the future"));
    }
    let session = session.as_deref().map(session_key);
    let call_id = scoped_id(session.as_deref(), &format!("imported {call_id}"));
    let record =
        Record { id: 0, call_id, at, session, entry, result: None, approval_requests: Vec::new() };
    match service.gatekeeper.store().import(record, &policy).await {
        Err(StoreError::Conflict) => Ok(Recorded { recorded: false }),
        imported => Ok(imported.map(|_| Recorded { recorded: true })?),
    }
}
