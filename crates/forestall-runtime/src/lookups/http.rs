//! `http:` lookups.

use std::collections::BTreeMap;

use encoding_rs::{Encoding, UTF_8};
use forestall_core::Cause;
use forestall_core::facts::{FactError, Fetched};
use forestall_core::json::{json_mistake, mend_surrogates, parse_result, unquoted_text};
use forestall_core::policy::file::HttpSource;
use forestall_core::policy::placeholders::{SourceError, expand_variables};
use forestall_net::http::{client_builder, read_body};
use forestall_net::{is_loopback, root_cause};
use mime::Mime;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Response, StatusCode, Url};
use serde_json::Value as Json;
use tokio::sync::OnceCell;

use super::{LookupError, LookupRequest, MAX_BYTES, graphql, variable};

/// Each is made at its first use. Only the second goes through the user's `HTTP_PROXY`.
#[derive(Debug, Default)]
pub(super) struct Clients {
    local: OnceCell<Client>,
    remote: OnceCell<Client>,
}

impl Clients {
    async fn for_url(&self, url: &Url) -> Result<&Client, FactError> {
        let cell = if is_loopback(url) { &self.local } else { &self.remote };
        let client = cell.get_or_try_init(|| async { client_builder(url).build() }).await;
        Ok(client.map_err(|why| format!("cannot set up HTTP: {}", root_cause(&why)))?)
    }
}

pub(super) async fn fetch(
    clients: &Clients,
    source: &HttpSource,
    request: LookupRequest<'_>,
) -> Fetched {
    let url = Url::parse(&url(source, request)?).map_err(|why| format!("invalid URL: {why}"))?;
    let client = clients.for_url(&url).await?;
    let argument = |name: &str| request.argument(name);
    let body = source.body_with(&request.lookup.params, &variable, &argument);
    let prepared = match body.map_err(LookupError::from)? {
        Some(body) => {
            client.post(url).header(CONTENT_TYPE, "application/json").body(body.to_string())
        }
        None => client.get(url),
    };
    let prepared = prepared.header(ACCEPT, "application/json, */*;q=0.5");
    let response = prepared.headers(header_map(&source.headers)?).send().await;
    read_fact(response.map_err(LookupError::from)?, source, request).await
}

async fn read_fact(response: Response, source: &HttpSource, request: LookupRequest<'_>) -> Fetched {
    let status = response.status();
    let is_post = source.body.is_some();
    // The record of a POST is named in its body, so what is not found may be the URL.
    if status == StatusCode::NOT_FOUND && !is_post {
        return Ok(Json::Null);
    }
    if status.is_redirection() {
        return Err(format!("the server answered {status}, and redirects are not followed").into());
    }
    let content_type = response.headers().get(CONTENT_TYPE);
    let media = content_type.and_then(|value| value.to_str().ok()?.parse::<Mime>().ok());
    let claims_json = media.as_ref().is_some_and(|media| media.essence_str().contains("json"));
    let body = body(response).await?;
    let (text, _, is_malformed) = encoding(media.as_ref())?.decode(&body);
    let text = text.trim();
    let is_graphql = source.is_graphql(&request.lookup.params);
    if !status.is_success() {
        if is_graphql {
            return graphql::fact(status, parse_result(text), request);
        }
        // `not_found` sees the body. The error does not, as it may repeat the credentials.
        let answered = format!("the server answered {status}");
        return request.fact_from(Err(format!("{answered}: {text}"))).map_err(|_| answered.into());
    }
    // With a replacement character in it, a name would pass for another.
    if is_malformed {
        return Err("the answer is not in its `charset`, which by default is UTF-8".into());
    }
    let result = if claims_json && !text.is_empty() {
        serde_json::from_slice(&mend_surrogates(text.as_bytes()))
            .map_err(|why| format!("the answer is invalid JSON: {}", json_mistake(&why)))?
    } else {
        parse_result(text)
    };
    if is_graphql {
        return graphql::fact(status, result, request);
    }
    let errors = if is_post { graphql::errors_in(&result) } else { &[] };
    match errors {
        [] => request.fact_from(Ok(result)),
        _ if errors.iter().all(|error| graphql::means_not_found(error, request)) => Ok(Json::Null),
        _ => Err(graphql::describe(errors).into()),
    }
}

fn url(source: &HttpSource, request: LookupRequest<'_>) -> Result<String, FactError> {
    // What fails with a harmless argument is the fault of a variable, and not of the call.
    source.url_with(&variable, &|name| Ok(name.to_owned())).map_err(LookupError::from)?;
    let url = source.url_with(&variable, &|name| match request.argument(name)? {
        Json::Null | Json::Array(_) | Json::Object(_) => {
            Err(SourceError::NotScalar(name.to_owned()))
        }
        scalar => Ok(unquoted_text(&scalar)),
    });
    url.map_err(|why| FactError::new(Cause::Call, why.to_string()))
}

fn encoding(media: Option<&Mime>) -> Result<&'static Encoding, LookupError> {
    let Some(charset) = media.and_then(|media| media.get_param(mime::CHARSET)) else {
        return Ok(UTF_8);
    };
    Encoding::for_label(charset.as_str().as_bytes()).ok_or(LookupError::UnknownCharset)
}

pub(super) fn header_map(templates: &BTreeMap<String, String>) -> Result<HeaderMap, LookupError> {
    let mut headers = HeaderMap::new();
    for (name, value) in templates {
        let invalid = || LookupError::InvalidHeader(name.clone());
        let mut value =
            HeaderValue::try_from(expand_variables(value, &variable)?).map_err(|_| invalid())?;
        value.set_sensitive(true);
        headers.insert(HeaderName::try_from(name).map_err(|_| invalid())?, value);
    }
    Ok(headers)
}

async fn body(mut response: Response) -> Result<Vec<u8>, LookupError> {
    let (bytes, is_whole) = read_body(&mut response, MAX_BYTES).await?;
    if is_whole { Ok(bytes) } else { Err(LookupError::TooLarge) }
}
