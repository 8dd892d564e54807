//! Reading a session's calls tool by tool, and of each only what rules can read.

use forestall_core::Call;
use forestall_core::history::Absence;
use forestall_core::server::Server;
use forestall_expr::Fields;
use serde_json::Value as Json;

use super::StoreError;
use super::statement::{Row, Statement};

/// The key of the index `calls_by_tool`, which a query must spell as the index does.
const TOOL_KEY: &str =
    "(CASE WHEN length(tool) > 400 THEN '' ELSE coalesce(server, '') || '/' || tool END)";

/// What is read of the calls of a tool, by its name in the history. `None` leaves them out.
pub type Reach<'a> = &'a (dyn Fn(&str) -> Option<Fields> + Sync);

/// One tool of one server or, if it is empty, all tools with very long names.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct ToolKey(String);

/// When the results of calls are read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Results {
    WithCalls,
    OnRequest,
}

/// A call under the name that it has in the reader's history.
pub(super) struct StoredCall {
    pub(super) began: i64,
    pub(super) changed: i64,
    pub(super) call: Call,
    /// `None` while it is pending.
    pub(super) ending: Option<Ending>,
}

#[derive(Debug)]
pub(super) struct Ending {
    pub(super) ok: bool,
    pub(super) result: Result<Json, Absence>,
}

/// The tools that a session has called. It steps from each key of the index to the next, so the
/// number of calls does not matter.
pub(super) fn tools_of(session: &str) -> Statement {
    let next = |after| {
        format!("SELECT {TOOL_KEY} FROM calls WHERE session = ?1 {after} ORDER BY 1 LIMIT 1")
    };
    let select = format!(
        "SELECT name FROM (
             WITH RECURSIVE tools (name) AS (
                 SELECT ({}) UNION ALL SELECT ({}) FROM tools WHERE name IS NOT NULL)
             SELECT name FROM tools) AS called WHERE name IS NOT NULL",
        next(String::new()),
        next(format!("AND {TOOL_KEY} > tools.name")),
    );
    Statement::new(select).bind(session)
}

impl ToolKey {
    /// From the rows of [`tools_of`].
    pub(super) fn all(rows: Vec<Row>) -> Result<Vec<Self>, StoreError> {
        rows.into_iter().map(|mut row| row.text().map(Self)).collect()
    }

    fn parts(&self) -> Option<(Option<Server>, &str)> {
        let (server, tool) = self.0.split_once('/')?;
        Some(((!server.is_empty()).then(|| Server::from_stored(server.to_owned())), tool))
    }

    /// What `reader` reads of these calls.
    pub(super) fn fields(&self, reader: Option<&Server>, reach: Reach<'_>) -> Option<Fields> {
        match self.parts() {
            Some((server, tool)) => reach(&name_for(reader, server, tool)?),
            None => Some(Fields::Whole),
        }
    }

    /// Whether `reader` does not see these calls for want of a name for their server.
    pub(super) fn lacks_name_for(&self, reader: Option<&Server>) -> bool {
        let Some((Some(server), tool)) = self.parts() else { return false };
        server.is_unnamed() && server.name_for(reader, tool).is_none()
    }

    /// The calls that have changed after a revision.
    pub(super) fn calls(
        &self,
        session: &str,
        after: i64,
        fields: &Fields,
        results: Results,
    ) -> Statement {
        let args = fields.of("args");
        let result = fields.of("result").filter(|_| results == Results::WithCalls);
        let select = format!(
            "SELECT {}, {}, began, changed, at, ok {} FROM calls
             WHERE session = ?1 AND {TOOL_KEY} = ?2 AND changed > ?3",
            args.map_or("NULL", |_| "args"),
            result.map_or("NULL", |_| "result"),
            if self.parts().is_some() { "" } else { ", server, tool" },
        );
        Statement::new(select)
            .bind(session)
            .bind(&*self.0)
            .bind(after)
            .trim(0, args)
            .trim(1, result)
    }

    /// From the rows of [`calls`](Self::calls). `absence` is why a result is not among them.
    pub(super) fn read(
        &self,
        rows: Vec<Row>,
        reader: Option<&Server>,
        absence: Absence,
    ) -> Result<Vec<StoredCall>, StoreError> {
        let shared_name = self.parts().map(|(server, tool)| name_for(reader, server, tool));
        let mut calls = Vec::with_capacity(rows.len());
        for mut row in rows {
            let args = row.maybe_json()?.unwrap_or_default();
            let result = row.maybe_json()?.ok_or(absence);
            let began = row.integer()?;
            let changed = row.integer()?;
            let at = row.time()?;
            let ending = row.maybe_integer()?.map(|ok| Ending { ok: ok != 0, result });
            let name = match &shared_name {
                Some(name) => name.clone(),
                None => name_for(reader, row.maybe_text()?.map(Server::from_stored), &row.text()?),
            };
            let call = name.map(|name| Call::new(name, args, at));
            calls.extend(call.map(|call| StoredCall { began, changed, call, ending }));
        }
        Ok(calls)
    }

    /// The `result` and `changed` of the calls that ended at these revisions.
    pub(super) fn results(&self, session: &str, ended: &[i64], fields: &Fields) -> Statement {
        let ended: Vec<_> = ended.iter().map(i64::to_string).collect();
        let select = format!(
            "SELECT result, changed FROM calls
             WHERE session = ?1 AND {TOOL_KEY} = ?2 AND changed IN ({})",
            ended.join(", "),
        );
        Statement::new(select).bind(session).bind(&*self.0).trim(0, fields.of("result"))
    }
}

fn name_for(reader: Option<&Server>, server: Option<Server>, tool: &str) -> Option<String> {
    server.map_or_else(|| Some(tool.to_owned()), |server| server.name_for(reader, tool))
}
