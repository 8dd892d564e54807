//! Finding decisions in the log.

use forestall_core::record::{Entry, Kind, Record};
use forestall_core::{Timestamp, Verdict};

use super::statement::{Cell, Row, Statement};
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
        let filter = self.settled(filter).await?;
        self.rows([select(&filter, "ASC", limit)]).await?.into_iter().map(record).collect()
    }

    /// The last `limit` matches, newest first.
    pub async fn newest(&self, filter: &Filter, limit: u32) -> Result<Vec<Record>, StoreError> {
        let filter = self.settled(filter).await?;
        self.search(select(&filter, "DESC", limit)).await?.into_iter().map(record).collect()
    }

    /// Keeps a page to the part of the log that is complete, so that the next one skips nothing.
    async fn settled(&self, filter: &Filter) -> Result<Filter, StoreError> {
        if filter.id.is_some() || filter.call_id.is_some() {
            return Ok(filter.clone());
        }
        let end = self.settled_id().await?.saturating_add(1);
        Ok(Filter { before_id: Some(filter.before_id.unwrap_or(end).min(end)), ..filter.clone() })
    }

    /// The text of a policy that made a decision.
    pub async fn policy_text(&self, version: &str) -> Result<Option<String>, StoreError> {
        let select = Statement::new("SELECT text FROM policies WHERE version = ?1").bind(version);
        self.rows([select]).await?.pop().map(|mut row| row.text()).transpose()
    }

    pub async fn decision(&self, id: i64) -> Result<Option<Record>, StoreError> {
        Ok(self.oldest(&Filter { id: Some(id), ..Filter::default() }, 1).await?.pop())
    }

    /// The session's last decision of this time.
    pub async fn decision_at(
        &self,
        session: &str,
        at: Timestamp,
    ) -> Result<Option<Entry>, StoreError> {
        let select =
            "SELECT body FROM decisions WHERE session = ?1 AND at = ?2 ORDER BY id DESC LIMIT 1";
        let select = Statement::new(select).bind(session).bind(at);
        self.rows([select]).await?.pop().map(|mut row| row.json()).transpose()
    }

    pub async fn decision_on(&self, call_id: &str) -> Result<Option<Record>, StoreError> {
        Ok(self
            .oldest(&Filter { call_id: Some(call_id.to_owned()), ..Filter::default() }, 1)
            .await?
            .pop())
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
