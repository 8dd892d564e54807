//! The airline policy: each rule on the made-up airline, then the whole on recorded agents.

use std::path::{Path, PathBuf};

use serde_json::{Value as Json, json};

use crate::harness::{Folder, Ran, repository, shared_data};

const NOW: &str = "2024-05-15T15:00:00";
/// Tasks whose expected actions were corrected after most of the runs were recorded.
const CORRECTED_TASKS: &str = "2,7,9,23,27,29,33,35,37,38,44";

fn example(name: &str) -> PathBuf {
    repository().join("examples/airline").join(name)
}

fn read_json(path: &Path) -> Json {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

fn text(value: &Json) -> &str {
    value.as_str().unwrap()
}

fn run(command: &str, state: &Path, more: &[&str], input: &str) -> Ran {
    let policy = example("gates.yaml");
    let (policy, state) = (policy.to_str().unwrap(), state.to_str().unwrap());
    let arguments = [command, policy, "--state", state, "--now", NOW, "--json"];
    Folder::new().pipe(&[&arguments, more].concat(), input)
}

/// The decisions on `calls`, none of which may have failed open.
fn check(state: &Path, flags: &[&str], calls: &[Json]) -> Vec<Json> {
    let lines: Vec<_> = calls.iter().map(Json::to_string).collect();
    let ran = run("check", state, flags, &lines.join("\n"));
    let decisions = ran.json_lines();
    assert_eq!(decisions.len(), calls.len(), "{}", ran.stderr);
    for (call, decision) in calls.iter().zip(&decisions) {
        assert_eq!(decision["errors"], json!([]), "{call}");
    }
    decisions
}

#[test]
fn the_example_files_give_what_their_readme_says() {
    let column = |command, file, field: &str| -> Json {
        let file = example(file);
        let ran = run(command, &example("state.json"), &[file.to_str().unwrap()], "");
        ran.json_lines().iter().map(|line| line[field].clone()).collect()
    };
    assert_eq!(
        column("check", "calls.jsonl", "verdict"),
        json!(["allow", "reject", "reject", "allow", "warn", "reject", "allow"])
    );
    assert_eq!(
        column("replay", "conversations.json", "fired"),
        json!([[], ["cancellation_eligibility"], [], [], [], ["baggage_allowance"]])
    );
}

mod recorded {
    use super::*;

    #[test]
    fn only_a_malformed_call_or_one_after_a_certificate_cannot_be_evaluated() {
        let Some(data) = shared_data() else { return };
        let runs = ["gpt-4o", "qwen2.5-7b", "sonnet-4-5", "whissle"]
            .map(|name| data.join(format!("airline/runs/{name}.json")));
        let mut arguments = vec!["--skip-tasks", CORRECTED_TASKS];
        arguments.extend(runs.iter().map(|run| run.to_str().unwrap()));
        let state = data.join("airline/db.json");
        for line in run("replay", &state, &arguments, "").exits(0).json_lines() {
            let is_stale =
                line["errors"].to_string().contains("`send_certificate` may have changed");
            let is_malformed = line["fired"][0] == "well_formed_call";
            assert!(is_malformed || line["errors"] == json!([]) || is_stale, "failed open: {line}");
        }
    }

    #[test]
    fn of_the_2000_reservations_890_may_be_cancelled() {
        let Some(data) = shared_data() else { return };
        let state = data.join("airline/db.json");
        let database = read_json(&state);
        let ids: Vec<_> = database["reservations"].as_object().unwrap().keys().collect();
        let cancel = |id| json!({"tool": "cancel_reservation", "args": {"reservation_id": id}});
        let decisions = check(&state, &[], &ids.iter().map(cancel).collect::<Vec<_>>());

        // Each call stands alone, so those that go through are warned that nothing was read.
        let count = |verdict| decisions.iter().filter(|d| d["verdict"] == verdict).count();
        assert_eq!((count("warn"), count("reject")), (890, 1110));

        let decision = &decisions[ids.iter().position(|id| *id == "3RK2T9").unwrap()];
        let booked_at = text(&database["reservations"]["3RK2T9"]["created_at"]);
        assert_eq!(decision["verdict"], "reject");
        assert_eq!(decision["gate"], "cancellation_eligibility");
        assert!(text(&decision["message"]).contains(booked_at), "{decision}");
    }
}
