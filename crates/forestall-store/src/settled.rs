//! How far the log is complete. In PostgreSQL decisions commit side by side, so a later id may be
//! visible before an earlier one. A reader that went on from the later one would miss the other.

use std::collections::BTreeSet;
use std::time::Duration;

use tokio::time::Instant;

use super::search::Source;
use super::statement::{Row, Statement};
use super::{Database, Store, StoreError};

/// Longer than a writer's own deadline, so that a slow commit does not end a `log --follow`.
const PATIENCE: Duration = Duration::from_secs(30);
const FIRST_PAUSE: Duration = Duration::from_millis(2);
const LONGEST_PAUSE: Duration = Duration::from_millis(200);

/// The transactions that hold the lock of `migrations/2_postgres.sql`.
const WRITERS: &str = "
    SELECT virtualtransaction FROM pg_locks
    WHERE locktype = 'advisory' AND classid = x'4673746c'::int AND objid = 2 AND objsubid = 2
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())";

impl Store {
    /// An id up to which no more decisions will appear, and which covers all that have been
    /// committed so far. Writers never wait for this.
    pub(crate) async fn settled_id(&self) -> Result<i64, StoreError> {
        self.settled_id_within(PATIENCE).await
    }

    pub(crate) async fn settled_id_within(&self, patience: Duration) -> Result<i64, StoreError> {
        if !matches!(self.database, Database::Postgres(_)) {
            // SQLite has one writer at a time.
            return Ok(i64::MAX);
        }
        self.last_settled_within(Source::Decisions, patience).await
    }

    /// The last id of a table, once no earlier one can appear.
    pub(crate) async fn last_settled(&self, source: Source) -> Result<i64, StoreError> {
        self.last_settled_within(source, PATIENCE).await
    }

    async fn last_settled_within(
        &self,
        source: Source,
        patience: Duration,
    ) -> Result<i64, StoreError> {
        let last = Statement::new(format!("SELECT coalesce(max(id), 0) FROM {}", source.table()));
        let is_postgres = matches!(self.database, Database::Postgres(_));
        // In this order: whoever has yet to commit an earlier id took the lock before drawing it.
        let selects = [last].into_iter().chain(is_postgres.then(|| Statement::new(WRITERS)));
        let mut results = self.run(selects.collect()).await?.into_iter();
        let last = Row::only(results.next())?.integer()?;
        self.wait_for(names(results.next().unwrap_or_default())?, patience).await?;
        Ok(last)
    }

    async fn wait_for(
        &self,
        mut writers: BTreeSet<String>,
        patience: Duration,
    ) -> Result<(), StoreError> {
        let started = Instant::now();
        let mut pause = FIRST_PAUSE;
        while !writers.is_empty() {
            if started.elapsed() > patience {
                return Err(StoreError::failed(format!(
                    "the PostgreSQL store failed: a decision has been committing for {patience:?}"
                )));
            }
            tokio::time::sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
            let still_writing = names(self.rows([Statement::new(WRITERS)]).await?)?;
            writers.retain(|writer| still_writing.contains(writer));
        }
        Ok(())
    }
}

fn names(rows: Vec<Row>) -> Result<BTreeSet<String>, StoreError> {
    rows.into_iter().map(|mut row| row.text()).collect()
}
