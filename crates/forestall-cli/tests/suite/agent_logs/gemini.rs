//! Gemini CLI's logs.

use forestall_traces::Speaker;
use serde_json::{Value as Json, json};

use super::{calls, read, said};

#[test]
fn an_older_gemini_session_is_one_document() {
    let call = |name: &str, args: Json, status: &str, response: Json| json!({"name": name, "args": args, "status": status, "result": [{"functionResponse": {"response": response}}]});
    let shell = |command: &str, status, response| {
        call("run_shell_command", json!({"command": command}), status, response)
    };
    let made = [
        call(
            "read_file",
            json!({"absolute_path": "/home/dev/app/src/a.rs"}),
            "success",
            json!({"output": "a"}),
        ),
        shell("make", "success", json!({"output": "Output: no\nExit Code: 2"})),
        shell("serve", "success", json!({"output": "Command moved to background"})),
        shell(
            "rm a",
            "cancelled",
            json!({"error": "[Operation Cancelled] Reason: User denied execution."}),
        ),
    ];
    let mut session = json!({
        "sessionId": "g1",
        "projectHash": "720d8948da0bcc78a2caee13f1ca58a1ffd37756430e9700be128c797528407b",
        "messages": [
            {"id": "1", "type": "user", "content": "Go."},
            {"id": "2", "type": "gemini", "content": "I will look.", "toolCalls": made},
            {"id": "3", "type": "gemini", "content": "Done."},
        ],
    });
    for text in [format!("{session:#}"), session.to_string()] {
        let log = read(&text);
        assert_eq!(
            calls(&log),
            ["read_file: ok", "make: failed", "serve: pending", "rm a: never ran"]
        );
        assert_eq!(said(&log), [(Speaker::User, "Go."), (Speaker::Agent, "Done.")]);
        assert_eq!(log.calls[0].context.as_ref().unwrap()["roots"], json!(["/home/dev/app"]));
    }
    // Where the project is only inferred, nothing may be called outside it.
    session["projectHash"] = "0".into();
    assert_eq!(read(&session.to_string()).calls[0].context.as_ref().unwrap().get("roots"), None);
}
