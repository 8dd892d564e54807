//! What every HTTP client of ours does alike.

use reqwest::{ClientBuilder, Response, Url};

use crate::{is_loopback, tls};

/// The start of a client for `url`, or for others that are just as local. It follows no redirect,
/// so that credentials reach only the address that was configured, or the user's `HTTP_PROXY`. That
/// is on another machine, where a loopback address would mean something else.
pub fn client_builder(url: &Url) -> ClientBuilder {
    let builder = reqwest::Client::builder()
        .tls_backend_preconfigured(tls::https_config())
        .redirect(reqwest::redirect::Policy::none())
        .user_agent(concat!("forestall/", env!("CARGO_PKG_VERSION")));
    if is_loopback(url) { builder.no_proxy() } else { builder }
}

/// The body, and whether that is all of it: reading stops past `limit` bytes.
pub async fn read_body(response: &mut Response, limit: usize) -> reqwest::Result<(Vec<u8>, bool)> {
    let mut bytes = Vec::new();
    while bytes.len() <= limit {
        let Some(chunk) = response.chunk().await? else { return Ok((bytes, true)) };
        bytes.extend_from_slice(&chunk);
    }
    Ok((bytes, false))
}
