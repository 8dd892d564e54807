//! `sql:` lookups on SQLite, run by a host that has a copy of SQLite of its own.
//!
//! File locks belong to the process. Were our copy to open and close a database that the host's has
//! open, the host would lose its locks, and with them its writes.

use forestall_core::Policy;
use forestall_core::facts::{Answer, FactKey, Fetched};
use forestall_core::policy::file::SqlSource;
use forestall_core::policy::placeholders::{NumberedQuery, SourceError, expand_variables};
use forestall_net::postgres::is_url;
use futures_util::future::BoxFuture;
use rusqlite::types::ValueRef;
use rusqlite::{ErrorCode, ffi};
use serde::Deserialize;
use serde_json::{Map, Value as Json, json};

use super::rows::Rows;
use super::secrets::variable;
use super::{LookupError, LookupRequest, MAX_BYTES, sqlite};

/// What the host gives for a query. It may stop at the first row that passes a limit.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Reply {
    Rows(Vec<Json>),
    NoColumns(()),
    Error(i32, String),
}

/// The fact from a query that `run` carries out in time. `None` unless the lookup reads SQLite.
pub(crate) fn through_host_sqlite<'a>(
    policy: &'a Policy,
    key: &'a FactKey,
    run: impl FnOnce(Json) -> BoxFuture<'a, Answer> + Send + 'a,
) -> Option<BoxFuture<'a, Fetched>> {
    let lookup = policy.lookup(&key.lookup)?;
    let source = lookup.sql.as_ref()?;
    let request = LookupRequest { policy, lookup, key };
    let location = expand_variables(&source.database, &variable).ok().filter(|it| !is_url(it))?;
    Some(Box::pin(async move {
        let reply = run(query(&location, source, request)?).await?;
        request.fact_from_rows(read(reply, source, request))
    }))
}

fn query(
    location: &str,
    source: &SqlSource,
    request: LookupRequest<'_>,
) -> Result<Json, LookupError> {
    let NumberedQuery { query, names } = source.numbered(':');
    let parameters = names.iter().zip(1..).map(|(name, number): (_, u32)| {
        let value = sqlite::to_sql_value(&request.argument(name)?);
        Ok((number.to_string(), sqlite::to_json(ValueRef::from(&value))))
    });
    let file = request.lookup.folder.join(sqlite::path(location)?);
    Ok(json!({
        "file": file.to_string_lossy(),
        "sql": query,
        "parameters": parameters.collect::<Result<Map<_, _>, SourceError>>()?,
        "seconds": request.lookup.timeout.as_secs_f64(),
        "max_rows": Rows::new(source.many).limit(),
        "max_bytes": MAX_BYTES,
    }))
}

fn read(reply: Json, source: &SqlSource, request: LookupRequest<'_>) -> Result<Json, LookupError> {
    match serde_json::from_value(reply).map_err(LookupError::HostReply)? {
        Reply::Rows(found) => {
            let mut rows = Rows::new(source.many);
            for row in found {
                rows.push(row)?;
            }
            Ok(rows.into_fact())
        }
        Reply::NoColumns(()) | Reply::Error(ffi::SQLITE_READONLY, _) => {
            Err(LookupError::NotReadOnly)
        }
        Reply::Error(code, message) => Err(match ffi::Error::new(code).code {
            ErrorCode::OperationInterrupted => request.late(),
            code => sqlite::explain(Some(code), message, source),
        }),
    }
}
