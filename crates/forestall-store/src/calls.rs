//! Histories: the calls that sessions have let through.

use forestall_core::Timestamp;
use forestall_core::admission::NewCall;
use forestall_core::redaction::SecretDigests;
use forestall_core::server::Server;
use serde_json::Value as Json;

use super::statement::{Statement, to_json};
use super::{Store, StoreError, approvals, leases, new_id, sessions, totals};

/// Follows a statement that has moved the session's revision on. A conflict if the id is taken.
pub(super) fn insert(
    call_id: &str,
    session: Option<&str>,
    server: Option<&Server>,
    call: &NewCall,
) -> Result<Statement, StoreError> {
    let insert = "INSERT INTO calls (id, session, began, changed, at, tool, args, server, secrets, drops_result)
                  SELECT ?1, ?2, latest, latest, ?3, ?4, ?5, ?6, ?7, ?8
                  FROM (SELECT coalesce(max(revision), 0) AS latest FROM sessions
                        WHERE kind = 'tool' AND id = ?2) AS session
                  WHERE NOT EXISTS (SELECT 1 FROM decisions WHERE call_id = ?1)
                  ON CONFLICT (id) DO NOTHING RETURNING id";
    Ok(Statement::new(insert)
        .bind(call_id)
        .bind(session)
        .bind(call.at)
        .bind(&*call.tool)
        .bind(to_json(&call.args)?)
        .bind(server.map(Server::as_str))
        .bind(call.secrets.as_ref().map(to_json).transpose()?)
        .bind(!call.keeps_result)
        .guard())
}

impl Store {
    /// The tool and the arguments of the call that went ahead under this id.
    pub async fn call_under(&self, call_id: &str) -> Result<Option<(String, Json)>, StoreError> {
        let select = Statement::new("SELECT tool, args FROM calls WHERE id = ?1").bind(call_id);
        self.rows([select]).await?.pop().map(|mut row| Ok((row.text()?, row.json()?))).transpose()
    }

    /// Whether a call went ahead under this id, and has no result yet.
    pub async fn is_pending(&self, call_id: &str) -> Result<bool, StoreError> {
        let select = Statement::new("SELECT id FROM calls WHERE id = ?1 AND ok IS NULL");
        Ok(!self.rows([select.bind(call_id)]).await?.is_empty())
    }

    /// The ids and arguments of a session's pending calls of a tool: those that hold a lock, then
    /// the others, each oldest first.
    pub async fn pending_calls(
        &self,
        session: &str,
        server: Option<&Server>,
        tool: &str,
    ) -> Result<Vec<(String, Json)>, StoreError> {
        let select = "SELECT id, args FROM calls
                      WHERE session = ?1 AND tool = ?2 AND ok IS NULL AND (server IS NULL OR server = ?3)
                      ORDER BY NOT EXISTS (SELECT 1 FROM locks WHERE call_id = calls.id AND told_at IS NULL), began";
        let select =
            Statement::new(select).bind(session).bind(tool).bind(server.map(Server::as_str));
        let rows = self.rows([select]).await?.into_iter();
        rows.map(|mut row| Ok((row.text()?, row.json()?))).collect()
    }

    /// When the session's call that was made `at` got its result.
    pub async fn end_of_call(
        &self,
        session: &str,
        at: Timestamp,
    ) -> Result<Option<Timestamp>, StoreError> {
        let select =
            "SELECT ended_at FROM calls WHERE session = ?1 AND at = ?2 AND ended_at IS NOT NULL";
        let select = Statement::new(select).bind(session).bind(at);
        self.rows([select]).await?.pop().map(|mut row| row.time()).transpose()
    }

    /// What is to be taken out of a pending call's result.
    pub async fn secrets_of(&self, call_id: &str) -> Result<Option<SecretDigests>, StoreError> {
        let select = Statement::new("SELECT secrets FROM calls WHERE id = ?1").bind(call_id);
        self.rows([select]).await?.pop().map_or(Ok(None), |mut row| row.maybe_json())
    }

    /// Adds a call that no gate looks at to the history. A conflict if the id is taken.
    pub async fn begin_call(
        &self,
        call_id: &str,
        session: &str,
        server: Option<&Server>,
        call: &NewCall,
    ) -> Result<(), StoreError> {
        let advance = sessions::touch(session, self.now());
        let insert = insert(call_id, Some(session), server, call)?;
        let number =
            Statement::new("INSERT INTO ungated_calls (call_id) VALUES (?1)").bind(call_id);
        self.run(vec![advance, insert, number]).await.map(drop)
    }

    /// Records a result and frees the call's locks, both at once. A call that has failed gives back
    /// its shares too. False if no such call is pending.
    pub async fn finish_call(
        &self,
        call_id: &str,
        ok: bool,
        result: &Json,
    ) -> Result<bool, StoreError> {
        self.finish_call_with_json(call_id, ok, to_json(result)?).await
    }

    /// Likewise, for a result that is JSON text already.
    pub async fn finish_call_with_json(
        &self,
        call_id: &str,
        ok: bool,
        json: String,
    ) -> Result<bool, StoreError> {
        let advance = "UPDATE sessions SET revision = revision + 1, active_at = ?2
                       WHERE kind = 'tool' AND id = (SELECT session FROM calls WHERE id = ?1 AND ok IS NULL)";
        let finish = "UPDATE calls SET ok = ?2, result = CASE WHEN drops_result = 1 THEN NULL ELSE ?3 END,
                      secrets = NULL, ended_at = ?4, changed = coalesce(
                          (SELECT revision FROM sessions WHERE kind = 'tool' AND id = calls.session), 0)
                      WHERE id = ?1 AND ok IS NULL RETURNING id";
        let advance = Statement::new(advance).bind(call_id).bind(self.now());
        let mut statements = vec![advance, leases::release(call_id)];
        if !ok {
            statements.extend(totals::give_back(call_id));
        }
        statements.push(Statement::new(finish).bind(call_id).bind(ok).bind(json).bind(self.now()));
        Ok(!self.rows(statements).await?.is_empty())
    }

    /// Takes a pending call out of the history, and gives back its locks, shares and approvals.
    /// False if no such call is pending.
    pub async fn withdraw_call(&self, call_id: &str) -> Result<bool, StoreError> {
        // A new epoch makes every copy start over.
        let advance = "UPDATE sessions SET revision = revision + 1, epoch = ?2
                       WHERE kind = 'tool' AND id = (SELECT session FROM calls WHERE id = ?1 AND ok IS NULL)";
        let remove = "DELETE FROM calls WHERE id = ?1 AND ok IS NULL RETURNING id";
        let advance = Statement::new(advance).bind(call_id).bind(new_id());
        let mut statements = vec![advance, leases::release(call_id)];
        statements.extend(totals::give_back(call_id));
        statements.extend([approvals::give_back(call_id), Statement::new(remove).bind(call_id)]);
        Ok(!self.rows(statements).await?.is_empty())
    }
}
