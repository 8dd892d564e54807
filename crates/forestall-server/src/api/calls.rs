//! Deciding a tool call, and hearing how it ended.

use forestall_core::facts::{Fact, TOOL_SCHEMA};
use forestall_core::tool_output::ToolOutput;
use forestall_core::{Call, Decision, Policy};
use forestall_expr::{did_you_mean, shorten};
use forestall_runtime::{NotAdmitted, Request, SessionId};
use forestall_store::{new_id, scoped_id};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};

use super::error::{ApiError, Reply};
use super::input::given;
use super::routes::Context;
use crate::telemetry::{Start, TraceParent};

const NO_SESSION: &str = "the request has no `session`: set it to the conversation's id";

/// A call that an agent wants to make.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct CallRequest {
    /// The tool's name.
    tool: String,
    /// Its arguments.
    #[serde(default)]
    args: Map<String, Json>,
    /// The conversation's id. Without it, a rule that reads history has an evaluation error.
    session: Option<String>,
    /// What the host knows, such as the signed-in user.
    #[serde(default)]
    context: Map<String, Json>,
    /// Facts that the host has fetched itself. They come before the lookups' own sources.
    #[serde(default)]
    facts: Vec<Fact>,
    /// An id that is unique in the session. A repeated request gets the first one's decision.
    call_id: Option<String>,
}

/// The decision on a call.
#[derive(Debug, Serialize, JsonSchema)]
pub(super) struct CallReply {
    #[serde(flatten)]
    decision: Decision,
    /// The decision's id in the log. It is null if no gate covers the tool, or if the store failed.
    id: Option<i64>,
    /// The id under which to report the result.
    call_id: String,
    /// Whether this call id had been decided before.
    repeated: bool,
}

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
    /// In place of a result, why there is none.
    no_result: Option<NoResult>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum NoResult {
    /// The call was not made after all, and leaves the history.
    NotRun,
    /// It may have run, and stays pending.
    Unknown,
}

/// The answer to a report.
#[derive(Debug, Serialize, JsonSchema)]
pub(super) struct Recorded {
    /// False if there was nothing to change, as when a report is repeated.
    pub(super) recorded: bool,
}

fn session_of(id: Option<String>) -> SessionId {
    given(id).map_or_else(|| SessionId::Unknown(NO_SESSION.to_owned()), |id| SessionId::known(&id))
}

fn check_facts(facts: &[Fact], policy: &Policy) -> Reply<()> {
    facts.iter().enumerate().try_for_each(|(at, fact)| {
        check_fact(fact, policy).map_err(|why| ApiError::invalid(format!("`facts[{at}]`: {why}")))
    })
}

fn check_fact(fact: &Fact, policy: &Policy) -> Result<(), String> {
    if fact.lookup == TOOL_SCHEMA {
        return Ok(());
    }
    let name = shorten(&fact.lookup, 120);
    let Some(lookup) = policy.lookup(&fact.lookup) else {
        let names = policy.lookups().iter().map(|lookup| lookup.name.as_str());
        let hint = did_you_mean(&name, names).map(|help| format!(": {help}"));
        return Err(format!("the policy has no lookup `{name}`{}", hint.unwrap_or_default()));
    };
    let (wanted, given) = (lookup.params.len(), fact.args.len());
    if wanted == given {
        return Ok(());
    }
    Err(format!("`{name}({})` takes {wanted} in `args`, not {given}", lookup.params.join(", ")))
}

pub(super) async fn decide(
    Context { service, headers, .. }: Context,
    input: CallRequest,
) -> Reply<CallReply> {
    let start = Start::now(TraceParent::in_headers(&headers));
    let edition = service.gatekeeper.edition();
    check_facts(&input.facts, &edition.policy)?;
    let call =
        Call::new(input.tool, input.args.into(), service.now()).with_context(input.context.into());
    let mut request = Request::new(call, session_of(input.session));
    let call_id = given(input.call_id);
    request.may_repeat = call_id.is_some();
    request.facts = Fact::table(&input.facts);
    let call_id = call_id.unwrap_or_else(new_id);
    request.call_id = scoped_id(request.session.id(), &call_id);
    // A client that hangs up drops this future. The decision then ends by itself, and frees its locks.
    let _cancel_on_drop = request.cancellation.clone().drop_guard();
    let deciding = tokio::spawn(async move {
        let admitted = service.gatekeeper.admit_once(&edition, &request, &()).await?;
        service.settings.telemetry.record_call(start, &request, &admitted);
        Ok(admitted)
    });
    match deciding.await.unwrap_or(Err(NotAdmitted::Cancelled)) {
        Ok(admitted) => Ok(CallReply {
            decision: admitted.decision,
            id: admitted.id,
            call_id,
            repeated: admitted.is_repeat,
        }),
        Err(NotAdmitted::IdReused) => Err(ApiError::conflict(
            "this `call_id` was used for another call, or for one whose redacted arguments cannot be compared",
        )),
        Err(NotAdmitted::Cancelled) => Err(ApiError::unavailable("the service is stopping")),
    }
}

pub(super) async fn report(
    Context { service, .. }: Context,
    input: ResultRequest,
) -> Reply<Recorded> {
    if input.no_result.is_some() && !input.result.is_null() {
        return Err(ApiError::invalid("give `result` or `no_result`, not both"));
    }
    let call_id = scoped_id(session_of(input.session).id(), &input.call_id);
    let gatekeeper = &service.gatekeeper;
    if input.no_result.is_some() && !gatekeeper.store().is_pending(&call_id).await? {
        // A decision that could not be stored may hold locks all the same.
        gatekeeper.abandon(&call_id).await;
        return Ok(Recorded { recorded: false });
    }
    match input.no_result {
        Some(NoResult::NotRun) => gatekeeper.withdraw(&call_id).await,
        Some(NoResult::Unknown) => gatekeeper.abandon(&call_id).await,
        None => {
            let finishing = gatekeeper.finish(
                &call_id,
                None,
                ToolOutput::relayed(input.result),
                input.ok.unwrap_or(true),
            );
            return Ok(Recorded { recorded: finishing.await? });
        }
    }
    Ok(Recorded { recorded: true })
}
