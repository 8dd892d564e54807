//! Locks, held as leases in the store, so that they bind every process that shares it.

use std::collections::BTreeMap;
use std::time::Duration;

use forestall_core::Timestamp;
use forestall_core::admission::{Lapse, LeaseChange, LeaseOutcome};
use forestall_core::policy::fingerprint;

use super::statement::Statement;
use super::{Store, StoreError};

/// The leases that a call still holds.
#[derive(Clone, Copy, Debug)]
pub struct Renewed {
    pub count: usize,
    pub until: Timestamp,
}

/// Each key by its hash, which is what the store keeps. All writers take them in this order.
fn hashed(keys: &[String]) -> BTreeMap<String, &String> {
    keys.iter().map(|key| (fingerprint(key), key)).collect()
}

fn end_of(term: Duration, now: Timestamp) -> Timestamp {
    now.checked_add(term).unwrap_or(Timestamp::MAX)
}

pub(super) fn release(call_id: &str) -> Statement {
    Statement::new("DELETE FROM locks WHERE call_id = ?1").bind(call_id)
}

/// The statements for a ruling on a call of `tool` that was made `at`.
pub(super) fn changes(
    change: &LeaseChange,
    call_id: &str,
    tool: &str,
    at: Timestamp,
    now: Timestamp,
) -> Vec<Statement> {
    match change {
        LeaseChange::Keep { keys, term } => {
            let keep = "UPDATE locks SET tool = ?3, called_at = ?4, expires_at = ?5
                        WHERE key = ?1 AND call_id = ?2 RETURNING key";
            let keep = |key| Statement::new(keep).bind(key).bind(call_id).bind(tool).bind(at);
            hashed(keys).into_keys().map(|key| keep(key).bind(end_of(*term, now)).guard()).collect()
        }
        LeaseChange::Release => vec![release(call_id)],
        LeaseChange::Clear(lapses) => {
            // A conflict if the holder has come back, or if another call has been told.
            let clear = "DELETE FROM locks WHERE key = ?1 AND call_id = ?2 AND expires_at <= ?3 RETURNING key";
            let clear = |Lapse { key, call_id, .. }: &Lapse| {
                Statement::new(clear).bind(fingerprint(key)).bind(&**call_id).bind(now).guard()
            };
            lapses.iter().map(clear).collect()
        }
    }
}

impl Store {
    /// Takes all the keys or none, which rules out deadlock. `None` if another call holds one.
    pub async fn take_leases(
        &self,
        keys: &[String],
        call_id: &str,
        term: Duration,
    ) -> Result<Option<LeaseOutcome>, StoreError> {
        let take = "INSERT INTO locks (key, call_id, expires_at) VALUES (?1, ?2, ?3)
                    ON CONFLICT (key) DO UPDATE SET call_id = excluded.call_id, expires_at = excluded.expires_at
                    WHERE locks.expires_at <= ?4 AND locks.tool IS NULL RETURNING key";
        let keys = hashed(keys);
        let now = self.now();
        let takings = keys.keys().map(|key| {
            Statement::new(take)
                .bind(&**key)
                .bind(call_id)
                .bind(end_of(term, now))
                .bind(now)
                .guard()
        });
        match self.run(takings.collect()).await {
            Ok(_) => Ok(Some(LeaseOutcome::Held)),
            Err(StoreError::Conflict) => {
                let lapses = self.lapses(&keys, now).await?;
                Ok((!lapses.is_empty()).then_some(LeaseOutcome::Lapsed(lapses)))
            }
            Err(failure) => Err(failure),
        }
    }

    async fn lapses(
        &self,
        keys: &BTreeMap<String, &String>,
        now: Timestamp,
    ) -> Result<Vec<Lapse>, StoreError> {
        let select = "SELECT call_id, tool, called_at FROM locks
                      WHERE key = ?1 AND expires_at <= ?2 AND tool IS NOT NULL";
        let selects = keys.keys().map(|key| Statement::new(select).bind(&**key).bind(now));
        let found = keys.values().zip(self.run(selects.collect()).await?);
        let rows = found.filter_map(|(&key, mut rows)| Some((key.clone(), rows.pop()?)));
        let lapses = rows.map(|(key, mut row)| {
            Ok(Lapse { key, call_id: row.text()?, tool: row.text()?, at: row.time()? })
        });
        lapses.collect()
    }

    /// Starts a new term, also for a lease that has run out and that nobody has noticed. `None` if
    /// the call holds none.
    pub async fn renew_leases(
        &self,
        call_id: &str,
        term: Duration,
    ) -> Result<Option<Renewed>, StoreError> {
        let renew = "UPDATE locks SET expires_at = ?2 WHERE call_id = ?1 RETURNING key";
        let until = end_of(term, self.now());
        let count = self.rows([Statement::new(renew).bind(call_id).bind(until)]).await?.len();
        Ok((count > 0).then_some(Renewed { count, until }))
    }

    /// Frees the leases of a call that has not gone ahead.
    pub async fn release_leases(&self, call_id: &str) -> Result<(), StoreError> {
        let release = "DELETE FROM locks WHERE call_id = ?1 AND tool IS NULL";
        self.run(vec![Statement::new(release).bind(call_id)]).await.map(drop)
    }
}
