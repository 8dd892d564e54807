//! From a document to cases that can run, collecting every mistake on the way.

use std::collections::HashMap;
use std::sync::Arc;

use forestall_core::document::{Document, Place};
use forestall_core::facts::{Fact, FactKey, FactTable, TOOL_SCHEMA};
use forestall_core::history::Absence;
use forestall_core::record::ToolResult;
use forestall_core::rejection_cap::Streak;
use forestall_core::{Call, Decision, Diagnostic, LoadError, Policy, Session, Timestamp, Verdict};
use forestall_expr::did_you_mean;
use forestall_traces::input::Input;
use serde_json::Value as Json;

use super::expectation::Expectation;
use super::file::{CaseFile, CasesFile, MarkFile};
use super::{Case, Cases, line};
use crate::mutation::{Change, Mark};

pub(super) fn cases(policy: &Policy, document: &Document) -> Result<Cases, LoadError> {
    let root = document.root();
    let file: CasesFile = root.parse()?;
    let mut loader = Loader { policy, states: HashMap::new(), mistakes: Vec::new() };
    let defaults = Defaults {
        now: loader.time(file.now.as_deref(), root.field("now")).unwrap_or_else(Timestamp::now),
        state: loader.state(file.state, root.field("state")),
        facts: loader.facts(&file.facts, root.field("facts")),
        context: Json::Object(file.context),
    };
    let written = file.cases.into_iter().zip(root.field("cases").items());
    let cases = written.map(|(case, place)| loader.case(case, place, &defaults)).collect();
    let written = file.equivalent.iter().zip(root.field("equivalent").items());
    let marks = written.flat_map(|(mark, place)| loader.marks(mark, place)).collect();
    LoadError::check(loader.mistakes).map(|()| Cases { cases, marks })
}

struct Defaults {
    now: Timestamp,
    state: Option<Arc<Json>>,
    facts: FactTable,
    context: Json,
}

struct Loader<'p> {
    policy: &'p Policy,
    /// The state files that have been read, which cases often share.
    states: HashMap<String, Arc<Json>>,
    mistakes: Vec<Diagnostic>,
}

impl Loader<'_> {
    fn case(&mut self, file: CaseFile, place: Place<'_>, defaults: &Defaults) -> Case {
        let now = self.time(file.now.as_deref(), place.field("now")).unwrap_or(defaults.now);
        let mut facts = defaults.facts.clone();
        facts.extend(self.facts(&file.facts, place.field("facts")));
        self.check_expectation(&file.expect, place.field("expect"));
        let call = self.call(&file, now, place);
        let session = self.session(&file, &call, place);
        let context = file.context.unwrap_or_else(|| defaults.context.clone());
        Case {
            name: file.name,
            line: line(place),
            call: call.with_context(context),
            session,
            facts,
            state: self.state(file.state, place.field("state")).or_else(|| defaults.state.clone()),
            expect: file.expect,
        }
    }

    fn call(&mut self, file: &CaseFile, now: Timestamp, place: Place<'_>) -> Call {
        let call = match (&file.call, &file.finish) {
            (Some(call), None) => Call::new(&call.tool, call.args.clone(), now),
            (None, Some(finish)) => Call::finish(&finish.reply, now),
            _ => {
                let mistake = "a case has either `call` or `finish`";
                self.mistakes.push(place.field("name").error(mistake));
                Call::finish("", now)
            }
        };
        let Some(written) = &file.conversation else { return call };
        let messages = written.iter().zip(place.field("conversation").items());
        call.with_conversation(messages.filter_map(|(message, place)| {
            let read = message.clone().read(self.policy);
            read.map_err(|why| self.mistakes.push(place.field("at").error(why.to_string()))).ok()
        }))
    }

    fn time(&mut self, text: Option<&str>, place: Place<'_>) -> Option<Timestamp> {
        self.policy
            .parse_time(text?)
            .map_err(|why| self.mistakes.push(place.error(why.to_string())))
            .ok()
    }

    fn state(&mut self, written: Option<Json>, place: Place<'_>) -> Option<Arc<Json>> {
        let Some(Json::String(name)) = written else { return written.map(Arc::new) };
        if !self.states.contains_key(&name) {
            let state = Input::File(&place.document().folder.join(&name)).state();
            let state = state.map_err(|why| self.mistakes.push(place.error(why.to_string())));
            self.states.insert(name.clone(), Arc::new(state.ok()?));
        }
        self.states.get(&name).cloned()
    }

    fn facts(&mut self, facts: &[Fact], place: Place<'_>) -> FactTable {
        let policy = self.policy;
        let mistakes = facts.iter().zip(place.items());
        self.mistakes.extend(mistakes.filter_map(|(fact, at)| fact_mistake(policy, fact, at)));
        let plain = |key: FactKey| {
            policy.total(&key.lookup).map_or(key.clone(), |it| it.fact_key(&key.args))
        };
        Fact::table(facts).into_iter().map(|(key, fact)| (plain(key), fact)).collect()
    }

    fn session(&mut self, file: &CaseFile, call: &Call, place: Place<'_>) -> Session {
        let mut session = match &file.history_error {
            Some(why) => Session::without_history(file.session.as_deref(), why.clone()),
            None => file.session.clone().map(Session::new).unwrap_or_default(),
        };
        if file.history_error.is_some() && !file.history.is_empty() {
            let message = "a case has `history` or `history_error`, not both";
            self.mistakes.push(place.field("history_error").key_error(message));
        }
        for (past, place) in file.history.iter().zip(place.field("history").items()) {
            let at = self.time(past.at.as_deref(), place.field("at")).unwrap_or(call.at);
            let entry = session.begin(Call::new(&past.tool, past.args.clone(), at));
            let result = ToolResult::new(past.result.clone(), past.ok.unwrap_or(true));
            if !past.pending.unwrap_or_else(|| result.leaves_outcome_unknown()) {
                let ToolResult { ok, value } = result;
                let is_kept = past.result_kept.unwrap_or(true);
                session.end(entry, ok, if is_kept { Ok(value) } else { Err(Absence::NotKept) });
            } else if past.ok == Some(true) {
                self.mistakes.push(place.field("ok").error("a pending call is not `ok` yet"));
            }
        }
        let mut rejection = Decision::allow();
        rejection.verdict = Verdict::Reject;
        let mut streak = Streak::default();
        (0..file.rejections).for_each(|_| streak.advance(call, &rejection));
        session.set_streaks([(call.tool.clone(), streak)].into());
        session
    }

    /// One for each name under `in`.
    fn marks(&mut self, file: &MarkFile, place: Place<'_>) -> Vec<Mark> {
        let change = match (&file.drop, &file.from, &file.to) {
            (Some(dropped), None, None) => Change::of_values(dropped, None),
            (None, Some(from), Some(to)) => Change::of_values(from, Some(to)),
            _ => {
                self.mistakes.push(place.error("a mark has either `drop`, or `from` and `to`"));
                return Vec::new();
            }
        };
        let reason = file.reason.trim();
        if reason.is_empty() {
            self.mistakes.push(place.field("reason").error("say why no case could notice it"));
        }
        if file.owners.is_null() || file.owners.as_array().is_some_and(Vec::is_empty) {
            self.mistakes.push(place.field("in").error("`in` is empty"));
        }
        let marks = place.field("in").items().filter_map(|owner| {
            Some(Mark {
                line: line(owner),
                owner: owner.parse().map_err(|mistake| self.mistakes.push(mistake)).ok()?,
                change: change.clone(),
                reason: reason.to_owned(),
            })
        });
        marks.collect()
    }

    fn check_expectation(&mut self, expect: &Expectation, place: Place<'_>) {
        let gates: Vec<_> = self.policy.gate_names().collect();
        for at in [place.field("gate")].into_iter().chain(place.field("passes").items()) {
            if let Some(name) = at.json.as_str().filter(|name| !gates.contains(name)) {
                let error = at.error(format!("no gate is named `{name}`"));
                self.mistakes.push(error.with_help(did_you_mean(name, gates.iter().copied())));
            }
        }
        let has_only_passes = place.fields().all(|(key, _)| key == "passes");
        if expect.verdict.is_none() && (expect.passes.is_empty() || !has_only_passes) {
            self.mistakes.push(place.key_error("missing key `verdict`"));
        }
        for (key, text) in [("gate", &expect.gate), ("message", &expect.message)] {
            if expect.verdict == Some(Verdict::Allow) && text.is_some() {
                let message = format!("a call that is allowed has no `{key}`");
                self.mistakes.push(place.field(key).key_error(message));
            }
        }
    }
}

fn fact_mistake(policy: &Policy, fact: &Fact, place: Place<'_>) -> Option<Diagnostic> {
    let name = &fact.lookup;
    if name == TOOL_SCHEMA {
        return None;
    }
    let params = match (policy.lookup(name), policy.total(name)) {
        (Some(lookup), _) => lookup.params.clone(),
        (_, Some(_)) if fact.error.is_none() && !fact.value.is_number() => {
            return Some(place.field("value").error(format!("the total `{name}` is a number")));
        }
        (_, Some(total)) => total.has_key().then(|| "key".to_owned()).into_iter().collect(),
        (None, None) => {
            let lookups = policy.lookups().iter().map(|lookup| &*lookup.name);
            let names = lookups.chain(policy.totals().iter().map(|total| &*total.name));
            let error = place.field("lookup").error(format!("no lookup is named `{name}`"));
            return Some(error.with_help(did_you_mean(name, names)));
        }
    };
    if params.len() != fact.args.len() {
        let message = format!("`{name}` takes `args: [{}]`", params.join(", "));
        return Some(place.field("args").error(message));
    }
    (fact.error.is_some() && !fact.value.is_null())
        .then(|| place.field("error").key_error("a fact has a `value` or an `error`, not both"))
}
