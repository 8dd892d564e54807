//! A compiled total: which calls it counts, by what key, and for how long.

use std::time::Duration;

use forestall_expr::{Expression, Scope, Uses};
use jiff::Timestamp;
use serde_json::{Value as Json, json};

use super::file::TotalFile;
use super::load::Loader;
use super::names::{reads_conversation, reads_history};
use super::version::meaning_of;
use super::{Settings, ToolPatterns};
use crate::document::Place;
use crate::facts::FactKey;
use crate::json::canonical;
use crate::totals::plain_key;

#[derive(Debug)]
pub struct Total {
    pub name: String,
    pub tools: ToolPatterns,
    pub(crate) key: Option<Expression>,
    pub(crate) amount: Option<Expression>,
    /// `None` is for ever.
    pub window: Option<Duration>,
    /// What its key and its amount use.
    pub(crate) uses: Uses,
}

impl Total {
    pub(super) fn load(
        name: &str,
        file: &TotalFile,
        place: Place<'_>,
        scope: &Scope<'_>,
        settings: &Settings,
        loader: &mut Loader,
    ) -> Self {
        if file.tools.0.is_empty() {
            loader.report(place.field("tools").error("the total names no tool"));
        }
        for (part, at) in place.fields().filter(|(_, at)| at.json.is_null()) {
            loader.report(at.key_error(format!("`{part}` is empty: fill it in, or remove it")));
        }
        let mut uses = Uses::default();
        let [key, amount] = [("key", &file.key), ("amount", &file.amount)].map(|(part, code)| {
            let expression = loader.optional(code.as_ref(), scope, place.field(part))?;
            check_uses(expression.uses(), place.field(part), settings, loader);
            uses.absorb(expression.uses());
            Some(expression)
        });
        Self {
            name: name.to_owned(),
            tools: loader.patterns(&file.tools.0, place.field("tools")),
            key,
            amount,
            window: file.window.map(|period| period.0),
            uses,
        }
    }

    pub fn has_key(&self) -> bool {
        self.key.is_some()
    }

    /// The key under which a rule asks for the sum with these arguments.
    pub fn fact_key(&self, args: &[Json]) -> FactKey {
        FactKey { lookup: self.name.clone(), args: args.iter().map(plain_key).collect() }
    }

    /// At `now`, the total counts the calls that were made after this.
    pub fn window_start(&self, now: Timestamp) -> Timestamp {
        self.window.and_then(|window| now.checked_sub(window).ok()).unwrap_or(Timestamp::MIN)
    }

    pub fn reads_context(&self) -> bool {
        self.uses.names.contains("context")
    }

    /// Whether a share could depend on a field of this name.
    pub fn may_read(&self, field: &str) -> bool {
        may_read(&self.uses, field)
    }

    /// All that decides its sums, as it is written in the policy at `root`.
    pub fn meaning_in(&self, root: Place<'_>) -> Json {
        let used: Vec<_> = self.uses.names.iter().map(|name| meaning_of(name, root)).collect();
        canonical(&json!([meaning_of(&self.name, root), used]))
    }
}

fn may_read(uses: &Uses, field: &str) -> bool {
    uses.words.contains(field) || ["args", "context"].iter().any(|it| uses.wholes.contains(*it))
}

fn check_uses(uses: &Uses, place: Place<'_>, settings: &Settings, loader: &mut Loader) {
    let totals = place.root().field("totals").json;
    let is_state = |name: &&String| match name.as_str() {
        "history" | "called" | "returned" if reads_history(uses) => true,
        "conversation" | "user_said" if reads_conversation(uses) => true,
        _ => totals.get(name).is_some(),
    };
    if let Some(name) = uses.names.iter().find(is_state) {
        let help = "a share comes from the call, its context and lookups alone";
        loader.report(
            place.error(format!("a total cannot read `{name}`")).with_help(help.to_owned()),
        );
    }
    if let Some(field) = settings.redact.iter().find(|field| may_read(uses, field)) {
        let help = "keys and amounts are stored: use another field, or keep this one";
        let mistake = place.error(format!("the total may read `{field}`, which is redacted"));
        loader.report(mistake.with_help(help.to_owned()));
    }
}
