//! Reading the decision log.

use forestall_core::Verdict;
use forestall_core::record::{Kind, Record};
use forestall_store::{Filter, Search, UngatedCall};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::Service;
use super::error::{ApiError, Reply};
use super::routes::Context;

const DEFAULT_LIMIT: u32 = 100;
const MAX_LIMIT: u32 = 1000;
const SESSIONS_FOUND: u32 = 20;

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct DecisionsQuery {
    /// Only where each of these words starts one in the arguments, a message or the session's id.
    search: Option<String>,
    /// Only this session or run.
    session: Option<String>,
    /// Another name for `session`, as statuses have it.
    run: Option<String>,
    /// Only calls of this tool.
    tool: Option<String>,
    /// Only statuses of this agent.
    agent: Option<String>,
    /// Only decisions in which this gate objected or had an error.
    gate: Option<String>,
    /// Only this verdict.
    verdict: Option<Verdict>,
    /// Only decisions with an evaluation error.
    errors: Option<bool>,
    /// Only decisions with a lower id: the last id of the page before.
    before: Option<i64>,
    /// How many at most. Default: 100.
    #[schemars(range(min = 1, max = 1000))]
    limit: Option<u32>,
}

/// Decisions, newest first.
#[derive(Debug, Serialize, JsonSchema)]
pub(super) struct Decisions {
    /// Each as `forestall log --json` prints it.
    decisions: Vec<Json>,
    /// On a search's first page: the last ungated call that matches, in each of up to 20 sessions.
    ungated: Vec<Json>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ById {
    /// The decision's id.
    pub(super) id: i64,
}

pub(super) async fn list(
    Context { service, .. }: Context,
    query: DecisionsQuery,
) -> Reply<Decisions> {
    let limit = query.limit.unwrap_or(DEFAULT_LIMIT);
    if !(1..=MAX_LIMIT).contains(&limit) {
        return Err(ApiError::invalid(format!("`limit` must be from 1 to {MAX_LIMIT}")));
    }
    if query.session.is_some() && query.run.is_some() {
        return Err(ApiError::invalid("give `session` or `run`, not both"));
    }
    let (kind, subject) = match (query.tool, query.agent) {
        (Some(_), Some(_)) => return Err(ApiError::invalid("give `tool` or `agent`, not both")),
        (tool, agent) => {
            tool.map(|tool| (Kind::Tool, tool)).or(agent.map(|agent| (Kind::Status, agent))).unzip()
        }
    };
    let search = query.search.as_deref().map(str::parse::<Search>).transpose();
    let filter = Filter {
        search: search.map_err(|why| ApiError::invalid(why.to_string()))?,
        kind,
        subject,
        session: query.session.or(query.run),
        gate: query.gate,
        verdict: query.verdict,
        errored: query.errors.unwrap_or_default(),
        before_id: query.before,
        ..Filter::default()
    };
    let store = service.gatekeeper.store();
    let records = store.newest(&filter, limit).await?;
    let ungated = match query.before {
        None => store.sessions_matching(&filter, SESSIONS_FOUND).await?,
        Some(_) => Vec::new(),
    };
    Ok(Decisions {
        decisions: records.iter().map(Record::to_json).collect(),
        ungated: ungated.iter().map(UngatedCall::to_json).collect(),
    })
}

pub(super) async fn one(Context { service, .. }: Context, ById { id }: ById) -> Reply<Json> {
    Ok(find(&service, id).await?.to_json())
}

pub(super) async fn find(service: &Service, id: i64) -> Reply<Record> {
    let record = service.gatekeeper.store().decision(id).await?;
    record.ok_or_else(|| ApiError::not_found(format!("there is no decision {id}")))
}
