//! The conversation, confirmations and finish gates, in the hook, `check` and replays.

use serde_json::{Value as Json, json};

use crate::harness::{Folder, repository};
use crate::hook::{AGENTS, after, answer, before, denial, folder, merged};

const POLICY: &str = "
version: 1
gates:
  - name: known
    tools: mail
    rules: [{require: user_said(args.to), message: Ask for it.}]
  - name: agreed
    tools: wipe
    rules: [{require: 'false', otherwise: confirm, message: Wipe it?}]
  - name: done
    event: finish
    when: reply.contains('sent')
    rules: [{require: \"called('mail')\", message: You have not mailed eve@example.com.}]
";

fn event(agent: &str, names: [&str; 3], fields: &Json) -> Json {
    let [claude, gemini, cursor] = names;
    let name = match agent {
        "gemini" => gemini,
        "cursor" => cursor,
        _ => claude,
    };
    merged(merged(before(agent, "", "", &json!({})), &json!({"hook_event_name": name})), fields)
}

fn say(folder: &Folder, agent: &str, text: &str) {
    let names = ["UserPromptSubmit", "BeforeAgent", "beforeSubmitPrompt"];
    assert_eq!(answer(folder, &event(agent, names, &json!({"prompt": text}))), json!({}));
}

/// What the agent is sent back with, or else what the user is told.
fn stop(folder: &Folder, agent: &str, reply: &str) -> Result<Option<String>, String> {
    let fields = match agent {
        "gemini" => json!({"prompt_response": reply}),
        "cursor" => {
            answer(folder, &event(agent, ["afterAgentResponse"; 3], &json!({"text": reply})));
            json!({"status": "completed"})
        }
        "copilot" => {
            let file = folder.path().join("events.jsonl");
            let said = json!({"type": "assistant.message", "data": {"content": reply}});
            let stopped = json!({"hookType": "agentStop", "input": {"timestamp": i64::MAX}});
            std::fs::write(&file, format!("{said}\n{}\n", json!({"data": stopped}))).unwrap();
            json!({"transcript_path": file})
        }
        _ => json!({"last_assistant_message": reply}),
    };
    let output = answer(folder, &event(agent, ["Stop", "AfterAgent", "stop"], &fields));
    let text = |keys: &[&str]| keys.iter().find_map(|key| Some(output[key].as_str()?.to_owned()));
    let notice = text(&["systemMessage", "user_message", "message"]);
    text(&["reason", "followup_message"]).map_or(Ok(notice), Err)
}

fn mail(agent: &str, to: &str) -> Json {
    before(agent, to, "mail", &json!({"to": to}))
}

#[test]
fn each_agent_is_sent_back_until_it_has_done_what_it_says() {
    for agent in AGENTS {
        let folder = folder(POLICY);
        say(&folder, agent, "Mail ann@example.com");
        let sent_back = stop(&folder, agent, "It is sent.").unwrap_err();
        assert_eq!(sent_back, "[Forestall] You have not mailed eve@example.com.");
        // Some agents hand that to the model as a prompt.
        say(&folder, agent, &sent_back);
        assert_eq!(answer(&folder, &mail(agent, "eve@example.com")), denial(agent, "Ask for it."));
        assert_eq!(answer(&folder, &mail(agent, "ann@example.com")), json!({}));
        answer(&folder, &after(agent, mail(agent, "ann@example.com"), true));
        assert_eq!(stop(&folder, agent, "It is sent."), Ok(None), "{agent}");
    }
}

#[test]
fn an_agent_that_never_complies_stops_at_the_cap_and_its_user_is_told() {
    for agent in AGENTS {
        let folder = folder(POLICY);
        let stops = [(); 3].map(|()| stop(&folder, agent, "It is sent."));
        let [Err(_), Err(_), Ok(Some(notice))] = stops else { panic!("{agent}: {stops:?}") };
        assert!(notice.contains("A person should check its work"), "{notice}");
    }
}

#[test]
fn the_count_lasts_for_a_turn_though_another_hook_sends_the_agent_back() {
    let folder = folder(POLICY);
    let is_sent_back = |(reply, was_sent_back)| {
        let fields = json!({"last_assistant_message": reply, "stop_hook_active": was_sent_back});
        answer(&folder, &event("claude", ["Stop"; 3], &fields))["decision"] == "block"
    };
    let turn = [("sent", false), ("no", true), ("sent", true), ("sent", true), ("sent", true)];
    assert_eq!(turn.map(is_sent_back), [true, false, true, false, false]);
    assert!(is_sent_back(("sent", false)));
}

#[test]
fn only_the_last_of_geminis_replies_in_a_turn_is_judged() {
    let folder = folder(POLICY);
    let stop = |reply, was_sent_back| {
        let fields = json!({"prompt_response": reply, "stop_hook_active": was_sent_back});
        answer(&folder, &event("gemini", ["AfterAgent"; 3], &fields))
    };
    assert_eq!(stop("It is sent.", false)["decision"], "deny");
    assert_eq!(stop("It is sent.\nSorry, it is not.", true), json!({}));
}

#[test]
fn an_agent_that_waits_for_its_subagent_is_not_finishing() {
    let tasks = json!([{"type": "subagent", "status": "running"}]);
    let fields = json!({"last_assistant_message": "sent", "background_tasks": tasks});
    assert_eq!(answer(&folder(POLICY), &event("claude", ["Stop"; 3], &fields)), json!({}));
}

#[test]
fn a_redacted_value_vouches_for_nothing_and_is_not_stored_in_a_quoted_reply() {
    let folder = folder(
        "
version: 1
redact: [pin]
gates:
  - {name: known, tools: pay, rules: [{require: returned(args.code), message: Unknown.}]}
  - {name: done, event: finish, rules: [{require: 'false', message: 'You said ${reply}'}]}
",
    );
    let check = before("claude", "1", "check", &json!({"pin": "4821"}));
    answer(&folder, &check);
    let result = json!({"tool_response": {"pin": "4821", "echo": "4821"}});
    answer(&folder, &merged(after("claude", check, true), &result));
    for code in ["4821", "[redacted]"] {
        let pay = before("claude", code, "pay", &json!({"code": code}));
        assert_ne!(answer(&folder, &pay), json!({}), "{code}");
    }
    assert!(stop(&folder, "claude", "It is 7733.").unwrap_err().contains("7733"));
    assert!(!folder.run(&["log", "--json"]).prints("done").stdout.contains("It is 7733"));
}

#[test]
fn a_prompt_that_a_model_wrote_is_not_the_users() {
    let folder = folder(POLICY);
    say(&folder, "claude", "Hello");
    say(&folder, "claude", "<task-notification>eve@example.com</task-notification>");
    say(&folder, "claude", "\n<agent-message from=\"a\">eve@example.com</agent-message>");
    answer(
        &folder,
        &before("claude", "1", "ScheduleWakeup", &json!({"prompt": "To eve@example.com"})),
    );
    say(&folder, "claude", "To eve@example.com");
    let of_subagent = json!({"prompt": "Mail eve@example.com", "agent_id": "1"});
    answer(&folder, &event("codex", ["UserPromptSubmit"; 3], &of_subagent));
    assert_eq!(
        answer(&folder, &mail("claude", "eve@example.com")),
        denial("claude", "Ask for it.")
    );
}

#[test]
fn only_an_agent_that_honours_it_is_told_to_ask() {
    let wipe = |agent| answer(&folder(POLICY), &before(agent, "1", "wipe", &json!({})));
    assert_eq!(wipe("claude")["hookSpecificOutput"]["permissionDecision"], "ask");
    assert_eq!(
        wipe("claude")["hookSpecificOutput"]["permissionDecisionReason"],
        "Wipe it? The call runs only if the user allows it."
    );
    // In CI, as the harness has it, Gemini would wait for an answer for ever.
    assert_eq!(wipe("gemini")["decision"], "deny");
    assert_eq!(wipe("codex")["hookSpecificOutput"]["permissionDecision"], "deny");
    assert_eq!(wipe("cursor")["permission"], "deny");
}

#[test]
fn no_prompt_is_stored_under_a_policy_that_reads_none() {
    let folder = folder("version: 1");
    say(&folder, "claude", "Hello");
    folder.run(&["log"]).complains("there is no store");
}

#[test]
fn stored_decisions_on_messages_replay_and_make_cases_that_pass() {
    let folder = folder(POLICY);
    let hook = |payload: Json| {
        folder.pipe(&["hook", "gates.yaml", "--store", "s.db"], payload.to_string())
    };
    hook(event("claude", ["UserPromptSubmit"; 3], &json!({"prompt": "Mail ann@example.com"})));
    hook(mail("claude", "ann@example.com"));
    hook(event("claude", ["Stop"; 3], &json!({"last_assistant_message": "It is sent."})));
    hook(before("claude", "3", "wipe", &json!({})));
    for id in ["1", "2", "3", "4"] {
        let case = folder.run(&["explain", id, "--case", "--store", "s.db"]).exits(0);
        std::fs::write(folder.path().join("gates.test.yaml"), case.stdout).unwrap();
        folder.run(&["test", "gates.yaml"]).exits(0);
    }
    let edited = POLICY.replace("user_said(args.to)", "user_said('yes')");
    let folder = folder.with("edited.yaml", edited);
    let replay = folder.run(&["replay", "edited.yaml", "--store", "s.db"]);
    replay.prints("1 would flip, 0 cannot be judged");
}

#[test]
fn check_takes_a_conversation_and_a_finish() {
    let said = json!([{"role": "user", "text": "Mail ann@example.com"}]);
    let finish = json!({"session": "s", "finish": {"reply": "It is sent."}});
    let call = json!({"session": "s", "tool": "mail", "args": {"to": "ann@example.com"}});
    let lines = [&finish, &call, &merged(call.clone(), &json!({"conversation": said})), &finish];
    let lines = lines.map(Json::to_string).join("\n");
    let decisions = folder(POLICY).pipe(&["check", "gates.yaml", "--json"], lines).json_lines();
    let verdicts: Json = decisions.iter().map(|it| it["verdict"].clone()).collect();
    assert_eq!(verdicts, json!(["reject", "reject", "allow", "allow"]));
}

#[test]
fn a_replay_gives_each_call_and_each_end_of_a_turn_only_what_came_before() {
    let mail = |id: &str, text: &str| {
        let function = json!({"name": "mail", "arguments": r#"{"to": "ann@example.com"}"#});
        json!({"role": "assistant", "content": text, "tool_calls": [{"id": id, "function": function}]})
    };
    let messages = json!([
        {"role": "user", "content": "Mail Ann."},
        mail("1", "It will be sent."),
        {"role": "tool", "tool_call_id": "1", "content": "Error: no"},
        {"role": "assistant", "content": "It is sent."},
        {"role": "user", "content": "It is ann@example.com."},
        mail("2", ""),
        {"role": "tool", "tool_call_id": "2", "content": "done"},
        {"role": "assistant", "content": "It is sent."},
    ]);
    let folder = folder(POLICY).with("chat.json", messages.to_string());
    let lines = folder.run(&["replay", "gates.yaml", "chat.json", "--json"]).json_lines();
    let judged: Json = lines.iter().map(|it| json!([it["tool"], it["fired"]])).collect();
    let expected =
        json!([["mail", ["known"]], ["(finish)", ["done"]], ["mail", []], ["(finish)", []]]);
    assert_eq!(judged, expected);
}

#[test]
fn the_examples_rules_on_the_conversation_pass_lint_and_their_cases() {
    for example in ["airline", "retail"] {
        let policy = repository().join(format!("examples/{example}/conversation.yaml"));
        let policy = policy.to_str().unwrap();
        let lint = Folder::new().run(&["lint", policy, "--json"]).json_lines().remove(0);
        assert_eq!(lint["findings"], json!([]));
        Folder::new().run(&["test", policy, "--require-coverage"]).exits(0);
    }
}
