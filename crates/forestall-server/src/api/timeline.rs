//! A session's calls and statuses, in the order in which they happened.

use forestall_core::record::{Entry, Record};
use forestall_store::{Filter, Store, UngatedCall, session_key};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::error::Reply;
use super::routes::Context;

const MAX_EVENTS: u32 = 500;
/// How many events a reviewer sees on each side of a decision.
const AROUND: u32 = 5;

/// A decision as `forestall log --json` prints it or, with a null `id`, a call that no gate covers.
#[derive(Debug, Serialize, JsonSchema)]
pub(super) struct Event(Json);

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct TimelineQuery {
    /// The session's or the run's id.
    session: String,
}

/// The latest events of a session.
#[derive(Debug, Serialize, JsonSchema)]
pub(super) struct Timeline {
    /// At most 500, oldest first.
    events: Vec<Event>,
    /// Whether there are earlier ones.
    truncated: bool,
    /// Whether it ended well, if the host has said.
    success: Option<bool>,
}

pub(super) async fn of_session(
    Context { service, .. }: Context,
    query: TimelineQuery,
) -> Reply<Timeline> {
    let store = service.gatekeeper.store();
    let session = session_key(&query.session);
    let filter = Filter { session: Some(session.clone()), ..Filter::default() };
    let decisions = store.newest(&filter, MAX_EVENTS + 1).await?;
    let mut events =
        merge(&decisions, &store.ungated_calls(&session, i64::MAX, MAX_EVENTS + 1).await?);
    let earlier = events.len().saturating_sub(MAX_EVENTS as usize);
    Ok(Timeline {
        events: events.split_off(earlier),
        truncated: earlier > 0,
        success: store.ending(&session).await?,
    })
}

pub(super) async fn around(store: &Store, record: &Record) -> Reply<Vec<Event>> {
    let Some(session) = &record.session else { return Ok(vec![Event(record.to_json())]) };
    let of_session = Filter { session: Some(session.clone()), ..Filter::default() };
    let mut decisions =
        store.newest(&Filter { before_id: Some(record.id), ..of_session.clone() }, AROUND).await?;
    decisions.extend(
        store.oldest(&Filter { after_id: Some(record.id - 1), ..of_session }, AROUND + 1).await?,
    );
    // A call moves the revision on when it begins and again when it ends.
    let calls = store
        .ungated_calls(session, position(record).saturating_add(2 * i64::from(AROUND)), 4 * AROUND)
        .await?;
    let events = merge(&decisions, &calls);
    let at = events
        .iter()
        .position(|event| event.0.get("id") == Some(&record.id.into()))
        .unwrap_or_default();
    Ok(events
        .into_iter()
        .take(at + 1 + AROUND as usize)
        .skip(at.saturating_sub(AROUND as usize))
        .collect())
}

/// The revision that a tool decision made. Clocks may be fixed or may differ, so they order nothing.
fn position(record: &Record) -> i64 {
    match &record.entry {
        Entry::Tool(entry) => entry.revision.map_or(0, |seen| seen + 1),
        Entry::Status(_) => i64::MAX,
    }
}

fn merge(decisions: &[Record], calls: &[UngatedCall]) -> Vec<Event> {
    let decided = decisions.iter().map(|record| ((position(record), record.id), record.to_json()));
    let ungated = calls.iter().map(|call| ((call.began, 0), call.to_json()));
    let mut all: Vec<_> = decided.chain(ungated).collect();
    all.sort_by_key(|(order, _)| *order);
    all.into_iter().map(|(_, event)| Event(event)).collect()
}
