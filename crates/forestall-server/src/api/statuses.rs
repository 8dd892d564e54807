//! Deciding a status, and hearing how a session or a run ended.

use forestall_core::admission::EmittedStatus;
use forestall_core::json::unquoted;
use forestall_core::record::Kind;
use forestall_core::{Route, StatusDecision};
use forestall_runtime::{AdmittedStatus, Ticket};
use forestall_store::session_key;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::error::{ApiError, Reply};
use super::input::given;
use super::results::Recorded;
use super::routes::Context;
use crate::telemetry::{Start, TraceParent};

/// A status that an agent has emitted.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct StatusRequest {
    /// The agent's id in the registry.
    agent: String,
    /// The status.
    status: Option<String>,
    /// In place of `status`, the agent's JSON output that holds it.
    output: Option<Json>,
    /// The run in which rejections count toward the cap.
    run: Option<String>,
    /// An id that is unique in the run. A repeated request gets the first one's decision.
    call_id: Option<String>,
}

/// The decision on a status, and where it leads.
#[derive(Debug, Serialize, JsonSchema)]
pub(super) struct StatusReply {
    #[serde(flatten)]
    decision: StatusDecision,
    /// What the pipeline does next.
    next: Route,
    /// The decision's id in the log. It is null if the store failed, and then nothing was counted.
    id: Option<i64>,
    /// Whether this call id had been decided before.
    repeated: bool,
}

/// How a conversation or a run ended. Give one of `session` and `run`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct EndingRequest {
    /// A conversation's id.
    session: Option<String>,
    /// A run's id.
    run: Option<String>,
    /// Whether it ended well, by the host's own measure.
    success: bool,
}

pub(super) async fn decide(
    Context { service, headers, .. }: Context,
    input: StatusRequest,
) -> Reply<StatusReply> {
    let start = Start::now(TraceParent::in_headers(&headers));
    let gate = service.status_gate.get();
    let gate = (*gate).as_ref().ok_or_else(|| {
        ApiError::conflict("the policy has no `status` key, and no `--registry` was given")
    })?;
    let status = match (input.status, input.output) {
        (Some(_), Some(_)) => return Err(ApiError::invalid("give `status` or `output`, not both")),
        (status, output) => status.or_else(|| gate.status_of(&unquoted(output?))),
    };
    let ticket = Ticket::of_status(given(input.run).as_deref(), given(input.call_id).as_deref());
    let status = status.as_deref();
    let emitted = EmittedStatus { gate, agent: &input.agent, status, at: service.now() };
    let admitted = service.gatekeeper.admit_status(emitted, &ticket).await;
    let AdmittedStatus { decision, id, is_repeat: repeated, .. } =
        admitted.map_err(|_| ApiError::conflict("this `call_id` was used for another status"))?;
    if !repeated {
        service.settings.telemetry.record_status(start, &decision, ticket.session.id(), id);
    }
    Ok(StatusReply { next: gate.route(&decision), decision, id, repeated })
}

pub(super) async fn end(Context { service, .. }: Context, input: EndingRequest) -> Reply<Recorded> {
    let (kind, id) = match (given(input.session), given(input.run)) {
        (Some(id), None) => (Kind::Tool, id),
        (None, Some(id)) => (Kind::Status, id),
        _ => return Err(ApiError::invalid("give one of `session` and `run`")),
    };
    let store = service.gatekeeper.store();
    Ok(Recorded { recorded: store.end_session(kind, &session_key(&id), input.success).await? })
}
