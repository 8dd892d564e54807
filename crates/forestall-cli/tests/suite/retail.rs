//! The retail policy: each rule on the made-up shop, then the audit of a recorded agent.

use std::path::Path;

use serde_json::{Value as Json, json};

use crate::harness::{Folder, Ran, repository, shared_data};

fn run(command: &str, state: &Path, more: &[&str], input: &str) -> Ran {
    let policy = repository().join("examples/retail/gates.yaml");
    let (policy, state) = (policy.to_str().unwrap(), state.to_str().unwrap());
    Folder::new().pipe(&[&[command, policy, "--state", state, "--json"], more].concat(), input)
}

/// The one rule of the shop that the benchmark's grading does not hold the agent to.
const UNGRADED: &str = "final_after_item_change";

fn audit(data: &Path, flags: &[&str]) -> Json {
    let [runs, tasks, state] =
        ["runs/gpt-4.1.json", "tasks.json", "db.json"].map(|name| data.join("retail").join(name));
    let files = [runs.to_str().unwrap(), "--tasks", tasks.to_str().unwrap()];
    let ran = run("audit", &state, &[&files, flags].concat(), "").exits(0);
    serde_json::from_str(&ran.stdout).unwrap()
}

#[test]
fn the_graded_rules_block_no_expected_call_and_mostly_repeat_the_tools() {
    let Some(data) = shared_data() else { return };
    let report = audit(&data, &["--without", UNGRADED]);
    let counts = ["stopped", "false_blocks", "stopped_and_refused", "unpunished_stopped", "errors"]
        .map(|name| report["suite"][name].as_u64().unwrap());
    assert_eq!(counts, [8, 0, 7, 1, 0]);
}

/// These tasks expect the address to change before the items. The agent changed it after.
#[test]
fn two_expected_calls_were_made_in_an_order_that_the_policy_forbids() {
    let Some(data) = shared_data() else { return };
    let report = audit(&data, &[]);
    let mut blocks = Vec::new();
    for gate in report["gates"].as_array().unwrap() {
        for block in gate["false_block_calls"].as_array().unwrap() {
            blocks.push(json!([gate["name"], block["task"], block["tool"]]));
        }
    }
    let block = |task| json!([UNGRADED, task, "modify_pending_order_address"]);
    assert_eq!(blocks, [block("97"), block("111")]);
}
