//! Alerts: telling people when to look at the page.
//!
//! They are found by reading the log, so they cover every interface that shares the store, delay no
//! decision, and hold nothing that redaction has kept out.

mod advice;
mod decisions;
mod destination;
mod notice;
mod sending;
mod slack;

use std::io;
use std::time::Duration;

use forestall_net::http::client_builder;
use forestall_net::root_cause;
use forestall_store::{Store, StoreError};

pub use self::destination::{Destination, DestinationError};
use self::sending::Sender;

const LOG_INTERVAL: Duration = Duration::from_secs(1);
const ADVICE_INTERVAL: Duration = Duration::from_secs(10);
const SEND_INTERVAL: Duration = Duration::from_millis(500);

/// Starts the tasks that raise a destination's alerts and send them. They end with the runtime.
pub(crate) fn start(
    store: &Store,
    destination: &Destination,
    page: String,
    threshold: f64,
) -> io::Result<()> {
    let client = client_builder(&destination.url).timeout(sending::TIMEOUT).build();
    let client = client.map_err(|why| io::Error::other(root_cause(&why)))?;
    let sender = Sender { store: store.clone(), destination: destination.clone(), client, page };
    tokio::spawn(async move {
        let Sender { store, destination, .. } = &sender;
        let id = &destination.id();
        tokio::join!(
            repeat(LOG_INTERVAL, || decisions::watch(store, id)),
            repeat(ADVICE_INTERVAL, || advice::watch(store, id, threshold)),
            repeat(SEND_INTERVAL, || sender.send_what_is_due()),
        )
    });
    Ok(())
}

async fn repeat<F: Future<Output = Result<(), StoreError>>>(pause: Duration, work: impl Fn() -> F) {
    let mut is_failing = false;
    loop {
        match work().await {
            // In a conflict, another replica has done the work.
            Ok(()) | Err(StoreError::Conflict) => is_failing = false,
            Err(_) if is_failing => {}
            Err(failure) => {
                tracing::warn!("alerts wait for the store: {failure}");
                is_failing = true;
            }
        }
        tokio::time::sleep(pause).await;
    }
}
