//! Reading a request's body or query, within limits.

use axum::body::Body;
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use axum::http::{HeaderMap, StatusCode};
use forestall_core::json::{is_too_deep, parse_strictly};
use forestall_expr::shorten;
use serde::Deserializer;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use super::error::{ApiError, Reply};
use crate::request_body::{self, Unread};

/// Well below the parser's own limit, because the store wraps a value in more levels.
const MAX_DEPTH: usize = 64;

pub(super) async fn body<T: DeserializeOwned>(
    headers: &HeaderMap,
    body: Body,
    limit: usize,
) -> Reply<T> {
    let text = |name| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    // A web page can send other types to another origin without asking first.
    if !text(CONTENT_TYPE)
        .split(';')
        .next()
        .is_some_and(|kind| kind.trim().eq_ignore_ascii_case("application/json"))
    {
        return Err(ApiError::new(
            StatusCode::UNSUPPORTED_MEDIA_TYPE,
            "send `Content-Type: application/json`",
        ));
    }
    let too_large = || {
        ApiError::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            format!("the body passes the limit of {limit} bytes"),
        )
    };
    if text(CONTENT_LENGTH).parse().is_ok_and(|length: usize| length > limit) {
        return Err(too_large());
    }
    let bytes = match request_body::read(&mut body.into_data_stream(), limit).await {
        Ok(bytes) => bytes,
        Err(Unread::TooLarge(_)) => return Err(too_large()),
        Err(Unread::Unfinished(status, why)) => return Err(ApiError::new(status, why)),
    };
    let json = parse(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes))?;
    if json.is_object() {
        typed(json)
    } else {
        Err(ApiError::invalid("the body must be a JSON object"))
    }
}

fn parse(bytes: &[u8]) -> Reply<Json> {
    let refuse = |why| Err(ApiError::new(StatusCode::BAD_REQUEST, why));
    match parse_strictly(bytes) {
        Ok(json) if depth(&json) <= MAX_DEPTH => Ok(json),
        Err(why) if !is_too_deep(&why) => refuse(format!("the body is not valid JSON: {why}")),
        _ => refuse(format!("the body passes the limit of {MAX_DEPTH} levels of nesting")),
    }
}

fn depth(json: &Json) -> usize {
    match json {
        Json::Array(items) => 1 + items.iter().map(depth).max().unwrap_or_default(),
        Json::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or_default(),
        _ => 0,
    }
}

/// A path's parameters are read as if they stood in the query.
pub(super) fn query<'p, T: DeserializeOwned>(
    query: &str,
    path: impl Iterator<Item = (&'p str, &'p str)>,
) -> Reply<T> {
    let all = form_urlencoded::Serializer::new(query.to_owned()).extend_pairs(path).finish();
    typed(serde_urlencoded::Deserializer::new(form_urlencoded::parse(all.as_bytes())))
}

/// An empty id is none: some languages send one for a field that was never set.
pub(super) fn given(id: Option<String>) -> Option<String> {
    id.filter(|id| !id.is_empty())
}

fn typed<'de, T: DeserializeOwned>(input: impl Deserializer<'de>) -> Reply<T> {
    serde_path_to_error::deserialize(input).map_err(|error| {
        let place = Some(error.path().to_string())
            .filter(|path| path != ".")
            .map(|path| format!("`{}`: ", shorten(&path, 120)));
        ApiError::invalid(place.unwrap_or_default() + &shorten(&error.inner().to_string(), 400))
    })
}
