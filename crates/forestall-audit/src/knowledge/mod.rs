//! What a recording shows of the records at one point, and which of that may be out of date.

mod changes;
mod records;

use std::collections::HashMap;

use forestall_core::Policy;
use forestall_core::facts::{FactKey, Fetched};
use forestall_core::record::ToolResult;
use forestall_traces::{RecordedCall, Speaker, Task};
use serde_json::Value as Json;

use self::changes::{Change, Changes};

/// Why a replay cannot answer a lookup.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Lack {
    /// Nothing holds the fact.
    #[error("neither the recording nor a snapshot has `{0}`")]
    Unseen(FactKey),
    /// Something has named the record, and may have changed it.
    #[error("`{key}` may be out of date: {by} may have changed it, and it was not read again")]
    Stale {
        /// The fact.
        key: FactKey,
        /// The tool, or the task's set-up.
        by: String,
    },
}

impl Lack {
    /// The fact that was asked for.
    pub fn key(&self) -> &FactKey {
        let (Self::Unseen(key) | Self::Stale { key, .. }) = self;
        key
    }
}

pub(crate) struct Knowledge<'a> {
    policy: &'a Policy,
    snapshot: Option<&'a Json>,
    /// Each with the number of the call that gave it.
    seen: HashMap<FactKey, (usize, Fetched)>,
    /// For each of the policy's lookups.
    changes: Vec<Changes>,
    /// How many calls have been made. The snapshot stands at 0, and the task's set-up at 1.
    step: usize,
}

impl<'a> Knowledge<'a> {
    pub(crate) fn new(policy: &'a Policy, snapshot: Option<&'a Json>, task: Option<&Task>) -> Self {
        let mut changes = vec![Changes::default(); policy.lookups().len()];
        for action in task.iter().flat_map(|task| &task.set_up) {
            let by = format!("the task's set-up, `{}`,", action.tool);
            let change = Change::new(1, by, &action.args, None).of_anything_if_unnamed();
            for of_lookup in &mut changes {
                of_lookup.add(&change);
            }
        }
        Self { policy, snapshot, seen: HashMap::new(), changes, step: 1 }
    }

    /// The snapshot, while it answers every lookup by itself, which is faster than [`Self::fact`].
    pub(crate) fn untouched_snapshot(&self) -> Option<&'a Json> {
        self.snapshot.filter(|_| self.seen.is_empty() && self.changes.iter().all(Changes::is_empty))
    }

    pub(crate) fn fact(&self, key: &FactKey) -> Result<Fetched, Lack> {
        let unseen = || Lack::Unseen(key.clone());
        let mut lookups = self.policy.lookups().iter().zip(&self.changes);
        let (lookup, changes) = lookups.find(|(it, _)| it.name == key.lookup).ok_or_else(unseen)?;
        let in_snapshot = || {
            let state = self.snapshot.filter(|_| lookup.has_snapshot())?;
            Some((0, lookup.snapshot_of(key, state, self.policy.settings())))
        };
        let (step, fact) = self.seen.get(key).cloned().or_else(in_snapshot).ok_or_else(unseen)?;
        match changes.after(step, key, fact.as_ref().ok()) {
            Some(by) => Err(Lack::Stale { key: key.clone(), by: by.to_owned() }),
            None => Ok(fact),
        }
    }

    /// Moves on past a call, whose result may not have been recorded.
    pub(crate) fn learn(&mut self, call: &RecordedCall, outcome: Option<&ToolResult>) {
        if self.changes.is_empty() {
            return;
        }
        self.step += 1;
        let is_write = self.may_write(call);
        let shown = outcome.map(|it| records::shown_by(self.policy, call, it, is_write));
        let shown = shown.unwrap_or_default();
        let has_failed = outcome.is_some_and(|it| !it.ok && !it.leaves_outcome_unknown());
        let mut change = None;
        for (lookup, changes) in self.policy.lookups().iter().zip(&mut self.changes) {
            let may_change = match &lookup.changed_by {
                Some(tools) => tools.matches(&call.tool),
                // A write that returns a record is taken to have changed that one.
                None => is_write && shown.is_empty(),
            };
            if !may_change || has_failed {
                continue;
            }
            // A fact with no id cannot be named, so only the policy can say what changes it.
            if lookup.params.is_empty() && lookup.changed_by.is_some() {
                changes.add(&Change::of_anything(self.step, format!("`{}`", call.tool)));
            } else {
                changes.add(change.get_or_insert_with(|| {
                    let result = outcome.map(|it| &it.value);
                    Change::new(self.step, format!("`{}`", call.tool), &call.args, result)
                }));
            }
        }
        self.seen.extend(shown.into_iter().map(|(key, fact)| (key, (self.step, fact))));
    }

    /// A policy does not say which of the user's tools write. Without `writes`, it does not say so
    /// of the agent's either, and those with rules are taken to.
    fn may_write(&self, RecordedCall { speaker, tool, .. }: &RecordedCall) -> bool {
        let writes = &self.policy.settings().writes;
        let has_rules =
            || self.policy.gates().iter().any(|it| !it.is_schema_gate() && it.tools.matches(tool));
        let is_read = self.policy.lookups().iter().any(|it| it.tool.as_ref() == Some(tool));
        writes.matches(tool)
            || !is_read && (*speaker == Speaker::User || writes.is_empty() && has_rules())
    }
}

/// The snapshot with a task's own data laid over it, as τ²-bench does: only maps are merged.
pub(crate) fn lay_over(snapshot: &mut Json, data: &Json) {
    match (snapshot, data) {
        (Json::Object(fields), Json::Object(own)) => {
            for (name, value) in own {
                lay_over(fields.entry(name).or_insert(Json::Null), value);
            }
        }
        (other, _) => other.clone_from(data),
    }
}
