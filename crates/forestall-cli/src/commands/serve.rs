//! `forestall serve`: the HTTP service.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use forestall_core::StatusGate;
use forestall_runtime::{Watched, start_upkeep};
use forestall_server::Origin;
use forestall_server::api::{self, Settings, Tokens};
use forestall_server::telemetry::Telemetry;
use forestall_store::new_secret;

use crate::exit::Exit;
use crate::flags::{Live, LiveFlags, RetainFlag, ThresholdFlag};
use crate::logging::LogFlags;
use crate::terminal;

#[derive(Debug, Args)]
pub(crate) struct Serve {
    #[command(flatten)]
    live: LiveFlags,
    #[command(flatten)]
    retain: RetainFlag,
    #[command(flatten)]
    log: LogFlags,
    /// The address to serve on. Any but loopback needs an agent's token
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8471")]
    listen: String,
    /// The token that asks for decisions and reports results
    #[arg(long, value_name = "TOKEN", env = "FORESTALL_AGENT_TOKEN", hide_env_values = true)]
    agent_token: Option<String>,
    /// The token that also reads the log and reviews [default: a new one, printed at start]
    #[arg(long, value_name = "TOKEN", env = "FORESTALL_OPERATOR_TOKEN", hide_env_values = true)]
    operator_token: Option<String>,
    /// The registry of the status gate, in place of the policy's `status.registry.file`
    #[arg(long, value_name = "FILE")]
    registry: Option<PathBuf>,
    /// A web origin that may call the service, besides loopback ones
    #[arg(long, value_name = "ORIGIN")]
    allow_origin: Vec<Origin>,
    /// Refuse a body that is larger than this
    #[arg(long, value_name = "BYTES", default_value_t = api::DEFAULT_MAX_BODY_BYTES)]
    max_body_bytes: usize,
    /// Refuse a request while this many are in progress
    #[arg(long, value_name = "N", default_value_t = api::DEFAULT_MAX_REQUESTS, value_parser = clap::value_parser!(u16).range(1..))]
    max_requests: u16,
    #[command(flatten)]
    threshold: ThresholdFlag,
}

impl Serve {
    pub(crate) fn run(self) -> Result<Exit> {
        self.log.start();
        let (telemetry, _exporter) = Telemetry::start();
        let Live { gatekeeper, policy, now } = self.live.start()?;
        let file = self.live.policy.policy;
        let registry = self.registry;
        let (gate, files) = StatusGate::if_declared(&file, registry.as_deref())?;
        let gate = Watched::new(gate, files, move || {
            Ok(StatusGate::if_declared(&file, registry.as_deref())?)
        });
        let operator = self.operator_token.clone().unwrap_or_else(new_secret);
        let tokens =
            Tokens::new(self.agent_token.as_deref(), &operator).map_err(anyhow::Error::msg)?;
        if self.operator_token.is_none() {
            // Not through the log, which may be collected elsewhere.
            terminal::complain(format_args!("operator token for this run: {operator}"));
        }
        let settings = Settings {
            listen: self.listen,
            tokens,
            origins: self.allow_origin,
            now,
            max_body_bytes: self.max_body_bytes,
            max_requests: self.max_requests,
            threshold: self.threshold.threshold,
            telemetry,
        };
        tokio::runtime::Runtime::new()?.block_on(async {
            start_upkeep(gatekeeper.store(), &policy, self.retain.retain);
            api::run(gatekeeper, policy, gate, settings).await
        })?;
        Ok(Exit::Clean)
    }
}
