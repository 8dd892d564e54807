//! Replays and audits where facts go out of date, and tasks and rewards tell only part of the truth.

use std::fs;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Value as Json, json};

use crate::harness::{Folder, repository, shared_data};

fn audit_recorded(folder: &Folder, policy: &str, flags: &[&str], code: i32) -> Option<Json> {
    let data = shared_data()?.join("telecom");
    let files = ["runs/gpt-4.1.json", "runs/gpt-4.1-tuned.json", "db.toml"].map(|it| data.join(it));
    let [first, second, state] = files.each_ref().map(|file| file.to_str().unwrap());
    let words = ["audit", policy, first, second, "--state", state, "--now", "2025-02-25", "--json"];
    Some(folder.run(&[&words, flags].concat()).exits(code).json_lines().remove(0))
}

#[test]
fn the_example_catches_the_five_ended_contracts_and_blocks_no_expected_call() {
    let policy = repository().join("examples/telecom/gates.yaml");
    let policy = policy.to_str().unwrap();
    Folder::new().run(&["test", policy, "--require-coverage"]).exits(0);
    let Some(report) = audit_recorded(&Folder::new(), policy, &[], 0) else { return };
    let counts = ["stopped", "false_blocks", "caught", "unpunished_stopped", "errors"];
    assert_eq!(counts.map(|name| report["suite"][name].as_u64().unwrap()), [5, 0, 1, 4, 1]);
    assert_eq!(report["gates"][2]["fires"], 5);
    assert_eq!(report["conclusion"]["worthwhile"], "unknown");
}

#[test]
fn a_ban_on_transfers_blocks_those_that_were_required_whatever_their_summary() {
    let ban = "{version: 1, gates: [{name: no, tools: transfer_to_human_agents, rules: [{require: 'false'}]}]}";
    let folder = Folder::new().with("ban.yaml", ban);
    let Some(report) = audit_recorded(&folder, "ban.yaml", &["--min-precision", "0.9"], 2) else {
        return;
    };
    assert_eq!([&report["gates"][0]["fires"], &report["gates"][0]["false_blocks"]], [41, 21]);
}

const POLICY: &str = "
version: 1
writes: [pay, ship, close]
redact: [pin]
lookups:
  bill: {params: [id], tool: get, returned_by: [list, close], snapshot: 'state.bills[id]'}
gates:
  - {name: paid, tools: ship, rules: [{require: bill(args.bill).paid, message: Unpaid.}]}
";

/// A τ²-bench run of `calls`, each a tool with its arguments and its result.
fn run(task: &Json, reward: f64, calls: &Json) -> Folder {
    let exchange = |call: &Json| {
        let who = if call[0] == "user_pays" { "user" } else { "assistant" };
        let result = call[2].as_str().map_or_else(|| call[2].to_string(), str::to_owned);
        let made = json!({"id": "", "name": call[0], "arguments": call[1], "requestor": who});
        [
            json!({"role": who, "tool_calls": [made]}),
            json!({"role": "tool", "id": "", "content": result, "error": false}),
        ]
    };
    let messages: Json = calls.as_array().unwrap().iter().flat_map(exchange).collect();
    let mut task = task.clone();
    task["id"] = "t".into();
    let simulation =
        json!({"id": "s", "task_id": "t", "reward_info": {"reward": reward}, "messages": messages});
    Folder::new()
        .with("gates.yaml", POLICY)
        .with("state.json", r#"{"bills": {"B1": {"paid": false}, "B2": {"paid": false}}}"#)
        .with("run.json", json!({"tasks": [task], "simulations": [simulation]}).to_string())
}

const REPLAY: [&str; 5] = ["replay", "gates.yaml", "run.json", "--state", "state.json"];

fn ship() -> Json {
    json!(["ship", {"bill": "B1"}, "Shipped."])
}

#[test]
fn a_fact_is_used_only_while_it_is_fresh() {
    let pay = json!(["pay", {"bill": "B1"}, "Done."]);
    let paid = json!({"id": "B1", "paid": true});
    let set_up = |side| {
        let action = json!({"env_type": side, "func_name": "settle", "arguments": {"id": "B1"}});
        json!({"initial_state": {"initialization_actions": [action]}})
    };
    let own_data =
        json!({"initial_state": {"initialization_data": {"agent_data": {"bills": {"B1": paid}}}}});
    let cases = [
        (json!({}), json!([]), "reject"),
        (json!({}), json!([["pay", {"bill": "B2"}, "Done."]]), "reject"),
        (json!({}), json!([["note", {"bill": "B1"}, "Noted."]]), "reject"),
        (json!({}), json!([pay]), "not judged"),
        (json!({}), json!([["user_pays", {}, "You have paid B1."]]), "not judged"),
        (json!({}), json!([["close", {"id": "B1"}, "Closed."]]), "not judged"),
        (json!({}), json!([pay, ["get", {"id": "B1"}, paid]]), "allow"),
        (json!({}), json!([pay, ["list", {}, [{"id": "B2"}, paid]]]), "allow"),
        (
            json!({}),
            json!([["close", {"id": "B1"}, {"message": "Closed.", "bill": paid}]]),
            "allow",
        ),
        (set_up("assistant"), json!([]), "not judged"),
        (set_up("user"), json!([]), "reject"),
        (own_data, json!([]), "allow"),
    ];
    for (task, mut calls, expected) in cases {
        calls.as_array_mut().unwrap().push(ship());
        let lines = run(&task, 0.0, &calls).run(&[&REPLAY[..], &["--json"]].concat()).json_lines();
        let last = lines.last().unwrap();
        let found =
            if last["not_judged"] == json!([]) { &last["verdict"] } else { &json!("not judged") };
        assert_eq!(found, expected, "{task} {calls}");
    }
}

#[test]
fn the_report_says_why_and_changed_by_overrules_it() {
    let folder = run(&json!({}), 0.0, &json!([["pay", {"bill": "B1"}, "Done."], ship()]));
    folder.run(&REPLAY).prints("may be out of date: `pay` may have changed it");
    let folder =
        folder.with("gates.yaml", POLICY.replace("tool: get,", "tool: get, changed_by: [],"));
    folder.run(&REPLAY).prints("1 stopped");
}

#[test]
fn a_block_after_a_skipped_write_is_false_only_in_a_run_that_passed() {
    let actions = json!([{"name": "pay"}, {"name": "ship", "arguments": {"bill": "B1"}}]);
    let task = json!({"evaluation_criteria": {"actions": actions}});
    let other = json!(["pay", {"bill": "B2"}, "Done."]);
    let cases = [
        (0.0, json!([ship()]), [0, 1]),
        (1.0, json!([ship()]), [1, 0]),
        (0.0, json!([other, ship()]), [1, 0]),
    ];
    for (reward, calls, expected) in cases {
        let words = ["audit", "gates.yaml", "run.json", "--state", "state.json", "--json"];
        let report = run(&task, reward, &calls).run(&words).json_lines().remove(0);
        assert_eq!(
            [&report["gates"][0]["false_blocks"], &report["gates"][0]["out_of_order"]],
            expected
        );
    }
}

#[test]
fn a_replay_goes_into_a_store_once_for_each_version_of_a_gate() {
    let secret = json!(["note", {"pin": "908172"}, "Your pin is 908172."]);
    let folder = run(&json!({}), 0.0, &json!([secret, ship(), ship()]));
    let folder = folder.with("gates.yaml", format!("{POLICY}keep_results: '*'"));
    let into = [&REPLAY[..], &["--into", "review.db"]].concat();
    let log = |folder: &Folder| folder.run(&["log", "--json", "--store", "review.db"]).json_lines();
    // The second shipment follows a write that names the bill, and is not judged.
    folder.run(&into).prints("Stored 1 new objection.");
    folder.run(&into).prints("Stored 0 new objections.");
    assert_eq!([&log(&folder)[0]["verdict"], &log(&folder)[0]["session"]], ["warn", "replay/s"]);
    folder.run(&["report", "--store", "review.db"]).prints("could not be evaluated in 1 of 2");
    folder.run(&["replay", "gates.yaml", "--store", "review.db"]).prints("0 would flip, 0 cannot");
    let case =
        folder.run(&["explain", "1", "--case", "--store", "review.db"]).prints("Your pin is");
    assert!(!case.stdout.contains("908172"), "{}", case.stdout);
    let folder = folder.with("gates.test.yaml", case.stdout);
    folder.run(&["test", "gates.yaml"]).exits(0);

    let folder = folder.with("gates.yaml", POLICY.replace(".paid,", ".paid == true,"));
    folder.run(&into).prints("Stored 1 new objection.");
    assert_eq!(log(&folder).len(), 4);
}

#[test]
fn a_conversation_with_no_id_is_stored_once_under_any_name_and_apart_from_others() {
    let chat = |request: &str| {
        let call = json!({"id": "1", "function": {"name": "ship", "arguments": "{}"}});
        json!([{"role": "user", "content": request}, {"role": "assistant", "tool_calls": [call]}])
    };
    let ban = "{version: 1, gates: [{name: no, tools: ship, rules: [{require: 'false'}]}]}";
    let mut zipped = GzEncoder::new(Vec::new(), Compression::fast());
    serde_json::to_writer(&mut zipped, &chat("a")).unwrap();
    let folder =
        Folder::new().with("gates.yaml", ban).with("old/a.json.gz", zipped.finish().unwrap());
    let into = |trace| ["replay", "gates.yaml", trace, "--into", "review.db"];
    folder.run(&into("old")).prints("Stored 1 new");
    folder.run(&into("./old")).prints("Stored 0 new");
    folder.pipe(&into("-"), chat("a").to_string()).prints("Stored 0 new");
    folder.pipe(&into("-"), chat("b").to_string()).prints("Stored 1 new");
    folder.pipe(&into("-"), chat("c").to_string()).prints("Stored 1 new");
}

#[test]
fn a_replays_page_shows_each_objection_in_its_conversation_as_text() {
    let folder = run(&json!({}), 0.0, &json!([["note", {}, "<script>x</script>"], ship()]));
    folder.run(&[&REPLAY[..], &["--html", "page.html"]].concat()).exits(0);
    let page = fs::read_to_string(folder.path().join("page.html")).unwrap();
    assert!(page.contains("would have stopped 1 of 2 calls") && page.contains("Unpaid."), "{page}");
    assert!(!page.contains("<script>") && !page.contains("True block"));
}

#[test]
fn a_search_finds_each_replayed_call_once_whether_gated_or_not() {
    let chat = |tool: &str| {
        let call = json!({"id": "1", "function": {"name": tool, "arguments": r#"{"id": "QX41"}"#}});
        json!({"id": tool, "messages": [{"role": "assistant", "tool_calls": [call]}]})
    };
    let ban = "{version: 1, gates: [{name: no, tools: ship, rules: [{require: 'false'}]}]}";
    let folder = Folder::new().with("gates.yaml", ban);
    let chats = format!("{}\n{}", chat("ship"), chat("read"));
    folder.pipe(&["replay", "gates.yaml", "-", "--into", "review.db"], chats).exits(0);
    let found =
        folder.run(&["log", "--store", "review.db", "--search", "qx41", "--json"]).json_lines();
    let found: Json = found.iter().map(|it| json!([it["tool"], it["id"]])).collect();
    assert_eq!(found, json!([["read", null], ["ship", 1]]));
}
