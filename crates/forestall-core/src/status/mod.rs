//! The gate on the routing boundary: a status must be one that the registry routes.

mod decision;
mod in_text;
pub mod ralph;
pub mod registry;
mod run;
pub mod settings;
mod teaching;
pub mod wildcard;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use forestall_expr::{near_miss, shorten};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::Value as Json;

pub use self::decision::{Reason, StatusDecision};
use self::registry::Registry;
pub use self::run::{Route, Routed, Run};
use self::settings::{Allowance, StatusSettings};
use crate::diagnostic::{LoadError, Source};
use crate::document::{Document, Place};
use crate::policy::file::Messages;
use crate::policy::{Policy, fingerprint};
use crate::rejection_cap::DEFAULT_MAX_REJECTIONS;
use crate::verdict::{Mode, Verdict};

/// The name under which the status gate's decisions are logged.
pub const STATUS_GATE: &str = "status";

/// Checks agents' statuses against a registry. Load it once; it is `Send` and `Sync`.
#[derive(Clone, Debug)]
pub struct StatusGate {
    registry: Arc<Registry>,
    settings: StatusSettings,
    /// The file that holds the settings, and whether it is a policy.
    config: Arc<Document>,
    in_policy: bool,
    mode: Mode,
    max_rejections: u32,
    messages: Messages,
    zone: TimeZone,
}

impl StatusGate {
    /// Loads a registry with the default settings.
    pub fn from_registry(registry: impl AsRef<Path>) -> Result<Self, LoadError> {
        Self::load(Some(registry.as_ref()), None)
    }

    /// Loads a configuration, which may be a policy with a `status` key, and its registry.
    /// `registry` takes the place of the configuration's `registry.file`.
    pub fn load(registry: Option<&Path>, config: Option<&Path>) -> Result<Self, LoadError> {
        let config = config.map_or_else(|| Document::parse(Source::new("", "")), Document::read)?;
        let registry = registry.map(Document::read).transpose()?;
        if ["version", "status", "gates"].iter().any(|key| config.root().json.get(key).is_some()) {
            return Self::of_policy(&Policy::from_document(config)?, registry);
        }
        Self::new(Arc::new(config), None, registry)
    }

    /// Loads the registry that a policy's `status` key names.
    pub fn from_policy(policy: &Policy) -> Result<Self, LoadError> {
        Self::of_policy(policy, None)
    }

    fn of_policy(policy: &Policy, registry: Option<Document>) -> Result<Self, LoadError> {
        Self::new(Arc::clone(&policy.document), Some(policy), registry)
    }

    fn new(
        config: Arc<Document>,
        policy: Option<&Policy>,
        registry: Option<Document>,
    ) -> Result<Self, LoadError> {
        let place = settings_place(&config, policy.is_some());
        let settings = if let Some(policy) = policy {
            policy.status.clone()
        } else {
            let settings = place.parse()?;
            LoadError::check(StatusSettings::mistakes(place))?;
            settings
        };
        let mut settings = settings.unwrap_or_default();
        settings.apply_preset(place);
        let registry = match (registry, &settings.registry.file) {
            (Some(given), _) => given,
            (None, Some(file)) => Document::read(&config.folder.join(&settings.root).join(file))?,
            (None, None) => {
                let help =
                    "give one with `--registry`, or as `registry.file` in the status settings";
                return Err(place
                    .key_error("no registry is named")
                    .with_help(help.to_owned())
                    .into());
            }
        };
        let registry = Registry::read(registry, &settings.registry)?;
        if settings.failure_event.is_none() && settings.extra_allowed.is_empty() {
            settings.failure_event = registry.ralph.as_ref().and_then(|it| it.cancellation.clone());
        }
        let shared = policy.map(Policy::settings);
        let cap = settings.max_rejections.map(u32::from).or(shared.map(|all| all.max_rejections));
        Ok(Self {
            registry: Arc::new(registry),
            mode: settings.mode.or(shared.map(|all| all.mode)).unwrap_or_default(),
            max_rejections: cap.unwrap_or(DEFAULT_MAX_REJECTIONS),
            messages: shared.map(|all| all.messages).unwrap_or_default(),
            zone: shared.map_or(TimeZone::UTC, |all| all.zone.clone()),
            in_policy: policy.is_some(),
            settings,
            config,
        })
    }

    /// Overrides the configured mode.
    #[must_use]
    pub fn with_mode(self, mode: Mode) -> Self {
        Self { mode, ..self }
    }

    /// The statuses that `agent` may emit, besides skip forms: its own, then the shared terminals.
    /// One with a `*` is a pattern. `None` if the registry does not know the agent.
    pub fn vocabulary(&self, agent: &str) -> Option<Vec<String>> {
        let event_loop = self.registry.ralph.as_ref();
        let Some(first) = self.registry.entries(agent).next() else {
            let is_coordinator = event_loop.is_some() && agent == ralph::COORDINATOR;
            return is_coordinator.then(|| vec!["*".to_owned()]);
        };
        let undeclared = event_loop.into_iter().flat_map(|it| it.undeclared(&self.registry, first));
        let own = self.registry.entries(agent).flat_map(|entry| &entry.publishes);
        let mut all = Vec::new();
        for status in
            own.map(|status| &status.name).chain(undeclared).chain(&self.settings.extra_allowed)
        {
            if !all.contains(status) {
                all.push(status.clone());
            }
        }
        Some(all)
    }

    /// Decides a status without counting it. [`Run::decide`] also applies the cap.
    pub fn decide(&self, agent: &str, status: Option<&str>, now: Timestamp) -> StatusDecision {
        let status = status.filter(|status| !status.is_empty());
        let vocabulary = self.vocabulary(agent);
        let name = shorten(agent, 120);
        let (reason, message) = match (&vocabulary, status) {
            _ if self.is_exempt(agent) => (Reason::ExemptObserver, None),
            (None, _) => {
                let ids = self.registry.agents.iter().map(|known| known.id.name.as_str());
                let hint = near_miss(agent, ids).map(|id| format!(" Did you mean `{id}`?"));
                let message =
                    format!("`{name}` is not in the registry, so its status was not checked.");
                (Reason::UnknownAgent, Some(message + &hint.unwrap_or_default()))
            }
            (_, None) => (Reason::NoStatus, Some(format!("`{name}` emitted no status."))),
            (Some(vocabulary), Some(status)) => {
                let allowed = self.mode == Mode::Off
                    || self.always_allows(vocabulary, status)
                    || self.settings.allowances.iter().any(|allowance| {
                        allowance.agent == agent
                            && allowance.status == status
                            && !self.has_expired(allowance, now)
                    });
                if allowed {
                    (Reason::Allowed, None)
                } else {
                    (Reason::Rejected, Some(self.teach(agent, status, vocabulary)))
                }
            }
        };
        StatusDecision {
            verdict: match (reason, self.mode) {
                (Reason::Rejected, Mode::Warn) => Verdict::Warn,
                (Reason::Rejected, _) => Verdict::Reject,
                _ => Verdict::Allow,
            },
            reason,
            agent: agent.to_owned(),
            status: status.map(str::to_owned),
            allowed: vocabulary.unwrap_or_default(),
            allowed_suffixes: self.settings.allowed_suffixes.clone(),
            message,
            event: None,
            rejections: Vec::new(),
        }
    }

    /// The status in an agent's JSON output. One that is not a string is given as its JSON.
    pub fn status_of(&self, output: &Json) -> Option<String> {
        let status =
            self.settings.status_path.split('.').try_fold(output, |json, key| json.get(key));
        // This is how `ralph emit` writes an event.
        let topic = || output.get("topic").filter(|_| self.registry.ralph.is_some());
        match status.or_else(topic)? {
            Json::Null => None,
            Json::String(status) => Some(status.clone()),
            other => Some(other.to_string()),
        }
    }
}

#[doc(hidden)]
impl StatusGate {
    /// A policy's status gate, if it has one or `registry` is given, and the files that it is from.
    pub fn if_declared(
        policy: &Path,
        registry: Option<&Path>,
    ) -> Result<(Option<Self>, Vec<PathBuf>), LoadError> {
        let has_gate = registry.is_some() || Policy::load(policy)?.has_status_gate();
        let gate = has_gate.then(|| Self::load(registry, Some(policy))).transpose()?;
        let registry = gate.iter().map(|gate| PathBuf::from(&*gate.registry.document.source.name));
        let files = registry.chain([policy.to_owned()]).collect();
        Ok((gate, files))
    }

    /// For a registry that is built into a program.
    pub fn from_registry_text(policy: &Policy, registry: &str) -> Result<Self, LoadError> {
        Self::of_policy(policy, Some(Document::parse(Source::new("registry", registry))?))
    }

    /// For a count that several agents add to, because they cannot be told apart. Each of them gets
    /// its full number of tries.
    #[must_use]
    pub fn shared_by(self, agents: usize) -> Self {
        let retries = self.max_rejections.saturating_sub(1);
        let retries = retries.saturating_mul(u32::try_from(agents).unwrap_or(u32::MAX));
        Self { max_rejections: retries.saturating_add(1), ..self }
    }

    pub fn registry(&self) -> &Registry {
        &self.registry
    }

    pub fn settings(&self) -> &StatusSettings {
        &self.settings
    }

    pub fn mode(&self) -> Mode {
        self.mode
    }

    /// Where the settings are written.
    pub fn settings_place(&self) -> Place<'_> {
        settings_place(&self.config, self.in_policy)
    }

    /// The folder that the settings' globs start from.
    pub fn root(&self) -> PathBuf {
        self.config.folder.join(&self.settings.root)
    }

    /// A hash of every agent's vocabulary.
    pub fn version(&self) -> String {
        let ids = self.registry.agents.iter().map(|agent| &agent.id.name);
        let vocabularies: Vec<_> = ids.map(|id| (id, self.vocabulary(id))).collect();
        fingerprint(&serde_json::json!([vocabularies, self.settings.allowed_suffixes]).to_string())
    }

    pub fn is_exempt(&self, agent: &str) -> bool {
        self.settings.exempt.iter().any(|observer| observer == agent)
    }

    /// Whether a status is allowed without an allowance.
    pub fn always_allows(&self, vocabulary: &[String], status: &str) -> bool {
        vocabulary.iter().any(|known| self.registry.wildcard.matches(known, status))
            || self.registry.ralph.as_ref().is_some_and(|it| it.is_to_people(status))
            || self.settings.allowed_suffixes.iter().any(|suffix| status.ends_with(suffix))
    }

    pub fn has_expired(&self, allowance: &Allowance, now: Timestamp) -> bool {
        self.zone.to_datetime(now).date() > allowance.until
    }

    pub fn parse_time(&self, text: &str) -> Result<Timestamp, forestall_expr::Failure> {
        forestall_expr::parse_timestamp(text, &self.zone)
    }
}

fn settings_place(config: &Document, in_policy: bool) -> Place<'_> {
    if in_policy { config.root().field("status") } else { config.root() }
}
