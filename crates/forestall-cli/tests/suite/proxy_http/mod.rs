//! `forestall proxy` over Streamable HTTP.

mod rig;

use serde_json::json;

use self::rig::{Rig, call};

const LEGACY: &[&str] = &["mcp-session-id: s"];
const STATELESS: &[&str] = &["mcp-protocol-version: 2026-07-28", "forestall-session: s"];

#[test]
fn allowed_traffic_keeps_its_bytes_and_headers() {
    let rig = Rig::start(&[]);
    let sent = r#"{ "id":9007199254740993, "method":"tools/call","params":{"name":"read","_meta":{"x":1.50}}}"#;
    let client =
        rig.post(&["authorization: Bearer t", "te: trailers", "accept-encoding: gzip"], sent);
    let (server, head, body) = rig.receive();
    assert_eq!(body, sent);
    assert!(head.contains("Bearer t") && head.contains("identity") && !head.contains("trailers"));
    let answer = r#"{"id":9007199254740993,  "result":{"structuredContent":{"n":1e2},"new":1}}"#;
    server.reply("200 OK\r\nmcp-session-id: abc", answer);
    assert!(client.gets(200, "mcp-session-id: abc").ends_with(answer));
}

#[test]
fn other_paths_pass_and_redirects_stay_behind_the_proxy() {
    let rig = Rig::start(&[]);
    let client = rig.request("POST /token?a=1", &[], "grant_type=code");
    let (server, head, _) = rig.receive();
    assert!(head.starts_with("POST /token?a=1 "));
    let upstream = rig.server.as_ref().unwrap().local_addr().unwrap();
    server.reply(&format!("307 Moved\r\nlocation: http://{upstream}/token/"), "");
    client.gets(307, "location: /token/\r\n");
}

#[test]
fn any_body_is_judged_and_a_rejection_is_a_tool_error() {
    let rig = Rig::start(&[]);
    for (start, kind) in [("POST /mcp", "Application/json"), ("GET /mcp", "a/b"), ("PUT /x", "a/b")]
    {
        let client = rig.request(start, &[&format!("content-type: {kind}")], &call(1, "wipe"));
        client.gets(
            200,
            r#""isError":true,"_meta":{"forestall/verdict":"reject","forestall/gate":"never""#,
        );
    }
}

#[test]
fn bodies_that_cannot_be_read_for_certain_are_refused() {
    let rig = Rig::start(&["--max-message-bytes", "200"]);
    rig.post(&[], r#"{"id":1,"method":"a","method":"b"}"#).gets(400, "`method` is repeated");
    for header in ["content-encoding: gzip", "content-type: application/json; charset=utf-7"] {
        rig.post(&[header], &call(1, "read")).gets(415, "a body must be UTF-8");
    }
    let large = format!(r#"{{"params":"{}","id":7}}"#, "x".repeat(1 << 20));
    assert!(rig.post(&[], &large).gets(413, "limit of 200 bytes").contains(r#""id":7"#));
    rig.passes(&[], "read");
}

#[test]
fn each_call_in_a_batch_is_judged() {
    let rig = Rig::start(&[]);
    for is_stream in [false, true] {
        let client = rig.post(&[], &format!("[{},{}]", call(1, "wipe"), call(2, "read")));
        let (mut server, _, body) = rig.receive();
        assert_eq!(body, format!("[{}]", call(2, "read")));
        let answer = r#"{"id":2,"result":{}}"#;
        if is_stream {
            server.start_stream();
            server.write(&format!("data: {answer}\n\n"));
            drop(server);
        } else {
            server.reply("200 OK", &format!("[{answer}]"));
        }
        assert!(client.gets(200, "No wiping.").contains(answer));
    }
}

#[test]
fn a_result_on_a_resumed_stream_is_recorded_before_it_is_relayed() {
    for end in ["\n", "\r", "\r\n"] {
        let rig = Rig::start(&[]);
        let first = rig.post(LEGACY, &call(1, "read"));
        rig.receive().0.start_stream();
        first.gets(200, "text/event-stream");
        let mut client = rig.request("GET /mcp", &[LEGACY[0], "last-event-id: 1"], "");
        let (mut server, ..) = rig.receive();
        server.start_stream();
        client.until("\r\n\r\n");
        for part in [": ping\n", "data: {\"id\":1,\ndata:\"res", "ult\":{}}\n\n"] {
            let part = part.replace('\n', end);
            server.write(&part);
            assert_eq!(client.until(&part), part);
        }
        rig.passes(LEGACY, "edit");
    }
}

#[test]
fn a_call_that_did_not_run_leaves_no_history_or_lock() {
    let mut rig = Rig::start(&[]);
    let client = rig.post(LEGACY, &call(1, "pay"));
    rig.receive().0.reply("401 Unauthorized\r\nwww-authenticate: Bearer", "sign in");
    assert!(client.gets(401, "www-authenticate: Bearer").ends_with("sign in"));
    rig.server = None;
    for _ in 0..2 {
        rig.post(LEGACY, &call(1, "pay")).gets(502, "no answer from the server");
    }
}

#[test]
fn an_approval_outlasts_a_leg_that_must_sign_in() {
    let rig = Rig::start(&[]);
    rig.post(LEGACY, &call(1, "wire")).gets(200, "approval by a person is pending");
    rig.approve(1);
    let client = rig.post(LEGACY, &call(2, "wire"));
    rig.receive().0.reply("401 Unauthorized", "sign in");
    client.gets(401, "sign in");
    rig.passes(LEGACY, "wire");
    rig.post(LEGACY, &call(3, "wire")).gets(200, "approval by a person is pending");
}

#[test]
fn closing_a_stateless_response_cancels() {
    let rig = Rig::start(&[]);
    let client = rig.post(STATELESS, &call(1, "pay"));
    let (server, ..) = rig.receive();
    drop(client);
    assert_eq!(server.rest(), "");
    rig.post(STATELESS, &call(2, "pay")).gets(200, "may have run");
    rig.post(STATELESS, &call(3, "pay")).gets(200, "Paid.");
}

#[test]
fn a_legacy_call_outlives_its_connection() {
    let rig = Rig::start(&[]);
    let client = rig.post(LEGACY, &call(1, "read"));
    let (mut server, ..) = rig.receive();
    drop(client);
    rig.post(LEGACY, &call(2, "edit")).gets(200, "Read first.");
    server.start_stream();
    server.write("data: {\"id\":1,\"result\":{}}\n\n");
    drop(server);
    rig.passes(LEGACY, "other");
    rig.passes(LEGACY, "edit");
}

#[test]
fn the_end_of_a_session_lets_its_locks_run_out() {
    for (start, status) in [("DELETE /mcp", 200), ("POST /mcp", 404)] {
        let rig = Rig::start(&[]);
        let _open = (rig.post(LEGACY, &call(1, "pay")), rig.receive());
        let client = rig.request(start, LEGACY, "");
        rig.receive().0.reply(&format!("{status} Status"), "ended");
        client.gets(status, "ended");
        rig.post(&["mcp-session-id: another"], &call(1, "pay")).gets(200, "may have run");
        rig.passes(&["mcp-session-id: another"], "pay");
    }
}

#[test]
fn a_lookup_has_the_callers_credentials_and_its_own_headers() {
    let rig = Rig::start(&[]);
    let own = ["authorization: Bearer t", "mcp-name: ship", "mcp-param-other: 1"];
    let client = rig.post(&[STATELESS, &own].concat(), &call(1, "ship"));
    let schema = json!({"properties": {"id": {"x-mcp-header": "Id"}}});
    rig.answer(&json!({"tools": [{"name": "get_order", "inputSchema": schema}]}));
    let head = rig.answer(&json!({"structuredContent": {"open": false}}));
    for part in [
        "Bearer t",
        "mcp-method: tools/call",
        "mcp-name: get_order",
        "mcp-param-id: =?base64?w6k=?=",
    ] {
        assert!(head.contains(part), "{head}");
    }
    assert!(!head.contains("mcp-param-other"));
    client.gets(200, "Closed.");
}

#[test]
fn foreign_origins_and_hosts_are_forbidden() {
    let rig = Rig::start(&["--allow-origin", "https://app.example"]);
    for header in ["origin: http://app.example", "origin: null", "host: localhost.example"] {
        rig.post(&[header], &call(1, "read")).gets(403, "`--allow-origin` adds one");
    }
    for header in ["origin: https://app.example", "origin: http://[::1]:3", "host: app.example"] {
        rig.passes(&[header], "read");
    }
}

#[test]
fn sessions_and_context_come_from_headers() {
    let rig = Rig::start(&["--session-header", "X-Chat", "--context-header", "user=X-User"]);
    rig.passes(&["x-chat: a"], "read");
    rig.passes(&["x-chat: a"], "edit");
    rig.post(&["x-chat: b"], &call(1, "edit")).gets(200, "Read first.");
    rig.post(LEGACY, &call(1, "edit")).gets(200, "send the header `x-chat`");
    rig.passes(&["x-user: root"], "grant");
    rig.post(&["x-user: ann"], &call(1, "grant")).gets(200, "Not root.");
}

#[test]
fn gated_calls_without_a_session_are_warned_of_once() {
    for (headers, warnings) in [(STATELESS, 0), (&STATELESS[..1], 1)] {
        let rig = Rig::start(&[]);
        rig.passes(&[], "read");
        for id in [1, 2] {
            rig.post(headers, &call(id, "wipe")).gets(200, "No wiping.");
        }
        let warning =
            "never applies; the call names no session: send the header `Forestall-Session`";
        assert_eq!(rig.into_log().matches(warning).count(), warnings);
    }
}
