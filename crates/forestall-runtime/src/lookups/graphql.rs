//! Answers that report failures in `errors`, as GraphQL's do.

use forestall_core::facts::{FactError, Fetched};
use forestall_core::json::unquoted_text;
use reqwest::StatusCode;
use serde_json::Value as Json;

use super::LookupRequest;

/// A GraphQL endpoint has no URL for each record, so no status or empty body means "no record".
pub(super) fn fact(status: StatusCode, answer: Json, request: LookupRequest<'_>) -> Fetched {
    let errors = errors_in(&answer);
    let data = answer.get("data");
    let is_absence =
        |error| is_about_a_record(error, status, data.is_some()) && means_not_found(error, request);
    if !errors.is_empty() && errors.iter().all(is_absence) && data.is_none_or(holds_nothing) {
        return Ok(Json::Null);
    }
    // Any other status may come with the credentials repeated.
    let is_about_query = status.is_success() || matches!(status.as_u16(), 400 | 422);
    if !errors.is_empty() && is_about_query {
        return Err(describe(errors).into());
    }
    if !status.is_success() {
        return Err(format!("the server answered {status}").into());
    }
    match data.and_then(Json::as_object) {
        None => Err("the answer has no `data`, so it is not from a GraphQL endpoint".into()),
        Some(fields) if fields.values().all(Json::is_null) => Ok(Json::Null),
        Some(_) => request.fact_from(Ok(answer)),
    }
}

/// Whether the server refused an argument for its type, in the words of the reference libraries.
pub(super) fn is_about_variables(error: &FactError) -> bool {
    error.message.contains("Variable ") && error.message.contains(" invalid value")
}

pub(super) fn errors_in(answer: &Json) -> &[Json] {
    match answer.get("errors") {
        Some(Json::Array(errors)) => errors,
        Some(one @ Json::Object(fields)) if !fields.is_empty() => std::slice::from_ref(one),
        Some(one @ Json::String(text)) if !text.is_empty() => std::slice::from_ref(one),
        _ => &[],
    }
}

/// The pattern may be written for the message, or for a code beside it.
pub(super) fn means_not_found(error: &Json, request: LookupRequest<'_>) -> bool {
    [message_of(error), error.to_string()].iter().any(|text| request.lookup.means_not_found(text))
}

pub(super) fn describe(errors: &[Json]) -> String {
    let messages: Vec<_> = errors.iter().map(message_of).collect();
    format!("the answer has errors: {}", messages.join("; "))
}

/// Where the query did not run, what is "not found" is one of its fields, or the endpoint.
fn is_about_a_record(error: &Json, status: StatusCode, has_data: bool) -> bool {
    if has_data && error.get("path").is_some() {
        return true;
    }
    // Some servers give neither. An error in the query then has a place in it, or says its kind.
    let text = error.to_string().to_lowercase();
    status.is_success()
        && error.get("locations").is_none()
        && !["validation", "persisted"].iter().any(|kind| text.contains(kind))
}

fn message_of(error: &Json) -> String {
    unquoted_text(error.get("message").unwrap_or(error))
}

/// An order whose customer is "not found" is still there.
fn holds_nothing(data: &Json) -> bool {
    data.is_null() || data.as_object().is_some_and(|fields| fields.values().all(holds_nothing))
}
