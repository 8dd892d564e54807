//! Claude Code's logs, which also stand in for what all logs share.

use forestall_traces::Speaker;
use serde_json::{Value as Json, json};

use super::{at, calls, fired, lines, read, said, with_starter};
use crate::harness::Folder;
use crate::hook::merged;

fn claude(second: usize, kind: &str, content: impl Into<Json>) -> Json {
    json!({
        "type": kind, "sessionId": "s1", "cwd": "/home/kim/app", "timestamp": at(second),
        "uuid": forestall_store::new_id(), "message": {"role": kind, "content": content.into()},
    })
}

fn claude_call(second: usize, tool: &str, input: &Json, text: &str, is_error: bool) -> [Json; 2] {
    let call = json!({"type": "tool_use", "id": "t", "name": tool, "input": input});
    let result =
        json!({"type": "tool_result", "tool_use_id": "t", "content": text, "is_error": is_error});
    [claude(second, "assistant", [call]), claude(second, "user", [result])]
}

fn bash(second: usize, command: &str, text: &str, is_error: bool) -> [Json; 2] {
    claude_call(second, "Bash", &json!({"command": command}), text, is_error)
}

fn edit(second: usize) -> [Json; 2] {
    claude_call(second, "Edit", &json!({"file_path": "/home/kim/app/a.rs"}), "Done", false)
}

#[test]
fn claude_shows_how_each_call_ended() {
    let repeated = bash(1, "ls", "a.rs", false);
    let log = [
        repeated.clone(),
        bash(2, "make", "Exit code 2", true),
        bash(3, "rm a", "The user doesn't want to proceed with this tool use.", true),
        bash(4, "serve", "Command running in background with ID: b1.", false),
        bash(5, "sleep 9", "[Request interrupted by user for tool use]", true),
        repeated,
    ];
    let log = read(&lines(&log.concat()));
    let ends = ["ls: ok", "make: failed", "rm a: never ran", "serve: pending", "sleep 9: pending"];
    assert_eq!(calls(&log), ends);
    let context = log.calls[0].context.as_ref().unwrap();
    assert_eq!(context["home"], "/home/kim");
    assert_eq!(context["roots"], json!(["/home/kim/app"]));
    assert!(
        context["scratch"].to_string().contains("/home/kim/.claude/projects/-home-kim-app/memory")
    );
}

#[test]
fn only_prompts_and_last_replies_are_the_conversation() {
    let mut summary = claude(6, "user", "This session is being continued");
    summary["isCompactSummary"] = true.into();
    let log = [
        &[claude(0, "user", "Go."), claude(1, "assistant", "I will look.")][..],
        &bash(2, "ls", "", false),
        &[
            claude(3, "assistant", "Done."),
            claude(4, "user", "Stop hook feedback:\nNot yet."),
            claude(5, "assistant", "Now done."),
            summary,
            claude(7, "user", "More."),
            claude(8, "assistant", "Let me"),
            claude(9, "user", "[Request interrupted by user]"),
        ],
    ];
    let log = read(&lines(&log.concat()));
    let (user, agent) = (Speaker::User, Speaker::Agent);
    assert_eq!(
        said(&log),
        [(user, "Go."), (agent, "Done."), (agent, "Now done."), (user, "More.")]
    );
    assert!(log.ends_turn(1) && log.ends_turn(2));
}

#[test]
fn a_call_that_never_ran_is_judged_and_stays_out_of_the_history() {
    let log = [
        bash(1, "make test", "PreToolUse:Bash hook error: no", true),
        bash(2, "git push origin HEAD:work", "PreToolUse:Bash hook error: no", true),
    ];
    let folder = Folder::new().with("s1.jsonl", lines(&log.concat()));
    with_starter(&folder, &["s1.jsonl"]).exits(0).prints("No tests have run");
}

#[test]
fn the_starter_gives_what_the_history_alone_settles() {
    let log = [
        bash(1, "make test", "", false),
        bash(2, "git push origin HEAD:work", "", false),
        bash(3, "git push -f origin HEAD:main", "", false),
        bash(4, "git push -f origin main", "", false),
        edit(5),
        bash(6, "sed -i s/a/b/ a.rs", "", false),
        bash(7, "git push", "", false),
    ];
    let folder = Folder::new().with("s1.jsonl", lines(&log.concat()));
    let expected = json!([[], [], ["safe_push"], ["safe_push"], [], [], ["test_before_push"]]);
    assert_eq!(fired(&folder, &["s1.jsonl"]), expected);
    let judged = with_starter(&folder, &["s1.jsonl"]).json_lines();
    let not_judged: Vec<_> = [0, 1, 4, 5].map(|index| &judged[index]["not_judged"]).into();
    assert_eq!(json!(not_judged), json!([[], ["test_before_push"], [], []]));
}

#[test]
fn a_finish_gate_knows_when_the_turn_began() {
    let log = [
        &[claude(0, "user", "Go.")][..],
        &edit(1),
        &[
            claude(2, "assistant", "Done."),
            claude(3, "user", "Thanks."),
            claude(4, "assistant", "Bye."),
        ],
    ];
    let folder = Folder::new()
        .with("s1.jsonl", lines(&log.concat()))
        .with("no-git.json", r#"{"changed_since": null}"#);
    let expected = json!([[], ["test_before_finish"], []]);
    assert_eq!(fired(&folder, &["s1.jsonl", "--state", "no-git.json"]), expected);
}

#[test]
fn a_subagents_calls_count_once_and_in_their_place() {
    let push = |second| bash(second, "git push origin HEAD:work", "", false);
    let subagent = "s1/subagents/agent-a.jsonl";
    let folder = Folder::new()
        .with("s1.jsonl", lines(&[push(1), push(3), push(5)].concat()))
        .with(subagent, lines(&[bash(2, "make test", "", false), edit(4)].concat()));
    let expected = json!([["test_before_push"], [], [], [], ["test_before_push"]]);
    assert_eq!(fired(&folder, &["s1.jsonl"]), expected);
    assert_eq!(fired(&folder, &[subagent, "s1.jsonl"]), expected);
    assert_eq!(fired(&folder, &["."]), expected);
    assert_eq!(fired(&folder, &[subagent]), json!([[], []]));
}

#[test]
fn a_fork_leaves_the_copied_calls_to_the_original() {
    let mut copied = bash(1, "ls", "", false);
    copied[0]["requestSessionId"] = "s0".into();
    assert_eq!(calls(&read(&lines(&[copied, bash(2, "pwd", "", false)].concat()))), ["pwd: ok"]);
}

#[test]
fn a_cut_or_unknown_line_is_counted_unless_it_may_be_a_call() {
    let log = lines(&bash(1, "ls", "", false));
    let replay = |rest: &[u8]| {
        with_starter(
            &Folder::new().with("s1.jsonl", [log.as_bytes(), rest].concat()),
            &["s1.jsonl"],
        )
    };
    replay(b"{\"type\": \"user\", \"message\": \"\xc3").exits(0).complains("cut off");
    replay(b"{\"type\": \"weather\"}\n").exits(0).complains("weather");
    replay(b"{\"type\": \"deed\", \"it\": {\"name\": \"Bash\", \"input\": {}}}\n")
        .exits(1)
        .complains("s1.jsonl:3: a line of the unknown kind `deed` may be a tool call");
    replay(b"{\"type\": \"us\n{}\n").exits(1).complains("s1.jsonl:3: invalid JSON");
}

#[test]
fn a_log_may_be_one_list_but_not_two_sessions() {
    let mut log = bash(1, "ls", "", false);
    assert_eq!(calls(&read(&format!("{:#}", json!(log)))), ["ls: ok"]);
    let first = lines(&log);
    log[0] = merged(claude(2, "user", "Go."), &json!({"sessionId": "s2", "parentUuid": null}));
    with_starter(&Folder::new().with("all.jsonl", first + &lines(&log)), &["all.jsonl"])
        .exits(1)
        .complains("all.jsonl:3: another session begins here");
}
