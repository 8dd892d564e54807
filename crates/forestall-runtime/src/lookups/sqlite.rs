//! `sql:` lookups on SQLite. Opening a file is cheap, and sees one that was replaced, so each query
//! has a connection of its own.

use std::fmt::Write;
use std::path::PathBuf;
use std::time::Duration;

use forestall_core::policy::file::SqlSource;
use forestall_core::policy::placeholders::{NumberedQuery, SourceError};
use rusqlite::limits::Limit;
use rusqlite::types::{Value, ValueRef};
use rusqlite::{Connection, ErrorCode, params_from_iter};
use serde_json::{Map, Number, Value as Json};
use tokio_util::sync::CancellationToken;

use super::rows::Rows;
use super::{LookupError, LookupRequest, MAX_BYTES, closed_wal};

const STEPS_BETWEEN_CHECKS: i32 = 1000;

/// The file that `location` names. As in `SQLAlchemy`, `sqlite:///` is followed by the whole path.
pub(super) fn path(location: &str) -> Result<&str, SourceError> {
    let mut schemes = ["sqlite:///", "sqlite://", "sqlite:"].into_iter();
    let path = schemes.find_map(|scheme| location.strip_prefix(scheme)).unwrap_or(location);
    if path.contains("://") {
        return Err(SourceError::UnknownDatabase);
    }
    Ok(path)
}

pub(super) async fn fetch(
    path: PathBuf,
    source: &SqlSource,
    request: LookupRequest<'_>,
) -> Result<Json, LookupError> {
    let NumberedQuery { query, names } = source.numbered('?');
    let arguments = names.iter().map(|name| request.argument(name).map(|json| to_sql_value(&json)));
    let arguments = arguments.collect::<Result<Vec<_>, _>>()?;
    let timeout = request.lookup.timeout;
    let many = source.many;
    // Dropping this future, as a timeout does, interrupts the query.
    let abandoned = CancellationToken::new();
    let _abandon = abandoned.clone().drop_guard();
    let run = move || {
        closed_wal::read(&path, &abandoned, |mut connection| {
            apply_limits(&mut connection, timeout, abandoned.clone())?;
            read(&connection, &query, &arguments, Rows::new(many))
        })
    };
    let outcome = tokio::task::spawn_blocking(run).await?;
    outcome.map_err(|error| explain(error.sqlite_error_code(), error.to_string(), source))?
}

pub(super) fn explain(code: Option<ErrorCode>, message: String, source: &SqlSource) -> LookupError {
    match code {
        Some(ErrorCode::CannotOpen) => LookupError::CannotOpen(source.database.clone()),
        Some(ErrorCode::TooBig) => LookupError::TooLarge,
        _ => LookupError::Sqlite(message),
    }
}

fn apply_limits(
    connection: &mut Connection,
    timeout: Duration,
    abandoned: CancellationToken,
) -> rusqlite::Result<()> {
    connection.busy_timeout(timeout.min(Duration::from_hours(1)))?;
    connection.set_limit(Limit::SQLITE_LIMIT_LENGTH, MAX_BYTES.try_into().unwrap_or(i32::MAX))?;
    connection.progress_handler(STEPS_BETWEEN_CHECKS, Some(move || abandoned.is_cancelled()))
}

fn read(
    connection: &Connection,
    query: &str,
    arguments: &[Value],
    mut rows: Rows,
) -> rusqlite::Result<Result<Json, LookupError>> {
    let mut statement = connection.prepare(query)?;
    // A read-only connection would still let `VACUUM INTO` write another file.
    if !statement.readonly() || statement.column_count() == 0 {
        return Ok(Err(LookupError::NotReadOnly));
    }
    let columns: Vec<_> = statement.column_names().map(str::to_owned).collect();
    let mut found = statement.query(params_from_iter(arguments))?;
    while let Some(row) = found.next()? {
        let cells = columns
            .iter()
            .enumerate()
            .map(|(at, name)| Ok((name.clone(), to_json(row.get_ref(at)?))));
        let row = Json::Object(cells.collect::<rusqlite::Result<Map<_, _>>>()?);
        if let Err(why) = rows.push(row) {
            return Ok(Err(why));
        }
    }
    Ok(Ok(rows.into_fact()))
}

pub(super) fn to_sql_value(argument: &Json) -> Value {
    match argument {
        Json::Null => Value::Null,
        Json::Bool(flag) => Value::from(*flag),
        Json::String(text) => Value::Text(text.clone()),
        Json::Number(number) => {
            // A whole number past 64 bits stays text, which keeps its digits.
            let fraction = || number.as_f64().filter(|_| number.is_f64()).map(Value::Real);
            let numeric = number.as_i64().map(Value::Integer).or_else(fraction);
            numeric.unwrap_or_else(|| Value::Text(number.to_string()))
        }
        nested => Value::Text(nested.to_string()),
    }
}

/// Infinities and bytes are spelled as PostgreSQL spells them.
pub(super) fn to_json(value: ValueRef<'_>) -> Json {
    match value {
        ValueRef::Null => Json::Null,
        ValueRef::Integer(number) => number.into(),
        ValueRef::Real(number) => {
            let infinity = || if number < 0.0 { "-Infinity" } else { "Infinity" }.into();
            Number::from_f64(number).map_or_else(infinity, Json::Number)
        }
        ValueRef::Text(text) => String::from_utf8_lossy(text).into(),
        ValueRef::Blob(bytes) => {
            Json::String(bytes.iter().fold("\\x".to_owned(), |mut hex, byte| {
                let _ = write!(hex, "{byte:02x}");
                hex
            }))
        }
    }
}
