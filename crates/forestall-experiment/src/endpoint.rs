//! An endpoint that speaks OpenAI's Chat Completions API.

use std::time::Duration;

use forestall_core::json::json_mistake;
use forestall_expr::shorten;
use forestall_net::http::{client_builder, read_body};
use forestall_net::root_cause;
pub use reqwest::Url;
use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, Response};
use serde::Deserialize;
use serde_json::Value as Json;

use crate::chat::Reply;
use crate::error::TrialError;

/// Not `OPENAI_API_KEY`, which would then go to whichever endpoint is tried.
pub const KEY_VARIABLE: &str = "FORESTALL_MODEL_KEY";

const MAX_ANSWER_BYTES: usize = 16 << 20;
/// The waits before each further try at an endpoint that is busy.
const PAUSES: [Duration; 3] =
    [Duration::from_secs(1), Duration::from_secs(5), Duration::from_secs(25)];

pub struct Endpoint {
    client: Client,
    url: Url,
    key: Option<String>,
}

#[derive(Deserialize)]
struct Completion {
    choices: Vec<Choice>,
}

#[derive(Deserialize)]
struct Choice {
    message: Reply,
    finish_reason: Option<String>,
}

impl Endpoint {
    /// `url` may be the base, such as `http://localhost:8080/v1`, or the route itself.
    pub fn new(mut url: Url, timeout: Duration) -> Result<Self, TrialError> {
        let base = url.path().trim_end_matches('/').trim_end_matches("/chat/completions");
        url.set_path(&format!("{base}/chat/completions"));
        let client = client_builder(&url).timeout(timeout).build();
        let key = std::env::var(KEY_VARIABLE).ok().map(|key| key.trim().to_owned());
        Ok(Self { client: client.map_err(unreachable)?, url, key: key.filter(|it| !it.is_empty()) })
    }

    pub(crate) async fn complete(&self, request: &Json) -> Result<Reply, TrialError> {
        for pause in PAUSES {
            match self.send(request).await {
                Err(TrialError::Refused { status: 408 | 429 | 502..=504 | 529, .. }) => {
                    tokio::time::sleep(pause).await;
                }
                outcome => return outcome,
            }
        }
        self.send(request).await
    }

    async fn send(&self, request: &Json) -> Result<Reply, TrialError> {
        let post = self.client.post(self.url.clone()).header(CONTENT_TYPE, "application/json");
        let post = self.key.iter().fold(post, reqwest::RequestBuilder::bearer_auth);
        let response = post.body(request.to_string()).send().await.map_err(unreachable)?;
        let status = response.status();
        let body = body(response).await?;
        if !status.is_success() {
            let body = self.without_key(&String::from_utf8_lossy(&body));
            return Err(TrialError::Refused { status: status.as_u16(), body });
        }
        let completion: Completion = serde_json::from_slice(&body)
            .map_err(|why| TrialError::Unreadable(self.without_key(&json_mistake(&why))))?;
        let first = completion.choices.into_iter().next();
        let Choice { message, finish_reason } =
            first.ok_or_else(|| TrialError::Unreadable("it has no choices".to_owned()))?;
        Ok(Reply { is_cut_off: finish_reason.as_deref() == Some("length"), ..message })
    }

    /// An error may quote the request's headers.
    fn without_key(&self, text: &str) -> String {
        let text = self.key.iter().fold(text.to_owned(), |text, key| text.replace(key, "[key]"));
        shorten(text.trim(), 300).into_owned()
    }
}

async fn body(mut response: Response) -> Result<Vec<u8>, TrialError> {
    let (bytes, is_whole) =
        read_body(&mut response, MAX_ANSWER_BYTES).await.map_err(unreachable)?;
    let too_large = || format!("it passes the limit of {} MiB", MAX_ANSWER_BYTES >> 20);
    if is_whole { Ok(bytes) } else { Err(TrialError::Unreadable(too_large())) }
}

/// Leaves out the URL, which may hold a secret.
fn unreachable(failure: reqwest::Error) -> TrialError {
    TrialError::Unreachable(root_cause(&failure.without_url()))
}
