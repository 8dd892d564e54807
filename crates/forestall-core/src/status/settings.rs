//! The status gate's settings: a file of their own, or a policy's `status` key.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::PathBuf;

use jiff::civil::Date;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, Visitor};

use super::ralph;
use crate::diagnostic::Diagnostic;
use crate::document::{OneOrMany, Place};
use crate::verdict::Mode;

/// The gate on the statuses that route a pipeline.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct StatusSettings {
    /// The registry's file, or a map that also says what its keys are called.
    #[serde(deserialize_with = "file_or_keys")]
    #[schemars(schema_with = "file_or_keys_schema")]
    pub registry: RegistryKeys,
    /// The folder that paths and globs start from, relative to this file.
    pub root: PathBuf,
    /// Default: the policy's `mode`, or `enforce`.
    pub mode: Option<Mode>,
    /// Which rejection in a row is an escalation. Default: the policy's, or 3.
    pub max_rejections: Option<NonZeroU32>,
    /// Terminal statuses that every agent may emit. Default: `PIPELINE_FAILED`.
    pub extra_allowed: Vec<String>,
    /// Every agent may emit a status with one of these endings. Default: `_SKIPPED`.
    pub allowed_suffixes: Vec<String>,
    /// Observers that are not gated, by exact name.
    pub exempt: Vec<String>,
    /// The event that an escalation emits. Default: the first of `extra_allowed`.
    pub failure_event: Option<String>,
    /// Statuses that are allowed for a while, although the registry lacks them.
    pub allowances: Vec<Allowance>,
    /// The dotted path of the status in an agent's JSON output. Default: `status`.
    pub status_path: String,
    /// For `contracts`: a regex whose first group is a status that a prompt teaches.
    pub status_pattern: Option<String>,
    /// For `contracts`: each agent's prompts and output schema.
    pub agents: BTreeMap<String, AgentFiles>,
}

/// Where a registry keeps things.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct RegistryKeys {
    /// The registry, as JSON or YAML.
    pub file: Option<PathBuf>,
    /// The orchestrator whose configuration the file is. It stands for all the keys below.
    pub preset: Option<Preset>,
    /// The dotted path of the agents: a map, or a list. Default: `agents`.
    pub agents_path: String,
    /// The key of an agent's id, in a list. Default: `id`.
    pub id_key: String,
    /// The key of the statuses that an agent emits. Default: `publishes`.
    pub publishes_key: String,
    /// The key of the events that start an agent. Default: `subscribes_to`.
    pub subscribes_key: String,
    /// The dotted path of the events that start a run. Default: `entry_events`.
    pub entry_events_path: Option<String>,
    /// The dotted path of the events that end a run. Default: `terminal_events`.
    pub terminal_events_path: Option<String>,
}

/// An orchestrator whose routing is built in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Preset {
    /// Ralph, whose agents are hats. The default file is `ralph.yml`.
    Ralph,
}

/// A status that one agent may emit until a date.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Allowance {
    /// The agent's id.
    pub agent: String,
    /// The status.
    pub status: String,
    /// The last day on which it is allowed, as `YYYY-MM-DD`.
    #[schemars(with = "String")]
    #[serde(deserialize_with = "iso_date")]
    pub until: Date,
    /// Why it is needed.
    pub reason: Option<String>,
}

/// The files that tell one agent which statuses to emit.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct AgentFiles {
    /// Globs of its prompts.
    pub prompts: OneOrMany,
    /// Globs of the JSON Schemas of its output.
    pub schema: OneOrMany,
    /// Its id in the registry, where that differs.
    pub registry_id: Option<String>,
}

const FAILED: &str = "PIPELINE_FAILED";

impl Default for StatusSettings {
    fn default() -> Self {
        Self {
            registry: RegistryKeys::default(),
            root: PathBuf::new(),
            mode: None,
            max_rejections: None,
            extra_allowed: vec![FAILED.to_owned()],
            allowed_suffixes: vec!["_SKIPPED".to_owned()],
            exempt: Vec::new(),
            failure_event: None,
            allowances: Vec::new(),
            status_path: "status".to_owned(),
            status_pattern: None,
            agents: BTreeMap::new(),
        }
    }
}

impl Default for RegistryKeys {
    fn default() -> Self {
        Self {
            file: None,
            preset: None,
            agents_path: "agents".to_owned(),
            id_key: "id".to_owned(),
            publishes_key: "publishes".to_owned(),
            subscribes_key: "subscribes_to".to_owned(),
            entry_events_path: None,
            terminal_events_path: None,
        }
    }
}

impl StatusSettings {
    pub fn failure_event(&self) -> &str {
        self.failure_event.as_ref().or(self.extra_allowed.first()).map_or(FAILED, String::as_str)
    }

    /// Gives what is not `written` the preset's default, in place of the usual one.
    pub(super) fn apply_preset(&mut self, written: Place<'_>) {
        let Some(Preset::Ralph) = self.registry.preset else { return };
        self.registry.file.get_or_insert_with(|| ralph::DEFAULT_FILE.into());
        // Ralph has no shared terminals, and no skip forms.
        if written.json.get("extra_allowed").is_none() {
            self.extra_allowed.clear();
        }
        if written.json.get("allowed_suffixes").is_none() {
            self.allowed_suffixes.clear();
        }
    }

    /// Settings that would quietly switch the gate off, or match nothing.
    pub(crate) fn mistakes(place: Place<'_>) -> Vec<Diagnostic> {
        let is_pattern = |name: &str| name.contains(['*', '?', '[', '{', '(', '|', '^', '$', '\\']);
        let patterns =
            place.field("exempt").items().filter(|at| at.json.as_str().is_some_and(is_pattern));
        let patterns = patterns.map(|at| {
            at.error("`exempt` takes exact names, not patterns").with_help(
                "a pattern would also exempt agents added later: name each observer".to_owned(),
            )
        });
        let empty = place.field("allowed_suffixes").items().filter(|at| at.json == "");
        let starred = place.field("allowed_suffixes").items();
        let starred = starred.filter(|at| at.json.as_str().is_some_and(|text| text.contains('*')));
        let starred = starred.map(|at| {
            at.error("`allowed_suffixes` takes plain endings, not patterns")
                .with_help("leave the `*` out, as in `_SKIPPED`".to_owned())
        });
        let registry = place.field("registry");
        let has_preset = !registry.field("preset").json.is_null();
        let overruled =
            registry.fields().filter(|(key, _)| has_preset && !["file", "preset"].contains(key));
        let overruled = overruled.map(|(key, at)| {
            at.key_error(format!("`{key}` cannot be combined with `preset`"))
                .with_help("the preset knows where its registry keeps things".to_owned())
        });
        patterns
            .chain(overruled)
            .chain(starred)
            .chain(empty.map(|at| at.error("an empty suffix would allow every status")))
            .collect()
    }
}

fn iso_date<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Date, D::Error> {
    let text = String::deserialize(deserializer)?;
    let unreadable =
        |_| serde::de::Error::custom(format!("`{text}` is not a date such as `2027-01-31`"));
    text.parse().map_err(unreadable)
}

/// A visitor, because an untagged enum would lose the place of a mistake inside the map.
fn file_or_keys<'de, D: serde::Deserializer<'de>>(from: D) -> Result<RegistryKeys, D::Error> {
    struct FileOrKeys;

    impl<'de> Visitor<'de> for FileOrKeys {
        type Value = RegistryKeys;

        fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            formatter.write_str("a file name or a map")
        }

        fn visit_str<E>(self, file: &str) -> Result<RegistryKeys, E> {
            Ok(RegistryKeys { file: Some(file.into()), ..RegistryKeys::default() })
        }

        fn visit_map<M: MapAccess<'de>>(self, map: M) -> Result<RegistryKeys, M::Error> {
            RegistryKeys::deserialize(MapAccessDeserializer::new(map))
        }
    }

    from.deserialize_any(FileOrKeys)
}

fn file_or_keys_schema(generator: &mut SchemaGenerator) -> Schema {
    json_schema!({"anyOf": [{"type": "string"}, generator.subschema_for::<RegistryKeys>()]})
}
