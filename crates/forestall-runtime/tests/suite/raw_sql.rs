//! SQL run on a store from outside, whichever database holds it.

use std::time::Duration;

use forestall_net::postgres::is_url;
use rusqlite::types::Value;
use tokio_postgres::{Client, NoTls, SimpleQueryMessage};

pub(crate) async fn connect(url: &str) -> Client {
    let (client, connection) = tokio_postgres::connect(url, NoTls).await.unwrap();
    tokio::spawn(connection);
    client.batch_execute("SET search_path = forestall").await.unwrap();
    client
}

pub(crate) async fn execute(location: &str, script: &str) {
    if is_url(location) {
        connect(location).await.batch_execute(script).await.unwrap();
    } else {
        rusqlite::Connection::open(location).unwrap().execute_batch(script).unwrap();
    }
}

/// The rows of each query, with every value as text.
pub(crate) async fn select(location: &str, queries: &[&str]) -> Vec<Vec<Vec<String>>> {
    if !is_url(location) {
        let file = rusqlite::Connection::open(location).unwrap();
        return queries.iter().map(|query| from_file(&file, query)).collect();
    }
    let client = connect(location).await;
    let mut results = Vec::new();
    for query in queries {
        let rows = client.simple_query(query).await.unwrap().into_iter().filter_map(|message| {
            let SimpleQueryMessage::Row(row) = message else { return None };
            Some((0..row.len()).map(|column| row.get(column).unwrap().to_owned()).collect())
        });
        results.push(rows.collect());
    }
    results
}

pub(crate) async fn number(location: &str, query: &str) -> i64 {
    select(location, &[query]).await[0][0][0].parse().unwrap()
}

/// Returns once a query gives this number.
pub(crate) async fn wait_for(location: &str, query: &str, expected: i64) {
    let polling = async {
        while number(location, query).await != expected {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::time::timeout(Duration::from_mins(1), polling).await.expect(query);
}

fn from_file(file: &rusqlite::Connection, query: &str) -> Vec<Vec<String>> {
    let mut query = file.prepare(query).unwrap();
    let width = query.column_count();
    let text = |value| match value {
        Value::Integer(number) => number.to_string(),
        Value::Text(text) => text,
        other => panic!("unexpected {other:?}"),
    };
    let rows = query.query_map([], |row| (0..width).map(|at| row.get(at).map(text)).collect());
    rows.unwrap().map(Result::unwrap).collect()
}
