//! From a document to a policy, collecting every mistake on the way.

use std::collections::{BTreeMap, HashMap};
use std::num::{NonZeroU32, NonZeroUsize};
use std::sync::Arc;
use std::time::Duration;

use forestall_expr::{Expression, Problem, Scope, Symbol};
use jiff::tz::TimeZone;
use regex::Regex;

use super::file::{Code, DefinitionFile, PolicyFile};
use super::names::{Named, decision_scope};
use super::names::{reads_conversation, reads_history};
use super::read_results::ReadResults;
use super::routing::Routing;
use super::{
    Gate, Lookup, Policy, Settings, ToolPatterns, Total, fingerprint, include, tool_files,
};
use crate::diagnostic::{Diagnostic, Source};
use crate::document::{Document, Place};
use crate::rejection_cap::DEFAULT_MAX_REJECTIONS;
use crate::status::settings::StatusSettings;
use crate::tool_definitions::ToolDefinitions;
use crate::verdict::Fallback;

const FORMAT_VERSION: u32 = 1;
const DEFAULT_STEPS: usize = 1_000_000;
const DEFAULT_LOOKUPS: usize = 100;
const DEFAULT_LOCK_TIMEOUT: Duration = Duration::from_secs(30);
const DEFAULT_APPROVAL_TIMEOUT: Duration = Duration::from_hours(1);

/// Compiles what it can. The policy must not run unless the list of mistakes is empty.
pub(crate) fn compile(
    document: Document,
    tools: Option<ToolDefinitions>,
) -> Result<(Policy, Vec<Diagnostic>), Diagnostic> {
    let document = Arc::new(include::join(document, &Source::read)?);
    let root = document.root();
    let mut file = read(root)?;
    let mut loader = Loader::new();
    let settings = loader.settings(&file, root);

    match tools.map_or_else(|| tool_files::read(root.field("tools")), |given| Ok(Some(given))) {
        Ok(tools) => loader.tools = tools.map(Arc::new),
        Err(mistake) => loader.unread_tools = Some(mistake),
    }

    let mut scope = decision_scope(&loader.zone);
    let mut constants = BTreeMap::new();
    for (name, value) in std::mem::take(&mut file.constants) {
        let value = Arc::new(value);
        let key = root.field("constants").field(&name);
        loader.define(&mut scope, &name, Symbol::Constant(Arc::clone(&value)), key);
        constants.insert(name, value);
    }
    let mut lookups = Vec::new();
    for (name, lookup) in std::mem::take(&mut file.lookups) {
        let key = root.field("lookups").field(&name);
        let count = lookup.params.len();
        loader.define(&mut scope, &name, Symbol::Function(lookups.len(), count..=count), key);
        lookups.push(Lookup::load(&name, lookup, key, &mut loader));
    }
    // Totals are numbered after the lookups. Definitions may call them, and their keys definitions.
    for (id, (name, total)) in (lookups.len()..).zip(&file.totals) {
        let count = usize::from(total.key.is_some());
        let key = root.field("totals").field(name);
        loader.define(&mut scope, name, Symbol::Function(id, count..=count), key);
    }
    let definitions = loader.definitions(&file, &mut scope, root.field("definitions"));
    for (name, total) in &file.totals {
        let place = root.field("totals").field(name);
        let total = Total::load(name, total, place, &scope, &settings, &mut loader);
        loader.totals.push(total);
    }
    let keep_result_if = loader.result_condition(&file, &scope, root.field("keep_result_if"));

    let mut gates = Vec::new();
    let mut names = HashMap::new();
    for (gate, place) in file.gates.iter().zip(root.field("gates").items()) {
        let name = place.field("name");
        if let Some(other) = names.insert(&gate.name, name) {
            let mistake = name.error(format!("another gate is named `{}`", gate.name));
            loader.report(mistake.with_related(other.error("the other is here")));
        }
        gates.push(Arc::new(Gate::load(gate, place, &scope, &settings, &mut loader)));
    }
    if file.status.is_some() {
        loader.mistakes.extend(StatusSettings::mistakes(root.field("status")));
    }
    loader.check_redaction(&gates, root.field("redact"));
    let routing =
        Routing::new(&gates).map_err(|why| root.field("gates").key_error(why.to_string()))?;
    let policy = Policy {
        document,
        settings,
        status: file.status,
        constants,
        has_locks: gates.iter().any(|gate| gate.has_lock()),
        tools: loader.tools,
        unread_tools: loader.unread_tools,
        definitions,
        keep_result_if,
        lookups: lookups.into(),
        totals: loader.totals.into(),
        gates,
        routing,
        read_results: ReadResults::default(),
    };
    Ok((policy, loader.mistakes))
}

/// The version is checked first, because a later format's keys would be unknown.
pub(super) fn read(root: Place<'_>) -> Result<PolicyFile, Diagnostic> {
    let version = root.field("version");
    let help = format!("this release reads `version: {FORMAT_VERSION}`");
    if root.json.is_null() {
        return Err(root
            .error(format!("`{}` is empty", root.document().source.name))
            .with_help(help));
    }
    if version.json.as_u64().is_some_and(|number| number != u64::from(FORMAT_VERSION)) {
        return Err(version.error(format!("unknown version `{}`", version.json)).with_help(help));
    }
    root.parse()
}

pub(super) struct Loader {
    pub(super) zone: TimeZone,
    pub(super) tools: Option<Arc<ToolDefinitions>>,
    pub(super) unread_tools: Option<Diagnostic>,
    pub(super) totals: Vec<Total>,
    mistakes: Vec<Diagnostic>,
}

impl Loader {
    fn new() -> Self {
        Self {
            zone: TimeZone::UTC,
            tools: None,
            unread_tools: None,
            totals: Vec::new(),
            mistakes: Vec::new(),
        }
    }

    fn definitions(
        &mut self,
        file: &PolicyFile,
        scope: &mut Scope<'_>,
        place: Place<'_>,
    ) -> BTreeMap<String, Arc<Expression>> {
        let mut all = Vec::new();
        for (name, DefinitionFile { params, expr }) in &file.definitions {
            let key = place.field(name);
            self.check_params(params, key.field("params"));
            all.push(Named { name, params, source: &expr.0, key, body: key.field("expr") });
        }
        self.define_all(scope, all.into_iter(), |_, body| Symbol::Definition(body))
    }

    /// It is evaluated for ungated calls too, for which nothing is read.
    fn result_condition(
        &mut self,
        file: &PolicyFile,
        scope: &Scope<'_>,
        place: Place<'_>,
    ) -> Option<Arc<Expression>> {
        let condition = self.optional(file.keep_result_if.as_ref(), scope, place)?;
        let uses = condition.uses();
        if !uses.functions.is_empty() || reads_history(uses) || reads_conversation(uses) {
            self.report(place.error("`keep_result_if` can read only the call and its context"));
        }
        Some(Arc::new(condition))
    }

    fn settings(&mut self, file: &PolicyFile, root: Place<'_>) -> Settings {
        match file.timezone.as_deref().filter(|name| *name != "UTC").map(TimeZone::get) {
            Some(Ok(zone)) => self.zone = zone,
            Some(Err(_)) => self.report(
                root.field("timezone")
                    .error("unknown time zone")
                    .with_help("use a name such as `UTC` or `America/New_York`".to_owned()),
            ),
            None => {}
        }
        let error_pattern = file.error_pattern.as_ref();
        Settings {
            version: fingerprint(&format!("{} {}", file.version, root.json)),
            mode: file.mode.unwrap_or_default(),
            on_error: file.on_error,
            on_limit: file.on_limit.unwrap_or(Fallback::Reject),
            max_rejections: file.max_rejections.map_or(DEFAULT_MAX_REJECTIONS, NonZeroU32::get),
            zone: self.zone.clone(),
            writes: self.patterns(&file.writes.0, root.field("writes")),
            error_pattern: error_pattern
                .and_then(|text| self.regex(text, root.field("error_pattern"))),
            messages: file.messages,
            max_steps: file.limits.steps.map_or(DEFAULT_STEPS, NonZeroUsize::get),
            max_lookups: file.limits.lookups.unwrap_or(DEFAULT_LOOKUPS),
            lock_timeout: file.lock_timeout.map_or(DEFAULT_LOCK_TIMEOUT, |period| period.0),
            approval_timeout: file
                .approval_timeout
                .map_or(DEFAULT_APPROVAL_TIMEOUT, |period| period.0),
            redact: file.redact.0.clone(),
            keep_results: self.patterns(&file.keep_results.0, root.field("keep_results")),
        }
    }

    /// History comes back from the store, so redacting what a rule reads there would change verdicts.
    fn check_redaction(&mut self, gates: &[Arc<Gate>], redact: Place<'_>) {
        for place in redact.items() {
            let field = place.json.as_str().unwrap_or_default();
            for gate in gates.iter().filter(|gate| gate.reads_history()) {
                let how = if gate.uses.words.contains(field) {
                    ""
                } else if gate.uses.wholes.contains("args") {
                    ", since it uses `args` whole"
                } else {
                    continue;
                };
                let message = format!("gate `{}` may read `{field}` from history{how}", gate.name);
                let help = "redacting it would change verdicts: keep the field, or change the gate";
                self.report(place.error(message).with_help(help.to_owned()));
            }
        }
    }

    pub(super) fn report(&mut self, mistake: Diagnostic) {
        self.mistakes.push(mistake);
    }

    pub(super) fn report_all(&mut self, problems: Vec<Problem>, place: Place<'_>) {
        self.mistakes.extend(problems.into_iter().map(|problem| place.problem(problem)));
    }

    pub(super) fn expression(
        &mut self,
        source: &str,
        params: &[String],
        scope: &Scope<'_>,
        place: Place<'_>,
    ) -> Expression {
        let mut problems = Vec::new();
        let expression = Expression::compile(source, params, scope, &mut problems);
        self.report_all(problems, place);
        expression
    }

    pub(super) fn optional(
        &mut self,
        code: Option<&Code>,
        scope: &Scope<'_>,
        place: Place<'_>,
    ) -> Option<Expression> {
        code.map(|code| self.expression(&code.0, &[], scope, place))
    }

    pub(super) fn patterns(&mut self, patterns: &[String], place: Place<'_>) -> ToolPatterns {
        ToolPatterns::new(patterns).unwrap_or_else(|why| {
            self.report(place.item(why.index).error(why.to_string()));
            ToolPatterns::default()
        })
    }

    pub(super) fn regex(&mut self, pattern: &str, place: Place<'_>) -> Option<Regex> {
        let compiled = forestall_expr::compile_regex(pattern);
        compiled.map_err(|why| self.report(place.error(why.to_string()))).ok()
    }
}
