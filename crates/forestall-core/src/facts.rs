//! Where lookups are answered.

use std::collections::HashMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::decision::Cause;
use crate::json::canonical;

type Function<'a> = Box<dyn Fn(&[Json]) -> Answer + 'a>;

/// The sources that answer a policy's lookups. A function comes before the snapshot.
#[derive(Default)]
pub struct Facts<'a> {
    state: Option<&'a Json>,
    /// The lookup that each of the `functions` answers.
    names: Vec<&'a str>,
    functions: Vec<Function<'a>>,
}

/// The facts that need no fetching.
#[derive(Clone, Copy, Debug, Default)]
pub struct KnownFacts<'a> {
    /// These come before the snapshot.
    pub table: Option<&'a FactTable>,
    /// The snapshot.
    pub state: Option<&'a Json>,
    /// The lookups that are fetched even so, because a function answers them.
    pub functions: &'a [&'a str],
}

impl<'a> KnownFacts<'a> {
    pub fn new(table: &'a FactTable, state: Option<&'a Json>) -> Self {
        Self { table: Some(table), state, functions: &[] }
    }
}

impl<'a> Facts<'a> {
    /// No sources: every lookup fails.
    pub fn new() -> Self {
        Self::default()
    }

    /// Answers each lookup that has a `snapshot:` path from `state`.
    #[must_use]
    pub fn snapshot(self, state: &'a Json) -> Self {
        Self { state: Some(state), ..self }
    }

    /// Answers the lookup `name` with a function of its parameters, which gives `null` where the
    /// record does not exist and an error where its source fails.
    #[must_use]
    pub fn function(
        mut self,
        name: &'a str,
        function: impl Fn(&[Json]) -> Result<Json, String> + 'a,
    ) -> Self {
        self.names.push(name);
        self.functions.push(Box::new(function));
        self
    }

    pub(crate) fn known(&self) -> KnownFacts<'_> {
        KnownFacts { table: None, state: self.state, functions: &self.names }
    }

    pub(crate) fn function_for(&self, lookup: &str) -> Option<&Function<'a>> {
        self.functions.get(self.names.iter().rposition(|name| *name == lookup)?)
    }
}

impl fmt::Debug for Facts<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Facts").field("functions", &self.names).finish_non_exhaustive()
    }
}

/// What a source gave, or why it failed.
pub type Answer = Result<Json, String>;

/// A fact, or why there is none.
pub type Fetched = Result<Json, FactError>;

/// The name under which a tool's input schema is asked for, and kept, like a fact. No lookup can
/// have it.
pub const TOOL_SCHEMA: &str = "tool.schema";

/// Why a lookup gave no fact.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct FactError {
    /// [`Cause::Call`] blames the lookup's arguments, wherever those came from.
    pub cause: Cause,
    pub message: String,
}

impl FactError {
    pub fn new(cause: Cause, message: impl Into<String>) -> Self {
        Self { cause, message: message.into() }
    }

    #[must_use]
    pub fn reworded(self, reword: impl FnOnce(String) -> String) -> Self {
        Self { message: reword(self.message), ..self }
    }
}

/// A source that fails is outside both the call and the gate.
impl From<String> for FactError {
    fn from(message: String) -> Self {
        Self::new(Cause::Outside, message)
    }
}

impl From<&str> for FactError {
    fn from(message: &str) -> Self {
        Self::new(Cause::Outside, message)
    }
}

/// Facts that are already known.
pub type FactTable = HashMap<FactKey, Fetched>;

/// One question to a lookup.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FactKey {
    pub lookup: String,
    pub args: Vec<Json>,
}

impl FactKey {
    pub fn new<'j>(lookup: &str, args: impl IntoIterator<Item = &'j Json>) -> Self {
        Self { lookup: lookup.to_owned(), args: args.into_iter().map(canonical).collect() }
    }
}

impl fmt::Display for FactKey {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let args: Vec<_> = self.args.iter().map(Json::to_string).collect();
        write!(out, "{}({})", self.lookup, forestall_expr::shorten(&args.join(", "), 120))
    }
}

/// A fact as it is kept with a decision.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an object")]
pub struct Fact {
    /// The lookup's name.
    pub lookup: String,
    /// The values of its parameters, in order.
    #[serde(default)]
    pub args: Vec<Json>,
    /// The fact. `null` where the record does not exist.
    #[serde(default)]
    pub value: Json,
    /// Why the source failed, if it did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// Whose fault that error is. Default: `outside`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
}

impl Fact {
    #[doc(hidden)]
    pub fn new(FactKey { lookup, args }: FactKey, fetched: Fetched) -> Self {
        match fetched {
            Ok(value) => Self { lookup, args, value, error: None, cause: None },
            Err(FactError { cause, message }) => {
                let cause = Some(cause).filter(|cause| *cause != Cause::Outside);
                Self { lookup, args, value: Json::Null, error: Some(message), cause }
            }
        }
    }

    pub fn key(&self) -> FactKey {
        FactKey::new(&self.lookup, &self.args)
    }

    pub fn table(facts: &[Self]) -> FactTable {
        let fetched = |fact: &Self| match &fact.error {
            Some(why) => Err(FactError::new(fact.cause.unwrap_or(Cause::Outside), why)),
            None => Ok(fact.value.clone()),
        };
        facts.iter().map(|fact| (fact.key(), fetched(fact))).collect()
    }
}
