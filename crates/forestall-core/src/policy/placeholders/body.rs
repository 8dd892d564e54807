//! `"{name}"` in a JSON body. An argument is only ever a whole value, and never part of a text.

use serde_json::Value as Json;

use super::{Resolve, SourceError, braced, expand_variables};
use crate::policy::file::HttpSource;

/// What a string in a body is, unless it is a GraphQL query.
pub(super) enum Text<'t> {
    Argument(&'t str),
    /// It may hold `${NAME}`.
    Literal(&'t str),
}

impl<'t> Text<'t> {
    pub(super) fn read(text: &'t str, params: &[String]) -> Result<Self, SourceError> {
        match (whole_placeholder(text), placeholders(text, params).next()) {
            (Some(name), Some(_)) => Ok(Self::Argument(name)),
            (Some(name), None) => Err(SourceError::UnknownParameter(name.to_owned())),
            (None, Some((_, name))) => Err(SourceError::WithinText(name.to_owned())),
            (None, None) => Ok(Self::Literal(text)),
        }
    }
}

impl HttpSource {
    /// Whether the body is a GraphQL request: with its query, or the name of a stored one.
    pub fn is_graphql(&self, params: &[String]) -> bool {
        let signs = ["/operationName", "/documentId", "/extensions/persistedQuery"];
        self.body.as_ref().is_some_and(|body| {
            is_query(body, params) || signs.iter().any(|sign| body.pointer(sign).is_some())
        })
    }

    /// The body, if there is one, with each argument in its place.
    pub fn body_with(
        &self,
        params: &[String],
        variable: Resolve<'_>,
        argument: &dyn Fn(&str) -> Result<Json, SourceError>,
    ) -> Result<Option<Json>, SourceError> {
        let Some(template) = &self.body else { return Ok(None) };
        let value_of = |text: &str| match Text::read(text, params)? {
            Text::Argument(name) => argument(name),
            Text::Literal(text) => expand_variables(text, variable).map(Json::from),
        };
        let mut body = template.clone();
        match &mut body {
            Json::Object(fields) if is_query(template, params) => {
                for (_, value) in fields.iter_mut().filter(|(name, _)| *name != "query") {
                    fill(value, &value_of)?;
                }
            }
            whole => fill(whole, &value_of)?,
        }
        Ok(Some(body))
    }
}

fn fill(
    json: &mut Json,
    value_of: &dyn Fn(&str) -> Result<Json, SourceError>,
) -> Result<(), SourceError> {
    match json {
        Json::String(text) => value_of(text).map(|value| *json = value),
        Json::Array(items) => items.iter_mut().try_for_each(|item| fill(item, value_of)),
        Json::Object(fields) => fields.values_mut().try_for_each(|value| fill(value, value_of)),
        _ => Ok(()),
    }
}

/// Whether the body's `query` is GraphQL. A search API has a `query` too.
pub(super) fn is_query(body: &Json, params: &[String]) -> bool {
    let Some(text) = body.get("query").and_then(Json::as_str) else { return false };
    let openings = ["{", "#", "query", "mutation", "fragment"];
    text.contains('{')
        && openings.iter().any(|opening| text.trim_start().starts_with(opening))
        && !matches!(Text::read(text, params), Ok(Text::Argument(_)))
}

/// A query is sent as it is written. `{id}` in it selects a field, but where a value belongs its
/// author meant the argument, and would be looking up the text "{id}".
pub(super) fn check_query(query: &str, params: &[String]) -> Result<(), SourceError> {
    let is_value = |before: &str| {
        let line = before.rsplit('\n').next().unwrap_or(before);
        let quotes = line.matches('"').count() - line.matches("\\\"").count();
        quotes % 2 == 1 || before.trim_end().ends_with([':', '[', '=', '('])
    };
    let argument = placeholders(query, params).find(|(before, _)| is_value(before));
    let variable = || query.split("${").skip(1).find_map(|rest| braced(rest).ok());
    match argument.map(|(_, name)| name).or_else(|| Some(variable()?.0)) {
        Some(name) => Err(SourceError::WithinQuery(name.to_owned())),
        None => Ok(()),
    }
}

fn whole_placeholder(text: &str) -> Option<&str> {
    let (name, after) = braced(text.strip_prefix('{')?).ok()?;
    after.is_empty().then_some(name)
}

/// Each `{name}` of a parameter, with the text before it.
fn placeholders<'t>(text: &'t str, params: &[String]) -> impl Iterator<Item = (&'t str, &'t str)> {
    text.match_indices('{').filter_map(move |(at, _)| {
        let (before, rest) = text.split_at(at);
        let (name, _) = braced(rest.strip_prefix('{')?).ok()?;
        params.iter().any(|param| param == name).then_some((before, name))
    })
}
