//! The commands on a Ralph pipeline.

use serde_json::json;

use crate::contracts::{contracts, findings, found};
use crate::harness::{Folder, shared_data};
use crate::hook::answer;

const HATS: &str = "\
hats:
  packer: {triggers: [job.new], publishes: [pack.*]}
  shipper: {triggers: [pack.done], publishes: [ship.late, LOOP_COMPLETE]}
";
const STARTING: &str = "event_loop: {starting_event: job.new}";

fn pipeline(ralph: &str) -> Folder {
    Folder::new().with("ralph.yml", ralph).with("config.yaml", "registry: {preset: ralph}")
}

#[test]
fn status_needs_no_event_loop() {
    let folder = pipeline(HATS);
    let status = |event| {
        folder.run(&["status", "--config", "config.yaml", "--agent", "packer", "--status", event])
    };
    assert_eq!(status("pack.torn").exits(0).stderr, "");
    status("pack.box.torn").exits(2);
}

#[test]
fn the_hook_sends_back_a_subagent_that_is_a_hat() {
    let folder =
        pipeline(HATS).with("gates.yaml", "version: 1\nstatus: {registry: {preset: ralph}}");
    let stop = |message: &str| {
        let payload = json!({"session_id": "s", "hook_event_name": "SubagentStop",
                             "agent_type": "packer", "last_assistant_message": message});
        answer(&folder, &payload)
    };
    assert_eq!(stop("Status: pack.done"), json!({}));
    assert_eq!(stop(r#"{"topic": "pack.box.done"}"#)["decision"], "block");
}

#[test]
fn what_falls_to_ralph_is_a_note() {
    contracts(&pipeline(&format!("{HATS}{STARTING}")), &[])
        .exits(0)
        .prints("no hat takes `ship.late` from `shipper`, so Ralph itself decides");
    contracts(&pipeline(HATS), &[]).exits(0).prints("only Ralph itself can publish `job.new`");
    contracts(&pipeline("cli: {backend: claude}"), &[]).exits(0).prints("Ralph has no hats");
}

#[test]
fn contracts_finds_what_ralph_refuses_or_never_runs() {
    let more = "  tail: {triggers: [ship.*.*]}
  twin: {triggers: [job.new]}
  vain: {triggers: [task.resume]}
event_loop: {starting_event: job.new, required_events: [pack.done, paid]}";
    assert_eq!(
        found(&pipeline(&format!("{HATS}{more}"))),
        [
            "4 unreachable-agent tail",
            "4 unpublished-subscription tail",
            "5 unreachable-agent twin",
            "5 ambiguous-trigger twin",
            "6 reserved-trigger vain",
            "7 unpublished-requirement paid",
        ]
    );
    let lost = found(&pipeline(&format!("{HATS}event_loop: {{starting_event: go}}")));
    assert!(lost.contains(&"4 unconsumed-event go".to_owned()), "{lost:?}");
}

#[test]
fn a_hat_may_wait_for_an_event_of_ralphs_own() {
    let more = "  builder: {triggers: [pack.x], publishes: [build.done], max_activations: 2, default_publishes: idle}
  a: {triggers: [build.blocked]}
  b: {triggers: [builder.exhausted]}
  c: {triggers: [human.response]}
  d: {triggers: [idle]}
";
    contracts(&pipeline(&format!("{HATS}{more}{STARTING}")), &[]).exits(0);
}

#[test]
fn exports_show_patterns_and_ralph() {
    let folder = pipeline(HATS);
    contracts(&folder, &["--mermaid"])
        .prints("a0 -->|\"pack.#42;\"| a1")
        .prints("a1 -->|\"ship.late\"| coordinator([\"ralph\"])");
    let schema = serde_json::from_str(&contracts(&folder, &["--schema", "packer"]).stdout).unwrap();
    let fits = |status| jsonschema::is_valid(&schema, &json!({"status": status}));
    assert_eq!(["pack.done", "pack.a.b", "packed"].map(fits), [true, false, false]);
}

#[test]
fn ralphs_own_pipelines_are_clean() {
    let Some(data) = shared_data() else { return };
    for file in std::fs::read_dir(data.join("registries/ralph")).unwrap() {
        let folder = pipeline(&std::fs::read_to_string(file.unwrap().path()).unwrap());
        assert_eq!(findings(&contracts(&folder, &["--json"])), [""; 0]);
    }
}

#[test]
fn a_hats_instructions_are_its_prompt() {
    let hats = "\
hats:
  packer:
    triggers: [job.new]
    publishes: [pack.done]
    instructions: |
      Use ralph emit to answer: `ralph emit \"pack.done\"`, or else `ralph emit pack.torn`.
  shipper:
    triggers: [pack.done]
    publishes: [LOOP_COMPLETE]
    instructions: ralph emit 'LOOP_COMPLETE'
";
    let ran = pipeline(hats).run(&["contracts", "--config", "config.yaml"]).exits(2);
    let ran = ran.prints("`pack.torn`, which the gate would reject from `packer`");
    assert_eq!(ran.stdout.matches("prompt-drift").count(), 1);
}
