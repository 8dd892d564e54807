//! The calls of all sessions that succeeded or may have, from which a replay works out totals.

use forestall_core::Call;
use forestall_core::record::{Entry, ToolEntry};
use forestall_core::server::Server;

use super::statement::{Row, Statement};
use super::{Store, StoreError};

const PAGE: i64 = 1000;

#[derive(Debug)]
pub struct Ran {
    pub call: Call,
    pub session: Option<String>,
    pub server: Option<Server>,
    /// Its decision and the id of that, if it was gated.
    pub decision: Option<(i64, ToolEntry)>,
}

#[derive(Debug)]
pub struct RanPage {
    pub calls: Vec<Ran>,
    /// What the next page comes after. `None` past the end.
    pub last_id: Option<String>,
}

impl Store {
    /// Some of those calls, of the `wanted` tools, in no useful order.
    pub async fn calls_that_ran(
        &self,
        after_id: &str,
        wanted: &(dyn Fn(&str) -> bool + Sync),
    ) -> Result<RanPage, StoreError> {
        let page = "SELECT id, tool FROM calls WHERE id > ?1 ORDER BY id LIMIT ?2";
        let one = "SELECT c.tool, c.args, c.at, c.session, c.server, d.id, d.body
                   FROM calls c LEFT JOIN decisions d ON d.call_id = c.id
                   WHERE c.id = ?1 AND coalesce(c.ok, 1) = 1";
        let mut queries = Vec::new();
        let mut last_id = None;
        for mut row in self.search(Statement::new(page).bind(after_id).bind(PAGE)).await? {
            let id = last_id.insert(row.text()?);
            if wanted(&row.text()?) {
                queries.push(Statement::new(one).bind(id.as_str()));
            }
        }
        let rows = self.run(queries).await?.into_iter().flatten();
        Ok(RanPage { calls: rows.map(ran).collect::<Result<_, _>>()?, last_id })
    }
}

fn ran(mut row: Row) -> Result<Ran, StoreError> {
    let call = Call::new(row.text()?, row.json()?, row.time()?);
    let session = row.maybe_text()?;
    let server = row.maybe_text()?.map(Server::from_stored);
    Ok(match (row.maybe_integer()?, row.maybe_json()?) {
        (Some(id), Some(Entry::Tool(entry))) => {
            Ran { call: entry.call(call.at), session, server, decision: Some((id, entry)) }
        }
        _ => Ran { call, session, server, decision: None },
    })
}
