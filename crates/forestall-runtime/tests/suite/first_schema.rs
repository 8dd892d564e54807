//! Stores as the first release left them.

use forestall_core::policy::version::{Respaced, respaced_gates};
use forestall_net::postgres::is_url;

use crate::raw_sql;

/// Its gate had the same version as one that bans `rm` with no space.
pub(crate) const SPACED: &str = r#"
version: 1
constants: {banned: "rm "}
gates: [{name: no_removal, tools: shell, rules: [{require: "!args.command.contains(banned)"}]}]
"#;

pub(crate) fn spaced_gate() -> Respaced {
    respaced_gates(SPACED).pop().unwrap()
}

pub(crate) async fn create(location: &str) {
    let tables = include_str!("../../../forestall-store/src/migrations/1.sql");
    let script = if is_url(location) {
        let tables =
            tables.replace("$GENERATED_ID", "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY");
        let extras = include_str!("../../../forestall-store/src/migrations/1_postgres.sql");
        format!(
            "CREATE SCHEMA forestall; {tables} {extras} UPDATE forestall_version SET version = 1"
        )
    } else {
        let tables = tables.replace("$GENERATED_ID", "INTEGER PRIMARY KEY AUTOINCREMENT");
        let marks = format!("PRAGMA application_id = {}; PRAGMA user_version = 1", 0x4673_746c);
        format!("PRAGMA journal_mode = WAL; {tables} {marks}")
    };
    raw_sql::execute(location, &script).await;
}

/// Adds decisions a second apart, ten to a session on average, from the epoch on. One in three is
/// of a policy whose gate has no space. Their bodies are empty, so they can be counted but not read.
pub(crate) async fn fill(location: &str, decisions: u32) {
    let sessions = decisions / 10;
    let old_version = spaced_gate().first_part;
    let plain = SPACED.replace("rm ", "rm");
    let numbers = format!(
        "WITH RECURSIVE numbers(n) AS
         (SELECT CAST(1 AS BIGINT) UNION ALL SELECT n + 1 FROM numbers WHERE n < {decisions})"
    );
    let script = format!(
        r#"INSERT INTO policies VALUES ('spaced', '{SPACED}'), ('plain', '{plain}');
        INSERT INTO decisions (call_id, kind, at, session, subject, attempt, verdict, policy, body)
        {numbers} SELECT 'old ' || n, 'tool', n * 1000000, 's' || (n * n % 1009 + n / 7) % {sessions},
            'shell', 'attempt ' || n % 2,
            CASE WHEN n % 17 = 0 THEN 'escalate' WHEN n * n % 7 < 2 THEN 'reject' ELSE 'allow' END,
            CASE WHEN n % 3 = 0 THEN 'plain' ELSE 'spaced' END, '{{}}' FROM numbers ORDER BY n;
        INSERT INTO outcomes SELECT id, 'no_removal', '{old_version}', 'enforce', 0,
            CASE WHEN verdict = 'allow' THEN 0 ELSE 1 END, 0 FROM decisions;
        INSERT INTO labels SELECT decision, gate, version, 1, '"right"', NULL, 0 FROM outcomes
            WHERE fired = 1 AND decision % 50 = 0;
        INSERT INTO calls SELECT call_id, session, id, id, at, subject, '{{}}', 1, 'null'
            FROM decisions WHERE verdict = 'allow';
        INSERT INTO sessions SELECT kind, session, 'epoch', max(id), '{{}}', max(at),
            CASE WHEN max(id) % 3 < 2 THEN max(id) % 3 END FROM decisions GROUP BY kind, session"#
    );
    raw_sql::execute(location, &script).await;
}
