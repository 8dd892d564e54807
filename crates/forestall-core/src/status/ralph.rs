//! The configuration of a Ralph pipeline, and where its event loop sends an event.
//!
//! This follows version 2.10 of <https://github.com/mikeyobrien/ralph-orchestrator>.

use super::registry::{Agent, Mention, Registry, mention, mentions};
use super::settings::RegistryKeys;
use super::wildcard::Wildcard;
use crate::diagnostic::Diagnostic;
use crate::document::{Document, Place};

/// Ralph's own id. It takes what no hat takes, and may emit anything.
pub const COORDINATOR: &str = "ralph";
pub const START: &str = "task.start";
pub const RESUME: &str = "task.resume";
pub(super) const DEFAULT_FILE: &str = "ralph.yml";
const DEFAULT_COMPLETION: &str = "LOOP_COMPLETE";
const STARTING_PATH: &str = "event_loop.starting_event";
const COMPLETION_PATH: &str = "event_loop.completion_promise";
/// What Ralph's own prompts tell any hat to emit to a person.
const TO_PEOPLE: [&str; 2] = ["human.interact", "human.guidance.ack"];
/// What Ralph emits in place of an event whose payload lacks the evidence that it wants.
const REFUSALS: [(&str, &str); 5] = [
    ("build.done", "build.blocked"),
    ("build.done", "build.task.abandoned"),
    ("build.blocked", "build.task.abandoned"),
    ("review.done", "review.blocked"),
    ("verify.passed", "verify.failed"),
];

/// What decides a Ralph pipeline's routing, besides its hats' triggers.
#[derive(Debug)]
pub struct EventLoop {
    pub starting_event: Option<Mention>,
    /// What must have been emitted before Ralph accepts the completion promise.
    pub required_events: Vec<Mention>,
    /// What the loop itself may publish as it runs.
    pub own_events: Vec<String>,
    completion: String,
    pub(super) cancellation: Option<String>,
    /// The completion promise resumes the loop, and does not end it.
    is_persistent: bool,
    /// A hat's event is dropped unless its `publishes` has it.
    enforces_scope: bool,
}

pub(super) fn read(document: Document) -> Result<Registry, Diagnostic> {
    let root = document.root();
    // Ralph runs without hats, but in a file that is not Ralph's every agent would be unknown.
    if ["hats", "event_loop", "cli", "core", "agent"].iter().all(|key| root.json.get(key).is_none())
    {
        let message =
            format!("`{}` is not a configuration of Ralph: it has no `hats`", document.source.name);
        return Err(root.key_error(message));
    }
    let hats = root.field("hats");
    if !hats.json.is_object() && !hats.json.is_null() {
        return Err(hats.error("expected a map of hats by id"));
    }
    let keys = RegistryKeys { subscribes_key: "triggers".to_owned(), ..RegistryKeys::default() };
    let mut agents = Agent::read_all(hats, &keys)?;
    for (agent, (_, hat)) in agents.iter_mut().zip(hats.fields()) {
        agent.default_status = optional(hat.field("default_publishes"))?;
    }

    let settings = root.field("event_loop");
    let unwritten = |name: &str| Mention { name: name.to_owned(), span: hats.key_span() };
    // Version 1 kept the promise at the top, and that one wins.
    let completion = optional(root.field("completion_promise"))?
        .or(optional(settings.field("completion_promise"))?)
        .unwrap_or_else(|| unwritten(DEFAULT_COMPLETION));
    let cancellation =
        optional(settings.field("cancellation_promise"))?.filter(|it| !it.name.is_empty());
    let flag = |key| settings.field(key).parse::<Option<bool>>().map(Option::unwrap_or_default);
    let enforces_scope = flag("enforce_hat_scope")?;
    let event_loop = EventLoop {
        starting_event: optional(settings.field("starting_event"))?,
        required_events: mentions(settings.field("required_events"))?,
        own_events: own_events(hats, &agents, enforces_scope),
        completion: completion.name.clone(),
        cancellation: cancellation.as_ref().map(|it| it.name.clone()),
        is_persistent: flag("persistent")?,
        enforces_scope,
    };
    Ok(Registry {
        entry_events: vec![event_loop.starting_event.clone().unwrap_or_else(|| unwritten(START))],
        terminal_events: [completion].into_iter().chain(cancellation).collect(),
        wildcard: Wildcard::Segment,
        ralph: Some(event_loop),
        agents,
        document,
    })
}

/// The events at one of the paths that Ralph lets a file leave out, where `root` does so.
pub(super) fn default_events(root: Place<'_>, path: &str) -> Option<Vec<Mention>> {
    if !path.split('.').fold(root, Place::field).json.is_null() {
        return None;
    }
    let completion = Mention { name: DEFAULT_COMPLETION.to_owned(), span: root.key_span() };
    match path {
        STARTING_PATH => Some(Vec::new()),
        COMPLETION_PATH => Some(vec![completion]),
        _ => None,
    }
}

fn optional(place: Place<'_>) -> Result<Option<Mention>, Diagnostic> {
    (!place.json.is_null()).then(|| mention(place)).transpose()
}

fn own_events(hats: Place<'_>, agents: &[Agent], enforces_scope: bool) -> Vec<String> {
    let always = [RESUME, "event.malformed", "human.response", "human.timeout"];
    let mut events: Vec<_> = always.into_iter().chain(TO_PEOPLE).map(str::to_owned).collect();
    for (agent, (id, hat)) in agents.iter().zip(hats.fields()) {
        let refused =
            REFUSALS.iter().filter(|(event, _)| agent.may_publish(Wildcard::Segment, event));
        events.extend(refused.map(|(_, refusal)| (*refusal).to_owned()));
        if !hat.field("max_activations").json.is_null() {
            events.push(format!("{id}.exhausted"));
        }
        if enforces_scope || hat.field("disallowed_tools").items().next().is_some() {
            events.push(format!("{id}.scope_violation"));
        }
        if hat.field("concurrency").json.as_u64() > Some(1) {
            events.push("wave.worker.failed".to_owned());
        }
    }
    events
}

impl EventLoop {
    /// Who runs after a hat has emitted `event`. `None` if it ends the run, or is dropped.
    pub(super) fn next_after<'r>(&self, registry: &'r Registry, event: &str) -> Option<&'r str> {
        if event == "iteration.summary" || self.cancellation.as_deref() == Some(event) {
            return None;
        }
        if event == self.completion {
            return self.is_persistent.then(|| taker(registry, RESUME));
        }
        Some(taker(registry, event))
    }

    /// Who runs after `hat` has emitted nothing.
    pub(super) fn next_after_silence<'r>(&self, registry: &'r Registry, hat: &str) -> &'r str {
        let default = registry.entries(hat).find_map(|it| Some((it, it.default_status.as_ref()?)));
        match default {
            // Ralph does not let silence end a run, and asks the hat again.
            Some((hat, default)) if default.name == self.completion => &hat.id.name,
            Some((_, default)) => taker(registry, &default.name),
            None => taker(registry, RESUME),
        }
    }

    /// What `hat` may emit though its `publishes` does not say so.
    pub(super) fn undeclared<'r>(&'r self, registry: &Registry, hat: &'r Agent) -> Vec<&'r String> {
        if self.enforces_scope {
            return Vec::new();
        }
        let is_claimed =
            registry.agents.iter().any(|any| any.may_publish(Wildcard::Segment, &self.completion));
        let completion = (!is_claimed || hat.publishes.is_empty()).then_some(&self.completion);
        let default = hat.default_status.iter().map(|default| &default.name);
        default.chain(completion).chain(&self.cancellation).collect()
    }

    /// Whether any hat may emit `event`, though it is no answer to teach.
    pub(super) fn is_to_people(&self, event: &str) -> bool {
        !self.enforces_scope && TO_PEOPLE.contains(&event)
    }
}

/// Ralph's bus may queue an event for several hats, but the loop then wears only the first of them
/// by id. So a `*` is no mere fallback.
fn taker<'r>(registry: &'r Registry, event: &str) -> &'r str {
    let hats = registry.subscribers(event).map(|hat| hat.id.name.as_str());
    hats.min().filter(|_| event != "human.guidance").unwrap_or(COORDINATOR)
}
