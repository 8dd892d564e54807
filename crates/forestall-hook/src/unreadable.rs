//! A call whose payload cannot be read. Each gate on its tool follows `on_limit` or `on_error`.

use forestall_core::Call;
use forestall_core::engine::EvaluationError;
use forestall_runtime::Request;
use serde_json::Value as Json;

use super::protocol::Ruling;
use super::{Gates, Invocation, calls, unchecked};

pub(super) async fn decide(
    invocation: &Invocation,
    Gates { keeper, policy, now }: &Gates,
    error: EvaluationError,
) -> Ruling {
    let Some(tool) = invocation.payload.text("tool_name") else {
        let settings = policy.settings();
        return unchecked::ruling(
            &error.message,
            error.blocks(settings.on_error, settings.on_limit),
        );
    };
    if !policy.is_gated(&tool) {
        return unchecked::ruling(&error.message, false);
    }
    let mut request =
        Request::new(Call::new(tool, Json::Null, *now), calls::session_of(invocation));
    request.unreadable = Some(error);
    let admitted = keeper.admit_call(policy, &request, &()).await;
    admitted.map(|admitted| calls::ruling(&admitted.decision)).unwrap_or_default()
}
