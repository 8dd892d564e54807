//! `sql:` and `http:` lookups, through `check`.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::Child;

use serde_json::{Value as Json, json};

use crate::harness::Folder;
use crate::postgres_server::Postgres;

/// A running `check` whose one gate shows the fact `it(x)`.
struct Probe(Child);

fn policy(lookup: &Json) -> String {
    let mut lookup = lookup.clone();
    lookup["params"] = json!(["x"]);
    let rule = json!({"require": "it(args.x) == 'never'", "message": "${[it(args.x)]}"});
    let gate = json!({"name": "show", "tools": ["t"], "rules": [rule]});
    json!({"version": 1, "lookups": {"it": lookup}, "gates": [gate]}).to_string()
}

impl Probe {
    fn new(folder: &Folder, lookup: &Json) -> Self {
        std::fs::create_dir_all(folder.path().join("in")).unwrap();
        std::fs::write(folder.path().join("in/gates.yaml"), policy(lookup)).unwrap();
        let mut command = folder.command(&["check", "in/gates.yaml", "--json"]);
        Self(command.env("TOKEN", "hunter2").spawn().unwrap())
    }

    /// The fact or the error must hold `expected`, and never the secret.
    #[track_caller]
    fn gives(&mut self, x: impl Into<Json>, expected: &str) -> &mut Self {
        let call = json!({"tool": "t", "args": {"x": x.into()}});
        writeln!(self.0.stdin.as_ref().unwrap(), "{call}").unwrap();
        let mut line = String::new();
        BufReader::new(self.0.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        assert!(line.contains(expected) && !line.contains("hunter2"), "no `{expected}` in {line}");
        self
    }
}

impl Drop for Probe {
    fn drop(&mut self) {
        let _ = self.0.wait();
    }
}

const ORDERS: &str = "create table orders (id bigint, code text); \
    insert into orders values (9007199254740993, '7'), (2, 'twin'), (3, 'twin')";
const COUNTING: &str = "with recursive n(i) as (select 1 union all select i + 1 from n)";

fn behaves_as_sql(folder: &Folder, database: &str) {
    let sql =
        |query: &str, many| json!({"sql": {"database": database, "query": query, "many": many}});
    let by_code = "select id, ':no' as note /* :no */ from orders where code = :x; -- it's :no";
    Probe::new(folder, &sql(by_code, false))
        .gives(7, "9007199254740993")
        .gives("7", ":no")
        .gives("it's", "null")
        .gives("twin", "more than one row; set `many: true`");
    Probe::new(folder, &sql("select code from orders where id = :x", true))
        .gives("2", "twin")
        .gives(3.0, "twin");
    Probe::new(folder, &sql(&format!("{COUNTING} select i from n"), true))
        .gives(0, "limit of 10000 rows");
    let mut endless = sql(&format!("{COUNTING} select count(*) from n"), false);
    endless["timeout"] = "50ms".into();
    Probe::new(folder, &endless).gives(0, "took longer than 50ms");
}

#[test]
fn sqlite_is_read_beside_the_policy_and_never_written() {
    let folder = Folder::new();
    let sql = |query| json!({"sql": {"database": "shop.db", "query": query}});
    Probe::new(&folder, &sql("select 1")).gives(0, "cannot open the SQLite file `shop.db`");
    let file = folder.path().join("in/shop.db");
    assert!(!file.exists());
    rusqlite::Connection::open(file).unwrap().execute_batch(ORDERS).unwrap();
    for write in ["delete from orders returning id", "vacuum into 'copy.db'"] {
        Probe::new(&folder, &sql(write)).gives(0, "the query must only read");
    }
    behaves_as_sql(&folder, "shop.db");
    let absolute = format!("sqlite:///{}/in/shop.db", folder.path().display());
    for database in ["sqlite:shop.db", "sqlite://shop.db", "sqlite:///shop.db", &absolute] {
        let query = "select code from orders where id = :x";
        Probe::new(&folder, &json!({"sql": {"database": database, "query": query}}))
            .gives(2, "twin");
    }
}

#[test]
fn postgres_keeps_types_refuses_writes_and_is_found_again_after_a_restart() {
    let (folder, server) = (Folder::new(), Postgres::start());
    server.execute(&format!("{ORDERS}; create sequence tickets"));
    behaves_as_sql(&folder, &server.url());
    let sql = |query| json!({"sql": {"database": server.url(), "query": query}});
    Probe::new(&folder, &sql("select :x::numeric + 0.01"))
        .gives("12345678901234567.88", "12345678901234567.89");
    Probe::new(&folder, &sql("select :x::timestamptz"))
        .gives("2024-05-15T15:00:00-05", "2024-05-15T20:00:00+00:00");
    Probe::new(&folder, &sql("select $$:no,$$ = any(:x), E'\\':no' as e"))
        .gives(json!(["\"", ":no,"]), "true");
    Probe::new(&folder, &sql("select nextval('tickets')")).gives(0, "read-only transaction");

    let mut probe = Probe::new(&folder, &sql("select code from orders where id = :x"));
    probe.gives(2, "twin");
    server.stop();
    probe.gives(2, "cannot connect to PostgreSQL");
    server.resume();
    server.execute("update orders set code = 'changed'");
    probe.gives(2, "changed");
}

#[test]
fn postgres_follows_sslmode() {
    let (folder, server) = (Folder::new(), Postgres::start());
    let roots = format!("sslrootcert={}", server.certificate().display());
    for (host, options, expected) in [
        ("127.0.0.1", "disable", "false"),
        ("127.0.0.1", "require", "true"),
        ("127.0.0.1", &format!("verify-ca&{roots}"), "true"),
        ("localhost", &format!("verify-full&{roots}"), "true"),
        ("127.0.0.1", &format!("verify-full&{roots}"), "not valid for name"),
        ("localhost", "verify-full", "invalid peer certificate"),
    ] {
        let url = format!("{}?sslmode={options}", server.url().replace("127.0.0.1", host));
        let query = "select ssl from pg_stat_ssl where pid = pg_backend_pid()";
        Probe::new(&folder, &json!({"sql": {"database": url, "query": query}})).gives(0, expected);
    }
}

fn api() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let (status, body) = match head[0].split(' ').nth(1).unwrap() {
                _ if !head.contains(&"x-key: hunter2".to_owned()) => (401, String::new()),
                "/missing" => (404, String::new()),
                "/moved" => (302, String::new()),
                "/broken" => (500, head.concat()),
                "/huge" => (200, "x".repeat(5 << 20)),
                target => (200, target.to_owned()),
            };
            let _ = write!(stream, "HTTP/1.0 {status} X\r\nlocation: /other\r\n\r\n{body}");
        }
    });
    url
}

#[test]
fn http_arguments_stay_in_their_place() {
    let (folder, api) = (Folder::new(), api());
    let get =
        |path| json!({"http": {"url": format!("{api}{path}"), "headers": {"X-Key": "${TOKEN}"}}});
    Probe::new(&folder, &get("/?q={x}")).gives("a&b=/", "/?q=a%26b%3D%2F");
    let mut probe = Probe::new(&folder, &get("/{x}"));
    probe
        .gives("a?b#", "/a%3Fb%23")
        .gives("missing", "null")
        .gives("moved", "redirects are not followed");
    probe.gives("broken", "answered 500").gives("huge", "limit of 4 MiB");
    for segment in ["", ".", "..", "a/b"] {
        probe.gives(segment, "`x` must be one path segment");
    }
}

#[test]
fn mistakes_in_a_source_are_found_at_load() {
    for (lookup, complaint) in [
        (json!({"sql": {"database": "a.db", "query": "select :y"}}), "`y` is not a parameter"),
        (json!({"http": {"url": "${API}/{y}"}}), "`y` is not a parameter"),
        (json!({"http": {"url": "${API}{x}"}}), "must stand in the URL's path"),
        (json!({"http": {"url": "${API}/?{x}=1"}}), "must stand in the URL's path"),
    ] {
        Folder::new()
            .with("p.yaml", policy(&lookup))
            .run(&["check", "p.yaml"])
            .exits(1)
            .complains(complaint);
    }
}

#[test]
fn a_lookup_that_nothing_answers_says_what_to_do() {
    let folder = Folder::new();
    Probe::new(&folder, &json!({"snapshot": "state[x]"})).gives(0, "; pass `--state`");
    Probe::new(&folder, &json!({"tool": "get"}))
        .gives(0, "add `snapshot:`")
        .gives(0, "`forestall proxy`");
}

#[test]
fn the_placeholders_of_drivers_are_refused() {
    let check = |query: &str| {
        let source = json!({"database": "shop.db", "query": query});
        serde_json::from_value::<forestall_core::policy::file::SqlSource>(source)
            .unwrap()
            .check_query()
            .map_err(|why| why.to_string())
    };
    for (query, token) in [("id = ?", "?"), ("id IN (?1)", "?"), ("a LIKE ?", "?"), ("id=$1", "$1")]
    {
        let why = format!("`{token}` is not bound; write `:name`, with a name from `params`");
        assert_eq!(check(query), Err(why));
    }
    assert_eq!(check("tags ? :x and tags ?| '{a}' and a = '?' and b = $$ $1 $$ -- = ?"), Ok(()));
}

#[test]
fn mistakes_in_a_server_or_a_body_are_found_at_load() {
    let server = |server: Json| json!({"tool": "get", "server": server});
    let body = |body: Json| json!({"http": {"url": "${API}", "body": body}});
    for (lookup, complaint) in [
        (json!({"server": {"command": ["crm"]}}), "`server` needs a `tool`"),
        (server(json!({})), "needs a `command` or a `url`"),
        (server(json!({"command": ["crm"], "url": "${API}"})), "only one of `command` and `url`"),
        (server(json!({"command": "python crm.py"})), "expected a list"),
        (server(json!({"command": ["${"]})), "must be followed by a name"),
        (server(json!({"command": ["crm"], "headers": {"A": "b"}})), "are for a `url`"),
        (server(json!({"url": "${API}", "env": {"A": "b"}})), "is for a `command`"),
        (server(json!({"url": "crm/mcp"})), "must start with `http://`"),
        (body(json!("{\"id\": 1}")), "must be a map or a list"),
        (body(json!({"id": "{y}"})), "`y` is not a parameter"),
        (body(json!({"id": {"x": null}})), "put it in double quotes"),
        (body(json!({"ids": ["order-{x}"]})), "make it the whole value"),
        (body(json!({"query": "{ order(id: \"{x}\") { id } }"})), "write `$x` there"),
        (body(json!({"query": "{ order(id: {x}) { id } }"})), "write `$x` there"),
        (body(json!({"query": "{ order(id: ${x}) { id } }"})), "write `$x` there"),
        (body(json!([{"query": "{ orders { id } }"}])), "not a batch"),
        (body(json!({"query": "{ orders { id } }"})), "has its fields under `data`"),
    ] {
        Folder::new()
            .with("p.yaml", policy(&lookup))
            .run(&["check", "p.yaml"])
            .exits(1)
            .complains(complaint);
    }
}

#[test]
fn a_lookups_meaning_has_its_server_and_its_body() {
    let meaning = |lookup: Json| {
        let policy = forestall_core::Policy::from_yaml(&policy(&lookup)).unwrap();
        policy.lookup("it").unwrap().meaning.clone()
    };
    let own = meaning(json!({"tool": "get"}));
    assert_eq!(own, json!([["x"], "get", null, null, null, null, null, null]));
    let on = |program| meaning(json!({"tool": "get", "server": {"command": [program]}}));
    assert_ne!(on("crm"), own);
    assert_ne!(on("crm"), on("erp"));
    let posting = |body: Json| meaning(json!({"http": {"url": "${API}", "body": body}}));
    assert_ne!(posting(json!({"id": "{x}"})), posting(json!({"code": "{x}"})));
}
