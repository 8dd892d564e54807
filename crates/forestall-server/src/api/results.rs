//! Hearing that a call is still running, and how it ended.

use forestall_core::Timestamp;
use forestall_core::record::ToolResult;
use forestall_runtime::OpenCall;
use forestall_store::scoped_id;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::calls::session_of;
use super::error::{ApiError, Reply};
use super::routes::Context;

/// How a call that was let through ended.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ResultRequest {
    /// As in the call's decision.
    call_id: String,
    /// As in the call's request.
    session: Option<String>,
    /// What the tool returned, or its error.
    #[serde(default)]
    result: Json,
    /// Whether it succeeded. Default: true.
    ok: Option<bool>,
    /// With no `ok`, it has failed if the result is text that matches the policy's `error_pattern`.
    #[serde(default)]
    by_error_pattern: bool,
    /// In place of a result, why there is none.
    no_result: Option<NoResult>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum NoResult {
    /// The call was not made after all, and leaves the history.
    NotRun,
    /// It may have run. It stays pending, and its locks run out.
    Unknown,
}

/// The answer to a report.
#[derive(Debug, Serialize, JsonSchema)]
pub(super) struct Recorded {
    /// False if there was nothing to change, as when a report is repeated.
    pub(super) recorded: bool,
}

/// A call whose tool is still running.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct RenewalRequest {
    /// As in the call's decision.
    call_id: String,
    /// As in the call's request.
    session: Option<String>,
}

/// The answer to a renewal.
#[derive(Debug, Serialize, JsonSchema)]
pub(super) struct RenewalReply {
    /// When the locks run out. It is null if the call holds none, or has lost them.
    #[schemars(with = "Option<String>")]
    locked_until: Option<Timestamp>,
}

pub(super) async fn report(
    Context { service, .. }: Context,
    input: ResultRequest,
) -> Reply<Recorded> {
    if input.no_result.is_some() && !input.result.is_null() {
        return Err(ApiError::invalid("give `result` or `no_result`, not both"));
    }
    let open = service.reopen(input.session, &input.call_id);
    let text = input.result.as_str().filter(|_| input.by_error_pattern);
    let ok =
        input.ok.unwrap_or_else(|| !text.is_some_and(|it| service.policy.get().is_error_text(it)));
    let recorded = match input.no_result {
        None => open.finish(ToolResult::new(input.result, ok)).await,
        Some(NoResult::NotRun) => open.withdraw().await,
        Some(NoResult::Unknown) => open.is_pending().await,
    };
    Ok(Recorded { recorded: recorded? })
}

pub(super) async fn renew(
    Context { service, .. }: Context,
    input: RenewalRequest,
) -> Reply<RenewalReply> {
    Ok(RenewalReply { locked_until: service.reopen(input.session, &input.call_id).renew().await? })
}

impl super::Service {
    fn reopen(&self, session: Option<String>, call_id: &str) -> OpenCall {
        self.gatekeeper.reopen(&self.policy.get(), &scoped_id(session_of(session).id(), call_id))
    }
}
