//! Checking a lookup's source, so that a mistake shows at load and not at the first call.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use super::body::{Text, check_query, is_query};
use super::url::after_scheme;
use super::{SourceError, environment_variable, expand_variables};
use crate::document::Place;
use crate::policy::file::{HttpSource, LookupFile, ServerSource, SqlSource};
use crate::policy::load::Loader;

struct Checker<'c> {
    params: &'c [String],
    loader: &'c mut Loader,
}

/// Fills in the source with stand-ins, and reports what fails.
pub(in crate::policy) fn check_source(file: &LookupFile, place: Place<'_>, loader: &mut Loader) {
    let sources = [file.tool.is_some(), file.sql.is_some(), file.http.is_some()];
    if sources.iter().filter(|&&present| present).count() > 1 {
        loader.report(place.key_error("a lookup has only one of `tool`, `sql` and `http`"));
    }
    if file.server.is_some() && file.tool.is_none() {
        loader.report(place.field("server").key_error("`server` needs a `tool` to call"));
    }
    // Every rule that read the fact would fail, and so let its call through.
    let select = place.field("select");
    if file.http.as_ref().is_some_and(|http| http.is_graphql(&file.params))
        && !select.json.as_str().is_some_and(|code| code.contains("data"))
    {
        let mistake = select.error("a GraphQL answer has its fields under `data`");
        loader.report(
            mistake.with_help("pick the record, as in `select: result.data.order`".to_owned()),
        );
    }
    let mut checker = Checker { params: &file.params, loader };
    if let Some(server) = &file.server {
        checker.server(server, place.field("server"));
    }
    if let Some(sql) = &file.sql {
        checker.sql(sql, place.field("sql"));
    }
    if let Some(http) = &file.http {
        checker.http(http, place.field("http"));
    }
}

impl Checker<'_> {
    fn report<T>(&mut self, place: Place<'_>, outcome: Result<T, SourceError>) {
        if let Err(why) = outcome {
            self.loader.report(place.error(why.to_string()));
        }
    }

    fn argument(&self, name: &str) -> Result<String, SourceError> {
        let known = self.params.iter().find(|param| *param == name).cloned();
        known.ok_or_else(|| SourceError::UnknownParameter(name.to_owned()))
    }

    fn values(&mut self, values: &BTreeMap<String, String>, place: Place<'_>) {
        for (name, value) in values {
            self.report(place.field(name), expanded(value));
        }
    }

    fn server(&mut self, server: &ServerSource, place: Place<'_>) {
        let mistake = match (server.command.is_empty(), &server.url) {
            (true, None) => Some(place.key_error("a server needs a `command` or a `url`")),
            (false, Some(_)) => {
                Some(place.key_error("a server has only one of `command` and `url`"))
            }
            (true, _) if !server.env.is_empty() => {
                Some(place.field("env").key_error("`env` is for a `command`; use `headers`"))
            }
            (false, _) if !server.headers.is_empty() => {
                Some(place.field("headers").key_error("`headers` are for a `url`; use `env`"))
            }
            _ => None,
        };
        if let Some(mistake) = mistake {
            self.loader.report(mistake);
        }
        for (index, word) in server.command.iter().enumerate() {
            self.report(place.field("command").item(index), expanded(word));
        }
        if let Some(url) = &server.url {
            let filled = expand_variables(url.trim(), &|name| Ok(variable_in_url(url, name)));
            self.report(place.field("url"), filled.and_then(|url| after_scheme(&url).map(drop)));
        }
        self.values(&server.env, place.field("env"));
        self.values(&server.headers, place.field("headers"));
    }

    fn sql(&mut self, sql: &SqlSource, place: Place<'_>) {
        let database = expanded(&sql.database).and_then(|it| check_database(&it));
        self.report(place.field("database"), database);
        self.report(place.field("query"), sql.check_query());
        let bound =
            sql.numbered('?').names.into_iter().try_for_each(|it| self.argument(it).map(drop));
        self.report(place.field("query"), bound);
    }

    fn http(&mut self, http: &HttpSource, place: Place<'_>) {
        let variable = |name: &str| Ok(variable_in_url(&http.url, name));
        self.report(place.field("url"), http.url_with(&variable, &|name| self.argument(name)));
        self.values(&http.headers, place.field("headers"));
        let body = place.field("body");
        let has_query = |item| is_query(item, self.params);
        match body.json {
            Json::Array(items) if items.iter().any(has_query) => {
                self.loader.report(body.error("a lookup sends one GraphQL query, not a batch"));
            }
            Json::Null | Json::Array(_) | Json::Object(_) => self.body(body, has_query(body.json)),
            _ => self.loader.report(body.error("`body` must be a map or a list, not JSON as text")),
        }
    }

    fn body(&mut self, place: Place<'_>, has_query: bool) {
        match place.json {
            Json::String(text) => {
                let read = Text::read(text, self.params);
                self.report(place, read.and_then(|_| expanded(text)));
            }
            Json::Array(_) => place.items().for_each(|item| self.body(item, false)),
            Json::Object(fields) => {
                for (name, field) in place.fields() {
                    match field.json {
                        Json::String(query) if has_query && name == "query" => {
                            self.report(field, check_query(query, self.params));
                        }
                        Json::Null if fields.len() == 1 && self.argument(name).is_ok() => {
                            self.report::<()>(place, Err(SourceError::Unquoted(name.to_owned())));
                        }
                        _ => self.body(field, false),
                    }
                }
            }
            _ => {}
        }
    }
}

/// A variable that is not set may be set where the policy runs, so its name stands in.
fn expanded(text: &str) -> Result<String, SourceError> {
    expand_variables(text, &|name| environment_variable(name).or_else(|_| Ok(name.to_owned())))
}

fn variable_in_url(url: &str, name: &str) -> String {
    let leads = url.starts_with(&format!("${{{name}}}"));
    environment_variable(name)
        .unwrap_or_else(|_| if leads { "http://host" } else { name }.to_owned())
}

fn check_database(location: &str) -> Result<(), SourceError> {
    match location.split_once("://") {
        None | Some(("postgres" | "postgresql" | "sqlite", _)) => Ok(()),
        Some(_) => Err(SourceError::UnknownDatabase),
    }
}
