//! The metrics over HTTP.

use std::io;
use std::sync::Arc;

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};

use super::Telemetry;
use crate::origins::OriginCheck;
use crate::serving;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

impl Telemetry {
    pub(crate) fn scrape(&self) -> Response {
        let page = self.metrics.to_text().map_err(|_| StatusCode::INTERNAL_SERVER_ERROR);
        page.map(|page| ([(CONTENT_TYPE, OPEN_METRICS)], page)).into_response()
    }

    /// Serves `/metrics` alone, in the background, for as long as the runtime lasts.
    pub async fn serve_metrics(self: Arc<Self>, address: &str) -> io::Result<()> {
        let listener = serving::bind(address).await?;
        let address = listener.local_addr()?;
        let origins = Arc::new(OriginCheck::new(Vec::new(), address.ip()));
        let scrape = async move |headers: HeaderMap| {
            if origins.check(&headers).is_ok() {
                return self.scrape();
            }
            // Not the check's own words: `--allow-origin` does not reach this address.
            (StatusCode::FORBIDDEN, "the `Host` or `Origin` is not a loopback one").into_response()
        };
        let router = Router::new().route("/metrics", axum::routing::get(scrape));
        tokio::spawn(axum::serve(listener, router).into_future());
        tracing::info!("metrics are at http://{address}/metrics");
        Ok(())
    }
}
