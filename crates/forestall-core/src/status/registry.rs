//! The registry: which agent publishes which statuses, and which events start whom.

use forestall_expr::{did_you_mean, near_miss};

use super::ralph::{self, EventLoop};
use super::settings::{Preset, RegistryKeys};
use super::wildcard::Wildcard;
use crate::diagnostic::Diagnostic;
use crate::document::{Document, Place};

#[derive(Debug)]
pub struct Registry {
    pub document: Document,
    /// In the order of the file. An id may stand twice in a list.
    pub agents: Vec<Agent>,
    pub entry_events: Vec<Mention>,
    pub terminal_events: Vec<Mention>,
    pub wildcard: Wildcard,
    /// With the preset `ralph`.
    pub ralph: Option<EventLoop>,
}

#[derive(Debug)]
pub struct Agent {
    pub id: Mention,
    pub publishes: Vec<Mention>,
    pub subscribes_to: Vec<Mention>,
    /// What is published for it when it emits nothing.
    pub default_status: Option<Mention>,
}

/// A name, and the bytes of the registry where it stands.
#[derive(Clone, Debug)]
pub struct Mention {
    pub name: String,
    pub span: std::ops::Range<usize>,
}

impl Registry {
    pub(super) fn read(document: Document, keys: &RegistryKeys) -> Result<Self, Diagnostic> {
        if keys.preset == Some(Preset::Ralph) {
            return ralph::read(document);
        }
        let root = document.root();
        if root.json.get("hats").is_some()
            && root.json.get("agents").is_none()
            && keys.agents_path == "agents"
        {
            let message =
                format!("the registry `{}` has `hats` but no `agents`", document.source.name);
            let help = "if it is Ralph's, set `registry: {preset: ralph}` in the configuration";
            return Err(root.field("hats").key_error(message).with_help(help.to_owned()));
        }
        let listed = required(root, &keys.agents_path, "agents_path")?;
        let agents = Agent::read_all(listed, keys)?;
        // With the wrong key every agent would be unknown, or every status rejected.
        if agents.iter().all(|agent| agent.publishes.is_empty()) {
            let message = format!("no agent here has a status under `{}`", keys.publishes_key);
            let help =
                "set `registry.agents_path` or `registry.publishes_key` in the configuration";
            return Err(listed.key_error(message).with_help(help.to_owned()));
        }
        let events = |path: &Option<String>, default: &str| match path {
            Some(path) => match ralph::default_events(root, path) {
                Some(events) => Ok(events),
                None => mentions(required(root, path, &format!("{default}_path"))?),
            },
            None => mentions(root.field(default)),
        };
        let entry_events = events(&keys.entry_events_path, "entry_events")?;
        let terminal_events = events(&keys.terminal_events_path, "terminal_events")?;
        Ok(Self {
            document,
            agents,
            entry_events,
            terminal_events,
            wildcard: Wildcard::Text,
            ralph: None,
        })
    }

    /// The entries with this id.
    pub fn entries<'r>(&'r self, id: &str) -> impl Iterator<Item = &'r Agent> {
        self.agents.iter().filter(move |agent| agent.id.name == id)
    }

    pub fn subscribers<'r>(&'r self, event: &str) -> impl Iterator<Item = &'r Agent> {
        let takes = move |agent: &&Agent| {
            agent.subscribes_to.iter().any(|wanted| self.wildcard.matches(&wanted.name, event))
        };
        self.agents.iter().filter(takes)
    }

    /// Whether the registry does the routing, or only lists vocabularies.
    pub fn has_subscriptions(&self) -> bool {
        self.agents.iter().any(|agent| !agent.subscribes_to.is_empty())
    }

    /// A finding about something that the registry mentions.
    pub fn at(&self, mention: &Mention, message: impl Into<String>) -> Diagnostic {
        self.document.source.at(mention.span.clone(), message)
    }
}

impl Agent {
    /// Agents are a list of maps that hold their ids, or a map by id.
    pub(super) fn read_all(
        listed: Place<'_>,
        keys: &RegistryKeys,
    ) -> Result<Vec<Self>, Diagnostic> {
        if listed.json.is_array() {
            let id = |place| mention(required(place, &keys.id_key, "id_key")?);
            return listed.items().map(|place| Self::read(id(place)?, place, keys)).collect();
        }
        let agents = listed.fields().map(|(name, place)| {
            Self::read(Mention { name: name.to_owned(), span: place.key_span() }, place, keys)
        });
        agents.collect()
    }

    fn read(id: Mention, place: Place<'_>, keys: &RegistryKeys) -> Result<Self, Diagnostic> {
        if !place.json.is_object() && !place.json.is_null() {
            return Err(place.error(format!("expected a map with `{}`", keys.publishes_key)));
        }
        refuse_misspelt_keys(&id, place, keys)?;
        Ok(Self {
            id,
            publishes: mentions(place.field(&keys.publishes_key))?,
            subscribes_to: mentions(place.field(&keys.subscribes_key))?,
            default_status: None,
        })
    }

    /// Whether its `publishes` has `status`, by name or by a pattern.
    pub(super) fn may_publish(&self, wildcard: Wildcard, status: &str) -> bool {
        self.publishes.iter().any(|own| wildcard.matches(&own.name, status))
    }
}

/// Other keys are ignored, so a slip would leave the agent with no statuses or no subscriptions.
fn refuse_misspelt_keys(
    id: &Mention,
    agent: Place<'_>,
    keys: &RegistryKeys,
) -> Result<(), Diagnostic> {
    let known = [&keys.id_key, &keys.publishes_key, &keys.subscribes_key].map(String::as_str);
    for key in [&keys.publishes_key, &keys.subscribes_key] {
        let others = agent.fields().map(|(name, _)| name).filter(|name| !known.contains(name));
        if agent.json.get(key).is_none()
            && let Some(slip) = near_miss(key, others)
        {
            let message = format!("`{}` has `{slip}` but no `{key}`", id.name);
            let help = format!("did you mean `{key}`? If not, add `{key}: []`");
            return Err(agent.field(slip).key_error(message).with_help(help));
        }
    }
    Ok(())
}

fn required<'d>(from: Place<'d>, path: &str, setting: &str) -> Result<Place<'d>, Diagnostic> {
    path.split('.').filter(|key| !key.is_empty()).try_fold(from, |place, key| {
        if place.json.get(key).is_some() {
            return Ok(place.field(key));
        }
        let help = did_you_mean(key, place.fields().map(|(name, _)| name))
            .unwrap_or_else(|| format!("set `registry.{setting}` in the configuration"));
        let file = &place.document().source.name;
        Err(place.key_error(format!("the registry `{file}` has no `{key}` here")).with_help(help))
    })
}

pub(super) fn mention(place: Place<'_>) -> Result<Mention, Diagnostic> {
    Ok(Mention { name: place.parse()?, span: place.span() })
}

pub(super) fn mentions(place: Place<'_>) -> Result<Vec<Mention>, Diagnostic> {
    place.items().map(mention).collect()
}
