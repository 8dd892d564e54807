//! The gatekeeper and its store, on real files and a real PostgreSQL server.

#![cfg(test)]

/// Makes two tests of each function, which is given the location of an empty store.
macro_rules! on_both_stores {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            #[tokio::test]
            async fn sqlite() {
                let folder = tempfile::tempdir().unwrap();
                super::$test(&crate::desk::file_in(folder.path())).await;
            }

            #[tokio::test]
            async fn postgres() {
                let server = crate::postgres_server::Postgres::start();
                super::$test(&server.url()).await;
            }
        }
    )+};
}

mod alerts;
mod approvals;
mod commit_order;
mod conversation;
mod desk;
mod first_schema;
mod history;
mod inline_store;
mod lock_timeouts;
mod locks;
mod postgres;
mod postgres_server;
mod pruning;
mod raw_sql;
mod reach;
mod record_text;
mod recount;
mod redaction;
mod reloading;
mod search;
mod servers;
mod simulation;
mod store_failure;
mod summary;
mod totals;
mod upgrade;
