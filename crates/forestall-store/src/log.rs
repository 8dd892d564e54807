//! Writing decisions, and finding them again.

use forestall_core::engine::Finding;
use forestall_core::record::{Entry, Kind, Record};
use forestall_core::status::STATUS_GATE;
use forestall_core::{Mode, Timestamp, Verdict};

use super::statement::{Cell, Row, Statement, to_json};
use super::{Store, StoreError, session_key};

/// Which decisions to read. Every field that is set must match.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub id: Option<i64>,
    pub call_id: Option<String>,
    pub after_id: Option<i64>,
    pub before_id: Option<i64>,
    pub since: Option<Timestamp>,
    pub kind: Option<Kind>,
    pub session: Option<String>,
    /// The tool, or the agent.
    pub subject: Option<String>,
    pub verdict: Option<Verdict>,
    /// A gate that objected or had an evaluation error.
    pub gate: Option<String>,
    /// Only decisions with an evaluation error.
    pub errored: bool,
}

impl Store {
    /// The first `limit` matches, oldest first. Go on from the last with `after_id`.
    pub async fn oldest(&self, filter: &Filter, limit: u32) -> Result<Vec<Record>, StoreError> {
        self.rows([select(filter, "ASC", limit)]).await?.into_iter().map(record).collect()
    }

    /// The last `limit` matches, newest first.
    pub async fn newest(&self, filter: &Filter, limit: u32) -> Result<Vec<Record>, StoreError> {
        self.search(select(filter, "DESC", limit)).await?.into_iter().map(record).collect()
    }

    /// The text of a policy that made a decision.
    pub async fn policy_text(&self, version: &str) -> Result<Option<String>, StoreError> {
        let select = Statement::new("SELECT text FROM policies WHERE version = ?1").bind(version);
        self.rows([select]).await?.pop().map(|mut row| row.text()).transpose()
    }

    pub async fn decision(&self, id: i64) -> Result<Option<Record>, StoreError> {
        Ok(self.oldest(&Filter { id: Some(id), ..Filter::default() }, 1).await?.pop())
    }

    pub async fn decision_on(&self, call_id: &str) -> Result<Option<Record>, StoreError> {
        Ok(self
            .oldest(&Filter { call_id: Some(call_id.to_owned()), ..Filter::default() }, 1)
            .await?
            .pop())
    }

    /// Commits a decision between the changes that it makes and those that need its id, and gives its id.
    pub(super) async fn commit(
        &self,
        (mut changes, afterwards): (Vec<Statement>, Vec<Statement>),
        call_id: &str,
        at: Timestamp,
        session: Option<&str>,
        entry: &Entry,
    ) -> Result<i64, StoreError> {
        let position = changes.len();
        let insert = "INSERT INTO decisions (call_id, kind, at, session, subject, verdict, body, policy, attempt)
                      VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9) ON CONFLICT (call_id) DO NOTHING RETURNING id";
        let decision =
            Statement::new(insert).bind(call_id).bind(entry.kind().as_str()).bind(at).bind(session);
        changes.push(
            decision
                .bind(entry.subject())
                .bind(entry.verdict().as_str())
                .bind(to_json(entry)?)
                .bind(entry.policy_version())
                .bind(entry.attempt())
                .guard(),
        );
        changes.extend(outcomes(call_id, entry).into_iter().chain(afterwards));
        let inserted =
            self.run(changes).await?.into_iter().nth(position).and_then(|mut rows| rows.pop());
        inserted.ok_or(StoreError::Conflict)?.integer()
    }
}

fn outcomes(call_id: &str, entry: &Entry) -> Vec<Statement> {
    let outcome = |gate: &str, version: &str, mode: Mode, [trial, fired, errored]: [bool; 3]| {
        let insert = "INSERT INTO outcomes (decision, gate, version, mode, trial, fired, errored)
                      VALUES ((SELECT id FROM decisions WHERE call_id = ?1), ?2, ?3, ?4, ?5, ?6, ?7)";
        let statement = Statement::new(insert).bind(call_id).bind(gate).bind(version);
        statement.bind(mode.as_str()).bind(trial).bind(fired).bind(errored)
    };
    match entry {
        Entry::Status(status) => {
            vec![outcome(
                STATUS_GATE,
                &status.version,
                status.mode,
                [false, entry.gate().is_some(), false],
            )]
        }
        Entry::Tool(tool) => {
            let reached = tool.trace.gates.iter().filter(|one| one.finding != Finding::NotReached);
            let rows = reached.map(|one| {
                let errored = tool.decision.errors.iter().any(|error| error.gate == one.gate);
                outcome(
                    &one.gate,
                    &one.version,
                    one.mode,
                    [one.trial, one.message.is_some(), errored],
                )
            });
            rows.collect()
        }
    }
}

fn select(filter: &Filter, order: &str, limit: u32) -> Statement {
    let conditions: [(&str, Cell); 11] = [
        ("d.id = ?", filter.id.into()),
        ("d.call_id = ?", filter.call_id.clone().into()),
        ("d.id > ?", filter.after_id.into()),
        ("d.id < ?", filter.before_id.into()),
        ("d.at >= ?", filter.since.into()),
        ("d.kind = ?", filter.kind.map(Kind::as_str).into()),
        ("d.session = ?", filter.session.as_deref().map(session_key).into()),
        ("d.subject = ?", filter.subject.clone().into()),
        ("d.verdict = ?", filter.verdict.map(Verdict::as_str).into()),
        (
            "EXISTS (SELECT 1 FROM outcomes WHERE decision = d.id AND gate = ? AND fired + errored > 0)",
            filter.gate.clone().into(),
        ),
        (
            "EXISTS (SELECT 1 FROM outcomes WHERE decision = d.id AND errored = ?)",
            filter.errored.then_some(true).into(),
        ),
    ];
    let (conditions, values): (Vec<_>, Vec<_>) =
        conditions.into_iter().filter(|(_, value)| *value != Cell::Null).unzip();
    let numbered = (1..)
        .zip(conditions)
        .map(|(number, sql)| sql.replace('?', &format!("?{number}")) + " AND ");
    let sql = format!(
        "SELECT d.id, d.call_id, d.at, d.session, d.body, c.ok, c.result
         FROM decisions d LEFT JOIN calls c ON c.id = d.call_id
         WHERE {}TRUE ORDER BY d.id {order} LIMIT ?{}",
        numbered.collect::<String>(),
        values.len() + 1,
    );
    values.into_iter().fold(Statement::new(sql), Statement::bind).bind(i64::from(limit))
}

fn record(mut row: Row) -> Result<Record, StoreError> {
    Ok(Record {
        id: row.integer()?,
        call_id: row.text()?,
        at: row.time()?,
        session: row.maybe_text()?,
        entry: row.json()?,
        result: row.tool_result()?,
    })
}
