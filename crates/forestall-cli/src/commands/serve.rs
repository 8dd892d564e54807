//! `forestall serve`: the HTTP service.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use forestall_core::StatusGate;
use forestall_runtime::{Watched, start_upkeep};
use forestall_server::alerts::Destination;
use forestall_server::api::{self, HeaderName, Settings, Tokens};
use forestall_server::telemetry::Telemetry;
use forestall_server::{Origin, PageUrl};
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
    #[command(flatten)]
    access: AccessFlags,
    #[command(flatten)]
    alerts: AlertFlags,
    /// Where people reach the page, such as through a proxy. Alerts link there
    #[arg(long, value_name = "URL", env = "FORESTALL_PUBLIC_URL")]
    public_url: Option<PageUrl>,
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

#[derive(Debug, Args)]
struct AccessFlags {
    /// The token that asks for decisions and reports results
    #[arg(long, value_name = "TOKEN", env = "FORESTALL_AGENT_TOKEN", hide_env_values = true)]
    agent_token: Option<String>,
    /// The token that also reads the log and reviews [default: a new one, printed at start]
    #[arg(long, value_name = "TOKEN", env = "FORESTALL_OPERATOR_TOKEN", hide_env_values = true)]
    operator_token: Option<String>,
    /// An operator with a name and a token of their own. Repeat it, or use commas
    #[arg(long, value_name = "NAME=TOKEN", env = "FORESTALL_OPERATORS", hide_env_values = true)]
    #[arg(value_delimiter = ',')]
    operator: Vec<String>,
    /// The header in which a sign-in proxy that sends the operator's token names the person
    #[arg(long, value_name = "NAME", requires = "operator_token")]
    operator_header: Option<HeaderName>,
}

#[derive(Debug, Args)]
struct AlertFlags {
    /// Send signed alerts to this URL
    #[arg(long, value_name = "URL", env = "FORESTALL_WEBHOOK_URL", hide_env_values = true)]
    webhook_url: Option<String>,
    /// The secret that signs them
    #[arg(long, value_name = "SECRET", env = "FORESTALL_WEBHOOK_SECRET", hide_env_values = true)]
    webhook_secret: Option<String>,
    /// Send alerts to this incoming webhook of Slack
    #[arg(long, value_name = "URL", env = "FORESTALL_SLACK_URL", hide_env_values = true)]
    slack_url: Option<String>,
}

impl AccessFlags {
    fn tokens(mut self) -> Result<Tokens> {
        self.operator.retain(|entry| !entry.trim().is_empty());
        let made_up = (self.operator_token.is_none() && self.operator.is_empty()).then(new_secret);
        let shared = self.operator_token.as_deref().or(made_up.as_deref());
        let tokens =
            Tokens::new(self.agent_token.as_deref(), shared, &self.operator, self.operator_header)?;
        if let Some(token) = made_up {
            // Not through the log, which may be collected elsewhere.
            terminal::complain(format_args!("operator token for this run: {token}"));
        }
        Ok(tokens)
    }
}

impl AlertFlags {
    fn destinations(self) -> Result<Vec<Destination>> {
        // A deployment often sets a variable that it has no value for.
        let given = |url: Option<String>| url.filter(|url| !url.is_empty());
        let secrets = self.webhook_secret.unwrap_or_default();
        let webhook = given(self.webhook_url).map(|url| Destination::webhook(&url, &secrets));
        let slack = given(self.slack_url).map(|url| Destination::slack(&url));
        Ok(webhook.into_iter().chain(slack).collect::<Result<_, _>>()?)
    }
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
        let settings = Settings {
            listen: self.listen,
            destinations: self.alerts.destinations()?,
            tokens: self.access.tokens()?,
            public_url: self.public_url,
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
