//! A call whose payload cannot be read. Each gate on its tool follows `on_limit` or `on_error`.

use forestall_core::engine::EvaluationError;
use forestall_core::{Call, Timestamp};
use forestall_runtime::{Gatekeeper, Request};
use serde_json::Value as Json;

use super::protocol::Ruling;
use super::{Invocation, calls, unchecked};

pub(super) async fn decide(
    invocation: &Invocation,
    keeper: &Gatekeeper,
    flaw: EvaluationError,
    now: Timestamp,
) -> Ruling {
    let edition = keeper.edition();
    let Some(tool) = invocation.payload.text("tool_name") else {
        let settings = edition.policy.settings();
        return unchecked::ruling(&flaw.message, flaw.blocks(settings.on_error, settings.on_limit));
    };
    if !edition.is_gated(&tool) {
        return unchecked::ruling(&flaw.message, false);
    }
    let mut request = Request::new(Call::new(tool, Json::Null, now), calls::session_of(invocation));
    request.flaw = Some(flaw);
    let admitted = keeper.admit(&edition, &request, &()).await;
    // In the history, a call with no arguments would break every rule that reads them.
    keeper.withdraw(&request.call_id).await;
    admitted.map(|admitted| calls::ruling(&admitted.decision)).unwrap_or_default()
}
