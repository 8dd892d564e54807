//! The alerts that new decisions call for.

use std::collections::BTreeMap;

use forestall_core::record::{Entry, Record};
use forestall_core::{Cause, Timestamp, Verdict};
use forestall_store::{Alert, Filter, Store, StoreError};
use serde::{Deserialize, Serialize};

use super::notice::{Kind, Notice};

const IDS_AT_ONCE: i64 = 500;
/// A gate starts to error anew once it has had no error for this long.
const QUIET_HOURS: i64 = 1;

#[derive(Serialize, Deserialize)]
struct Seen {
    read_to: i64,
    /// For each gate that is erroring, when its last error was read.
    errors: BTreeMap<String, Timestamp>,
}

pub(super) async fn watch(store: &Store, destination: &str) -> Result<(), StoreError> {
    let last = store.last_decision().await?;
    loop {
        let mut watch = store.watch::<Seen>(destination, "log").await?;
        let alerts = match &mut watch.state {
            Some(seen) if seen.read_to >= last => return Ok(()),
            Some(seen) => seen.read_on(store, last).await?,
            None => {
                watch.state = Some(Seen { read_to: last, errors: BTreeMap::new() });
                still_waiting(store, last).await?
            }
        };
        store.raise(watch, alerts).await?;
    }
}

/// Of the past, a new destination hears only what can still be answered.
async fn still_waiting(store: &Store, last: i64) -> Result<Vec<Alert>, StoreError> {
    let waiting = store.waiting(1000).await?.into_iter().map(|request| request.decision);
    let ids = Some(waiting.filter(|id| *id <= last).collect());
    let records = store.oldest(&Filter { ids, ..Filter::default() }, u32::MAX).await?;
    Ok(records.iter().filter_map(held).collect())
}

impl Seen {
    async fn read_on(&mut self, store: &Store, last: i64) -> Result<Vec<Alert>, StoreError> {
        let end = last.min(self.read_to + IDS_AT_ONCE);
        let filter = Filter {
            after_id: Some(self.read_to),
            before_id: Some(end + 1),
            blocked_or_errored: true,
            ..Filter::default()
        };
        let now = store.now();
        self.errors.retain(|_, last| now.duration_since(*last).as_hours() < QUIET_HOURS);
        let mut alerts = Vec::new();
        for record in store.oldest(&filter, u32::MAX).await? {
            let verdict = record.entry.verdict();
            alerts.extend(held(&record));
            alerts.extend(self.new_errors(&record, now));
            if verdict == Verdict::Escalate && !store.follows_escalation(&record).await? {
                alerts.push(objection(&record).into_alert(Kind::Escalated));
            }
            let is_block = matches!(verdict, Verdict::Reject | Verdict::Escalate);
            if is_block && store.begins_storm(&record).await? {
                alerts.push(objection(&record).into_alert(Kind::Storm));
            }
        }
        self.read_to = end;
        Ok(alerts)
    }

    /// An agent's own mistake is no fault of the gate, and a replayed call is in the past.
    fn new_errors(&mut self, record: &Record, now: Timestamp) -> Vec<Alert> {
        let Entry::Tool(entry) = &record.entry else { return Vec::new() };
        let errors = entry.decision.errors.iter();
        errors
            .filter(|error| error.cause != Cause::Call && entry.replayed.is_none())
            .filter(|error| self.errors.insert(error.gate.clone(), now).is_none())
            .map(|error| Notice::of_gate(&error.gate, &error.message))
            .map(|notice| notice.about(record).into_alert(Kind::Erroring))
            .collect()
    }
}

/// A retry of a call that is waiting already makes no request, and so no alert.
fn held(record: &Record) -> Option<Alert> {
    let request = record.approval_requests.last().filter(|it| it.decision == record.id)?;
    let notice = Notice { expires_at: Some(request.expires_at), ..objection(record) };
    Some(notice.into_alert(Kind::Held))
}

/// In the gate's own words, without the advice that the agent is given.
fn objection(record: &Record) -> Notice {
    let gate = record.entry.gate().unwrap_or_default();
    let own = record.entry.objections().into_iter().find(|(name, _)| *name == gate);
    let message = own.map(|(_, message)| message).or(record.entry.message());
    Notice::of_gate(gate, message.unwrap_or_default()).about(record)
}
