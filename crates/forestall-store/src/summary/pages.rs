//! Reading decisions to count, with their sessions, as of one revision of the summary.

use forestall_core::{Mode, Verdict};

use super::counts::GateVersion;
use super::session::{SessionKey, SessionTally};
use crate::StoreError;
use crate::statement::{Row, Statement};

/// Few enough that saving their counts does not hold up live decisions.
const PAGE: u16 = 500;

/// Spelled as in the index `sessions_to_recount`, or the databases would not use that.
const HAS_CHANGED: &str =
    "active_at <> counted_active_at OR coalesce(succeeded, -1) <> counted_succeeded";
const SESSION: &str = "s.kind, s.id, s.counted, s.counted_active_at, s.counted_succeeded,
                       s.active_at, s.succeeded";

pub(super) struct Page {
    pub(super) revision: i64,
    pub(super) counted_to: i64,
    /// Oldest first.
    pub(super) decisions: Vec<Decision>,
    /// Those of the decisions, and others that have changed since they were counted.
    pub(super) sessions: Vec<Session>,
    pub(super) has_more_decisions: bool,
    pub(super) has_more_sessions: bool,
}

pub(super) struct Decision {
    pub(super) id: i64,
    pub(super) at: i64,
    pub(super) session: Option<SessionKey>,
    pub(super) subject: String,
    pub(super) attempt: Attempt,
    pub(super) outcomes: Vec<Outcome>,
}

pub(super) struct Attempt {
    /// Of the arguments or the status.
    pub(super) hash: String,
    pub(super) verdict: Verdict,
}

#[expect(clippy::struct_excessive_bools, reason = "the columns of `outcomes`")]
pub(super) struct Outcome {
    pub(super) gate: GateVersion,
    pub(super) is_enforced: bool,
    pub(super) is_trial: bool,
    pub(super) fired: bool,
    pub(super) errored: bool,
}

pub(super) struct Session {
    pub(super) key: SessionKey,
    pub(super) counted: SessionTally,
    pub(super) active_at: i64,
    pub(super) succeeded: Option<bool>,
}

/// Reads the decisions that follow `after`, or else the summary, up to `settled`. A reader that saves
/// nothing would get the same page of changed sessions each time, so it asks for all.
pub(super) fn next(after: Option<i64>, settled: i64, all_sessions: bool) -> Vec<Statement> {
    let decisions = format!(
        "SELECT id, at, kind, session, subject, attempt, verdict FROM decisions
         WHERE id > coalesce(?1, (SELECT counted_to FROM summary)) AND id <= ?2 ORDER BY id LIMIT {PAGE}"
    );
    let mut selects = of(&decisions, |select| select.bind(after).bind(settled));
    let limit = if all_sessions { String::new() } else { format!("LIMIT {PAGE}") };
    // The order keeps PostgreSQL to the index, which it takes to hold nearly every session.
    selects.push(Statement::new(format!(
        "SELECT {SESSION} FROM sessions s WHERE {HAS_CHANGED} ORDER BY counted_succeeded {limit}"
    )));
    selects
}

/// Reads the decisions that a query gives, whose parameters `bind` sets.
pub(super) fn of(decisions: &str, bind: impl Fn(Statement) -> Statement) -> Vec<Statement> {
    let outcomes = format!(
        "SELECT d.id, d.at, d.kind, d.session, d.subject, d.attempt, d.verdict,
             o.gate, o.version, o.mode, o.trial, o.fired, o.errored
         FROM ({decisions}) AS d LEFT JOIN outcomes o ON o.decision = d.id ORDER BY d.id"
    );
    // `CROSS JOIN` makes SQLite start from the left.
    let sessions = format!(
        "SELECT {SESSION} FROM (SELECT DISTINCT kind, session FROM ({decisions}) AS page) AS d
         CROSS JOIN sessions s WHERE s.kind = d.kind AND s.id = d.session"
    );
    vec![
        Statement::new("SELECT revision, counted_to FROM summary"),
        bind(Statement::new(outcomes)),
        bind(Statement::new(sessions)),
    ]
}

impl Page {
    /// From the rows of [`next`] or [`of`].
    pub(super) fn read(results: Vec<Vec<Row>>) -> Result<Self, StoreError> {
        let mut results = results.into_iter();
        let mut summary = Row::only(results.next())?;
        let decisions = decisions(results.next().unwrap_or_default())?;
        let sessions = results.next().unwrap_or_default();
        let changed = results.next().unwrap_or_default();
        Ok(Self {
            revision: summary.integer()?,
            counted_to: summary.integer()?,
            has_more_decisions: decisions.len() >= PAGE.into(),
            has_more_sessions: changed.len() >= PAGE.into(),
            decisions,
            sessions: sessions.into_iter().chain(changed).map(session).collect::<Result<_, _>>()?,
        })
    }
}

/// A decision has a row for each of its outcomes, or one with none.
fn decisions(rows: Vec<Row>) -> Result<Vec<Decision>, StoreError> {
    let mut decisions = Vec::<Decision>::new();
    for mut row in rows {
        let id = row.integer()?;
        let at = row.integer()?;
        let kind = row.text()?;
        let session = row.maybe_text()?.map(|id| (kind, id));
        let subject = row.text()?;
        let attempt = Attempt::read(&mut row)?;
        let outcomes = Vec::from_iter(outcome(&mut row)?);
        match decisions.last_mut() {
            Some(last) if last.id == id => last.outcomes.extend(outcomes),
            _ => decisions.push(Decision { id, at, session, subject, attempt, outcomes }),
        }
    }
    Ok(decisions)
}

impl Attempt {
    pub(super) fn read(row: &mut Row) -> Result<Self, StoreError> {
        let hash = row.text()?;
        let verdict = serde_json::from_value(row.text()?.into()).map_err(StoreError::damaged)?;
        Ok(Self { hash, verdict })
    }
}

fn outcome(row: &mut Row) -> Result<Option<Outcome>, StoreError> {
    let Some(gate) = row.maybe_text()? else { return Ok(None) };
    Ok(Some(Outcome {
        gate: (gate, row.text()?),
        is_enforced: row.text()? == Mode::Enforce.as_str(),
        is_trial: row.integer()? == 1,
        fired: row.integer()? == 1,
        errored: row.integer()? == 1,
    }))
}

fn session(mut row: Row) -> Result<Session, StoreError> {
    Ok(Session {
        key: (row.text()?, row.text()?),
        counted: SessionTally::read(&mut row)?,
        active_at: row.integer()?,
        succeeded: row.maybe_integer()?.map(|succeeded| succeeded == 1),
    })
}
