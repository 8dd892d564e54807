//! Sending a hook's decisions to a team's `forestall serve`.
//!
//! The local store is the queue, so the server being down delays nothing and loses nothing.

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;
use std::{env, fs, io};

use forestall_core::policy::fingerprint;
use forestall_core::record::{Entry, Record};
use forestall_core::server::Server;
use forestall_net::http::client_builder;
use forestall_net::root_cause;
use forestall_store::files::{replace, state_folder};
use forestall_store::{Filter, Store, StoreError};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, StatusCode, Url};
use serde_json::json;

/// The agent waits meanwhile. What is left goes with its next event.
const TIME_TO_SEND: Duration = Duration::from_secs(2);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_mins(1);
const PAGE: u32 = 100;
/// Before the call id of the first decision, until that has been sent.
const UNSENT: &str = "unsent ";
const TOKEN_VARIABLE: &str = "FORESTALL_AGENT_TOKEN";

/// The address of a team's service. It is written to settings, so it holds no secret.
#[derive(Clone, Debug)]
pub struct Team(Url);

impl FromStr for Team {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let url = Url::parse(text).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let url = url.ok_or("write the service's address as `https://HOST`")?;
        if url.password().is_some() || !url.username().is_empty() || url.query().is_some() {
            return Err("give the token in `FORESTALL_AGENT_TOKEN`, and not in the address");
        }
        Ok(Self(url))
    }
}

impl Team {
    pub(super) fn address(&self) -> &str {
        self.0.as_str().trim_end_matches('/')
    }
}

#[derive(Debug, thiserror::Error)]
pub(super) enum SendError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    File(#[from] io::Error),
    #[error("{}", root_cause(.0))]
    Http(#[from] reqwest::Error),
    #[error("it wants the agent's token in `{TOKEN_VARIABLE}`")]
    Token,
    #[error("it answered {0}")]
    Status(StatusCode),
    #[error("it gave no answer in time")]
    Late,
}

/// The decisions of one hook that one team has yet to get.
pub(super) struct Outbox<'a> {
    pub(super) team: &'a Team,
    pub(super) store: &'a Store,
    pub(super) hook: Option<&'a Server>,
    pub(super) session: Option<&'a str>,
}

impl Outbox<'_> {
    pub(super) async fn send(&self) -> Result<(), SendError> {
        let name = format!("{} {}", self.team.address(), self.hook.map_or("", Server::as_str));
        let folder = state_folder().ok_or_else(|| io::Error::other("there is no home folder"))?;
        // It holds the call id of the last decision that was dealt with.
        let mark = folder.join("sent").join(fingerprint(&name));
        let Some(after) = self.last_sent(&mark).await? else { return Ok(()) };
        if has_just_failed(&mark) {
            return Ok(());
        }
        let mut sent = 0;
        let outcome = tokio::time::timeout(TIME_TO_SEND, self.send_after(after, &mark, &mut sent));
        let outcome = outcome.await.unwrap_or(if sent > 0 { Ok(()) } else { Err(SendError::Late) });
        if outcome.is_err() {
            replace(&failure_file(&mark), "")?;
        }
        outcome
    }

    /// Sending begins with the session in which it is first asked for.
    async fn last_sent(&self, mark: &Path) -> Result<Option<i64>, SendError> {
        let marked = fs::read_to_string(mark).unwrap_or_default();
        let unsent = marked.strip_prefix(UNSENT);
        if let Some(record) = self.store.decision_on(unsent.unwrap_or(&marked)).await? {
            return Ok(Some(record.id - i64::from(unsent.is_some())));
        }
        let session = Some(self.session.unwrap_or_default().to_owned());
        let first = self.store.oldest(&Filter { session, ..Filter::default() }, 1).await?.pop();
        first
            .iter()
            .try_for_each(|record| replace(mark, &format!("{UNSENT}{}", record.call_id)))?;
        Ok(first.map(|record| record.id - 1))
    }

    async fn send_after(&self, after: i64, mark: &Path, sent: &mut usize) -> Result<(), SendError> {
        let mut filter = Filter { after_id: Some(after), ..Filter::default() };
        let mut client = None;
        loop {
            let page = self.store.oldest(&filter, PAGE).await?;
            let Some(last) = page.last() else { return Ok(()) };
            for record in page.iter().filter(|record| self.is_ours(record)) {
                let client = match &client {
                    Some(client) => client,
                    None => client.insert(client_builder(&self.team.0).build()?),
                };
                self.post(client, record).await?;
                replace(mark, &record.call_id)?;
                *sent += 1;
            }
            replace(mark, &last.call_id)?;
            filter.after_id = Some(last.id);
        }
    }

    /// The store also holds the decisions of the user's other projects.
    fn is_ours(&self, record: &Record) -> bool {
        match &record.entry {
            Entry::Tool(entry) => entry.server.as_ref() == self.hook,
            Entry::Status(_) => record.session.as_deref() == self.session,
        }
    }

    async fn post(&self, client: &Client, record: &Record) -> Result<(), SendError> {
        let Record { call_id, at, session, entry, .. } = record;
        let policy = self.store.policy_text(entry.policy_version().unwrap_or_default()).await?;
        let policy = policy.unwrap_or_default();
        let body = json!({"call_id": call_id, "at": at, "session": session, "entry": entry, "policy": policy});
        let url = format!("{}/v1/imports", self.team.address());
        let request =
            client.post(url).header(CONTENT_TYPE, "application/json").body(body.to_string());
        let request = env::var(TOKEN_VARIABLE)
            .into_iter()
            .fold(request, reqwest::RequestBuilder::bearer_auth);
        match request.send().await?.status() {
            // One that the service will never take must not hold up the rest.
            StatusCode::OK | StatusCode::PAYLOAD_TOO_LARGE | StatusCode::UNPROCESSABLE_ENTITY => {
                Ok(())
            }
            StatusCode::UNAUTHORIZED => Err(SendError::Token),
            other => Err(SendError::Status(other)),
        }
    }
}

fn failure_file(mark: &Path) -> PathBuf {
    mark.with_extension("failed")
}

fn has_just_failed(mark: &Path) -> bool {
    let failed = fs::metadata(failure_file(mark)).and_then(|file| file.modified());
    failed.is_ok_and(|at| at.elapsed().is_ok_and(|since| since < PAUSE_AFTER_FAILURE))
}
