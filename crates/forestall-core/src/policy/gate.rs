//! A compiled gate.

use std::collections::BTreeMap;
use std::sync::Arc;

use forestall_expr::{Expression, Scope, Symbol, Template, Uses};

use super::file::{GateEvent, GateFile, Otherwise, RuleFile};
use super::load::Loader;
use super::names::{Named, Variable, reads_conversation, reads_history};
use super::routing::PatternError;
use super::schema_gate::SchemaGate;
use super::{Settings, ToolPatterns, fingerprint, version};
use crate::call::REPLY;
use crate::custom_gate::{CustomGate, Predicate};
use crate::document::Place;
use crate::verdict::{Fallback, Mode};

#[derive(Debug)]
pub struct Gate {
    pub name: String,
    pub description: Option<String>,
    /// A hash of all that decides whether the gate objects. Modes and wording are left out.
    pub version: String,
    /// Empty for a finish gate.
    pub tools: ToolPatterns,
    pub is_finish: bool,
    pub mode: Mode,
    pub enforce_percent: Option<u8>,
    pub on_error: Option<Fallback>,
    pub(crate) on_limit: Fallback,
    pub(crate) when: Option<Expression>,
    pub(crate) locks: Vec<Expression>,
    pub(crate) lets: BTreeMap<String, Arc<Expression>>,
    pub(crate) check: Check,
    pub(crate) uses: Uses,
}

#[derive(Debug)]
pub(crate) enum Check {
    Rules(Vec<Rule>),
    Schema(SchemaGate),
    Closure(Predicate),
    Hosted,
}

#[derive(Debug)]
pub(crate) struct Rule {
    pub(crate) when: Option<Expression>,
    pub(crate) require: Expression,
    pub(crate) message: Option<Template>,
    pub(crate) otherwise: Otherwise,
}

impl Gate {
    pub(super) fn load(
        file: &GateFile,
        place: Place<'_>,
        outer: &Scope<'_>,
        settings: &Settings,
        loader: &mut Loader,
    ) -> Self {
        check_keys(file, place, loader);
        let mut scope = outer.inner();
        let named = file.lets.iter().map(|(name, code)| {
            let key = place.field("let").field(name);
            Named { name, params: &[], source: &code.0, key, body: key }
        });
        let lets = loader.define_all(&mut scope, named, Symbol::Let);
        let when = loader.optional(file.when.as_ref(), &scope, place.field("when"));
        let locks = file.lock.0.iter().zip(place.field("lock").items());
        let locks = locks.map(|(code, at)| loader.expression(code, &[], &scope, at)).collect();
        let rules = file.rules.iter().zip(place.field("rules").items());
        let rules = rules.map(|(rule, at)| Rule::load(rule, at, &scope, loader)).collect();
        let mut gate = Self {
            name: file.name.clone(),
            description: file.description.as_ref().map(|text| text.trim().to_owned()),
            version: String::new(),
            tools: loader.patterns(&file.tools.0, place.field("tools")),
            is_finish: file.event == GateEvent::Finish,
            mode: file.mode.unwrap_or(settings.mode),
            enforce_percent: file.enforce_percent,
            on_error: file.on_error.or(settings.on_error),
            on_limit: file.on_limit.unwrap_or(settings.on_limit),
            when,
            locks,
            lets,
            check: Check::Rules(rules),
            uses: Uses::default(),
        };
        let mut uses = Uses::default();
        gate.conditions().for_each(|condition| uses.absorb(condition.uses()));
        let mut logic = uses.clone();
        let totals = loader.totals.iter().filter(|total| uses.names.contains(&total.name));
        totals.for_each(|total| logic.absorb(&total.uses));
        gate.version = version::of_gate(place, &logic);
        if file.schema {
            match SchemaGate::compile(&gate.tools, place.field("schema"), loader) {
                Ok(schemas) => {
                    gate.version = schemas.version();
                    gate.check = Check::Schema(schemas);
                }
                Err(mistake) => loader.report(mistake),
            }
        }
        let messages = gate.rules().iter().filter_map(|rule| rule.message.as_ref());
        let placeholders = messages.flat_map(Template::placeholders).map(|(inner, _)| inner);
        placeholders.chain(&gate.locks).for_each(|expression| uses.absorb(expression.uses()));
        if !gate.is_finish && Variable::Reply.is_in(&uses) {
            let help = "read the agent's last message from `conversation`".to_owned();
            let mistake = "the gate reads `reply`, which only one with `event: finish` has";
            loader.report(place.field("name").error(mistake).with_help(help));
        }
        if gate.is_finish && [Variable::Tool, Variable::Args].iter().any(|it| it.is_in(&uses)) {
            let help = "read `reply`, `conversation` or `history`".to_owned();
            let mistake = "a finish gate has no `tool` and no `args`";
            loader.report(place.field("event").error(mistake).with_help(help));
        }
        gate.uses = uses;
        gate
    }

    pub(super) fn custom(gate: CustomGate, settings: &Settings) -> Result<Self, PatternError> {
        Ok(Self {
            description: None,
            version: fingerprint(&gate.name),
            name: gate.name,
            tools: ToolPatterns::new(&gate.tools)?,
            is_finish: false,
            mode: gate.mode.unwrap_or(settings.mode),
            enforce_percent: None,
            on_error: gate.on_error.or(settings.on_error),
            on_limit: settings.on_limit,
            when: None,
            locks: Vec::new(),
            lets: BTreeMap::new(),
            check: gate.predicate.map_or(Check::Hosted, Check::Closure),
            uses: Uses::default(),
        })
    }

    pub(crate) fn rules(&self) -> &[Rule] {
        match &self.check {
            Check::Rules(rules) => rules,
            _ => &[],
        }
    }

    fn conditions(&self) -> impl Iterator<Item = &Expression> {
        let of_rules = self.rules().iter().flat_map(|rule| rule.when.iter().chain([&rule.require]));
        self.when.iter().chain(of_rules)
    }

    /// Whether the gate may read the session's history.
    pub fn reads_history(&self) -> bool {
        matches!(self.check, Check::Closure(_)) || reads_history(&self.uses)
    }

    pub fn reads_conversation(&self) -> bool {
        reads_conversation(&self.uses)
    }

    /// Whether the gate may read the time of the call, or of an earlier one.
    pub fn reads_time(&self) -> bool {
        Variable::Now.is_in(&self.uses)
            || reads_history(&self.uses) && self.uses.words.contains("at")
    }

    pub fn reads_reply(&self) -> bool {
        Variable::Reply.is_in(&self.uses)
    }

    /// Whether one of its messages may hold words of the conversation or the reply.
    pub(crate) fn quotes_free_text(&self) -> bool {
        let messages = self.rules().iter().filter_map(|rule| rule.message.as_ref());
        let mut quoted = messages.flat_map(Template::placeholders).map(|(it, _)| it.uses());
        quoted.any(|uses| Variable::Reply.is_in(uses) || Variable::Conversation.is_in(uses))
    }

    /// Whether it enforces, in some sessions at least, a rule with `otherwise: confirm`.
    pub fn may_ask_user(&self) -> bool {
        (self.mode == Mode::Enforce || self.enforce_percent.is_some())
            && self.rules().iter().any(|rule| rule.otherwise == Otherwise::Confirm)
    }

    /// Whether any of its rules leaves the call to a person.
    pub fn may_hold(&self) -> bool {
        self.rules().iter().any(Rule::asks)
    }

    /// Whether the value of a field of this name could decide if the gate objects.
    pub fn may_depend_on(&self, field: &str) -> bool {
        let reads = |uses: &Uses| {
            uses.words.contains(field)
                || uses.wholes.contains("args")
                || field == REPLY && Variable::Reply.is_in(uses)
        };
        !matches!(self.check, Check::Rules(_)) || self.conditions().map(Expression::uses).any(reads)
    }

    /// Whether each of its rules can hold at all. A schema gate counts as one rule.
    pub fn rules_can_pass(&self) -> Vec<bool> {
        match &self.check {
            Check::Schema(_) => vec![true],
            _ => self.rules().iter().map(|rule| rule.require.source().trim() != "false").collect(),
        }
    }

    pub fn is_schema_gate(&self) -> bool {
        matches!(self.check, Check::Schema(_))
    }

    pub fn has_lock(&self) -> bool {
        !self.locks.is_empty()
    }

    /// The gate's mode in a session. A trial gives each session one mode for good, and splits
    /// sessions differently for each gate. With no session to assign, it warns below 100%.
    pub(crate) fn mode_in(&self, session: Option<&str>) -> Mode {
        let Some(percent) = self.enforce_percent else { return self.mode };
        let bucket = session.and_then(|session| {
            u128::from_str_radix(&fingerprint(&format!("{}\n{session}", self.name)), 16).ok()
        });
        if bucket.map_or(99, |hash| hash % 100) < percent.into() {
            Mode::Enforce
        } else {
            Mode::Warn
        }
    }
}

impl Rule {
    fn load(file: &RuleFile, place: Place<'_>, scope: &Scope<'_>, loader: &mut Loader) -> Self {
        let mut problems = Vec::new();
        let message =
            file.message.as_ref().map(|text| Template::compile(text, scope, &mut problems));
        loader.report_all(problems, place.field("message"));
        if place.field("message").is_cut_by_comment() {
            let cut = place.field("message").error("YAML ends this message at the ` #`");
            loader.report(cut.with_help("put the whole message in double quotes".to_owned()));
        }
        Self {
            when: loader.optional(file.when.as_ref(), scope, place.field("when")),
            require: loader.expression(&file.require.0, &[], scope, place.field("require")),
            message,
            otherwise: file.otherwise,
        }
    }

    /// Whether a person can waive it.
    pub(crate) fn asks(&self) -> bool {
        self.otherwise != Otherwise::Reject
    }
}

fn check_keys(file: &GateFile, place: Place<'_>, loader: &mut Loader) {
    let unfit_name =
        file.name.is_empty() || file.name.contains(|c: char| c == ',' || c.is_control());
    let is_finish = file.event == GateEvent::Finish;
    let asks = file.rules.iter().any(|rule| rule.otherwise != Otherwise::Reject);
    let mistakes = [
        (is_finish && !file.tools.0.is_empty(), "tools", "a finish gate has no `tools`"),
        (is_finish && !file.lock.0.is_empty(), "lock", "a finish gate takes no `lock`"),
        (is_finish && file.schema, "schema", "a finish gate has no schema to check"),
        (is_finish && asks, "event", "a finish gate cannot ask anyone: remove `otherwise`"),
        (unfit_name, "name", "a gate's name must not be empty or hold a comma"),
        (!is_finish && file.tools.0.is_empty(), "tools", "the gate names no tool"),
        (file.rules.is_empty() && !file.schema, "name", "the gate has no `rules`"),
        (
            !file.rules.is_empty() && file.schema,
            "schema",
            "a schema gate has no `rules`: make two gates",
        ),
        (file.enforce_percent > Some(100), "enforce_percent", "a percentage is at most 100"),
        (
            file.mode == Some(Mode::Warn) && file.enforce_percent.is_some(),
            "mode",
            "a gate in `warn` mode only warns, but `enforce_percent` blocks calls: \
             remove `mode` to run the trial",
        ),
    ];
    for (_, key, message) in mistakes.into_iter().filter(|(made, ..)| *made) {
        loader.report(place.field(key).error(message));
    }
}
