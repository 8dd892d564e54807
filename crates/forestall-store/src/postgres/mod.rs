//! The store in PostgreSQL, which replicas on any number of machines may share.

mod upgrade;

use std::error::Error;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use bytes::BytesMut;
use forestall_core::mutex::locked;
use forestall_net::postgres::{ConnectError, Pool, describe};
use futures_util::future::{join, join_all};
use futures_util::{StreamExt, TryStreamExt};
use tokio_postgres::Client;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{FromSql, IsNull, ToSql, Type, to_sql_checked};

use super::StoreError;
use super::statement::{Cell, Row, Statement};

const CONNECTIONS: usize = 16;
/// For a whole transaction, with its wait for a connection.
const DEADLINE: Duration = Duration::from_secs(5);
/// After a failure that took this long, transactions fail at once for as long again. Calls that
/// queue for one session or lock would otherwise each wait out a deadline in turn.
const PAUSE: Duration = Duration::from_secs(1);
/// The server ends what a replica has given up on, and frees the rows of one that has frozen.
const SETTINGS: &str = "SET LOCAL search_path = forestall; SET LOCAL client_min_messages = error;
    SET LOCAL idle_in_transaction_session_timeout = '2s';
    SET LOCAL lock_timeout = '3s'; SET LOCAL statement_timeout = '4s'";
/// Guards order the writers, and must see the row that they have waited for.
const BEGIN_WRITING: &str = "BEGIN ISOLATION LEVEL READ COMMITTED";
const BEGIN_READING: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";
/// To join a few hundred rows, the planner would else read a whole table of a hundred thousand.
pub(super) const JOIN_BY_INDEX: &str = "SELECT set_config('enable_hashjoin', 'off', true),
    set_config('enable_mergejoin', 'off', true), set_config('jit', 'off', true)";

#[derive(Clone, Debug)]
pub(super) struct Postgres {
    pool: Arc<Pool>,
    outage: Arc<Mutex<Option<(Instant, StoreError)>>>,
    /// Held during an upgrade. It keeps when and why the last one failed.
    upgrading: Arc<tokio::sync::Mutex<Option<(Instant, StoreError)>>>,
}

enum Failure {
    Store(StoreError),
    Driver(tokio_postgres::Error),
}

impl Postgres {
    pub(super) fn new(url: &str) -> Result<Self, StoreError> {
        let pool = Pool::new(url, Path::new(""), CONNECTIONS)
            .map_err(|why| StoreError::Failed(why.to_string()))?;
        Ok(Self::on(pool))
    }

    pub(super) fn renewed(&self) -> Self {
        Self::on(self.pool.renewed(CONNECTIONS))
    }

    fn on(pool: Pool) -> Self {
        Self { pool: Arc::new(pool), outage: Arc::default(), upgrading: Arc::default() }
    }

    pub(super) fn password(&self) -> Option<&[u8]> {
        self.pool.password()
    }

    pub(super) async fn run(&self, statements: &[Statement]) -> Result<Vec<Vec<Row>>, StoreError> {
        if let Some((_, error)) = self.outage().clone().filter(|(at, _)| at.elapsed() < PAUSE) {
            return Err(error);
        }
        let started = Instant::now();
        let failure = match self.transact_on_current_schema(statements).await {
            Ok(results) => return Ok(results),
            Err(failure) => failure,
        };
        // One slow search of the log says nothing about the server.
        let is_slow_search = failure.code() == Some(&SqlState::QUERY_CANCELED)
            && !statements.iter().any(Statement::writes);
        let error = failure.into_error();
        if started.elapsed() >= PAUSE && !is_slow_search && matches!(error, StoreError::Failed(_)) {
            *self.outage() = Some((Instant::now(), error.clone()));
        }
        Err(error)
    }

    async fn transact_on_current_schema(
        &self,
        statements: &[Statement],
    ) -> Result<Vec<Vec<Row>>, Failure> {
        loop {
            match within_deadline(self.transact(statements)).await? {
                Some(results) => return Ok(results),
                None => self.upgrade().await?,
            }
        }
    }

    /// `None` if the schema is out of date.
    async fn transact(&self, statements: &[Statement]) -> Result<Option<Vec<Vec<Row>>>, Failure> {
        let connection = self.pool.get().await?;
        if connection.is_new() && !upgrade::is_current(&connection).await? {
            return Ok(None);
        }
        loop {
            match attempt(&connection, statements).await {
                Ok(results) => {
                    connection.batch_execute("COMMIT").await?;
                    connection.release();
                    return Ok(Some(results));
                }
                Err(failure) if failure.is_conflict() => {
                    connection.batch_execute("ROLLBACK").await?
                }
                Err(failure) => return Err(failure),
            }
            // Only a caller that sent a guard expects a conflict. Another's deadlock is tried again.
            if statements.iter().any(|statement| statement.is_guard) {
                connection.release();
                return Err(StoreError::Conflict.into());
            }
        }
    }

    fn outage(&self) -> MutexGuard<'_, Option<(Instant, StoreError)>> {
        locked(&self.outage)
    }
}

async fn within_deadline<T>(work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    let late = |_| StoreError::failed(format!("no answer in {DEADLINE:?}"));
    tokio::time::timeout(DEADLINE, work).await.map_err(late)?
}

/// Begins a transaction and runs the statements, in one round trip.
async fn attempt(client: &Client, statements: &[Statement]) -> Result<Vec<Vec<Row>>, Failure> {
    let begin =
        if statements.iter().any(Statement::writes) { BEGIN_WRITING } else { BEGIN_READING };
    let begin = format!("{begin}; {SETTINGS}");
    // The driver sends each request when it is first polled, which is in this order.
    let queries = statements.iter().map(|statement| query(client, statement));
    let (opened, answers) = join(client.batch_execute(&begin), join_all(queries)).await;
    opened?;
    let results = statements.iter().zip(answers).map(|(statement, rows)| match rows? {
        rows if rows.is_empty() && statement.is_guard => Err(StoreError::Conflict.into()),
        rows => Ok(rows),
    });
    results.collect()
}

async fn query(client: &Client, statement: &Statement) -> Result<Vec<Row>, tokio_postgres::Error> {
    let sql = statement.sql.replace('?', "$");
    let parameters: Vec<_> =
        statement.parameters.iter().map(|cell| (cell, type_of(cell))).collect();
    let rows = client.query_typed_raw(&sql, parameters).await?;
    rows.map(|row| Ok(statement.row(cells(&row?)?))).try_collect().await
}

fn cells(row: &tokio_postgres::Row) -> Result<Vec<Cell>, tokio_postgres::Error> {
    (0..row.len()).map(|column| row.try_get(column)).collect()
}

impl Failure {
    fn into_error(self) -> StoreError {
        match self {
            Self::Store(error) => error,
            Self::Driver(error) => StoreError::Failed(describe(&error)),
        }
    }

    fn code(&self) -> Option<&SqlState> {
        match self {
            Self::Driver(error) => error.code(),
            Self::Store(_) => None,
        }
    }

    fn is_conflict(&self) -> bool {
        let lost_race = [SqlState::T_R_DEADLOCK_DETECTED, SqlState::T_R_SERIALIZATION_FAILURE];
        matches!(self, Self::Store(StoreError::Conflict))
            || self.code().is_some_and(|code| lost_race.contains(code))
    }
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        Self::Store(error)
    }
}

impl From<ConnectError> for Failure {
    fn from(error: ConnectError) -> Self {
        Self::Store(StoreError::failed(error))
    }
}

impl From<tokio_postgres::Error> for Failure {
    fn from(error: tokio_postgres::Error) -> Self {
        Self::Driver(error)
    }
}

fn type_of(cell: &Cell) -> Type {
    match cell {
        Cell::Null => Type::UNKNOWN,
        Cell::Integer(_) => Type::INT8,
        Cell::Text(_) => Type::TEXT,
    }
}

/// PostgreSQL's text cannot hold NUL, so U+0001 escapes it, and itself.
const ESCAPED_NUL: &str = "\u{1}0";
const ESCAPED_ESCAPE: &str = "\u{1}1";

impl ToSql for Cell {
    fn to_sql(
        &self,
        of: &Type,
        out: &mut BytesMut,
    ) -> Result<IsNull, Box<dyn Error + Sync + Send>> {
        match self {
            Self::Null => Ok(IsNull::Yes),
            Self::Integer(number) => number.to_sql(of, out),
            Self::Text(text) => {
                text.replace('\u{1}', ESCAPED_ESCAPE).replace('\0', ESCAPED_NUL).to_sql(of, out)
            }
        }
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

impl FromSql<'_> for Cell {
    fn from_sql(of: &Type, raw: &[u8]) -> Result<Self, Box<dyn Error + Sync + Send>> {
        Ok(match *of {
            Type::INT8 => Self::Integer(i64::from_sql(of, raw)?),
            Type::INT4 => Self::Integer(i32::from_sql(of, raw)?.into()),
            _ => {
                let text = str::from_utf8(raw)?;
                Self::Text(text.replace(ESCAPED_NUL, "\0").replace(ESCAPED_ESCAPE, "\u{1}"))
            }
        })
    }

    fn from_sql_null(_: &Type) -> Result<Self, Box<dyn Error + Sync + Send>> {
        Ok(Self::Null)
    }

    fn accepts(of: &Type) -> bool {
        [Type::INT8, Type::INT4, Type::TEXT].contains(of)
    }
}
