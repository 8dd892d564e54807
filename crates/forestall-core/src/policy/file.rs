//! The policy file as it is written. The doc comments here are also its JSON Schema's descriptions.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::num::{NonZeroU32, NonZeroUsize};
use std::time::Duration;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value as Json;

use super::include::Includes;
use crate::document::OneOrMany;
use crate::status::settings::StatusSettings;
use crate::verdict::{Fallback, Mode};

/// A Forestall policy: the gates on an agent's tool calls and statuses.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Forestall policy")]
pub(crate) struct PolicyFile {
    /// The format's version: 1.
    pub(crate) version: u32,
    /// Other policy files and built-in packs. Their gates run first, in this order.
    #[serde(default)]
    #[expect(dead_code, reason = "it is read from its place, before the rest")]
    pub(crate) include: Includes,
    /// The documents that rules cite: files relative to this one, or URLs, which are never fetched.
    #[serde(default)]
    #[expect(dead_code, reason = "no decision needs it")]
    pub(crate) source: OneOrMany,
    /// The sentences of those documents that no rule is meant to cover.
    #[serde(default)]
    #[expect(dead_code, reason = "no decision needs it")]
    pub(crate) waived: Vec<WaiverFile>,
    /// The mode of each gate that sets none. Default: `enforce`.
    pub(crate) mode: Option<Mode>,
    /// What happens when a rule cannot be evaluated. By default the call is rejected, unless
    /// the fault is the gate's own.
    pub(crate) on_error: Option<Fallback>,
    /// What happens when a rule passes a limit. Default: `reject`.
    pub(crate) on_limit: Option<Fallback>,
    /// Which rejection in a row is an escalation. Default: 3.
    pub(crate) max_rejections: Option<NonZeroU32>,
    /// The zone of timestamps that carry no offset, such as `America/New_York`. Default: `UTC`.
    pub(crate) timezone: Option<String>,
    /// Files of tool definitions in the MCP, OpenAI or Anthropic shape, relative to this file.
    #[expect(dead_code, reason = "each is read from its place, which knows its folder")]
    pub(crate) tools: Option<OneOrMany>,
    /// The tools that change state, as names or globs. `audit` and `lint` use them.
    #[serde(default)]
    pub(crate) writes: OneOrMany,
    /// A regex for results that are errors, in formats with no error flag. Default: `^Error`.
    pub(crate) error_pattern: Option<String>,
    /// Whether a rejection gives its reason. Default: `teaching`.
    #[serde(default)]
    pub(crate) messages: Messages,
    /// How much work a gate may do for one call.
    #[serde(default)]
    pub(crate) limits: LimitsFile,
    /// How long a call may hold its locks. Default: `30s`.
    pub(crate) lock_timeout: Option<Period>,
    /// How long a request for approval, and then the approval, stays valid. Default: `1h`.
    pub(crate) approval_timeout: Option<Period>,
    /// Names of fields whose values are kept out of the store, at any depth.
    #[serde(default)]
    pub(crate) redact: OneOrMany,
    /// Ungated tools whose results the store keeps though no rule reads them, as names or globs.
    #[serde(default)]
    pub(crate) keep_results: OneOrMany,
    /// A condition on a call. Unless it holds, the store keeps only whether the call succeeded.
    pub(crate) keep_result_if: Option<Code>,
    /// Named values that expressions can use.
    #[serde(default)]
    pub(crate) constants: BTreeMap<String, Json>,
    /// Named expressions that all gates share.
    #[serde(default)]
    pub(crate) definitions: BTreeMap<String, DefinitionFile>,
    /// Named questions to the system of record.
    #[serde(default)]
    pub(crate) lookups: BTreeMap<String, LookupFile>,
    /// Sums and counts over the calls of all sessions, which rules call by name.
    #[serde(default)]
    pub(crate) totals: BTreeMap<String, TotalFile>,
    /// The gates on tool calls, in the order in which they run.
    #[serde(default)]
    pub(crate) gates: Vec<GateFile>,
    /// The gate on the statuses that route a pipeline.
    pub(crate) status: Option<StatusSettings>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[expect(dead_code, reason = "no decision needs it")]
pub(crate) struct WaiverFile {
    /// A few words of each sentence. `Heading > *` stands for a whole section.
    cites: OneOrMany,
    /// Why no rule decides them.
    reason: String,
}

/// What a rejected agent is told.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Messages {
    /// The rule's message.
    #[default]
    Teaching,
    /// Only that the call was rejected.
    Bare,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct LimitsFile {
    /// Evaluation steps. Default: 1000000.
    pub(crate) steps: Option<NonZeroUsize>,
    /// Different facts. Default: 100.
    pub(crate) lookups: Option<usize>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct DefinitionFile {
    /// The names of its parameters.
    #[serde(default)]
    pub(crate) params: Vec<String>,
    /// The expression. It may use other definitions, but not itself.
    pub(crate) expr: Code,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct LookupFile {
    /// The names of its parameters.
    #[serde(default)]
    pub(crate) params: Vec<String>,
    /// The read tool that answers it: the gated server's own, or one of `server`.
    pub(crate) tool: Option<String>,
    /// Another MCP server, which has the `tool`.
    pub(crate) server: Option<ServerSource>,
    /// The tool's arguments whose names differ from the parameters', as `argument: parameter`.
    #[serde(default)]
    pub(crate) args: BTreeMap<String, String>,
    /// A query that answers it.
    pub(crate) sql: Option<SqlSource>,
    /// An HTTP request that answers it.
    pub(crate) http: Option<HttpSource>,
    /// How long its live source may take. Default: `5s`.
    pub(crate) timeout: Option<Period>,
    /// A regex, matched in any case, for the error text that means that no such record exists.
    pub(crate) not_found: Option<String>,
    /// An expression over the source's `result` that picks the fact out.
    pub(crate) select: Option<Code>,
    /// An expression over `state` that answers it offline.
    pub(crate) snapshot: Option<Code>,
    /// Other tools whose result is a newer copy of the record, for replays.
    #[serde(default)]
    pub(crate) returned_by: OneOrMany,
    /// The tools that may change the record, for replays. Default: any that writes.
    pub(crate) changed_by: Option<OneOrMany>,
    /// The JSON Schema of the fact, for `lint`.
    pub(crate) shape: Option<Json>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct TotalFile {
    /// The tools whose calls it counts, as names or globs.
    pub(crate) tools: OneOrMany,
    /// An expression for whose sum a call adds to. Without it, there is one sum.
    pub(crate) key: Option<Code>,
    /// An expression for what a call adds. Default: 1, which counts calls.
    pub(crate) amount: Option<Code>,
    /// How long a call counts, such as `24h`. Without it, for ever.
    pub(crate) window: Option<Period>,
}

/// A query on a read-only connection.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SqlSource {
    /// A SQLite file or a `postgres://` URL. `${NAME}` reads an environment variable.
    pub database: String,
    /// The query, with `:name` for each parameter.
    pub query: String,
    /// Whether the fact is a list of all rows. By default it is the one row, or `null`.
    #[serde(default)]
    pub many: bool,
}

/// A GET request, or with `body` a POST.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HttpSource {
    /// The URL, with `{name}` for each parameter. `${NAME}` reads an environment variable.
    pub url: String,
    /// Headers to send. `${NAME}` reads an environment variable.
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    /// JSON to POST, such as a GraphQL `query` and its `variables`. A value that is `"{name}"`
    /// stands for that parameter.
    pub body: Option<Json>,
}

/// An MCP server, by its `command` or its `url`. `${NAME}` reads an environment variable.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ServerSource {
    /// The program and its arguments. It runs in this file's folder, with no shell.
    #[serde(default)]
    pub command: Vec<String>,
    /// The command's environment, besides basics such as `PATH` and `HOME`.
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// The server's Streamable HTTP endpoint.
    pub url: Option<String>,
    /// Headers to send to `url`.
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct GateFile {
    /// The gate's name, unique in the policy.
    pub(crate) name: String,
    /// What the gate is for, in a sentence.
    pub(crate) description: Option<String>,
    /// A few words of each sentence of the `source` that it enforces.
    #[serde(default)]
    #[expect(dead_code, reason = "no decision needs it")]
    pub(crate) cites: OneOrMany,
    /// When it runs. Default: `call`.
    #[serde(default)]
    pub(crate) event: GateEvent,
    /// The tools that it gates, as names or globs.
    #[serde(default)]
    pub(crate) tools: OneOrMany,
    /// Overrides the policy's `mode`.
    pub(crate) mode: Option<Mode>,
    /// Runs a trial: the gate is enforced in this share of sessions, and warns in the rest.
    #[schemars(range(max = 100))]
    pub(crate) enforce_percent: Option<u8>,
    /// Overrides the policy's `on_error`.
    pub(crate) on_error: Option<Fallback>,
    /// Overrides the policy's `on_limit`.
    pub(crate) on_limit: Option<Fallback>,
    /// The gate applies only where this holds.
    pub(crate) when: Option<Code>,
    /// Expressions that give keys. Calls that share a key run one at a time.
    #[serde(default)]
    pub(crate) lock: OneOrMany,
    /// Named expressions, each evaluated only if it is used.
    #[serde(default, rename = "let")]
    pub(crate) lets: BTreeMap<String, Code>,
    /// What must hold, in order.
    #[serde(default)]
    pub(crate) rules: Vec<RuleFile>,
    /// In place of `rules`: rejects an unknown tool, or arguments that break the tool's schema.
    #[serde(default)]
    pub(crate) schema: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum GateEvent {
    /// Before a call of one of its `tools`.
    #[default]
    Call,
    /// When the agent tries to end its turn.
    Finish,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct RuleFile {
    /// The rule applies only where this holds.
    pub(crate) when: Option<Code>,
    /// What must hold for the call to go ahead.
    pub(crate) require: Code,
    /// What the agent is told, with `${expression}` for actual values.
    pub(crate) message: Option<String>,
    /// A few words of each sentence of the `source` that it enforces.
    #[serde(default)]
    #[expect(dead_code, reason = "no decision needs it")]
    pub(crate) cites: OneOrMany,
    /// What happens where it does not hold. Default: `reject`.
    #[serde(default)]
    pub(crate) otherwise: Otherwise,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Otherwise {
    /// The call is rejected.
    #[default]
    Reject,
    /// The call is held until an operator approves it.
    Ask,
    /// The user is asked to confirm the call. Where the host cannot ask, it is held for an operator.
    Confirm,
}

/// An expression. YAML reads `true` and `5` as other than text, and they are expressions too.
#[derive(Debug)]
pub(crate) struct Code(pub(crate) String);

impl<'de> Deserialize<'de> for Code {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Json::deserialize(deserializer)? {
            Json::String(text) => Ok(Self(text)),
            Json::Null => Err(D::Error::custom("the expression is empty")),
            Json::Array(_) | Json::Object(_) => Err(D::Error::custom(
                "YAML reads this expression as a list or a map: put it in double quotes",
            )),
            scalar => Ok(Self(scalar.to_string())),
        }
    }
}

impl JsonSchema for Code {
    fn schema_name() -> Cow<'static, str> {
        "Expression".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": ["string", "boolean", "number"]})
    }
}

/// A length of time above zero, such as `500ms`, `30s` or `1h`.
#[derive(Clone, Copy, Debug, JsonSchema)]
#[schemars(with = "String")]
pub(crate) struct Period(pub(crate) Duration);

impl<'de> Deserialize<'de> for Period {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Code(text) = Code::deserialize(deserializer)?;
        let length = forestall_expr::parse_duration(&text).map_err(D::Error::custom)?;
        let positive = Duration::try_from(length).ok().filter(|length| !length.is_zero());
        positive.map(Self).ok_or_else(|| D::Error::custom("the duration must be above zero"))
    }
}
