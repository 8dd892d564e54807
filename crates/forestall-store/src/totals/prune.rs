//! Removing the shares that no window reaches any more.

use forestall_core::Timestamp;

use crate::statement::Statement;
use crate::{Store, StoreError};

const KEYS_AT_ONCE: i64 = 100;
const SHARES_AT_ONCE: usize = 200;

impl Store {
    /// Removes the shares before `cutoff` that count toward nothing at `now`. Gives their number.
    pub(crate) async fn prune_shares(
        &self,
        cutoff: Timestamp,
        now: Timestamp,
    ) -> Result<usize, StoreError> {
        let page =
            "SELECT key, (SELECT max(length) FROM windows WHERE name = t.name), since, revision,
                        (SELECT min(at) FROM shares WHERE key = t.key AND returned = 0),
                        (SELECT max(at) FROM shares WHERE key = t.key AND returned = 0)
                    FROM totals t WHERE key > ?1 ORDER BY key LIMIT ?2";
        let mut removed = 0;
        let mut key = String::new();
        loop {
            let rows = self.search(Statement::new(page).bind(&*key).bind(KEYS_AT_ONCE)).await?;
            if rows.is_empty() {
                return Ok(removed);
            }
            let mut old_shares = Vec::new();
            let mut idle_keys = Vec::new();
            for mut row in rows {
                key = row.text()?;
                let window = row.maybe_integer()?.unwrap_or(i64::MAX);
                let expired =
                    now.as_microsecond().saturating_sub(window).min(cutoff.as_microsecond());
                // Shares after `since` are part of the sum, so they go only with the whole key.
                let up_to = row.integer()?.min(expired);
                let revision = row.text()?;
                if row.maybe_integer()?.is_some_and(|first| first <= up_to) {
                    old_shares.push(delete_shares(&key, up_to));
                }
                if row.maybe_integer()?.is_none_or(|last| last <= expired) {
                    idle_keys.extend(delete_key(&key, &revision));
                }
            }
            while !old_shares.is_empty() {
                let deleted = self.run(old_shares.clone()).await?;
                removed += deleted.iter().map(Vec::len).sum::<usize>();
                let mut deleted = deleted.iter();
                old_shares.retain(|_| deleted.next().is_some_and(|it| it.len() == SHARES_AT_ONCE));
            }
            removed += self.run(idle_keys).await?.iter().map(Vec::len).sum::<usize>();
        }
    }
}

fn delete_shares(key: &str, up_to: i64) -> Statement {
    let delete = format!(
        "DELETE FROM shares WHERE key = ?1 AND decision IN (
             SELECT decision FROM shares WHERE key = ?1 AND returned = 0 AND at <= ?2
             LIMIT {SHARES_AT_ONCE}) RETURNING decision"
    );
    Statement::new(delete).bind(key).bind(up_to)
}

/// Does nothing if the key has been used since it was at `revision`.
fn delete_key(key: &str, revision: &str) -> [Statement; 2] {
    let shares = "DELETE FROM shares WHERE key = ?1
                  AND NOT EXISTS (SELECT 1 FROM totals WHERE key = ?1) RETURNING decision";
    [
        Statement::new("DELETE FROM totals WHERE key = ?1 AND revision = ?2")
            .bind(key)
            .bind(revision),
        Statement::new(shares).bind(key),
    ]
}
