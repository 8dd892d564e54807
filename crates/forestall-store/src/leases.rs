//! Locks, held as leases in the store, so that they bind every process that shares it.

use std::time::Duration;

use forestall_core::Timestamp;

use super::statement::Statement;
use super::{Store, StoreError};

pub(super) fn release(call_id: &str) -> Statement {
    Statement::new("DELETE FROM locks WHERE call_id = ?1").bind(call_id)
}

impl Store {
    /// Takes all the keys or none, which rules out deadlock. False if one is held.
    pub async fn try_lease(
        &self,
        keys: &[String],
        call_id: &str,
        term: Duration,
    ) -> Result<bool, StoreError> {
        let take = "INSERT INTO locks (key, call_id, expires_at) VALUES (?1, ?2, ?3)
                    ON CONFLICT (key) DO UPDATE SET call_id = excluded.call_id, expires_at = excluded.expires_at
                    WHERE locks.expires_at <= ?4 RETURNING key";
        let now = Timestamp::now();
        let end = now.checked_add(term).unwrap_or(Timestamp::MAX);
        let statements = keys.iter().map(|key| {
            Statement::new(take).bind(key.as_str()).bind(call_id).bind(end).bind(now).guard()
        });
        match self.run(statements.collect()).await {
            Ok(_) => Ok(true),
            Err(StoreError::Conflict) => Ok(false),
            Err(failure) => Err(failure),
        }
    }

    pub async fn release_leases(&self, call_id: &str) -> Result<(), StoreError> {
        self.run(vec![release(call_id)]).await.map(drop)
    }
}
