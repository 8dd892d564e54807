//! `sql:` lookups on PostgreSQL. The server converts both ways, so every type of column works.

use std::pin::pin;

use bytes::BytesMut;
use forestall::internal::{Answer, SqlSource};
use futures_util::TryStreamExt;
use serde_json::Value as Json;
use tokio_postgres::Client;
use tokio_postgres::types::{Format, IsNull, Kind, ToSql, Type, to_sql_checked};

use super::rows::Rows;
use super::{Asked, MAX_BYTES, plain, too_large};
use crate::postgres::{Pool, describe};

pub(super) async fn fetch(pool: &Pool, source: &SqlSource, asked: Asked<'_>) -> Answer {
    let connection = pool.get().await?;
    // The server keeps the time too, so a query stops even if this process is gone.
    let millis = asked.lookup.timeout.as_millis().clamp(1, i32::MAX.unsigned_abs().into());
    let begin = format!(
        "BEGIN READ ONLY; SET LOCAL statement_timeout = {millis}; SET LOCAL timezone = 'UTC'"
    );
    connection.batch_execute(&begin).await.map_err(|error| describe(&error))?;
    let given = read(&connection, source, asked).await;
    if connection.batch_execute("ROLLBACK").await.is_ok() {
        connection.release();
    }
    given
}

async fn read(client: &Client, source: &SqlSource, asked: Asked<'_>) -> Answer {
    let (query, names) = source.numbered('$');
    let arguments = names.iter().map(|name| asked.argument(name).map(Argument));
    let arguments = arguments.collect::<Result<Vec<_>, _>>()?;
    let mut rows = Rows::new(source.many);
    // One more of each than is allowed shows that a limit was passed, without sending the rest.
    let (characters, count) = (MAX_BYTES + 1, rows.limit() + 1);
    let query = format!(
        "SELECT left(to_json(found.*)::text, {characters}) FROM ({query}) found LIMIT {count}"
    );
    let failed = |error| describe(&error);
    let mut found = pin!(client.query_raw(query.as_str(), arguments).await.map_err(failed)?);
    while let Some(row) = found.try_next().await.map_err(failed)? {
        let text: &str = row.try_get(0).map_err(failed)?;
        if text.len() > MAX_BYTES {
            return Err(too_large());
        }
        let row = serde_json::from_str(text).map_err(|why| format!("cannot read a row: {why}"))?;
        rows.push_measured(row, text.len())?;
    }
    Ok(rows.into_fact())
}

/// Sent as text, which the server reads as the type that the query needs there.
#[derive(Debug)]
struct Argument(Json);

impl ToSql for Argument {
    fn to_sql(
        &self,
        wanted: &Type,
        out: &mut BytesMut,
    ) -> Result<IsNull, Box<dyn std::error::Error + Sync + Send>> {
        let text = match &self.0 {
            Json::Null => return Ok(IsNull::Yes),
            json if matches!(*wanted, Type::JSON | Type::JSONB) => json.to_string(),
            list @ Json::Array(_) if matches!(wanted.kind(), Kind::Array(_)) => array_literal(list),
            json => plain(json),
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
        item => format!("\"{}\"", plain(item).replace('\\', "\\\\").replace('"', "\\\"")),
    }
}
