//! Sends spans in batches from a thread of its own. A slow collector costs spans, never time.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use forestall_net::{root_cause, tls};
use reqwest::Client;
use reqwest::header::CONTENT_TYPE;
use tokio::sync::mpsc;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::destination::Destination;
use super::otlp::{self, Span};

const MAX_QUEUED: usize = 8192;
const MAX_BATCH: usize = 512;
/// How long a batch that is not full waits for more spans.
const BATCH_DELAY: Duration = Duration::from_millis(500);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
const FLUSH_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Debug)]
pub(super) struct Queue {
    spans: mpsc::Sender<Span>,
    dropped: Arc<AtomicU64>,
}

impl Queue {
    pub(super) fn push(&self, span: Span) {
        if self.spans.try_send(span).is_err() {
            self.dropped.fetch_add(1, Ordering::Relaxed);
        }
    }
}

/// Dropping it sends the spans that are still queued.
#[derive(Debug)]
pub struct Exporter {
    stopping: CancellationToken,
    thread: Option<JoinHandle<()>>,
}

impl Exporter {
    pub(super) fn start(destination: Destination) -> Result<(Queue, Self), String> {
        let client = tls::client_builder().timeout(REQUEST_TIMEOUT).build();
        let client = client.map_err(|why| root_cause(&why))?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|why| why.to_string())?;
        let (sender, spans) = mpsc::channel(MAX_QUEUED);
        let queue = Queue { spans: sender, dropped: Arc::default() };
        let (dropped, stopping) = (Arc::clone(&queue.dropped), CancellationToken::new());
        let worker = Worker { client, destination, dropped, stopping: stopping.clone() };
        let thread = thread::spawn(move || {
            runtime.block_on(worker.run(spans));
            // A name that is still being resolved must not hold up the exit.
            runtime.shutdown_background();
        });
        Ok((queue, Self { stopping, thread: Some(thread) }))
    }
}

impl Drop for Exporter {
    fn drop(&mut self) {
        self.stopping.cancel();
        drop(self.thread.take().map(JoinHandle::join));
    }
}

struct Worker {
    client: Client,
    destination: Destination,
    dropped: Arc<AtomicU64>,
    stopping: CancellationToken,
}

impl Worker {
    async fn run(&self, spans: mpsc::Receiver<Span>) {
        let deadline = async {
            self.stopping.cancelled().await;
            sleep(FLUSH_TIMEOUT).await;
        };
        tokio::select! {
            () = self.export_all(spans) => {}
            () = deadline => tracing::warn!("the last spans were lost: the collector is too slow"),
        }
    }

    async fn export_all(&self, mut spans: mpsc::Receiver<Span>) {
        let mut is_failing = false;
        while let Some(batch) = self.next_batch(&mut spans).await {
            let sent = self.send(batch).await;
            match &sent {
                Err(why) if !is_failing => tracing::warn!("spans are being lost: {why}"),
                Ok(()) if is_failing => tracing::info!("the collector takes spans again"),
                _ => {}
            }
            is_failing = sent.is_err();
            if let count @ 1.. = self.dropped.swap(0, Ordering::Relaxed) {
                tracing::warn!(count, "spans were lost: their queue was full");
            }
        }
    }

    /// `None` once the exporter is stopping and the queue is empty.
    async fn next_batch(&self, spans: &mut mpsc::Receiver<Span>) -> Option<Vec<Span>> {
        let first = self.stopping.run_until_cancelled(spans.recv()).await.flatten();
        let first = first.or_else(|| spans.try_recv().ok())?;
        if spans.len() < MAX_BATCH {
            self.stopping.run_until_cancelled(sleep(BATCH_DELAY)).await;
        }
        let rest = std::iter::from_fn(|| spans.try_recv().ok());
        Some([first].into_iter().chain(rest).take(MAX_BATCH).collect())
    }

    async fn send(&self, batch: Vec<Span>) -> Result<(), String> {
        let Destination { url, headers, resource } = &self.destination;
        let request = self.client.post(url.clone()).headers(headers.clone());
        let request = request.header(CONTENT_TYPE, "application/x-protobuf");
        let response = request.body(otlp::encode(resource.clone(), batch)).send().await;
        let status = response.map_err(|why| root_cause(&why.without_url()))?.status();
        status.is_success().then_some(()).ok_or_else(|| format!("the collector answered {status}"))
    }
}
