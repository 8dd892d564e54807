//! Locks, held as leases in the store, so that they bind every process that shares it.

use std::collections::BTreeMap;
use std::time::Duration;

use forestall_core::Timestamp;
use forestall_core::admission::{Lapse, LeaseChange, LeaseOutcome};
use forestall_core::policy::fingerprint;
use forestall_core::server::Server;

use super::statement::Statement;
use super::{Store, StoreError};

/// A call that wants leases.
#[derive(Clone, Copy, Debug)]
pub struct Claim<'a> {
    pub keys: &'a [String],
    pub call_id: &'a str,
    pub term: Duration,
    /// When it came. It cannot have heard of a lapse that was first told after that.
    pub arrived: Timestamp,
    pub server: Option<&'a Server>,
    /// An id that it shares with the same call as other servers see it. Their leases cover it.
    pub twin: Option<&'a str>,
}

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
        LeaseChange::Tell(lapses) => {
            // A conflict if the holder has come back.
            let tell = "UPDATE locks SET told_at = coalesce(told_at, ?3)
                         WHERE key = ?1 AND call_id = ?2 AND expires_at <= ?3 RETURNING key";
            let tell = |Lapse { key, call_id, .. }: &Lapse| {
                Statement::new(tell).bind(fingerprint(key)).bind(&**call_id).bind(now).guard()
            };
            lapses.iter().map(tell).collect()
        }
    }
}

impl Store {
    /// Takes all the keys or none, which rules out deadlock. `None` if another call holds one.
    pub async fn take_leases(&self, claim: Claim<'_>) -> Result<Option<LeaseOutcome>, StoreError> {
        let take = "INSERT INTO locks (key, call_id, expires_at, server, twin) VALUES (?1, ?2, ?3, ?4, ?5)
                    ON CONFLICT (key) DO UPDATE
                    SET call_id = excluded.call_id, expires_at = excluded.expires_at, server = excluded.server,
                        twin = excluded.twin, tool = NULL, called_at = NULL, told_at = NULL
                    WHERE locks.expires_at <= ?6 AND (locks.tool IS NULL OR locks.told_at <= ?7) RETURNING key";
        let now = self.now();
        let keys = self.keys_to_take(claim, now).await?;
        let takings = keys.keys().map(|key| {
            let statement = Statement::new(take).bind(&**key).bind(claim.call_id);
            let statement =
                statement.bind(end_of(claim.term, now)).bind(claim.server.map(Server::as_str));
            statement.bind(claim.twin).bind(now).bind(claim.arrived).guard()
        });
        match self.run(takings.collect()).await {
            Ok(_) => Ok(Some(LeaseOutcome::Held(keys.into_values().cloned().collect()))),
            Err(StoreError::Conflict) => {
                let lapses = self.lapses(&keys, claim.arrived, now).await?;
                Ok((!lapses.is_empty()).then_some(LeaseOutcome::Lapsed(lapses)))
            }
            Err(failure) => Err(failure),
        }
    }

    /// The claim's keys, less those that its twins hold.
    async fn keys_to_take<'a>(
        &self,
        Claim { keys, server, twin, .. }: Claim<'a>,
        now: Timestamp,
    ) -> Result<BTreeMap<String, &'a String>, StoreError> {
        let mut keys = hashed(keys);
        if let Some((twin, server)) = twin.zip(server) {
            let select =
                "SELECT key FROM locks WHERE twin = ?1 AND server <> ?2 AND expires_at > ?3";
            for mut row in self
                .rows([Statement::new(select).bind(twin).bind(server.as_str()).bind(now)])
                .await?
            {
                keys.remove(&row.text()?);
            }
        }
        Ok(keys)
    }

    async fn lapses(
        &self,
        keys: &BTreeMap<String, &String>,
        arrived: Timestamp,
        now: Timestamp,
    ) -> Result<Vec<Lapse>, StoreError> {
        let select = "SELECT call_id, tool, called_at FROM locks
                      WHERE key = ?1 AND expires_at <= ?2 AND tool IS NOT NULL
                      AND (told_at IS NULL OR told_at > ?3)";
        let selects =
            keys.keys().map(|key| Statement::new(select).bind(&**key).bind(now).bind(arrived));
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
        let renew =
            "UPDATE locks SET expires_at = ?2 WHERE call_id = ?1 AND told_at IS NULL RETURNING key";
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
