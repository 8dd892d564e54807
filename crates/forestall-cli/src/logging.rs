//! The log of a command that keeps running. It goes to standard error, since standard output may
//! carry a protocol.

use std::io::{IsTerminal, stderr};

use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

pub(crate) fn start() {
    let level = std::env::var("FORESTALL_LOG").ok().and_then(|level| level.parse().ok());
    let ours = Targets::new().with_target("forestall", level.unwrap_or(LevelFilter::INFO));
    let lines =
        tracing_subscriber::fmt::layer().with_writer(stderr).with_ansi(stderr().is_terminal());
    tracing_subscriber::registry().with(lines.with_target(false).with_filter(ours)).init();
}
