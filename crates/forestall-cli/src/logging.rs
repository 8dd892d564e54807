//! The log of a command that keeps running. It goes to standard error, since standard output may
//! carry a protocol.

use std::io::{IsTerminal, stderr};

use clap::{Args, ValueEnum};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

#[derive(Clone, Copy, Debug, Args)]
pub(crate) struct LogFlags {
    /// How to write the log on standard error
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    log_format: LogFormat,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

impl LogFlags {
    pub(crate) fn start(self) {
        let level = std::env::var("FORESTALL_LOG").ok().and_then(|level| level.parse().ok());
        let level = level.unwrap_or(LevelFilter::INFO);
        let targets = Targets::new()
            .with_target("forestall", level)
            // Only the library knows when its queue of spans overflows.
            .with_target("opentelemetry_sdk", level.min(LevelFilter::WARN));
        let lines = tracing_subscriber::fmt::layer().with_writer(stderr).with_target(false);
        let lines = match self.log_format {
            LogFormat::Text => lines.with_ansi(stderr().is_terminal()).boxed(),
            LogFormat::Json => lines.json().flatten_event(true).boxed(),
        };
        tracing_subscriber::registry().with(lines.with_filter(targets)).init();
    }
}
