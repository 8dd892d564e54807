//! Where lookups are answered.

use std::collections::HashMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::call::canonical;

type Function<'a> = Box<dyn Fn(&[Json]) -> Answer + 'a>;

/// The sources that answer a policy's lookups. A function comes before the snapshot.
#[derive(Default)]
pub struct Facts<'a> {
    pub(crate) state: Option<&'a Json>,
    pub(crate) known: Option<&'a FactTable>,
    functions: Vec<(&'a str, Function<'a>)>,
}

impl<'a> Facts<'a> {
    /// No sources: every lookup is an evaluation error.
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
        self.functions.push((name, Box::new(function)));
        self
    }

    /// Facts that lie over a snapshot, either of which may be absent.
    #[doc(hidden)]
    pub fn layered(known: Option<&'a FactTable>, state: Option<&'a Json>) -> Self {
        Self { state, known, functions: Vec::new() }
    }

    pub(crate) fn function_for(&self, lookup: &str) -> Option<&Function<'a>> {
        self.functions.iter().rev().find(|(name, _)| *name == lookup).map(|(_, function)| function)
    }
}

impl fmt::Debug for Facts<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let functions: Vec<_> = self.functions.iter().map(|(name, _)| name).collect();
        out.debug_struct("Facts").field("functions", &functions).finish_non_exhaustive()
    }
}

/// A fact, or why its source failed.
pub type Answer = Result<Json, String>;

/// Facts that are already known.
pub type FactTable = HashMap<FactKey, Answer>;

/// One question to a lookup.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[doc(hidden)]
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
#[doc(hidden)]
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
}

impl Fact {
    pub(crate) fn new(key: FactKey, answer: Answer) -> Self {
        let error = answer.as_ref().err().cloned();
        Self { lookup: key.lookup, args: key.args, value: answer.unwrap_or_default(), error }
    }

    pub fn key(&self) -> FactKey {
        FactKey::new(&self.lookup, &self.args)
    }

    pub fn table(facts: &[Self]) -> FactTable {
        let answer = |fact: &Self| fact.error.clone().map_or_else(|| Ok(fact.value.clone()), Err);
        facts.iter().map(|fact| (fact.key(), answer(fact))).collect()
    }
}
