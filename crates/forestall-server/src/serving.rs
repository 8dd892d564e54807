//! Listening for HTTP until the process is asked to stop.

use std::io;
use std::time::Duration;

use axum::Router;
use axum::middleware::map_request;
use axum::serve::ListenerExt;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use crate::{request_body, shutdown};

/// How long open requests get at shutdown. An event stream would never end by itself.
const GRACE: Duration = Duration::from_secs(5);
const EXAMPLE_PORT: u16 = 8471;

pub(crate) async fn bind(address: &str) -> io::Result<TcpListener> {
    TcpListener::bind(address).await.map_err(|why| {
        let why = if why.kind() == io::ErrorKind::InvalidInput {
            let port: u16 = address.parse().unwrap_or(EXAMPLE_PORT);
            format!("give a host and a port, such as `127.0.0.1:{port}`")
        } else {
            why.to_string()
        };
        io::Error::other(format!("cannot listen on `{address}`: {why}"))
    })
}

/// Logs the address, with `path`, once requests and signals are both taken.
pub(crate) async fn serve(listener: TcpListener, path: &str, router: Router) -> io::Result<()> {
    let stop = shutdown::requested()?;
    let stopping = CancellationToken::new();
    tracing::info!("listening on http://{}{path}", listener.local_addr()?);
    // Without this, a small event waits for the acknowledgement of the one before it.
    let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
    let router = router.layer(map_request(request_body::linger));
    let serving =
        axum::serve(listener, router).with_graceful_shutdown(stopping.clone().cancelled_owned());
    let deadline = async {
        stop.await;
        stopping.cancel();
        tokio::time::sleep(GRACE).await;
    };
    tokio::select! {
        served = serving => served,
        () = deadline => Ok(()),
    }
}
