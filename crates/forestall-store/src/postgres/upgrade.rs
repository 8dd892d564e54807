//! Bringing the schema up to date, which on a large store takes longer than any deadline.

use std::sync::Arc;
use std::time::Instant;

use forestall_net::postgres::Pool;
use tokio_postgres::Client;

use super::{BEGIN_WRITING, DEADLINE, Failure, Postgres, SETTINGS, within_deadline};
use crate::{MIGRATIONS, StoreError, pending_migrations};

/// What follows each of [`MIGRATIONS`] in PostgreSQL.
const EXTRAS: [&str; MIGRATIONS.len()] =
    [include_str!("../migrations/1_postgres.sql"), include_str!("../migrations/2_postgres.sql")];

impl Postgres {
    pub(super) async fn upgrade(&self) -> Result<(), StoreError> {
        let arrived = Instant::now();
        // Those who wait for an upgrade do so here, and not each on a connection. They share its
        // failure, or each would wait out a timeout in turn.
        let mut last_failure = Arc::clone(&self.upgrading).lock_owned().await;
        if let Some((_, error)) = last_failure.clone().filter(|(at, _)| *at > arrived) {
            return Err(error);
        }
        let pool = Arc::clone(&self.pool);
        // A task of its own, or a caller that gives up, such as a probe, would undo the work so far.
        let task = tokio::spawn(async move {
            let outcome = make_current(&pool).await.map_err(Failure::into_error);
            *last_failure = outcome.clone().err().map(|error| (Instant::now(), error));
            outcome
        });
        task.await.map_err(StoreError::failed)?
    }
}

async fn make_current(pool: &Pool) -> Result<(), Failure> {
    let connection = within_deadline(async { Ok(pool.get().await?) }).await?;
    if !within_deadline(is_current(&connection)).await? {
        migrate(&connection).await?;
    }
    connection.release();
    Ok(())
}

pub(super) async fn is_current(client: &Client) -> Result<bool, Failure> {
    client.batch_execute(&format!("{BEGIN_WRITING}; {SETTINGS}")).await?;
    let is_current = pending_migrations(version(client).await?)?.is_empty();
    client.batch_execute("COMMIT").await?;
    Ok(is_current)
}

async fn migrate(client: &Client) -> Result<(), Failure> {
    // A new transaction, whose first look at the catalog comes after the lock. It then sees the
    // catalog as the last holder left it. Only that wait is unlimited: whoever else holds a table,
    // such as a backup, might do so for hours.
    let begin = format!(
        "{BEGIN_WRITING}; {SETTINGS}; SET LOCAL statement_timeout = 0; SET LOCAL lock_timeout = 0;
         SELECT pg_advisory_xact_lock(x'4673746c'::int, 1); SET LOCAL lock_timeout = {}",
        DEADLINE.as_millis()
    );
    client.batch_execute(&begin).await?;
    let pending = pending_migrations(version(client).await?)?;
    // Asked first, because even `IF NOT EXISTS` needs the right to create a schema.
    if client.query_typed_one("SELECT current_schema() IS NULL", &[]).await?.try_get(0)? {
        client.batch_execute("CREATE SCHEMA forestall").await?;
    }
    let latest = MIGRATIONS.len();
    let extras = EXTRAS.iter().skip(latest - pending.len());
    let script: String =
        pending.iter().zip(extras).flat_map(|(&ours, &extra)| [ours, extra]).collect();
    let script = script
        .replace("$GENERATED_ID", "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY")
        .replace("$IN_BYTE_ORDER", r#"COLLATE "C""#)
        .replace("$ONLY_ITS_KEY", "");
    let script = format!("{script} UPDATE forestall_version SET version = {latest}; COMMIT");
    Ok(client.batch_execute(&script).await?)
}

/// 0 for a schema that is absent or empty.
async fn version(client: &Client) -> Result<i64, Failure> {
    let is_ours = "SELECT bool_or(relname = 'forestall_version')
                   FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname = 'forestall'";
    match client.query_typed_one(is_ours, &[]).await?.try_get(0)? {
        None => Ok(0),
        Some(false) => {
            Err(StoreError::failed("the schema `forestall` holds another program's tables").into())
        }
        Some(true) => {
            let select = "SELECT version FROM forestall.forestall_version";
            Ok(client.query_typed_one(select, &[]).await?.try_get(0)?)
        }
    }
}
