//! What an orchestrator asks.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::error::{ApiError, Reply};
use super::routes::Context;

#[derive(Debug, Deserialize, JsonSchema)]
pub(super) struct NoInput {}

/// A sign of life.
#[derive(Debug, Serialize, JsonSchema)]
pub(super) struct Health {
    /// A hash of the policy in force, to see that replicas agree.
    policy_version: String,
}

pub(super) async fn live(Context { service, .. }: Context, _: NoInput) -> Reply<Health> {
    Ok(Health { policy_version: service.policy.get().settings().version.clone() })
}

pub(super) async fn ready(context: Context, input: NoInput) -> Reply<Health> {
    // Anyone may ask this, so the cause goes to the log alone.
    if let Err(failure) = context.service.gatekeeper.store().ping().await {
        tracing::warn!("not ready: {failure}");
        return Err(ApiError::unavailable("the store cannot be reached"));
    }
    live(context, input).await
}
