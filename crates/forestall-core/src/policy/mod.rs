//! A loaded policy.

pub mod file;
mod gate;
pub mod include;
mod json_schema;
mod load;
mod lookup;
mod names;
pub mod placeholders;
mod reach;
mod read_results;
mod routing;
mod schema_gate;
mod tool_files;
mod total;
pub mod version;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use forestall_expr::{Arena, Expression, Workspace, did_you_mean};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use regex::Regex;
use serde_json::Value as Json;
use sha2::{Digest, Sha256};

use self::file::{Messages, Otherwise};
pub use self::gate::Gate;
pub(crate) use self::gate::{Check, Rule};
pub use self::json_schema::policy_schema;
pub(crate) use self::load::compile;
pub use self::lookup::{Lookup, RemoteTool};
pub(crate) use self::names::{CALLED, RETURNED, USER_SAID, Variable, decision_scope};
use self::read_results::ReadResults;
use self::routing::Routing;
pub use self::routing::ToolPatterns;
pub use self::total::Total;
use crate::admission::ToolCall;
use crate::custom_gate::CustomGate;
use crate::diagnostic::{Diagnostic, LoadError, Source};
use crate::document::{Document, Place};
use crate::engine::{Options, RuleId};
use crate::facts::{FactKey, Facts, Fetched};
use crate::json::unquoted;
use crate::lint::numbers_as_text;
use crate::status::settings::StatusSettings;
use crate::tool_definitions::ToolDefinitions;
use crate::verdict::{Fallback, Mode};
use crate::{Call, Decision, Session};

/// An ordered suite of gates. Load it once; it is `Send` and `Sync`, and deciding never changes it.
#[derive(Clone, Debug)]
pub struct Policy {
    /// Kept for diagnostics to point into. All that decides anything is compiled out of it.
    pub(crate) document: Arc<Document>,
    pub(crate) settings: Settings,
    pub(crate) status: Option<StatusSettings>,
    pub(crate) tools: Option<Arc<ToolDefinitions>>,
    /// Why the `tools` file could not be read. Only a schema gate needs it to decide.
    pub(crate) unread_tools: Option<Diagnostic>,
    pub(crate) constants: BTreeMap<String, Arc<Json>>,
    pub(crate) definitions: BTreeMap<String, Arc<Expression>>,
    pub(crate) keep_result_if: Option<Arc<Expression>>,
    pub(crate) lookups: Arc<[Lookup]>,
    pub(crate) totals: Arc<[Total]>,
    pub(crate) gates: Vec<Arc<Gate>>,
    /// Spares most policies a pass over their gates at each call.
    pub(crate) has_locks: bool,
    routing: Routing,
    read_results: ReadResults,
}

/// The policy's top-level keys, with their defaults filled in.
#[derive(Clone, Debug)]
pub struct Settings {
    /// A hash of the policy's content.
    pub version: String,
    pub mode: Mode,
    /// `None` leaves it to the cause of each error.
    pub on_error: Option<Fallback>,
    pub on_limit: Fallback,
    pub max_rejections: u32,
    pub zone: TimeZone,
    pub writes: ToolPatterns,
    pub error_pattern: Option<Regex>,
    pub messages: Messages,
    pub max_steps: usize,
    pub max_lookups: usize,
    pub lock_timeout: Duration,
    pub approval_timeout: Duration,
    pub redact: Vec<String>,
    pub keep_results: ToolPatterns,
}

impl Settings {
    pub(crate) fn workspace<'a>(&'a self, arena: &'a Arena) -> Workspace<'a> {
        Workspace::new(arena, &self.zone, self.max_steps)
    }
}

/// A change to the suite of gates that cannot be made.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct SuiteError(String);

impl Policy {
    /// Loads a policy file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, LoadError> {
        Self::from_document(Document::read(path.as_ref())?)
    }

    /// Loads a policy from its text. Files that it names are relative to the current folder.
    pub fn from_yaml(text: &str) -> Result<Self, LoadError> {
        Self::from_document(Document::parse(Source::new("policy", text))?)
    }

    /// Decides a call without changing anything. [`Session::decide`] also remembers the decision.
    pub fn decide(&self, call: &Call, session: &Session, facts: &Facts<'_>) -> Decision {
        let event = ToolCall::new(self, call, facts.known(), Options::default());
        session.rule(event, |keys| self.answers(keys, facts), &mut Vec::new()).decision
    }

    /// What the functions among `facts` give.
    pub(crate) fn answers(&self, keys: &[FactKey], facts: &Facts<'_>) -> Vec<Fetched> {
        let answer = |key: &FactKey| {
            let name = &key.lookup;
            let (lookup, function) = (self.lookup(name).zip(facts.function_for(name)))
                .ok_or_else(|| format!("no function or snapshot answers the lookup `{name}`"))?;
            lookup.fact_from(key, function(&key.args).map(unquoted), &self.settings)
        };
        keys.iter().map(answer).collect()
    }

    /// The gates' names, in order.
    pub fn gate_names(&self) -> impl Iterator<Item = &str> {
        self.gates.iter().map(|gate| gate.name.as_str())
    }

    /// Adds a gate written in Rust: last, unless it says [`before`](CustomGate::before).
    pub fn add_gate(&mut self, gate: CustomGate) -> Result<(), SuiteError> {
        let is_fact = self.lookup(&gate.name).is_some() || self.total(&gate.name).is_some();
        if gate.predicate.is_none() && is_fact || self.position(&gate.name).is_ok() {
            return Err(SuiteError(format!("the name `{}` is already taken", gate.name)));
        }
        let at = gate.before.as_ref().map_or(Ok(self.gates.len()), |name| self.position(name))?;
        self.gates.insert(
            at,
            Arc::new(
                Gate::custom(gate, &self.settings).map_err(|why| SuiteError(why.to_string()))?,
            ),
        );
        self.read_results = ReadResults::default();
        self.routing = Routing::new(&self.gates).map_err(|why| SuiteError(why.to_string()))?;
        Ok(())
    }

    fn position(&self, name: &str) -> Result<usize, SuiteError> {
        self.gate_names().position(|gate| gate == name).ok_or_else(|| {
            let all = || format!("there are: {}", self.gate_names().collect::<Vec<_>>().join(", "));
            let help = did_you_mean(name, self.gate_names()).unwrap_or_else(all);
            SuiteError(format!("no gate is named `{name}`; {help}"))
        })
    }
}

#[doc(hidden)]
impl Policy {
    pub(crate) fn from_document(document: Document) -> Result<Self, LoadError> {
        Self::with_tools(document, None)
    }

    /// `tools` stands in for the file that the policy names.
    pub fn with_tools(
        document: Document,
        tools: Option<ToolDefinitions>,
    ) -> Result<Self, LoadError> {
        let (policy, mut mistakes) = load::compile(document, tools)?;
        if mistakes.is_empty() {
            mistakes = numbers_as_text(&policy);
        }
        LoadError::check(mistakes).map(|()| policy)
    }

    /// The policy as it is written, with one value changed.
    pub fn with_value(&self, place: Place<'_>, value: &Json) -> Result<Self, LoadError> {
        Self::with_tools(self.document.with_value(place, value), self.tools().cloned())
    }

    pub fn tools(&self) -> Option<&ToolDefinitions> {
        self.tools.as_deref()
    }

    /// The name and the text of the policy's main file.
    pub fn source(&self) -> &Source {
        &self.document.source
    }

    /// Those of the files and packs that it includes.
    pub fn included(&self) -> &[Source] {
        &self.document.included
    }

    /// The policy as it is written, with what it includes.
    pub fn root(&self) -> Place<'_> {
        self.document.root()
    }

    /// The whole policy in one text, as the store keeps it. Several files are joined as JSON.
    pub fn whole_text(&self) -> Cow<'_, str> {
        match self.included() {
            [] => Cow::Borrowed(&self.source().text),
            _ => Cow::Owned(self.root().json.to_string()),
        }
    }

    /// What the relative paths in the policy start from.
    pub fn folder(&self) -> &Path {
        self.document.absolute_folder.as_path()
    }

    /// The files that the policy was loaded from.
    pub fn files(&self) -> Vec<PathBuf> {
        let sources = [self.source()].into_iter().chain(self.included());
        let own = sources.filter(|it| !include::is_pack(&it.name)).map(|it| (*it.name).into());
        own.chain(self.root().field("tools").items().map(tool_files::path)).collect()
    }

    /// The place of a gate's rule, which is numbered from 1. A schema gate has only its key.
    pub fn place_of(&self, gate: &Gate, rule: usize) -> Place<'_> {
        let root = self.document.root();
        let mut gates = root.field("gates").items();
        let place = gates.find(|place| *place.field("name").json == *gate.name).unwrap_or(root);
        let rule = place.field("rules").items().nth(rule.saturating_sub(1));
        rule.unwrap_or_else(|| place.field("schema"))
    }

    pub fn has_status_gate(&self) -> bool {
        self.status.is_some()
    }

    /// Whether a call of `tool` gets a decision: a gate covers it, or a total counts it.
    pub fn is_gated(&self, tool: &str) -> bool {
        self.gates_on(tool).next().is_some() || self.totals_of(tool).next().is_some()
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn gates(&self) -> &[Arc<Gate>] {
        &self.gates
    }

    pub fn lookups(&self) -> &[Lookup] {
        &self.lookups
    }

    pub fn lookup(&self, name: &str) -> Option<&Lookup> {
        self.lookups.iter().find(|lookup| lookup.name == name)
    }

    pub fn totals(&self) -> &[Total] {
        &self.totals
    }

    pub fn total(&self, name: &str) -> Option<&Total> {
        self.totals.iter().find(|total| total.name == name)
    }

    /// The totals that count calls of `tool`.
    pub fn totals_of(&self, tool: &str) -> impl Iterator<Item = &Total> {
        self.totals.iter().filter(move |total| total.tools.matches(tool))
    }

    /// The total that is the host function `id`.
    pub(crate) fn total_numbered(&self, id: usize) -> Option<&Total> {
        self.totals.get(id.checked_sub(self.lookups.len())?)
    }

    /// What the total of this name is as the policy is written.
    pub fn meaning_of(&self, total: &Total) -> Json {
        total.meaning_in(self.document.root())
    }

    /// The gates on `tool` that are not off, in order.
    pub fn gates_on(&self, tool: &str) -> impl Iterator<Item = &Gate> {
        self.gates_at(self.routing.gates_on(tool))
    }

    /// Likewise for a call, which may be an attempt to finish.
    pub fn gates_for(&self, call: &Call) -> impl Iterator<Item = &Gate> + use<'_> {
        self.gates_at(self.routing.gates_for(call))
    }

    /// The gates that are not off.
    pub fn active_gates(&self) -> impl Iterator<Item = &Gate> {
        self.gates.iter().map(|gate| &**gate).filter(|gate| gate.mode != Mode::Off)
    }

    /// Whether the user, and not only an operator, can waive this rule.
    pub(crate) fn user_can_waive(&self, RuleId { gate, rule, .. }: &RuleId) -> bool {
        let gate = self.gates.iter().find(|one| one.name == *gate);
        let rule = gate.and_then(|gate| gate.rules().get(rule.checked_sub(1)?));
        rule.is_some_and(|rule| rule.otherwise == Otherwise::Confirm)
    }

    fn gates_at<'p>(&'p self, positions: Cow<'p, [usize]>) -> impl Iterator<Item = &'p Gate> {
        (0..positions.len()).filter_map(move |at| Some(&**self.gates.get(*positions.get(at)?)?))
    }

    /// Keeps the gates in `only`, or all if it is empty, less those in `without`.
    pub fn select(&mut self, only: &[String], without: &[String]) -> Result<(), SuiteError> {
        only.iter().chain(without).try_for_each(|name| self.position(name).map(drop))?;
        self.gates.retain(|gate| only.is_empty() || only.contains(&gate.name));
        self.gates.retain(|gate| !without.contains(&gate.name));
        self.read_results = ReadResults::default();
        self.routing = Routing::new(&self.gates).map_err(|why| SuiteError(why.to_string()))?;
        Ok(())
    }

    /// Reads a time as the policy's rules would.
    pub fn parse_time(&self, text: &str) -> Result<Timestamp, forestall_expr::Failure> {
        forestall_expr::parse_timestamp(text, &self.settings.zone)
    }

    /// Whether a result is an error, in a format that has no flag to say so.
    pub fn is_error_text(&self, text: &str) -> bool {
        let pattern = self.settings.error_pattern.as_ref();
        pattern.map_or_else(|| text.starts_with("Error"), |pattern| pattern.is_match(text))
    }
}

/// A hash of `text` that stays the same across releases: the first 16 bytes of its SHA-256.
pub fn fingerprint(text: &str) -> String {
    Sha256::digest(text).iter().take(16).fold(String::new(), |mut hex, byte| {
        let _ = write!(hex, "{byte:02x}");
        hex
    })
}
