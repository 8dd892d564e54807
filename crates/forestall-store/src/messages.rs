//! Conversations: the messages that decisions have read, and those that a hook collects.

use std::collections::HashMap;

use forestall_core::Message;
use forestall_core::record::{Entry, Record};
use forestall_core::server::Server;

use super::statement::{Statement, to_json};
use super::{Store, StoreError, new_id, sessions};

/// Keeps those that the session does not have yet.
pub(super) fn keep(session: &str, messages: &[Message]) -> Result<Vec<Statement>, StoreError> {
    let insert = "INSERT INTO messages (session, id, body) VALUES (?1, ?2, ?3)
                  ON CONFLICT (session, id) DO NOTHING";
    let keep =
        |it: &Message| Ok(Statement::new(insert).bind(session).bind(it.id()).bind(to_json(it)?));
    messages.iter().map(keep).collect()
}

impl Store {
    /// For a host that hears of each message once, in a process of its own.
    pub async fn add_message(
        &self,
        session: &str,
        server: Option<&Server>,
        message: &Message,
    ) -> Result<(), StoreError> {
        let insert = "INSERT INTO messages (session, id, server, position, body)
                      SELECT ?1, ?2, ?3, revision, ?4 FROM sessions WHERE kind = 'tool' AND id = ?1";
        let insert = Statement::new(insert).bind(session).bind(new_id());
        let insert = insert.bind(server.map_or("", Server::as_str)).bind(to_json(message)?);
        self.run(vec![sessions::touch(session, self.now()), insert]).await.map(drop)
    }

    /// Those that [`add_message`](Self::add_message) was given, oldest first.
    pub async fn messages(
        &self,
        session: &str,
        server: Option<&Server>,
    ) -> Result<Vec<Message>, StoreError> {
        let select =
            "SELECT body FROM messages WHERE session = ?1 AND server = ?2 ORDER BY position";
        let select = Statement::new(select).bind(session).bind(server.map_or("", Server::as_str));
        self.rows([select]).await?.into_iter().map(|mut row| row.json()).collect()
    }

    /// The conversation as a stored decision read it, if that was kept.
    pub async fn conversation_of(
        &self,
        record: &Record,
    ) -> Result<Option<Vec<Message>>, StoreError> {
        let (Some(session), Entry::Tool(entry)) = (&record.session, &record.entry) else {
            return Ok(None);
        };
        let Some(ids) = &entry.conversation else { return Ok(None) };
        let select = "SELECT id, body FROM messages WHERE session = ?1 AND server IS NULL";
        let mut kept = HashMap::<String, Message>::new();
        for mut row in self.rows([Statement::new(select).bind(&**session)]).await? {
            kept.insert(row.text()?, row.json()?);
        }
        Ok(ids.iter().map(|id| kept.get(id).cloned()).collect())
    }
}
