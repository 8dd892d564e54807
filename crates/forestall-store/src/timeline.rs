//! A session as it happened: its decisions, and the calls that no gate looked at.

use forestall_core::Timestamp;
use serde_json::{Value as Json, json};

use super::statement::{Row, Statement};
use super::{Store, StoreError};

/// What [`UngatedCall::read`] takes, from `calls c`.
pub(crate) const UNGATED_COLUMNS: &str = "c.session, c.began, c.at, c.tool, c.args, c.ok, c.result";

/// A call with no decision of its own.
#[derive(Clone, Debug)]
pub struct UngatedCall {
    pub session: String,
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

impl UngatedCall {
    pub(crate) fn read(mut row: Row) -> Result<Self, StoreError> {
        Ok(Self {
            session: row.text()?,
            began: row.integer()?,
            at: row.time()?,
            tool: row.text()?,
            args: row.json()?,
            ok: row.maybe_integer()?.map(|ok| ok != 0),
            result: row.maybe_json()?,
        })
    }

    /// Like a decision's JSON, with a null `id`.
    pub fn to_json(&self) -> Json {
        let Self { session, at, tool, args, .. } = self;
        let result = self.ok.map(|ok| match &self.result {
            Some(value) => json!({"ok": ok, "value": value}),
            None => json!({"ok": ok, "value": null, "kept": false}),
        });
        json!({
            "id": null, "kind": "tool", "at": at, "session": session,
            "tool": tool, "args": args, "result": result,
        })
    }
}

impl Store {
    /// The last `limit` ungated calls that began by `revision`, newest first.
    pub async fn ungated_calls(
        &self,
        session: &str,
        revision: i64,
        limit: u32,
    ) -> Result<Vec<UngatedCall>, StoreError> {
        let select = Statement::new(format!(
            "SELECT {UNGATED_COLUMNS} FROM calls c
             WHERE session = ?1 AND began <= ?2 AND NOT EXISTS (SELECT 1 FROM decisions WHERE call_id = c.id)
             ORDER BY began DESC LIMIT ?3"
        ));
        let rows = self.rows([select.bind(session).bind(revision).bind(i64::from(limit))]).await?;
        rows.into_iter().map(UngatedCall::read).collect()
    }

    /// Whether the session or run ended well, if the host has said.
    pub async fn ending(&self, session: &str) -> Result<Option<bool>, StoreError> {
        let select = "SELECT succeeded FROM sessions WHERE kind IN ('tool', 'status') AND id = ?1 AND succeeded IS NOT NULL";
        let row = self.rows([Statement::new(select).bind(session)]).await?.pop();
        row.map(|mut row| Ok(row.integer()? == 1)).transpose()
    }
}
