//! Deciding a stored decision again, to see whether an edited policy would flip it.

use std::collections::BTreeSet;
use std::fmt;

use forestall_core::admission::{Admission, ApprovalState, ToolCall};
use forestall_core::engine::{GateOutcome, Options, RuleId, Ruling, Setting, Trace};
use forestall_core::facts::{Fact, FactKey, FactTable, KnownFacts};
use forestall_core::policy::Gate;
use forestall_core::record::{Entry, Record, ToolEntry};
use forestall_core::redaction::marked_fields;
use forestall_core::{Decision, Mode, Policy, Session, Verdict};
use forestall_store::{Redefined, Rewind, Store, StoreError};

use super::histories::Histories;
use super::totals::StoredTotals;

/// A stored decision, made again.
#[derive(Clone, Debug)]
pub struct Redecided {
    /// What the policy decides now.
    pub decision: Decision,
    /// How that compares with the stored decision.
    pub change: Change,
}

/// What a policy makes of a stored decision.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    /// The call is blocked, warned of or allowed as before.
    Same,
    /// It is not.
    Flipped,
    /// The store does not hold enough to tell.
    Unjudged(Gap),
}

/// What the store lacks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Gap {
    /// A fact that the policy of the time did not ask for.
    NeverFetched(FactKey),
    /// A fact whose source failed at the time.
    Failed(FactKey),
    /// A fact of a lookup that has since been defined otherwise.
    Redefined(FactKey),
    /// The value of this field.
    Redacted(String),
    /// The session, which could not be told at the time.
    History,
    /// The result of an earlier call, which no rule of the time could read.
    Result,
    /// The messages, which no rule of the time read or which could not be redacted.
    Conversation,
    /// What an earlier call adds to a total, for this reason.
    Share(String),
    /// Something outside the policy, such as a lock that was not to be had.
    Circumstance,
}

impl fmt::Display for Gap {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NeverFetched(key) => write!(out, "`{key}` was never fetched"),
            Self::Failed(key) => write!(out, "`{key}` could not be fetched at the time"),
            Self::Redefined(key) => write!(out, "the lookup `{}` has changed", key.lookup),
            Self::Redacted(field) => write!(out, "`{field}` was redacted"),
            Self::History => out.write_str("the session's history was not known"),
            Self::Result => out.write_str("the result of an earlier call was not kept"),
            Self::Conversation => out.write_str("the conversation was not kept"),
            Self::Share(why) => out.write_str(why),
            Self::Circumstance => out.write_str("it rested on something that is not stored"),
        }
    }
}

/// Decides a tool decision again from its own time, facts and history. `None` for a status.
pub(super) async fn redecide(
    policy: &Policy,
    store: &Store,
    record: &Record,
    redefined: &mut Redefined,
    histories: &mut Histories,
    totals: &StoredTotals,
) -> Result<Option<Redecided>, StoreError> {
    let Entry::Tool(entry) = &record.entry else { return Ok(None) };
    let entry = &*entry.as_ruled();
    let mut call = entry.call(record.at);
    if policy.gates_for(&call).any(Gate::reads_conversation)
        && let Some(messages) = store.conversation_of(record).await?
    {
        call = call.with_conversation(messages);
    }
    let reads_history = policy.gates_for(&call).any(Gate::reads_history);
    let history = match (&record.session, entry.revision) {
        (Some(id), Some(revision)) if reads_history => {
            Some(histories.at(policy, store, id, entry.server.as_ref(), revision).await?)
        }
        _ => None,
    };
    let blank = match entry.revision {
        None => Session::without_history(record.session.as_deref(), Gap::History.to_string()),
        Some(_) => record.session.as_ref().map(Session::new).unwrap_or_default(),
    };
    let session = history.map_or(&blank, Rewind::session);
    let mut known = Fact::table(&entry.trace.facts);
    // What an edited policy would have got from a source that failed is not known.
    let is_edited = policy.settings().version != entry.policy_version;
    let redefined = redefined.since(&entry.policy_version, policy, store).await?;
    let is_stale = |key: &FactKey| redefined.contains(&key.lookup);
    let unusable: FactTable =
        known.extract_if(|key, answer| is_stale(key) || is_edited && answer.is_err()).collect();
    // A gate that lacks a fact objects, and must not hide a later one that is sure to.
    let mut options = Options { every_gate: true, trace: true, ..Options::default() };
    if entry.replayed.is_some() {
        options.setting = Setting::Recording;
    }
    let mut admission =
        Admission::new(ToolCall::new(policy, &call, KnownFacts::new(&known, None), options));
    let approved = approvals_under(policy, &entry.trace);
    admission.supply_approvals(ApprovalState { approved, ..ApprovalState::default() });
    let mut lacked = None;
    let mut lack = |key: &FactKey| {
        let gap = match unusable.get(key) {
            _ if let Some(total) = policy.total(&key.lookup) => {
                match totals.read(total, key, record, entry) {
                    Ok(sum) => return Ok(sum),
                    Err(why) => Gap::Share(why.message),
                }
            }
            None => Gap::NeverFetched(key.clone()),
            Some(Err(_)) => Gap::Failed(key.clone()),
            Some(Ok(_)) => Gap::Redefined(key.clone()),
        };
        lacked.get_or_insert_with(|| gap.clone());
        Err(gap.to_string().into())
    };
    let Ruling { decision, trace } =
        admission.run_in_memory(session, |keys| keys.iter().map(&mut lack).collect());
    let rerun = Rerun { policy, entry, history, lacked, decision, trace };
    Ok(Some(Redecided { change: rerun.change(), decision: rerun.decision }))
}

/// A person would have been asked under an edited gate too, and is taken to answer as before.
fn approvals_under(policy: &Policy, stored: &Trace) -> Vec<RuleId> {
    let renew = |id: &RuleId| {
        let gate = policy.gates().iter().find(|gate| gate.name == id.gate)?;
        Some(RuleId { version: gate.version.clone(), ..id.clone() })
    };
    stored.approved.iter().filter_map(renew).collect()
}

struct Rerun<'a> {
    policy: &'a Policy,
    entry: &'a ToolEntry,
    history: Option<&'a Rewind>,
    lacked: Option<Gap>,
    decision: Decision,
    trace: Trace,
}

impl Rerun<'_> {
    fn change(&self) -> Change {
        // A rejection in no doubt blocks the call, whatever the other gates would have found.
        let is_settled = self
            .trace
            .fired()
            .any(|outcome| outcome.mode == Mode::Enforce && self.gap(outcome).is_none());
        match self.trace.gates.iter().find_map(|outcome| self.gap(outcome)) {
            Some(Gap::Redacted(_)) if self.has_same_gates() => Change::Same,
            Some(gap) if !is_settled => Change::Unjudged(gap),
            _ if effect(self.decision.verdict) == effect(self.entry.decision.verdict) => {
                Change::Same
            }
            _ if self.is_same_policy() => Change::Unjudged(Gap::Circumstance),
            _ => Change::Flipped,
        }
    }

    /// What puts this gate's finding in doubt.
    fn gap(&self, outcome: &GateOutcome) -> Option<Gap> {
        let gate = self.policy.gates().iter().find(|gate| gate.name == outcome.gate)?;
        let mut fields = self.redacted_fields(gate.reads_history()).into_iter();
        if let Some(field) = fields.find(|field| gate.may_depend_on(field))
            && !self.is_as_stored(outcome)
        {
            return Some(Gap::Redacted(field));
        }
        let has_error = self.decision.errors.iter().any(|error| error.gate == gate.name);
        if !has_error || !outcome.unmet.is_empty() {
            return None;
        }
        let in_history = match self.history {
            Some(history) => history.lacks_result().then_some(Gap::Result),
            None => self.entry.revision.is_none().then_some(Gap::History),
        };
        let lacks_messages = gate.reads_conversation() && self.entry.conversation.is_none();
        let in_session = in_history.filter(|_| gate.reads_history());
        self.lacked.clone().or(in_session).or(lacks_messages.then_some(Gap::Conversation))
    }

    /// Whether the gates that judged the real values would judge them again, with nothing left to
    /// `on_error`.
    fn has_same_gates(&self) -> bool {
        let logic = |trace: &Trace| -> Vec<_> {
            trace
                .gates
                .iter()
                .map(|one| (one.gate.clone(), one.version.clone(), one.mode))
                .collect()
        };
        self.entry.decision.errors.is_empty() && logic(&self.entry.trace) == logic(&self.trace)
    }

    /// Whether the same version of the gate found the same with the real values.
    fn is_as_stored(&self, now: &GateOutcome) -> bool {
        let mut stored = self.entry.trace.gates.iter();
        stored.any(|then| {
            (&then.gate, &then.version, then.finding) == (&now.gate, &now.version, now.finding)
        })
    }

    fn redacted_fields(&self, with_history: bool) -> BTreeSet<String> {
        let ToolEntry { args, context, trace, .. } = self.entry;
        let history = self.history.filter(|_| with_history);
        let own = trace.facts.iter().map(|fact| &fact.value).chain([args, context]);
        let earlier = history.into_iter().flat_map(Rewind::redacted).cloned();
        own.flat_map(marked_fields).chain(earlier).collect()
    }

    /// `--only` and `--without` change the gates and leave the version as it is.
    fn is_same_policy(&self) -> bool {
        let stored = self.entry.trace.gates.iter().map(|outcome| &outcome.gate);
        self.policy.settings().version == self.entry.policy_version
            && stored.eq(self.trace.gates.iter().map(|outcome| &outcome.gate))
    }
}

/// Whether the call proceeds, and whether with a warning.
fn effect(verdict: Verdict) -> (bool, bool) {
    (verdict.proceeds(), verdict == Verdict::Warn)
}
