//! Finding decisions in the log.

use std::collections::VecDeque;

use forestall_core::record::{Entry, Kind, Record};
use forestall_core::{Timestamp, Verdict};

use super::search::Source;
use super::statement::{Cell, Row, Statement, id_list};
use super::{Search, Store, StoreError, session_key};

/// Which decisions to read. Every field that is set must match.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub id: Option<i64>,
    pub ids: Option<Vec<i64>>,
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
    /// Only decisions that blocked their call, or had an evaluation error.
    pub blocked_or_errored: bool,
    pub search: Option<Search>,
}

impl Filter {
    fn is_by_key(&self) -> bool {
        self.id.is_some() || self.call_id.is_some()
    }
}

/// Which end of the log comes first.
#[derive(Clone, Copy)]
pub(crate) enum Order {
    Oldest,
    Newest,
}

impl Order {
    pub(crate) fn of<T>(self, oldest_first: Vec<T>) -> VecDeque<T> {
        match self {
            Self::Oldest => oldest_first.into(),
            Self::Newest => oldest_first.into_iter().rev().collect(),
        }
    }
}

impl Store {
    /// The first `limit` matches, oldest first. Go on from the last with `after_id`.
    pub async fn oldest(&self, filter: &Filter, limit: u32) -> Result<Vec<Record>, StoreError> {
        self.page(filter, Order::Oldest, limit).await
    }

    /// The last `limit` matches, newest first.
    pub async fn newest(&self, filter: &Filter, limit: u32) -> Result<Vec<Record>, StoreError> {
        self.page(filter, Order::Newest, limit).await
    }

    /// It keeps to the part of the log that is complete, so that the next page skips nothing.
    async fn page(
        &self,
        filter: &Filter,
        order: Order,
        limit: u32,
    ) -> Result<Vec<Record>, StoreError> {
        if let Some(search) = &filter.search {
            // Boxed, or the future of every commit would be as large as this one.
            return Box::pin(self.decisions_matching(search, filter, order, limit)).await;
        }
        if filter.is_by_key() || filter.ids.is_some() {
            return self.records(filter, order, limit).await;
        }
        let end = self.settled_id().await?.saturating_add(1);
        let before_id = Some(filter.before_id.unwrap_or(end).min(end));
        self.records(&Filter { before_id, ..filter.clone() }, order, limit).await
    }

    /// The matches of all of a filter but its search.
    pub(crate) async fn records(
        &self,
        filter: &Filter,
        order: Order,
        limit: u32,
    ) -> Result<Vec<Record>, StoreError> {
        let select = select(filter, order, limit);
        let rows =
            if filter.is_by_key() { self.rows([select]).await } else { self.search(select).await };
        let mut records = rows?.into_iter().map(record).collect::<Result<Vec<_>, _>>()?;
        self.add_approval_requests(&mut records).await?;
        Ok(records)
    }

    /// The id of the last decision, once no earlier one can appear.
    pub async fn last_decision(&self) -> Result<i64, StoreError> {
        self.last_settled(Source::Decisions).await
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

fn select(filter: &Filter, order: Order, limit: u32) -> Statement {
    let conditions: [(&str, Cell); 12] = [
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
        (
            "(d.verdict IN ('hold', 'reject', 'escalate')
              OR (SELECT max(errored) FROM outcomes WHERE decision = d.id) = ?)",
            filter.blocked_or_errored.then_some(true).into(),
        ),
    ];
    let (conditions, values): (Vec<_>, Vec<_>) =
        conditions.into_iter().filter(|(_, value)| *value != Cell::Null).unzip();
    let numbered = (1..)
        .zip(conditions)
        .map(|(number, sql)| sql.replace('?', &format!("?{number}")) + " AND ");
    let ids = filter.ids.as_ref().map(|ids| format!("d.id IN ({})", id_list(ids.iter().copied())));
    let order = match order {
        Order::Oldest => "ASC",
        Order::Newest => "DESC",
    };
    let sql = format!(
        "SELECT d.id, d.call_id, d.at, d.session, d.body, c.ok, c.result
         FROM decisions d LEFT JOIN calls c ON c.id = d.call_id
         WHERE {}{} ORDER BY d.id {order} LIMIT ?{}",
        numbered.collect::<String>(),
        ids.as_deref().unwrap_or("TRUE"),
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
        approval_requests: Vec::new(),
    })
}
