//! A large store of the first schema opens whole, however long its upgrade takes.

use std::time::Duration;

use forestall_core::Timestamp;
use forestall_store::Store;
use futures_util::future::join_all;

use crate::postgres_server::Postgres;
use crate::recount::checked;
use crate::{first_schema, raw_sql};

const DECISIONS: u32 = 9000;

async fn large_store(location: &str) {
    first_schema::create(location).await;
    first_schema::fill(location, DECISIONS).await;
}

async fn several_processes_open_it_whole(location: &str) {
    let stores = [(); 3].map(|()| Store::at(Some(location)).unwrap());
    for pinged in join_all(stores.iter().map(Store::ping)).await {
        pinged.unwrap();
    }
    let evidence = checked(&stores[0], location, Timestamp::now(), "upgraded").await;
    let gate = first_schema::spaced_gate();
    let under = |version| &evidence.gates[&(gate.gate.clone(), version)];
    assert_eq!(under(gate.first_part.clone()).decisions, u64::from(DECISIONS / 3));
    assert_eq!(under(gate.version.clone()).decisions, u64::from(DECISIONS / 3 * 2));
    let astray = "SELECT count(*) FROM labels l JOIN outcomes o USING (decision) WHERE l.version <> o.version";
    assert_eq!(raw_sql::number(location, astray).await, 0);
    let lost = "SELECT count(*) FROM decisions WHERE verdict = 'allow' AND call_id NOT IN (SELECT id FROM calls)";
    assert_eq!(raw_sql::number(location, lost).await, 0);
}

/// The first index takes longer to build than any of the store's limits allow.
async fn slow_down_upgrade(url: &str) {
    let slow = "CREATE SEQUENCE public.indexes;
        CREATE FUNCTION public.dawdle() RETURNS event_trigger LANGUAGE plpgsql AS $$
        BEGIN IF nextval('public.indexes') = 1 THEN PERFORM pg_sleep(6); END IF; END $$;
        CREATE EVENT TRIGGER dawdle ON ddl_command_end WHEN TAG IN ('CREATE INDEX')
        EXECUTE FUNCTION public.dawdle()";
    raw_sql::execute(url, slow).await;
}

#[tokio::test]
async fn postgres_outlasts_the_deadlines() {
    let server = Postgres::start();
    large_store(&server.url()).await;
    slow_down_upgrade(&server.url()).await;
    several_processes_open_it_whole(&server.url()).await;
}

#[tokio::test]
async fn postgres_goes_on_when_the_caller_gives_up() {
    let server = Postgres::start();
    let url = server.url();
    first_schema::create(&url).await;
    slow_down_upgrade(&url).await;
    let store = Store::at(Some(&url)).unwrap();
    let building = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'";
    tokio::select! {
        pinged = store.ping() => panic!("the upgrade was not slow: {pinged:?}"),
        () = raw_sql::wait_for(&url, building, 1) => {}
    }
    raw_sql::wait_for(&url, "SELECT version FROM forestall_version", 2).await;
}

#[tokio::test]
async fn postgres_gives_up_once_for_all_callers_while_a_backup_holds_a_table() {
    let server = Postgres::start();
    let url = server.url();
    first_schema::create(&url).await;
    // A sequence keeps its count when the upgrade is rolled back.
    let count_tries = "CREATE SEQUENCE public.tries;
        CREATE FUNCTION public.count_try() RETURNS event_trigger LANGUAGE plpgsql AS $$
        BEGIN IF current_setting('try.counted', true) IS DISTINCT FROM 'yes' THEN
            PERFORM nextval('public.tries'), set_config('try.counted', 'yes', true);
        END IF; END $$;
        CREATE EVENT TRIGGER count_try ON ddl_command_start EXECUTE FUNCTION public.count_try()";
    raw_sql::execute(&url, count_tries).await;
    let backup = raw_sql::connect(&url).await;
    backup.batch_execute("BEGIN; LOCK sessions IN ACCESS SHARE MODE").await.unwrap();

    let store = Store::at(Some(&url)).unwrap();
    for pinged in join_all([(); 4].map(|()| store.ping())).await {
        assert!(pinged.unwrap_err().to_string().contains("lock timeout"));
    }
    assert_eq!(raw_sql::number(&url, "SELECT last_value FROM public.tries").await, 1);
    backup.batch_execute("COMMIT").await.unwrap();
    store.renewed().ping().await.unwrap();
}

#[tokio::test]
async fn sqlite_waits_for_another_process_past_the_busy_timeout() {
    let folder = tempfile::tempdir().unwrap();
    let file = crate::desk::file_in(folder.path());
    large_store(&file).await;
    let other = rusqlite::Connection::open(&file).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    let slow_upgrade = async {
        tokio::time::sleep(Duration::from_secs(11)).await;
        other.execute_batch("ROLLBACK").unwrap();
    };
    tokio::join!(slow_upgrade, several_processes_open_it_whole(&file));
}
