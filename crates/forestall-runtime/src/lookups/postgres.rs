//! `sql:` lookups on PostgreSQL. The server converts both ways, so every type of column works.

use std::pin::pin;

use bytes::BytesMut;
use forestall_core::json::unquoted_text;
use forestall_core::policy::file::SqlSource;
use forestall_core::policy::placeholders::NumberedQuery;
use forestall_net::postgres::Pool;
use futures_util::TryStreamExt;
use futures_util::future::join3;
use serde_json::Value as Json;
use tokio_postgres::Client;
use tokio_postgres::types::{Format, IsNull, ToSql, Type, to_sql_checked};

use super::rows::Rows;
use super::{LookupError, LookupRequest, MAX_BYTES};

pub(super) async fn fetch(
    pool: &Pool,
    source: &SqlSource,
    request: LookupRequest<'_>,
) -> Result<Json, LookupError> {
    let NumberedQuery { query, names } = source.numbered('$');
    let values = names.iter().map(|name| request.argument(name)).collect::<Result<Vec<_>, _>>()?;
    let rows = Rows::new(source.many);
    // One more of each than is allowed shows that a limit was passed, without sending the rest.
    let characters = MAX_BYTES + 1;
    let count = rows.limit() + 1;
    let query = format!(
        "SELECT left(to_json(found.*)::text, {characters}) FROM ({query}) found LIMIT {count}"
    );
    // The server keeps the time too, so a query stops even if this process is gone.
    let millis = request.lookup.timeout.as_millis().clamp(1, i32::MAX.unsigned_abs().into());
    let begin = format!(
        "BEGIN READ ONLY; SET LOCAL statement_timeout = {millis}; SET LOCAL timezone = 'UTC'"
    );
    let connection = pool.get().await?;
    // A failure here drops the connection. A pooler then closes its own to the server, and with
    // it any statement that `parameter_types` left there.
    connection.batch_execute(&begin).await?;
    let types = parameter_types(&connection, &query).await?;
    let arguments = values.iter().zip(&types).map(|(value, wanted)| Argument::new(value, wanted));
    let given = read(&connection, &query, arguments.collect(), rows).await;
    if connection.batch_execute("ROLLBACK").await.is_ok() {
        connection.release();
    }
    given
}

/// The name of the type that the query needs for each parameter.
///
/// The driver could tell us, but for a type of the user's own, such as an enum, it prepares
/// statements that it never closes. Behind a pooler those would collide with the next client's.
async fn parameter_types(
    client: &Client,
    query: &str,
) -> Result<Vec<String>, tokio_postgres::Error> {
    let prepare = format!("PREPARE forestall_lookup AS {query}");
    let select = "SELECT parameter_types::text[] FROM pg_catalog.pg_prepared_statements
                  WHERE name = 'forestall_lookup'";
    // The driver sends each request when it is first polled, so these take one round trip.
    let (prepared, row, deallocated) = join3(
        client.execute_typed(&prepare, &[]),
        client.query_typed_one(select, &[]),
        client.batch_execute("DEALLOCATE forestall_lookup"),
    )
    .await;
    let row = prepared.and(row)?;
    deallocated?;
    row.try_get(0)
}

async fn read(
    client: &Client,
    query: &str,
    arguments: Vec<Argument>,
    mut rows: Rows,
) -> Result<Json, LookupError> {
    let arguments = arguments.into_iter().map(|argument| (argument, Type::UNKNOWN));
    let mut found = pin!(client.query_typed_raw(query, arguments).await?);
    while let Some(row) = found.try_next().await? {
        let text: &str = row.try_get(0)?;
        if text.len() > MAX_BYTES {
            return Err(LookupError::TooLarge);
        }
        let row = serde_json::from_str(text).map_err(LookupError::UnreadableRow)?;
        rows.push_measured(row, text.len())?;
    }
    Ok(rows.into_fact())
}

/// Sent as text, which the server reads as the type that the query needs there.
#[derive(Debug)]
struct Argument(Option<String>);

impl Argument {
    fn new(value: &Json, wanted_type: &str) -> Self {
        Self(match value {
            Json::Null => None,
            json if matches!(wanted_type, "json" | "jsonb") => Some(json.to_string()),
            Json::Array(_) if wanted_type.ends_with("[]") => Some(array_literal(value)),
            json => Some(unquoted_text(json)),
        })
    }
}

impl ToSql for Argument {
    fn to_sql(
        &self,
        _: &Type,
        out: &mut BytesMut,
    ) -> Result<IsNull, Box<dyn std::error::Error + Sync + Send>> {
        let Some(text) = &self.0 else {
            return Ok(IsNull::Yes);
        };
        out.extend_from_slice(text.as_bytes());
        Ok(IsNull::No)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    fn encode_format(&self, _: &Type) -> Format {
        Format::Text
    }

    to_sql_checked!();
}

fn array_literal(json: &Json) -> String {
    match json {
        Json::Null => "NULL".to_owned(),
        Json::Array(items) => {
            format!("{{{}}}", items.iter().map(array_literal).collect::<Vec<_>>().join(","))
        }
        item => format!("\"{}\"", unquoted_text(item).replace('\\', "\\\\").replace('"', "\\\"")),
    }
}
