//! `http:` lookups.

use forestall::internal::{Answer, HttpSource, expand_variables, json_mistake, parse_result};
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Response, StatusCode};
use serde_json::Value as Json;

use super::{Asked, MAX_BYTES, plain, too_large, variable};
use crate::cause::root_cause;

pub(super) async fn fetch(client: &Client, source: &HttpSource, asked: Asked<'_>) -> Answer {
    let url = source.url_with(&variable, &|name| match asked.argument(name)? {
        Json::Null | Json::Array(_) | Json::Object(_) => {
            Err(format!("`{name}` must be a string, a number or a boolean"))
        }
        scalar => Ok(plain(&scalar)),
    })?;
    let response = client.get(url).headers(headers(source)?).send().await.map_err(failed)?;
    let status = response.status();
    if status == StatusCode::NOT_FOUND {
        return Ok(Json::Null);
    }
    if status.is_redirection() {
        return Err(format!("the server answered {status}, and redirects are not followed"));
    }
    let content_type = response.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let claims_json = content_type.is_some_and(|name| name.contains("json"));
    let body = body(response).await?;
    let text = body.trim_start_matches('\u{feff}').trim();
    if !status.is_success() {
        // `not_found` sees the body. The error does not, as it may repeat the credentials.
        let answered = format!("the server answered {status}");
        return asked.fact_from(Err(format!("{answered}: {text}"))).map_err(|_| answered);
    }
    let result = if claims_json && !text.is_empty() {
        serde_json::from_str(text)
            .map_err(|why| format!("the answer is invalid JSON: {}", json_mistake(&why)))?
    } else {
        parse_result(text)
    };
    asked.fact_from(Ok(result))
}

fn headers(source: &HttpSource) -> Result<HeaderMap, String> {
    let accept = HeaderValue::from_static("application/json, */*;q=0.5");
    let mut headers = HeaderMap::from_iter([(ACCEPT, accept)]);
    for (name, value) in &source.headers {
        let invalid = || format!("the header `{name}` has a character that HTTP does not allow");
        let mut value =
            HeaderValue::try_from(expand_variables(value, &variable)?).map_err(|_| invalid())?;
        value.set_sensitive(true);
        headers.insert(HeaderName::try_from(name).map_err(|_| invalid())?, value);
    }
    Ok(headers)
}

async fn body(mut response: Response) -> Result<String, String> {
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(failed)? {
        if bytes.len() + chunk.len() > MAX_BYTES {
            return Err(too_large());
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn failed(error: reqwest::Error) -> String {
    format!("the request failed: {}", root_cause(&error.without_url()))
}
