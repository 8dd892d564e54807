//! What expressions see during a decision: the call, the history and the facts.

mod session;

use std::collections::HashSet;

use forestall_expr::{
    Arena, ArenaVec, Evaluator, Expression, Failure, FailureKind, Host, Kinds, Outcome, Value,
    Variables, Workspace, same_key,
};
use serde_json::Value as Json;

pub(super) use self::session::NO_CONVERSATION;
use super::blame::cause_in_lookup;
use super::{Question, Setting};
use crate::admission::{Need, Step};
use crate::decision::Cause;
use crate::facts::{Fact, FactError, FactKey, FactTable, Fetched, TOOL_SCHEMA};
use crate::history::WantedResults;
use crate::json::is_too_deep;
use crate::policy::{Gate, Policy, Total, Variable};
use crate::totals::plain_key;

/// A huge key is the call's fault, but a source that failed on it would take the blame.
const MAX_ARGUMENT_BYTES: usize = 4096;
pub(super) const KEY_KINDS: &str = "a string or a number";
const USUAL_LOOKUPS: usize = 6;

pub(super) struct DecisionHost<'a> {
    pub(super) policy: &'a Policy,
    pub(super) question: &'a Question<'a>,
    fetched: &'a FactTable,
    /// `None` for an expression outside any gate.
    pub(super) gate: Option<&'a Gate>,
    history: Option<Value<'a>>,
    conversation: Option<Value<'a>>,
    pub(super) has_read_conversation: bool,
    /// The lookups that each gate has made. Those of the current gate begin at `gate_start`.
    seen: ArenaVec<'a, Seen<'a>>,
    gate_start: usize,
    /// The schemas that were supplied like facts, and that settled whose fault an error was.
    schemas: Vec<FactKey>,
    pub(super) needs: Needs<'a>,
}

/// What the current expression lacks.
#[derive(Default)]
pub(super) struct Needs<'a> {
    facts: Vec<FactKey>,
    /// The gate that needs it.
    history: Option<&'a str>,
    /// `None` until the history is used.
    results: Option<WantedResults<'a>>,
}

impl<'a> Needs<'a> {
    /// Hands them over, if there are any. The history comes first, since it may spare a lookup.
    pub(super) fn ask(&mut self) -> Step<()> {
        let facts = std::mem::take(&mut self.facts);
        let results = self.results.map(WantedResults::take).unwrap_or_default();
        match self.history.take() {
            Some(gate) => Err(Need::History(gate.to_owned())),
            None if !results.is_empty() => Err(Need::Results(results)),
            None if !facts.is_empty() => Err(Need::Facts(facts)),
            None => Ok(()),
        }
    }

    pub(super) fn clear(&mut self) {
        self.facts.clear();
        self.history = None;
        self.results.map(WantedResults::take);
    }

    pub(super) fn want_result(&self, entry: usize) {
        self.results.inspect(|results| results.add(entry));
    }

    fn results(&mut self, arena: &'a Arena) -> WantedResults<'a> {
        *self.results.get_or_insert_with(|| WantedResults::new(arena))
    }
}

struct Seen<'a> {
    name: &'a String,
    arguments: &'a [Value<'a>],
    outcome: Outcome<Value<'a>>,
}

impl<'a> DecisionHost<'a> {
    pub(super) fn new(
        policy: &'a Policy,
        question: &'a Question<'a>,
        fetched: &'a FactTable,
        arena: &'a Arena,
    ) -> Self {
        Self {
            policy,
            question,
            fetched,
            gate: None,
            history: None,
            conversation: None,
            has_read_conversation: false,
            seen: ArenaVec::with_capacity_in(USUAL_LOOKUPS, arena),
            gate_start: 0,
            schemas: Vec::new(),
            needs: Needs::default(),
        }
    }

    /// Each gate and each total has its own budget, so that none can make another pass a limit.
    pub(super) fn start_budget(&mut self, gate: Option<&'a Gate>, workspace: &mut Workspace<'a>) {
        workspace.start_over();
        workspace.left_out = &[];
        self.gate = gate;
        self.gate_start = self.seen.len();
    }

    fn known(&self, key: &FactKey) -> Option<&'a Fetched> {
        self.fetched.get(key).or_else(|| self.question.facts.table?.get(key))
    }

    fn pending(&mut self, key: FactKey) -> Failure {
        if !self.needs.facts.contains(&key) {
            self.needs.facts.push(key);
        }
        Failure::new(FailureKind::Pending, "the fact is not known yet")
    }

    /// The ruling of a gate that the host runs itself.
    pub(super) fn ruling(&mut self, gate: &str) -> Outcome<Option<String>> {
        let key = FactKey::new(gate, []);
        match self.known(&key) {
            Some(Ok(message)) => Ok(message.as_str().map(str::to_owned)),
            Some(Err(error)) => Err(Failure::new(FailureKind::Invalid, &error.message)),
            None => Err(self.pending(key)),
        }
    }

    /// The JSON Schema of a tool's arguments, from the policy's `tools` or else from the host.
    pub(super) fn schema(&mut self, tool: &str) -> Result<Option<&'a Json>, FactError> {
        if let Some(defined) = self.policy.tools.as_ref().and_then(|tools| tools.get(tool)) {
            return Ok(Some(&defined.input));
        }
        let key = FactKey::new(TOOL_SCHEMA, [&tool.into()]);
        match self.known(&key) {
            None if self.question.options.setting == Setting::Live => {
                Err(self.pending(key).to_string().into())
            }
            None | Some(Ok(Json::Null)) if self.policy.unread_tools.is_some() => {
                Err("the policy's `tools` file could not be read".into())
            }
            None | Some(Ok(Json::Null)) => Ok(None),
            Some(fetched) => {
                self.schemas.push(key);
                fetched.as_ref().map(Some).map_err(FactError::clone)
            }
        }
    }

    /// A lookup by name, for gates written in Rust.
    pub(super) fn look_up_json(
        &mut self,
        name: &str,
        arguments: &[Json],
        workspace: &mut Workspace<'a>,
    ) -> Outcome<Json> {
        let lookup =
            self.policy.lookup(name).filter(|lookup| lookup.params.len() == arguments.len());
        let lookup = lookup.ok_or_else(|| {
            let why = format!("no lookup `{name}` takes {} arguments", arguments.len());
            Failure::new(FailureKind::Invalid, why)
        })?;
        let copies = arguments.iter().map(|argument| workspace.copy(argument));
        let copies = copies.collect::<Outcome<Vec<_>>>()?;
        let arguments = workspace.arena().alloc_slice_copy(&copies);
        self.look_up(&lookup.name, lookup.snapshot.as_ref(), arguments, workspace)?
            .to_json(workspace)
    }

    /// A total is a fact like any other, once its key is in plain form.
    fn read_total(
        &mut self,
        total: &'a Total,
        key: Option<Value<'a>>,
        workspace: &mut Workspace<'a>,
    ) -> Outcome<Value<'a>> {
        let key = key.map(|key| total_key(key, workspace)).transpose()?;
        let key = key.map(|key| workspace.copy(&key)).transpose()?;
        self.look_up(
            &total.name,
            None,
            workspace.arena().alloc_slice_copy(key.as_slice()),
            workspace,
        )
    }

    fn look_up(
        &mut self,
        name: &'a String,
        snapshot: Option<&'a Expression>,
        arguments: &'a [Value<'a>],
        workspace: &mut Workspace<'a>,
    ) -> Outcome<Value<'a>> {
        let own = self.seen.get(self.gate_start..).unwrap_or_default();
        workspace.spend(own.len() / 8)?;
        let earlier = own.iter().find(|seen| {
            let mut pairs = seen.arguments.iter().zip(arguments);
            std::ptr::eq(seen.name, name)
                && pairs.all(|(&a, &b)| same_key(a, b, workspace).unwrap_or(false))
        });
        if let Some(seen) = earlier {
            return seen.outcome.clone();
        }
        let limit = self.policy.settings.max_lookups;
        if own.len() + self.needs.facts.len() >= limit {
            let message = format!("the limit of {limit} lookups was passed");
            return Err(Failure::new(FailureKind::Limit, message));
        }
        if arguments.iter().any(|argument| is_too_large(*argument)) {
            let message =
                format!("a lookup's argument passes the limit of {MAX_ARGUMENT_BYTES} bytes");
            return Err(Failure::new(FailureKind::Limit, message));
        }
        match self.answer(name, snapshot, arguments, workspace) {
            Err(failure) if failure.kind() >= FailureKind::Pending => Err(failure),
            outcome => {
                self.seen.push(Seen { name, arguments, outcome: outcome.clone() });
                outcome
            }
        }
    }

    fn answer(
        &mut self,
        name: &str,
        snapshot: Option<&'a Expression>,
        arguments: &[Value<'a>],
        workspace: &mut Workspace<'a>,
    ) -> Outcome<Value<'a>> {
        let facts = self.question.facts;
        let nothing_known = self.fetched.is_empty() && facts.table.is_none_or(FactTable::is_empty);
        if !nothing_known {
            // What is known depends on the other gates, so searching it costs this one no steps.
            let aside = &mut self.policy.settings.workspace(workspace.arena());
            if let Some(answer) = self.known(&key(name, arguments, aside)?) {
                return Value::from_json(answer.as_ref().map_err(as_failure)?);
            }
        }
        let (Some(state), Some(path), false) =
            (facts.state, snapshot, facts.functions.contains(&name))
        else {
            return Err(self.pending(key(name, arguments, workspace)?));
        };
        let state = Value::from_json(state)?;
        let found = Evaluator::new(&mut Variables(&[state]), workspace).evaluate(path, arguments);
        found.or_else(|failure| match failure.kind() {
            FailureKind::NoEntry => Ok(Value::Null),
            FailureKind::Limit => Err(failure),
            _ => Err(failure.with_kind(match cause_in_lookup(path, state, arguments, workspace) {
                Cause::Call => FailureKind::Error,
                _ => FailureKind::Unavailable,
            })),
        })
    }

    /// The facts that were used, in a form that can answer the same lookups again.
    pub(super) fn facts(&self, workspace: &mut Workspace<'a>) -> Vec<Fact> {
        let mut keys = HashSet::new();
        let kept = self.seen.iter().filter_map(|seen| {
            workspace.refill();
            let key = key(seen.name, seen.arguments, workspace).ok();
            let key = key.filter(|key| keys.insert(key.clone()))?;
            let answer = self.known(&key).cloned().unwrap_or_else(|| {
                let json = seen.outcome.clone().and_then(|value| value.to_json(workspace));
                json.map_err(|failure| FactError::new(cause_of(&failure), failure.to_string()))
            });
            Some(Fact::new(key, answer))
        });
        let mut facts: Vec<_> = kept.collect();
        for key in self.schemas.iter().filter(|key| keys.insert((*key).clone())) {
            facts.extend(self.known(key).map(|schema| Fact::new(key.clone(), schema.clone())));
        }
        facts
    }
}

fn as_failure(FactError { cause, message }: &FactError) -> Failure {
    let kind = match cause {
        Cause::Call => FailureKind::Error,
        Cause::Gate => FailureKind::Invalid,
        Cause::Outside | Cause::Unknown => FailureKind::Unavailable,
    };
    Failure::new(kind, message)
}

/// The cause of a lookup's failure.
pub(super) fn cause_of(failure: &Failure) -> Cause {
    match failure.kind() {
        FailureKind::Invalid => Cause::Gate,
        FailureKind::Unavailable | FailureKind::Pending => Cause::Outside,
        _ => Cause::Call,
    }
}

/// Arguments that came as JSON text and were too deep to parse are still text. They pass a limit.
#[cold]
fn odd_args_value<'a>(args: &'a Json, workspace: &mut Workspace<'a>) -> Outcome<Value<'a>> {
    if let Json::String(text) = args {
        workspace.spend_bytes(text.len())?;
        if serde_json::from_str::<Json>(text).is_err_and(|error| is_too_deep(&error)) {
            return Err(Failure::new(
                FailureKind::Limit,
                "the arguments pass the limit of 127 levels of nesting",
            ));
        }
    }
    Value::from_json(args)
}

fn is_too_large(argument: Value<'_>) -> bool {
    match argument {
        Value::String(text) => text.len() > MAX_ARGUMENT_BYTES,
        Value::Decimal(_) | Value::Int(_) => false,
        other => other.quoted(MAX_ARGUMENT_BYTES).len() > MAX_ARGUMENT_BYTES,
    }
}

fn key<'a>(name: &str, arguments: &[Value<'a>], workspace: &mut Workspace<'a>) -> Outcome<FactKey> {
    let args =
        arguments.iter().map(|argument| argument.to_json(workspace)).collect::<Outcome<_>>()?;
    Ok(FactKey { lookup: name.to_owned(), args })
}

pub(super) fn total_key<'a>(key: Value<'a>, workspace: &mut Workspace<'a>) -> Outcome<Json> {
    if is_too_large(key) {
        let message = format!("a total's key passes the limit of {MAX_ARGUMENT_BYTES} bytes");
        return Err(Failure::new(FailureKind::Limit, message));
    }
    // A list that the call has sent, such as `["A1"]`, would be a fresh key for the same record.
    let parts = if let Value::List(parts) = key { parts } else { std::slice::from_ref(&key) };
    let plain = [Kinds::STRING, Kinds::NUMBER, Kinds::BOOL];
    if let Some(part) = parts.iter().find(|part| !plain.contains(&part.kind())) {
        return Err(part.unexpected(KEY_KINDS));
    }
    Ok(plain_key(&key.to_json(workspace)?))
}

impl<'a> Host<'a> for DecisionHost<'a> {
    #[inline]
    fn variable(&mut self, id: usize, workspace: &mut Workspace<'a>) -> Outcome<Value<'a>> {
        let Question { call, session, .. } = self.question;
        match Variable::ALL.get(id).map(|(_, variable)| variable) {
            Some(Variable::Tool) => Ok(Value::String(&call.tool)),
            Some(Variable::Args) if let Json::Object(fields) = &call.args => {
                Ok(Value::JsonMap(fields))
            }
            Some(Variable::Args) => odd_args_value(&call.args, workspace),
            Some(Variable::Now) => Ok(Value::from_timestamp(call.at)),
            Some(Variable::Session) => Ok(session.id().map_or(Value::Null, Value::String)),
            Some(Variable::Context) => Value::from_json(&call.context),
            Some(Variable::History) => self.history_value(workspace),
            Some(Variable::Conversation) => self.conversation_value(workspace),
            Some(Variable::Reply) => self.reply(),
            None => Err(Failure::error("the variable has no value")),
        }
    }

    fn call(
        &mut self,
        id: usize,
        arguments: &'a [Value<'a>],
        workspace: &mut Workspace<'a>,
    ) -> Outcome<Value<'a>> {
        match (self.policy.lookups.get(id), arguments) {
            (Some(lookup), _) => {
                self.look_up(&lookup.name, lookup.snapshot.as_ref(), arguments, workspace)
            }
            (None, _) if let Some(total) = self.policy.total_numbered(id) => {
                self.read_total(total, arguments.first().copied(), workspace)
            }
            (None, _) => self.ask_session(id, arguments, workspace).map(Value::Bool),
        }
    }
}
