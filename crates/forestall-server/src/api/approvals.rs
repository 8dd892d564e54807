//! Calls that wait for a person.

use forestall_core::Timestamp;
use forestall_store::Filter;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::error::{ApiError, Reply};
use super::health::NoInput;
use super::results::Recorded;
use super::reviews::checked_note;
use super::routes::Context;

const LISTED: u32 = 200;

/// The 200 oldest calls that wait for approval.
#[derive(Debug, Serialize, JsonSchema)]
pub(super) struct Approvals {
    approvals: Vec<Approval>,
    /// How many alerts wait for a receiver that keeps failing.
    undelivered_alerts: i64,
}

#[derive(Debug, Serialize, JsonSchema)]
struct Approval {
    /// The decision that held the call, as `forestall log --json` prints it.
    decision: Json,
    /// When the request lapses.
    #[schemars(with = "String")]
    expires_at: Timestamp,
}

/// A person's answer.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Answer {
    /// The id of the decision that first held the call.
    decision: i64,
    /// Whether the call may be made, once.
    approve: bool,
    /// Why. The agent is told the note of a refusal.
    note: Option<String>,
}

pub(super) async fn list(Context { service, .. }: Context, _: NoInput) -> Reply<Approvals> {
    let store = service.gatekeeper.store();
    let waiting = store.waiting(LISTED).await?;
    let ids = Some(waiting.iter().map(|request| request.decision).collect());
    let held = store.oldest(&Filter { ids, ..Filter::default() }, LISTED).await?;
    let approvals = held.iter().filter_map(|record| {
        let request = waiting.iter().find(|request| request.decision == record.id)?;
        Some(Approval { decision: record.to_json(), expires_at: request.expires_at })
    });
    let undelivered_alerts = store.undelivered_alerts().await?;
    Ok(Approvals { approvals: approvals.collect(), undelivered_alerts })
}

pub(super) async fn answer(
    Context { service, headers }: Context,
    input: Answer,
) -> Reply<Recorded> {
    let operator = service.settings.tokens.operator_name(&headers);
    let note = checked_note(input.note.as_deref())?;
    let store = service.gatekeeper.store();
    if store.answer(input.decision, input.approve, operator.as_deref(), note).await? {
        return Ok(Recorded { recorded: true });
    }
    Err(ApiError::conflict(format!(
        "decision {} is not waiting for approval: it was answered, has lapsed, or asked on another machine or not at all. \
         Of a call that was held more than once, only the first hold's id is answered; \
         `GET /v1/approvals` lists it",
        input.decision
    )))
}
