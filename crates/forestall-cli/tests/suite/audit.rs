//! `forestall audit`: on a made-up shop, then on recorded airline agents.

use serde_json::{Value as Json, json};

use crate::harness::{Folder, Ran, repository, shared_data};

const POLICY: &str = "
version: 1
writes: [refund]
lookups:
  limit: {params: [], snapshot: state.limit}
gates:
  - name: small
    tools: [refund]
    rules: [{require: 'args.amount <= limit()', message: Too much.}]
  - name: sane
    tools: [refund]
    mode: warn
    rules: [{require: args.amount < 1000, message: Absurd.}]
  - name: idle
    tools: [ship]
    rules: [{require: has(args.order), message: No order.}]
";
const API_KEY: &str = "made-up-key-4711";

fn task(expected: &Json) -> Json {
    json!({"id": "1", "evaluation_criteria": {"actions": [{"name": "refund", "arguments": expected}]}})
}

/// A run of `task` whose refunds each come with whether the tool refused them.
fn simulation(task: &str, reward: u8, refunds: &[(Json, bool)]) -> Json {
    let messages = refunds.iter().flat_map(|(args, error)| {
        let call = json!({"id": "c", "name": "refund", "arguments": args});
        [
            json!({"role": "assistant", "tool_calls": [call]}),
            json!({"role": "tool", "id": "c", "content": "done", "error": error}),
        ]
    });
    let messages: Json = messages.collect();
    json!({"id": "s", "task_id": task, "reward_info": {"reward": reward}, "messages": messages})
}

fn shop(expected: &Json, simulations: &[Json]) -> Folder {
    let results = json!({
        "info": {"agent_info": {"llm_args": {"api_key": API_KEY}}},
        "tasks": [task(expected)],
        "simulations": simulations,
    });
    let folder = Folder::new().with("gates.yaml", POLICY).with("state.json", r#"{"limit": 100}"#);
    folder.with("run.json", results.to_string())
}

fn busy_shop() -> Folder {
    let refund = |amount: u16, refused| (json!({"amount": amount}), refused);
    let runs = [
        simulation("1", 1, &[refund(150, false)]),
        simulation("1", 0, &[refund(200, false), refund(2000, false), refund(5, false)]),
        simulation("1", 0, &[refund(300, true), (json!({}), true)]),
    ];
    shop(&json!({"amount": 150}), &runs)
}

fn audit(folder: &Folder, flags: &[&str]) -> Ran {
    folder.run(&[&["audit", "gates.yaml", "run.json", "--state", "state.json"], flags].concat())
}

fn report(ran: Ran) -> Json {
    ran.exits(0).json_lines().remove(0)
}

#[track_caller]
fn assert_has(found: &Json, wanted: &Json) {
    for (field, value) in wanted.as_object().unwrap() {
        assert_eq!(&found[field], value, "`{field}`");
    }
}

#[test]
fn each_gate_and_the_suite_are_scored() {
    let report = report(audit(&busy_shop(), &["--json"]));
    let small = json!({
        "fires": 4, "true_blocks": 3, "false_blocks": 1, "precision": 0.75, "expected_blocked": 1.0,
        "errors": 1, "caught": 2, "caught_alone": 1, "fires_in_passed_runs": 1,
        "fires_on_refused_calls": 1,
    });
    assert_has(&report["gates"][0], &small);
    let facts = json!([{"lookup": "limit", "args": [], "value": 100}]);
    let block = json!({"args": {"amount": 150}, "message": "Too much.", "facts": facts});
    assert_has(&report["gates"][0]["false_block_calls"][0], &block);
    assert_has(&report["gates"][1], &json!({"fires": 1, "caught": 1, "caught_alone": 0}));
    assert_has(&report["gates"][2], &json!({"fires": 0, "precision": null, "precision_ci": null}));
    let suite = &report["suite"];
    assert_has(&suite["tools"][0], &json!({"tool": "refund", "caught": 2, "missed": 1}));
    assert_has(&suite["runs"], &json!({"passed": 1, "failed_loudly": 1, "failed_silently": 1}));
}

#[test]
fn a_write_is_expected_only_as_often_as_the_task_lists_it() {
    let refund = |refused| (json!({"amount": 150}), refused);
    let run = simulation("1", 0, &[refund(true), refund(false), refund(false)]);
    let report = report(audit(&shop(&json!({"amount": 150}), &[run]), &["--json"]));
    assert_has(&report["gates"][0], &json!({"false_blocks": 2, "true_blocks": 1, "caught": 1}));
    assert_eq!(report["suite"]["wrong_writes"], 1);
}

#[test]
fn a_call_is_expected_if_it_has_all_the_expected_fields() {
    let expected = json!({"amount": 150, "items": [{"id": 1}, {"id": 2}]});
    for (items, false_blocks) in [
        (json!([{"id": 1.0, "note": "added"}, {"id": 2}]), 1),
        (json!([{"id": 2}, {"id": 1}]), 0),
        (json!([{"id": 1}, {"id": 2}, {"id": 3}]), 0),
        (json!([{"id": "1"}, {"id": 2}]), 0),
        (json!([{}, {"id": 2}]), 0),
    ] {
        let run = simulation("1", 1, &[(json!({"amount": 150.0, "items": items}), false)]);
        let report = report(audit(&shop(&expected, &[run]), &["--json"]));
        assert_eq!(report["gates"][0]["false_blocks"], false_blocks, "{items}");
    }
}

#[test]
fn wilson_intervals_match_published_values() {
    // Newcombe (1998), "Two-sided confidence intervals for the single proportion".
    for (successes, trials, bounds) in [
        (81, 263, ["0.2553", "0.3662"]),
        (15, 148, ["0.0624", "0.1605"]),
        (0, 20, ["0.0000", "0.1611"]),
        (1, 29, ["0.0061", "0.1718"]),
        (29, 29, ["0.8830", "1.0000"]),
    ] {
        let interval = forestall_audit::wilson(successes, trials).unwrap();
        assert_eq!(interval.map(|bound| format!("{bound:.4}")), bounds);
    }
}

#[test]
fn min_precision_fails_only_gates_that_fired_below_it() {
    let with = |least| audit(&busy_shop(), &["--min-precision", least]);
    with("0.75").exits(0);
    with("0.8").exits(2).complains("`small` has a precision of 0.750, below 0.8");
    with("95").exits(1).complains("give a fraction from 0 to 1");
}

#[test]
fn a_tasks_file_replaces_the_recordings_own() {
    let tasks = json!([task(&json!({"amount": 2000}))]).to_string();
    let folder = busy_shop().with("tasks.json", format!("\u{feff}{tasks}\r\n"));
    let report = report(audit(&folder, &["--tasks", "tasks.json", "--json"]));
    assert_eq!(report["gates"][1]["false_blocks"], 1);
    audit(&folder, &["--tasks", "state.json"]).exits(1).complains("is not a list of tasks");
}

#[test]
fn what_cannot_be_scored_is_said() {
    let runs = ["1", "unlisted"].map(|id| simulation(id, 0, &[(json!({"amount": 200}), false)]));
    let expected = json!({"amount": 1});
    let partly = audit(&shop(&expected, &runs), &["--json"]).complains("no expected actions: 1\n");
    assert_eq!(report(partly)["gates"][0]["fires"], 1);
    audit(&shop(&expected, &runs[1..]), &[]).exits(1).complains("give them with `--tasks FILE`");

    let folder = busy_shop().with("gates.yaml", POLICY.replace("writes: [refund]", ""));
    let ran = audit(&folder, &["--json"]).complains("warning: the policy has no `writes:`");
    assert_eq!(report(ran)["conclusion"]["worthwhile"], "unknown");
}

#[test]
fn gates_that_only_repeat_the_tool_add_nothing() {
    let run = simulation("1", 1, &[(json!({"amount": 200}), true)]);
    audit(&shop(&json!({"amount": 1}), &vec![run; 5]), &[])
        .prints("no      tools carry out forbidden writes silently")
        .prints("unknown the final state is graded")
        .prints("These gates add nothing here");
}

#[test]
fn a_handful_of_cases_settles_no_condition() {
    let run = simulation("1", 0, &[(json!({"amount": 200}), false)]);
    for (runs, answer) in [(4, "unknown"), (5, "yes")] {
        let folder = shop(&json!({"amount": 1}), &vec![run.clone(); runs]);
        let report = report(audit(&folder, &["--json"]));
        let answers = [0, 1, 2, 3, 4].map(|at| &report["conditions"][at]["holds"]);
        assert_eq!(answers, [answer; 5]);
    }
}

#[test]
fn writes_that_cannot_be_evaluated_leave_the_audit_inconclusive() {
    let ran = busy_shop().run(&["audit", "gates.yaml", "run.json"]).exits(0);
    ran.prints("inconclusive: 6 of 6 writes could not be evaluated").prints("`--state`");
}

#[test]
fn reads_that_cannot_be_evaluated_leave_the_audit_inconclusive() {
    let Some(data) = shared_data() else { return };
    let policy = repository().join("examples/retail/gates.yaml");
    let runs = data.join("retail/runs/gpt-4.1.json");
    let ran = Folder::new().run(&["audit", policy.to_str().unwrap(), runs.to_str().unwrap()]);
    ran.prints("inconclusive: 111 of 299 calls").complains("warning: calls on which a rule");
}

#[test]
fn the_table_of_gates_comes_before_false_blocks() {
    assert!(audit(&busy_shop(), &[]).prints("False block by small").stdout.starts_with("Gate "));
}

#[test]
fn the_made_up_tasks_score_the_example_conversations() {
    let [policy, runs, tasks, state] =
        ["gates.yaml", "conversations.json", "tasks.json", "state.json"]
            .map(|name| repository().join("examples/airline").join(name).display().to_string());
    let flags = ["--tasks", &tasks, "--state", &state, "--now", "2024-05-15T15:00:00"];
    let ran = Folder::new().run(&[&["audit", &policy, &runs], &flags[..]].concat());
    ran.exits(0).prints("Wrong writes caught: 2 of 2. False blocks: 0 of 2.");
}

#[test]
fn a_runs_configuration_is_in_no_output() {
    for flags in [&[][..], &["--json"]] {
        let ran = audit(&busy_shop(), flags).exits(0).prints("Too much.");
        assert!(!(ran.stdout + &ran.stderr).contains(API_KEY));
    }
}

/// Audits a policy on the recorded airline agents, if their data is there.
fn audit_airline(policy: &str, flags: &[&str]) -> Option<Ran> {
    let airline = shared_data()?.join("airline");
    let path = |name: &str| airline.join(name).display().to_string();
    let (policy, state, tasks) = (repository().join(policy), path("db.json"), path("tasks.json"));
    let runs = ["gpt-4o", "qwen2.5-7b", "sonnet-4-5", "whissle"]
        .map(|name| path(&format!("runs/{name}.json")));
    let mut arguments = vec!["audit", policy.to_str().unwrap(), "--state", &state];
    arguments.extend(["--tasks", &tasks, "--now", "2024-05-15T15:00:00"]);
    // These tasks were corrected after most of the runs were recorded.
    arguments.extend(["--skip-tasks", "2,7,9,23,27,29,33,35,37,38,44"]);
    arguments.extend(runs.iter().map(String::as_str).chain(flags.iter().copied()));
    Some(Folder::new().run(&arguments))
}

#[test]
fn the_airline_gates_reproduce_the_reference_table() {
    let flags = ["--without", "must_read_before_write", "--min-precision", "1", "--json"];
    let Some(ran) = audit_airline("examples/airline/gates.yaml", &flags) else { return };
    let report = report(ran);
    let gates = report["gates"].as_array().unwrap();
    for (name, fires, caught) in [
        ("cancellation_eligibility", 23, 23),
        ("baggage_allowance", 9, 3),
        ("passenger_count", 12, 0),
    ] {
        let gate = gates.iter().find(|gate| gate["name"] == name).unwrap();
        assert_has(gate, &json!({"fires": fires, "false_blocks": 0, "caught": caught}));
    }
    // The reference's rules stop 71 calls, and its 36 caught is a floor.
    let suite = json!({
        "conversations": 156, "writes": 183, "wrong_writes": 57, "stopped": 81, "false_blocks": 0,
        "caught": 37, "errors": 12,
    });
    assert_has(&report["suite"], &suite);
    assert_eq!(report["conclusion"]["worthwhile"], "yes");
}

#[test]
fn a_misread_gate_is_exposed() {
    let policy = "crates/forestall-cli/tests/fixtures/misread_cabin.yaml";
    let Some(ran) = audit_airline(policy, &["--min-precision", "0.9"]) else { return };
    let ran = ran.exits(2).prints("False blocks: 22 of 33.").prints("not worth having as written");
    assert_eq!(ran.stdout.matches("False block by misread_cabin: task ").count(), 22);
    assert_eq!(ran.stdout.matches("\n  reservation(\"").count(), 22);
}
