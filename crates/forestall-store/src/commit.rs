//! Committing the changes of a ruling, on a call or on a status, as one transaction.

use forestall_core::admission::Changes;
use forestall_core::engine::Finding;
use forestall_core::record::{Entry, Record};
use forestall_core::server::Server;
use forestall_core::status::STATUS_GATE;
use forestall_core::{Mode, Policy, Timestamp};

use super::sessions::{SessionCopy, SessionRef};
use super::statement::{Statement, to_json};
use super::totals::{self, Reading};
use super::{Store, StoreError, approvals, calls, leases, messages};

#[derive(Debug)]
pub struct Commit<'c> {
    pub call_id: &'c str,
    /// The session, and the copy of it that the ruling saw.
    pub session: Option<(SessionRef<'c>, &'c SessionCopy)>,
    pub server: Option<&'c Server>,
    pub changes: Changes,
    /// The totals that the ruling read, with all that its call adds to.
    pub totals: &'c [Reading],
    /// Without it, a call's commit is a conflict unless the store has the policy already.
    pub policy: Option<&'c Policy>,
}

impl Store {
    /// Gives the decision's id. A conflict if anything that the ruling rested on has changed, or if
    /// the call id is taken.
    pub async fn commit(&self, commit: Commit<'_>) -> Result<i64, StoreError> {
        let Commit { call_id, session, server, changes, totals, policy } = commit;
        let Changes { at, entry, streak, call, shares, messages, leases, approvals } = changes;
        let now = self.now();
        let session_id = session.map(|(session, _)| session.id);

        let mut statements = Vec::new();
        if let Some((session, copy)) = session {
            statements.push(copy.advance(session, entry.subject(), streak, now)?);
        }
        if let Some(change) = leases {
            statements.extend(leases::changes(&change, call_id, entry.subject(), at, now));
        }
        if let Some(call) = &call {
            statements.push(calls::insert(call_id, session_id, server, call)?);
        }
        if let Some(session) = session_id {
            statements.extend(messages::keep(session, &messages)?);
        }
        let text = policy.map(Policy::whole_text);
        statements.extend(entry.policy_version().map(|it| keep_policy(it, text.as_deref())));
        statements.extend(policy.into_iter().flat_map(totals::note_windows));

        let position = statements.len();
        statements.push(insert_decision(call_id, at, session_id, &entry)?);

        // These need the decision's id.
        statements.extend(outcomes(call_id, &entry));
        statements.extend(totals::changes(totals, &shares, call_id, at));
        if let Some(change) = approvals {
            statements.extend(approvals::changes(&change, call_id, now)?);
        }
        self.run_with_decision(statements, position).await
    }

    /// Adds to the log a decision that was made elsewhere, under the policy of this text. A conflict
    /// if the call id is taken.
    pub async fn import(
        &self,
        Record { call_id, at, session, entry, .. }: Record,
        policy: &str,
    ) -> Result<i64, StoreError> {
        let mut statements = Vec::new();
        statements.extend(entry.policy_version().map(|version| keep_policy(version, Some(policy))));
        let position = statements.len();
        statements.push(insert_decision(&call_id, at, session.as_deref(), &entry)?);
        statements.extend(outcomes(&call_id, &entry));
        self.run_with_decision(statements, position).await
    }

    /// Gives the id of the decision that the statement at `position` inserts.
    async fn run_with_decision(
        &self,
        statements: Vec<Statement>,
        position: usize,
    ) -> Result<i64, StoreError> {
        let inserted = self.run(statements).await?.into_iter().nth(position);
        let id = inserted.and_then(|mut rows| rows.pop()).ok_or(StoreError::Conflict)?.integer()?;
        self.note_decision(id).await;
        Ok(id)
    }
}

fn insert_decision(
    call_id: &str,
    at: Timestamp,
    session: Option<&str>,
    entry: &Entry,
) -> Result<Statement, StoreError> {
    let insert = "INSERT INTO decisions (call_id, kind, at, session, subject, verdict, body, policy, attempt)
                  VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9) ON CONFLICT (call_id) DO NOTHING RETURNING id";
    Ok(Statement::new(insert)
        .bind(call_id)
        .bind(entry.kind().as_str())
        .bind(at)
        .bind(session)
        .bind(entry.subject())
        .bind(entry.verdict().as_str())
        .bind(to_json(entry)?)
        .bind(entry.policy_version())
        .bind(entry.attempt())
        .guard())
}

fn keep_policy(version: &str, text: Option<&str>) -> Statement {
    let insert =
        "INSERT INTO policies (version, text) VALUES (?1, ?2) ON CONFLICT (version) DO NOTHING";
    match text {
        Some(text) => Statement::new(insert).bind(version).bind(text),
        None => {
            Statement::new("SELECT version FROM policies WHERE version = ?1").bind(version).guard()
        }
    }
}

/// What one gate found, as a row that can be counted.
struct Outcome<'e> {
    gate: &'e str,
    version: &'e str,
    mode: Mode,
    trial: bool,
    fired: bool,
    errored: bool,
}

fn outcomes(call_id: &str, entry: &Entry) -> Vec<Statement> {
    let outcomes = match entry {
        Entry::Status(status) => vec![Outcome {
            gate: STATUS_GATE,
            version: &status.version,
            mode: status.mode,
            trial: false,
            fired: entry.gate().is_some(),
            errored: false,
        }],
        Entry::Tool(tool) => {
            let reached = tool.trace.gates.iter().filter(|one| one.finding != Finding::NotReached);
            let outcomes = reached.map(|one| Outcome {
                gate: &one.gate,
                version: &one.version,
                mode: one.mode,
                trial: one.trial,
                fired: one.message.is_some(),
                errored: tool.decision.errors.iter().any(|error| error.gate == one.gate),
            });
            outcomes.collect()
        }
    };
    let insert = "INSERT INTO outcomes (decision, gate, version, mode, trial, fired, errored)
                  VALUES ((SELECT id FROM decisions WHERE call_id = ?1), ?2, ?3, ?4, ?5, ?6, ?7)";
    let rows =
        outcomes.into_iter().map(|Outcome { gate, version, mode, trial, fired, errored }| {
            let statement = Statement::new(insert).bind(call_id).bind(gate).bind(version);
            statement.bind(mode.as_str()).bind(trial).bind(fired).bind(errored)
        });
    rows.collect()
}
