//! Putting a replay into a store, where its objections can be reviewed like those of live calls.

use std::collections::HashSet;

use forestall_core::admission::{Event, Inputs, NewCall, ToolCall};
use forestall_core::engine::{Finding, GateOutcome, Options, Ruling};
use forestall_core::facts::KnownFacts;
use forestall_core::json::parse_result;
use forestall_core::policy::fingerprint;
use forestall_core::record::{Entry, Record, ToolResult};
use forestall_core::redaction::Redaction;
use forestall_core::{Policy, Session};
use forestall_store::{Filter, Store, StoreError, new_id, session_key};
use forestall_traces::{Conversation, RecordedCall, RecordedResult};
use serde_json::json;

use crate::replay::{Replayed, ReplayedCall};

/// Keeps these sessions apart from live ones that have the same ids.
const SESSION_PREFIX: &str = "replay/";
/// Follows a call's id in that of a later decision on it.
const AGAIN: char = '+';

/// Tells whether the store has an outcome. One that was not judged leaves room for one that is.
#[derive(PartialEq, Eq, Hash)]
struct OutcomeKey {
    call: String,
    gate: String,
    version: String,
    is_judged: bool,
}

impl OutcomeKey {
    fn new(call: &str, outcome: &GateOutcome) -> Self {
        Self {
            call: call.to_owned(),
            gate: outcome.gate.clone(),
            version: outcome.version.clone(),
            is_judged: outcome.finding != Finding::NotJudged,
        }
    }
}

/// Gives the number of objections that were added. A gate's version judges each call only once,
/// however often the recording is replayed, so that no label counts twice.
pub async fn put_in_store(
    replayed: &Replayed,
    policy: &Policy,
    store: &Store,
) -> Result<usize, StoreError> {
    let id = session_key(&format!("{SESSION_PREFIX}{}", lasting_id(&replayed.conversation)));
    let mut session =
        StoredSession { store, policy, stored: stored_in(store, &id).await?, id, revision: 0 };
    let mut objections = 0;
    for (index, judged) in replayed.in_order() {
        let recorded = replayed.conversation.calls.get(judged.position);
        objections += session.add(index, judged, recorded).await?;
    }
    Ok(objections)
}

/// A conversation with no id is known by what is in it, since a file's name says little: two files
/// may share one, and one file may have several.
fn lasting_id(conversation: &Conversation) -> String {
    if !conversation.is_unnamed {
        return conversation.id.clone();
    }
    let turns: Vec<_> = conversation.turns.iter().map(|it| json!([it.text, it.at])).collect();
    let calls = conversation.calls.iter().map(|it| json!([it.tool, it.args, it.at, it.result]));
    fingerprint(&json!([conversation.task, turns, calls.collect::<Vec<_>>()]).to_string())
}

struct StoredSession<'a> {
    store: &'a Store,
    policy: &'a Policy,
    id: String,
    stored: HashSet<OutcomeKey>,
    /// The store moves a session on by one as a call begins, and as it ends.
    revision: i64,
}

impl StoredSession<'_> {
    async fn add(
        &mut self,
        index: usize,
        judged: &ReplayedCall,
        recorded: Option<&RecordedCall>,
    ) -> Result<usize, StoreError> {
        let call = &judged.call;
        let mut event = ToolCall::new(self.policy, call, KnownFacts::default(), Options::default());
        if !self.policy.settings().redact.is_empty() {
            event.redaction_key = Some(self.store.redaction_key()?);
        }
        let ruling = Ruling { decision: judged.decision.clone(), trace: judged.trace.clone() };
        let new_call = event.as_new_call();
        let call_id = fingerprint(&format!("{} {index} {} {}", self.id, call.tool, new_call.args));
        let is_new = |outcome: &GateOutcome| {
            let key = OutcomeKey::new(&call_id, outcome);
            !self.stored.contains(&key)
                && !self.stored.contains(&OutcomeKey { is_judged: true, ..key })
        };
        let changes = event.changes(&ruling, &Session::new(&self.id), &Inputs::default());
        let Entry::Tool(mut entry) = changes.entry else { return Ok(0) };
        entry.turn_to_warnings(is_new);
        entry.revision = Some(self.revision);
        let objections = entry.trace.fired().count();
        if let Some(recorded) = recorded.filter(|it| !it.never_ran && !call.is_finish()) {
            self.add_call(&call_id, &new_call, judged.ok.zip(recorded.result.as_ref())).await?;
        }
        if entry.trace.gates.is_empty() {
            return Ok(0);
        }
        let is_taken = self.store.decision_on(&call_id).await?.is_some();
        let call_id = if is_taken { format!("{call_id}{AGAIN}{}", new_id()) } else { call_id };
        let record = Record {
            id: 0,
            call_id,
            at: call.at,
            session: Some(self.id.clone()),
            entry: Entry::Tool(entry),
            result: None,
            approval_requests: Vec::new(),
        };
        self.store.import(record, &self.policy.whole_text()).await?;
        Ok(objections)
    }

    async fn add_call(
        &mut self,
        call_id: &str,
        call: &NewCall,
        ending: Option<(bool, &RecordedResult)>,
    ) -> Result<(), StoreError> {
        match self.store.begin_call(call_id, &self.id, None, call).await {
            // An earlier replay has added it.
            Err(StoreError::Conflict) => {}
            begun => begun?,
        }
        self.revision += 1;
        let result = ending.map(|(ok, it)| ToolResult::new(parse_result(&it.text), ok));
        if let Some(ToolResult { ok, mut value }) = result.filter(|it| !it.leaves_outcome_unknown())
        {
            if let Some(secrets) = &call.secrets {
                secrets.remove_from(&mut value, self.store.redaction_key()?);
            }
            Redaction::new(&self.policy.settings().redact).strip(&mut value);
            self.store.finish_call(call_id, ok, &value).await?;
            self.revision += 1;
        }
        Ok(())
    }
}

async fn stored_in(store: &Store, session: &str) -> Result<HashSet<OutcomeKey>, StoreError> {
    let filter = Filter { session: Some(session.to_owned()), ..Filter::default() };
    let mut stored = HashSet::new();
    for Record { call_id, entry, .. } in store.newest(&filter, u32::MAX).await? {
        let Entry::Tool(entry) = entry else { continue };
        let call = call_id.split(AGAIN).next().unwrap_or_default();
        stored.extend(entry.trace.gates.iter().map(|outcome| OutcomeKey::new(call, outcome)));
    }
    Ok(stored)
}
