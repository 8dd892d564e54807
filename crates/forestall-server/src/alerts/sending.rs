//! Sending what is in the queue, and trying again.

use std::time::Duration;

use forestall_net::root_cause;
use forestall_store::{Delivery, Store, StoreError};
use reqwest::header::RETRY_AFTER;
use reqwest::{Client, RequestBuilder};

use super::Destination;

pub(super) const TIMEOUT: Duration = Duration::from_secs(15);
/// After this long, a replica that was sending is taken for dead.
const CLAIM: Duration = Duration::from_secs(20);
/// The alerts of one kind that come within this long of a message go out together.
const GROUPING: Duration = Duration::from_secs(10);
/// Slack takes a message a second.
const FIRST_WAIT: Duration = Duration::from_secs(1);
/// A held call lapses, so a receiver that is back must not wait long for it.
const LONGEST_WAIT: Duration = Duration::from_mins(1);
const LONGEST_ASKED_WAIT: Duration = Duration::from_mins(15);
const GIVE_UP_AFTER_HOURS: i64 = 24;

pub(super) struct Sender {
    pub(super) store: Store,
    pub(super) destination: Destination,
    pub(super) client: Client,
    /// The page's address, with its last slash.
    pub(super) page: String,
}

struct Failure {
    why: String,
    /// What the receiver has asked for.
    wait: Option<Duration>,
}

impl Sender {
    pub(super) async fn send_what_is_due(&self) -> Result<(), StoreError> {
        let Self { store, destination, client, page } = self;
        let size = destination.group_size();
        let Some(delivery) = store.claim_delivery(&destination.id(), size, CLAIM).await? else {
            return Ok(());
        };
        let Some(request) = destination.request(client, &delivery, page) else { return Ok(()) };
        let has_more = delivery.alerts.len() >= size as usize;
        match send(request).await {
            Ok(()) => {
                store.end_delivery(&delivery, if has_more { FIRST_WAIT } else { GROUPING }).await
            }
            Err(failure) => self.put_off(&delivery, failure).await,
        }
    }

    async fn put_off(
        &self,
        delivery: &Delivery,
        Failure { why, wait }: Failure,
    ) -> Result<(), StoreError> {
        let Delivery { kind, attempts, raised_at, .. } = delivery;
        let to = self.destination.name();
        if self.store.now().duration_since(*raised_at).as_hours() >= GIVE_UP_AFTER_HOURS {
            tracing::error!(
                to,
                kind,
                alerts = delivery.alerts.len(),
                "alerts were given up: {why}"
            );
            return self.store.end_delivery(delivery, FIRST_WAIT).await;
        }
        tracing::warn!(
            to,
            kind,
            attempts,
            "an alert was not delivered, and will be sent again: {why}"
        );
        let doubled = LONGEST_WAIT.min(FIRST_WAIT * (1 << (attempts - 1).clamp(0, 16)));
        let asked = wait.unwrap_or_default().min(LONGEST_ASKED_WAIT);
        self.store.retry_delivery(delivery, doubled.max(asked)).await
    }
}

async fn send(request: RequestBuilder) -> Result<(), Failure> {
    let unanswered =
        |why: reqwest::Error| Failure { why: root_cause(&why.without_url()), wait: None };
    let answer = request.send().await.map_err(unanswered)?;
    if answer.status().is_success() {
        return Ok(());
    }
    let seconds = answer.headers().get(RETRY_AFTER).and_then(|it| it.to_str().ok()?.parse().ok());
    let why = format!("the receiver answered {}", answer.status());
    Err(Failure { why, wait: seconds.map(Duration::from_secs) })
}
