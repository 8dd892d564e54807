//! Totals worked out from the stored calls, for the keys that no decision of the time read.

use std::collections::HashMap;

use forestall_core::admission::ToolCall;
use forestall_core::engine::{EvaluationError, Options};
use forestall_core::facts::{Fact, FactKey, FactTable, Fetched, KnownFacts};
use forestall_core::policy::Total;
use forestall_core::record::{Record, ToolEntry};
use forestall_core::redaction::marked_fields;
use forestall_core::server::Server;
use forestall_core::totals::{Amount, Moment, RecordedTotals, Share, Uncounted};
use forestall_core::{Cause, Policy, Session, Timestamp};
use forestall_store::{Ran, RanPage, Redefined, Store, StoreError};

use super::Gap;

#[derive(Debug)]
pub(super) struct StoredTotals {
    /// By [`Server::totals_scope`], and by whether the calls had decisions, which give their order.
    parts: HashMap<(String, bool), RecordedTotals>,
    pruned_before: Option<Timestamp>,
}

impl StoredTotals {
    pub(super) async fn count(
        policy: &Policy,
        store: &Store,
        redefined: &mut Redefined,
    ) -> Result<Self, StoreError> {
        let is_counted = |tool: &str| policy.totals_of(tool).next().is_some();
        let mut parts = HashMap::<_, Vec<_>>::new();
        let mut next = (!policy.totals().is_empty()).then(String::new);
        while let Some(after) = next {
            let RanPage { calls, last_id } = store.calls_that_ran(&after, &is_counted).await?;
            for ran in calls {
                let mut facts = FactTable::new();
                if let Some((_, entry)) = &ran.decision {
                    let stale = redefined.since(&entry.policy_version, policy, store).await?;
                    facts = Fact::table(&entry.trace.facts);
                    facts.retain(|key, _| !stale.contains(&key.lookup));
                }
                let id = ran.decision.as_ref().map(|(id, _)| *id);
                let moment = moment(ran.call.at, id);
                let scope = Server::totals_scope(ran.server.as_ref()).to_owned();
                let shares = shares(policy, &ran, &facts).map(|share| (moment, share));
                parts.entry((scope, id.is_some())).or_default().extend(shares);
            }
            next = last_id;
        }
        let parts = parts.into_iter().map(|(part, all)| (part, all.into_iter().collect()));
        Ok(Self { parts: parts.collect(), pruned_before: store.pruned_before().await? })
    }

    /// What the decision would have read.
    pub(super) fn read(
        &self,
        total: &Total,
        key: &FactKey,
        record: &Record,
        entry: &ToolEntry,
    ) -> Fetched {
        if self.pruned_before.is_some_and(|cutoff| total.window_start(record.at) < cutoff) {
            return Err(format!("calls in the window of `{}` were pruned", total.name).into());
        }
        let scope = Server::totals_scope(entry.server.as_ref());
        let sums = [Some(record.id), None].into_iter().filter_map(|id| {
            let part = self.parts.get(&(scope.to_owned(), id.is_some()))?;
            Some(part.read(total, key, moment(record.at, id)))
        });
        sums.sum::<Result<Amount, _>>().map(Into::into)
    }
}

fn moment(at: Timestamp, decision: Option<i64>) -> Moment {
    let number = decision.and_then(|id| id.try_into().ok());
    number.map_or(Moment::by_time(at, (0, 0)), |number| Moment::by_number(number, at))
}

/// Less those that are wrong in themselves, which would not have been counted live either.
fn shares(
    policy: &Policy,
    Ran { call, session, decision, .. }: &Ran,
    facts: &FactTable,
) -> impl Iterator<Item = Result<Share, Uncounted>> {
    let session = session.as_ref().map(Session::new).unwrap_or_default();
    let event = ToolCall::new(policy, call, KnownFacts::new(facts, None), Options::default());
    let shares =
        event.shares(&session, |key| Err(Gap::NeverFetched(key.clone()).to_string().into()));
    let values = facts.values().flatten().chain([&call.args, &call.context]);
    let redacted: Vec<_> = values.flat_map(marked_fields).collect();
    let checked = policy.totals_of(&call.tool).zip(shares).map(move |(total, share)| {
        let why = match redacted.iter().find(|field| total.may_read(field)) {
            Some(field) => Gap::Redacted(field.clone()).to_string(),
            None if decision.is_none() && total.reads_context() => {
                "no gate covered it, so its context was not kept".to_owned()
            }
            None => return share,
        };
        Err(Uncounted { total: total.name.clone(), error: EvaluationError::outside(why) })
    });
    checked.filter(|share| !share.as_ref().is_err_and(|it| it.error.cause != Cause::Outside))
}
