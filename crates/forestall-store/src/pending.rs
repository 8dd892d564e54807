//! Finding a call in flight, for hosts that give calls no ids.

use forestall_core::Policy;
use forestall_core::json::canonical;
use forestall_core::redaction::Redaction;
use serde_json::Value as Json;

use super::statement::Statement;
use super::{Store, StoreError};

impl Store {
    /// The ids of a session's pending calls with this tool and these arguments, oldest first.
    pub async fn pending_calls(
        &self,
        policy: &Policy,
        session: &str,
        tool: &str,
        args: &Json,
    ) -> Result<Vec<String>, StoreError> {
        let mut wanted = canonical(args);
        Redaction::new(&policy.settings().redact).strip(&mut wanted);
        let select = "SELECT id, args FROM calls WHERE session = ?1 AND tool = ?2 AND ok IS NULL ORDER BY began";
        let mut ids = Vec::new();
        for mut row in self.rows([Statement::new(select).bind(session).bind(tool)]).await? {
            let id = row.text()?;
            if canonical(&row.json()?) == wanted {
                ids.push(id);
            }
        }
        Ok(ids)
    }
}
