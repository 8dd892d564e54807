//! A lookup: a named question to the system of record, and how each source's answer becomes a fact.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use forestall_expr::{
    Arena, Evaluator, Expression, Failure, FailureKind, Outcome, Scope, Symbol, Value, Variables,
};
use regex::Regex;
use serde_json::Value as Json;

use super::file::{Code, HttpSource, LookupFile, ServerSource, SqlSource};
use super::load::Loader;
use super::placeholders::check_source;
use super::{Settings, ToolPatterns};
use crate::decision::Cause;
use crate::document::Place;
use crate::engine::cause_in_lookup;
use crate::facts::{Answer, FactError, FactKey, Fetched};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Debug)]
pub struct Lookup {
    pub name: String,
    pub params: Vec<String>,
    /// What the relative paths in its source start from.
    pub folder: PathBuf,
    /// A tool of the gated server. Another server's is `remote`.
    pub tool: Option<String>,
    pub remote: Option<RemoteTool>,
    pub sql: Option<SqlSource>,
    pub http: Option<HttpSource>,
    pub timeout: Duration,
    pub returned_by: ToolPatterns,
    pub changed_by: Option<ToolPatterns>,
    /// All that decides its facts, as it was written.
    pub meaning: Json,
    /// The tool's name for each parameter.
    pub(crate) tool_params: Vec<String>,
    not_found: Option<Regex>,
    pub(crate) select: Option<Expression>,
    pub(crate) snapshot: Option<Expression>,
    pub(crate) shape: Option<Json>,
}

/// A tool of a server other than the gated one, which may have a tool of the same name.
#[derive(Debug)]
pub struct RemoteTool {
    pub name: String,
    pub server: ServerSource,
}

impl Lookup {
    pub(super) fn load(
        name: &str,
        file: LookupFile,
        place: Place<'_>,
        loader: &mut Loader,
    ) -> Self {
        loader.check_params(&file.params, place.field("params"));
        check_source(&file, place, loader);
        let tool_params = tool_params(&file.params, &file.args, place.field("args"), loader);
        let mut over = |variable: &str, key: &str, code: Option<Code>| {
            let mut scope = Scope::new(loader.zone.clone());
            scope.define(variable, Symbol::Variable(0));
            Some(loader.expression(&code?.0, &file.params, &scope, place.field(key)))
        };
        let select = over("result", "select", file.select);
        let snapshot = over("state", "snapshot", file.snapshot);
        let (tool, remote) = match (file.tool, file.server) {
            (Some(name), Some(server)) => (None, Some(RemoteTool { name, server })),
            (tool, _) => (tool, None),
        };
        Self {
            name: name.to_owned(),
            folder: place.document().absolute_folder.clone(),
            tool,
            remote,
            sql: file.sql,
            http: file.http,
            timeout: file.timeout.map_or(DEFAULT_TIMEOUT, |period| period.0),
            returned_by: loader.patterns(&file.returned_by.0, place.field("returned_by")),
            changed_by: file.changed_by.map(|it| loader.patterns(&it.0, place.field("changed_by"))),
            meaning: Self::meaning_at(place),
            tool_params,
            not_found: file
                .not_found
                .and_then(|text| loader.regex(&format!("(?i){text}"), place.field("not_found"))),
            select,
            snapshot,
            shape: file.shape,
            params: file.params,
        }
    }

    /// The meaning of the lookup that is written at `place`.
    pub fn meaning_at(place: Place<'_>) -> Json {
        let keys = ["params", "tool", "args", "sql", "http", "select", "not_found", "snapshot"];
        let server = place.json.get("server").filter(|server| !server.is_null());
        keys.into_iter().map(|key| place.field(key).json).chain(server).cloned().collect()
    }

    /// Whether it has a source that every interface can ask.
    pub fn is_live(&self) -> bool {
        self.remote.is_some() || self.sql.is_some() || self.http.is_some()
    }

    pub fn has_select(&self) -> bool {
        self.select.is_some()
    }

    pub fn has_snapshot(&self) -> bool {
        self.snapshot.is_some()
    }

    /// The arguments with which the lookup's tool is called.
    pub fn tool_arguments(&self, key: &FactKey) -> Json {
        Json::Object(self.tool_params.iter().cloned().zip(key.args.iter().cloned()).collect())
    }

    /// The record that a recorded call asks for.
    pub fn key_in_arguments(&self, args: &Json) -> Option<FactKey> {
        let names = self.params.iter().zip(&self.tool_params);
        let values = names.map(|(param, in_tool)| args.get(in_tool).or_else(|| args.get(param)));
        Some(FactKey::new(&self.name, values.collect::<Option<Vec<_>>>()?))
    }

    /// The key of a record that has a field for each parameter. `args` supply any that it lacks.
    pub fn key_in_record(&self, record: &Json, args: &Json) -> Option<FactKey> {
        self.params.iter().find(|param| record.get(param).is_some())?;
        let values = self.params.iter().zip(&self.tool_params).map(|(param, in_tool)| {
            record.get(param).or_else(|| args.get(in_tool)).or_else(|| args.get(param))
        });
        Some(FactKey::new(&self.name, values.collect::<Option<Vec<_>>>()?))
    }

    /// Turns what a source gave into the fact, by `not_found` and `select`.
    pub fn fact_from(&self, key: &FactKey, given: Answer, settings: &Settings) -> Fetched {
        let (result, select) = match (given.and_then(unless_only_error), &self.select) {
            (Err(why), _) if self.means_not_found(&why) => return Ok(Json::Null),
            (Ok(result), Some(select)) if !result.is_null() => (result, select),
            (given, _) => return Ok(given?),
        };
        evaluate(select, &result, key, settings)
            .map_err(|error| error.reworded(|why| format!("`select` failed: {why}")))
    }

    pub fn means_not_found(&self, text: &str) -> bool {
        self.not_found.as_ref().is_some_and(|pattern| pattern.is_match(text))
    }

    /// The steps to the record, for a host that can walk its own state without converting all of it.
    pub fn snapshot_path(&self, key: &FactKey) -> Option<Vec<(Json, bool)>> {
        self.snapshot.as_ref()?.path(&key.args)
    }

    /// The fact in a state that is at hand only for this one question.
    pub fn snapshot_of(&self, key: &FactKey, state: &Json, settings: &Settings) -> Fetched {
        let Some(path) = &self.snapshot else { return Ok(Json::Null) };
        evaluate(path, state, key, settings).map_err(|error| match error.cause {
            Cause::Call => error,
            _ => error.message.into(),
        })
    }
}

/// Many tools report a failure as `{"error": …}`, with no flag. That is no record.
fn unless_only_error(answer: Json) -> Answer {
    let only_field = answer.as_object().filter(|fields| fields.len() == 1);
    match only_field.and_then(|fields| fields.get("error")) {
        Some(error @ (Json::String(_) | Json::Object(_))) => {
            Err(format!("the answer is the error {error}"))
        }
        _ => Ok(answer),
    }
}

/// Evaluates an expression over one variable and the lookup's parameters. An index that finds
/// nothing means that there is no record.
fn evaluate(
    expression: &Expression,
    variable: &Json,
    key: &FactKey,
    settings: &Settings,
) -> Fetched {
    let failed = |failure: Failure| FactError::from(failure.to_string());
    let arena = Arena::new();
    let workspace = &mut settings.workspace(&arena);
    let params =
        key.args.iter().map(Value::from_json).collect::<Outcome<Vec<_>>>().map_err(failed)?;
    let variable = Value::from_json(variable).map_err(failed)?;
    match Evaluator::new(&mut Variables(&[variable]), workspace).evaluate(expression, &params) {
        Ok(value) => value.to_json(workspace).map_err(failed),
        Err(failure) => match failure.kind() {
            FailureKind::NoEntry => Ok(Json::Null),
            FailureKind::Limit => Err(failed(failure)),
            _ => {
                let cause = cause_in_lookup(expression, variable, &params, workspace);
                Err(FactError::new(cause, failure.to_string()))
            }
        },
    }
}

fn tool_params(
    params: &[String],
    renamed: &BTreeMap<String, String>,
    place: Place<'_>,
    loader: &mut Loader,
) -> Vec<String> {
    for (argument, param) in renamed.iter().filter(|(_, param)| !params.contains(param)) {
        let help = format!("write `argument: parameter`, with one of `{}`", params.join("`, `"));
        let error = place.field(argument).error(format!("`{param}` is not a parameter"));
        loader.report(error.with_help(help));
    }
    let in_tool =
        |param| renamed.iter().find(|(_, own)| *own == param).map_or(param, |(name, _)| name);
    params.iter().map(in_tool).cloned().collect()
}
