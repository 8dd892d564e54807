//! A session as it happened: its decisions, and the calls that no gate looked at.

use forestall_core::Timestamp;
use serde_json::Value as Json;

use super::statement::Statement;
use super::{Store, StoreError};

/// A call with no decision of its own.
#[derive(Clone, Debug)]
pub struct UngatedCall {
    /// The session's revision when it began, which orders it among the decisions.
    pub began: i64,
    pub at: Timestamp,
    pub tool: String,
    pub args: Json,
    /// `None` while it is pending.
    pub ok: Option<bool>,
    /// `None` then too, and where it was not kept.
    pub result: Option<Json>,
}

impl Store {
    /// The last `limit` ungated calls that began by `revision`, newest first.
    pub async fn ungated_calls(
        &self,
        session: &str,
        revision: i64,
        limit: u32,
    ) -> Result<Vec<UngatedCall>, StoreError> {
        let select = "SELECT began, at, tool, args, ok, result FROM calls c
                      WHERE session = ?1 AND began <= ?2 AND NOT EXISTS (SELECT 1 FROM decisions WHERE call_id = c.id)
                      ORDER BY began DESC LIMIT ?3";
        let rows = self
            .rows([Statement::new(select).bind(session).bind(revision).bind(i64::from(limit))])
            .await?;
        let calls = rows.into_iter().map(|mut row| {
            Ok(UngatedCall {
                began: row.integer()?,
                at: row.time()?,
                tool: row.text()?,
                args: row.json()?,
                ok: row.maybe_integer()?.map(|ok| ok != 0),
                result: row.maybe_json()?,
            })
        });
        calls.collect()
    }

    /// Whether the session or run ended well, if the host has said.
    pub async fn ending(&self, session: &str) -> Result<Option<bool>, StoreError> {
        let select = "SELECT succeeded FROM sessions WHERE kind IN ('tool', 'status') AND id = ?1 AND succeeded IS NOT NULL";
        let row = self.rows([Statement::new(select).bind(session)]).await?.pop();
        row.map(|mut row| Ok(row.integer()? == 1)).transpose()
    }
}
