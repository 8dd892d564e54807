//! What is particular to a store in PostgreSQL.

use forestall_core::Verdict::{Allow, Reject};
use forestall_store::Store;
use futures_util::future::join_all;

use crate::desk::{BUDGET, Desk};
use crate::postgres_server::Postgres;

async fn failure(url: &str) -> String {
    Store::at(Some(url)).unwrap().ping().await.unwrap_err().to_string()
}

#[tokio::test]
async fn replicas_that_start_together_create_one_schema_beside_other_tables() {
    let server = Postgres::start();
    server.execute("CREATE TABLE decisions AS SELECT 'theirs'");
    let url = server.url().replace("127.0.0.1", "localhost");
    let url = format!("{url}?sslmode=verify-full&sslrootcert={}", server.certificate().display());
    let desks = [(); 8].map(|()| Desk::open(&url, BUDGET));
    for pinged in join_all(desks.iter().map(|desk| desk.keeper.store().ping())).await {
        pinged.unwrap();
    }
    assert_eq!(desks[0].pay("a", 1).await, Allow);
    assert_eq!(server.execute("TABLE public.decisions"), "theirs");
}

#[tokio::test]
async fn a_schema_of_another_program_or_a_later_release_is_refused() {
    let server = Postgres::start();
    server.execute("CREATE SCHEMA forestall CREATE TABLE theirs ()");
    assert_eq!(
        failure(&server.url()).await,
        "the PostgreSQL store failed: the schema `forestall` holds another program's tables"
    );
    server.execute("CREATE TABLE forestall.forestall_version AS SELECT 99::bigint AS version");
    assert!(failure(&server.url()).await.contains("version, 99, is from a later release"));
}

#[tokio::test]
async fn a_restart_costs_no_call_and_a_failure_shows_no_password() {
    let server = Postgres::start();
    let store = Store::at(Some(&server.url())).unwrap();
    store.ping().await.unwrap();
    server.stop();
    let error = failure(&server.url()).await;
    assert!(error.contains("cannot connect to PostgreSQL"), "{error}");
    assert!(!format!("{error} {store:?}").contains("hunter2"));
    server.resume();
    store.ping().await.unwrap();
}

#[tokio::test]
async fn a_store_of_the_first_schema_is_upgraded_with_its_history() {
    let server = Postgres::start();
    let tables = include_str!("../../../forestall-store/src/migrations/1.sql")
        .replace("$GENERATED_ID", "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY");
    let extras = include_str!("../../../forestall-store/src/migrations/1_postgres.sql");
    server.execute(&format!(
        r#"CREATE SCHEMA forestall; SET search_path = forestall; {tables} {extras}
        UPDATE forestall_version SET version = 1;
        INSERT INTO sessions VALUES ('tool', 'a', 'epoch', 2, '{{}}', 0, NULL);
        INSERT INTO calls VALUES ('id', 'a', 1, 2, 0, 'pay', '{{"amount": 60}}', 1, 'null')"#
    ));
    let desk = Desk::open(&server.url(), BUDGET);
    assert_eq!([desk.pay("a", 41).await, desk.pay("a", 40).await], [Reject, Allow]);
    assert_eq!(server.execute("TABLE forestall.forestall_version"), "2");
}
