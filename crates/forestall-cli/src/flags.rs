//! Flags that mean the same wherever they appear.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use clap::Args;
use clap::builder::{StringValueParser, TypedValueParser};
use forestall_core::diagnostic::Source;
use forestall_core::{LoadError, Policy, StatusGate, Timestamp};
use forestall_runtime::{Gatekeeper, LoadedPolicy, Watched};
use forestall_store::Store;
use forestall_traces::input::Input;
use serde_json::Value as Json;

#[derive(Clone, Debug, Args)]
pub(crate) struct PolicyFlags {
    /// The policy file
    pub(crate) policy: PathBuf,
    /// Run only these gates
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = list_item())]
    pub(crate) only: Vec<String>,
    /// Leave these gates out
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = list_item())]
    pub(crate) without: Vec<String>,
}

impl PolicyFlags {
    pub(crate) fn load(&self) -> Result<Policy> {
        let mut policy = Policy::load(&self.policy)?;
        policy.select(&self.only, &self.without)?;
        Ok(policy)
    }
}

/// A space after a comma is no part of the next name.
pub(crate) fn list_item() -> impl TypedValueParser<Value = String> {
    StringValueParser::new().map(|item| item.trim().to_owned())
}

#[derive(Clone, Debug, Args)]
pub(crate) struct SourceFlag {
    /// A document that rules cite, in place of the policy's `source`. Repeat it for several
    #[arg(long, value_name = "FILE")]
    source: Vec<PathBuf>,
}

impl SourceFlag {
    pub(crate) fn read(&self) -> Result<Vec<Source>, LoadError> {
        self.source.iter().map(|path| Ok(Source::read(path)?)).collect()
    }
}

#[derive(Clone, Debug, Args)]
pub(crate) struct SkipFlag {
    /// Leave out these benchmark tasks
    #[arg(long, value_name = "2,7", value_delimiter = ',', value_parser = list_item())]
    pub(crate) skip_tasks: Vec<String>,
}

#[derive(Clone, Debug, Args)]
pub(crate) struct StateFlags {
    /// A snapshot in JSON, YAML or TOML that answers the lookups' `snapshot` paths
    #[arg(long, value_name = "FILE")]
    pub(crate) state: Option<PathBuf>,
    /// The time that rules see as `now`, such as 2024-05-15T15:00:00
    #[arg(long, value_name = "TIME")]
    pub(crate) now: Option<String>,
}

impl StateFlags {
    pub(crate) fn state(&self) -> Result<Option<Json>> {
        self.state.as_deref().map(read_state).transpose()
    }

    /// A time without an offset is in the policy's zone.
    pub(crate) fn now(&self, policy: &Policy) -> Result<Option<Timestamp>> {
        let parse = |text| policy.parse_time(text).map_err(|why| anyhow!("`--now`: {why}"));
        self.now.as_deref().map(parse).transpose()
    }
}

#[derive(Clone, Debug, Args)]
pub(crate) struct RegistryFlags {
    /// The registry of agents, as JSON or YAML
    #[arg(long, value_name = "FILE", required_unless_present = "config")]
    registry: Option<PathBuf>,
    /// The status gate's settings, or a policy that holds them under `status`
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The time against which allowances are checked
    #[arg(long, value_name = "TIME")]
    now: Option<String>,
}

impl RegistryFlags {
    pub(crate) fn load(&self) -> Result<StatusGate> {
        Ok(StatusGate::load(self.registry.as_deref(), self.config.as_deref())?)
    }

    pub(crate) fn now(&self, gate: &StatusGate) -> Result<Timestamp> {
        let parse = |text| gate.parse_time(text).map_err(|why| anyhow!("`--now`: {why}"));
        self.now.as_deref().map_or_else(|| Ok(Timestamp::now()), parse)
    }
}

#[derive(Clone, Debug, Args)]
pub(crate) struct StoreFlags {
    /// The decision store [default: one file in the user's state directory]
    #[arg(long, value_name = "PATH_OR_URL", env = "FORESTALL_STORE", hide_env_values = true)]
    pub(crate) store: Option<String>,
}

impl StoreFlags {
    pub(crate) fn open(&self) -> Result<Store> {
        Ok(Store::at(self.store.as_deref())?)
    }

    /// For commands that only read.
    pub(crate) fn existing(&self) -> Result<Store> {
        Ok(Store::existing(self.store.as_deref())?)
    }
}

#[derive(Clone, Copy, Debug, Args)]
pub(crate) struct RetainFlag {
    /// Keep pruning what is older than this, such as 30d [default: keep everything]
    #[arg(long, value_name = "AGE", env = "FORESTALL_RETAIN", value_parser = retention_period)]
    pub(crate) retain: Option<Duration>,
}

fn retention_period(text: &str) -> Result<Duration> {
    let period = forestall_expr::parse_duration(text).ok().and_then(|it| it.try_into().ok());
    let period = period.filter(|period| *period >= Duration::from_secs(1));
    period.context("expected an age of a second or more, such as `12h` or `30d`")
}

#[derive(Clone, Copy, Debug, Args)]
pub(crate) struct ThresholdFlag {
    /// The precision that a gate must be shown to have
    #[arg(long, value_name = "FRACTION", default_value_t = forestall_audit::advice::DEFAULT_THRESHOLD, value_parser = fraction)]
    pub(crate) threshold: f64,
}

fn fraction(text: &str) -> Result<f64> {
    let inside = text.parse().ok().filter(|share| *share > 0.0 && *share < 1.0);
    inside.context("expected a fraction above 0 and below 1, such as 0.9")
}

/// The flags of a command that gates live calls.
#[derive(Clone, Debug, Args)]
pub(crate) struct LiveFlags {
    #[command(flatten)]
    pub(crate) policy: PolicyFlags,
    #[command(flatten)]
    state: StateFlags,
    #[command(flatten)]
    store: StoreFlags,
}

impl LiveFlags {
    pub(crate) fn start(&self) -> Result<Live> {
        let flags = self.policy.clone();
        let policy = flags.load()?;
        let now = self.state.now(&policy)?;
        let files = policy.files();
        let policy = Watched::new(LoadedPolicy::new(policy), files, move || {
            let policy = flags.load()?;
            let files = policy.files();
            Ok((LoadedPolicy::new(policy), files))
        });
        let gatekeeper = Gatekeeper::new(self.store.open()?).with_state(self.state.state()?);
        Ok(Live { gatekeeper, policy, now })
    }
}

pub(crate) struct Live {
    pub(crate) gatekeeper: Gatekeeper,
    /// It follows edits to its file.
    pub(crate) policy: Watched<LoadedPolicy>,
    /// The time that `--now` fixes.
    pub(crate) now: Option<Timestamp>,
}

pub(crate) fn read_state(path: &Path) -> Result<Json> {
    Ok(Input::named(path).state()?)
}

pub(crate) fn read_json(path: &Path) -> Result<Json> {
    Ok(Input::named(path).json()?)
}

/// Writes a file that a flag names, in place of any that is there.
pub(crate) fn write(path: &Path, content: &impl ToString) -> Result<()> {
    std::fs::write(path, content.to_string())
        .with_context(|| format!("cannot write `{}`", path.display()))
}
