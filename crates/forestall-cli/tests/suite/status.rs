//! `status`, and the `log` of its decisions.

use std::process::Command;

use rusqlite::Connection;
use serde_json::{Value as Json, json};

use crate::harness::{Folder, Ran, repository, shared_data};

const REGISTRY: &str =
    "agents:\n  analyst: {publishes: [BA_COMPLETE, BA_BLOCKED]}\n  cto: {publishes: [APPROVED]}\n";
const STATUS: &str = "status --registry registry.yaml";

fn pipeline() -> Folder {
    Folder::new().with("registry.yaml", REGISTRY)
}

fn words(line: &str) -> Vec<&str> {
    line.split_whitespace().collect()
}

fn status(folder: &Folder, flags: &str) -> Ran {
    folder.run(&words(&format!("{STATUS} {flags}")))
}

/// One field of each decision that `log` finds.
fn logged(folder: &Folder, flags: &str, field: &str) -> Vec<Json> {
    let lines = folder.run(&words(&format!("log --json {flags}"))).exits(0).json_lines();
    lines.iter().map(|line| line[field].clone()).collect()
}

#[test]
fn a_rejection_exits_2_and_teaches_on_standard_error() {
    let folder = pipeline();
    assert_eq!(status(&folder, "--agent analyst --status BA_COMPLETE").exits(0).stderr, "");
    let ran = status(&folder, "--agent analyst --status ba_complete").exits(2);
    let ran = ran.complains("never routes").complains("Did you mean \"BA_COMPLETE\"?");
    assert_eq!(ran.complains("BA_COMPLETE, BA_BLOCKED, PIPELINE_FAILED").stdout, "");
}

#[test]
fn the_vocabulary_follows_the_registry() {
    let folder = pipeline();
    status(&folder, "--agent cto --status VETOED").exits(2);
    let folder = folder.with("registry.yaml", REGISTRY.replace("APPROVED", "VETOED"));
    let ran = status(&folder, "--agent cto --status VETOED --json").exits(0);
    assert_eq!(ran.json_lines()[0]["allowed"], json!(["VETOED", "PIPELINE_FAILED"]));
}

#[test]
fn each_reason_is_printed_and_logged() {
    let folder = pipeline().with("config.yaml", "exempt: [bus]");
    let cases = [
        ("--agent cto --status APPROVED", 0, "ALLOWED"),
        ("--agent bus --status X", 0, "EXEMPT_OBSERVER"),
        ("--agent bus2 --status X", 0, "UNKNOWN_AGENT"),
        ("--agent cto", 0, "NO_STATUS"),
        ("--agent analyst --status APPROVED", 2, "REJECTED"),
    ];
    for (flags, code, reason) in cases {
        let ran = status(&folder, &format!("--config config.yaml --json {flags}")).exits(code);
        assert_eq!(ran.json_lines()[0]["reason"], reason);
    }
    assert_eq!(logged(&folder, "", "reason"), cases.map(|(_, _, reason)| reason));
    assert_eq!(logged(&folder, "--agent cto", "status"), [json!("APPROVED"), Json::Null]);
    assert_eq!(logged(&folder, "--gate status", "agent"), ["analyst"]);
    assert_eq!(logged(&folder, "--limit 2 --since 1h", "id"), [4, 5]);
    folder.run(&["log", "--verdict", "reject"]).exits(0).prints("status: The status \"APPROVED\"");
}

#[test]
fn the_cap_counts_per_agent_and_run_across_processes() {
    let folder = pipeline();
    status(&folder, "--run one --agent analyst --status SUCCESS").exits(2);
    status(&folder, "--run one --agent analyst --status DONE").exits(2);
    status(&folder, "--run one --agent cto --status DONE").exits(2);
    status(&folder, "--run two --agent analyst --status DONE").exits(2);
    for _ in 0..3 {
        status(&folder, "--agent analyst --status DONE").exits(2);
    }
    let ran = status(&folder, "--run one --agent analyst --status OK").exits(3);
    assert_eq!(ran.complains(r#"["SUCCESS","DONE","OK"]"#).stdout, "PIPELINE_FAILED\n");
    let ran = status(&folder, "--run one --agent analyst --status OK --json").exits(3);
    assert_eq!(ran.json_lines()[0]["rejections"][0]["status"], "SUCCESS");
    status(&folder, "--run one --agent analyst --status BA_COMPLETE").exits(0);
    status(&folder, "--run one --agent analyst --status OK").exits(2);
    assert_eq!(
        logged(&folder, "--run one --agent analyst", "verdict"),
        ["reject", "reject", "escalate", "escalate", "allow", "reject"]
    );
}

#[test]
fn twenty_processes_rejecting_at_once_lose_no_count() {
    let folder = pipeline().with("config.yaml", "max_rejections: 20");
    let start = |number| {
        let line =
            format!("{STATUS} --config config.yaml --run one --agent cto --status S{number}");
        folder.command(&words(&line)).spawn().unwrap()
    };
    let children: Vec<_> = (0..20).map(start).collect();
    let ends = children.into_iter().map(|child| child.wait_with_output().unwrap());
    let mut codes: Vec<_> = ends.map(|end| end.status.code().unwrap()).collect();
    codes.sort_unstable();
    assert_eq!(codes, [[2; 19].as_slice(), &[3]].concat());
    assert_eq!(logged(&folder, "--run one", "id").len(), 20);
}

#[test]
fn warn_mode_logs_and_passes() {
    let folder = pipeline();
    for _ in 0..3 {
        status(&folder, "--mode warn --run one --agent cto --status OK")
            .exits(0)
            .complains("never routes");
    }
    assert_eq!(logged(&folder, "", "verdict"), ["warn"; 3]);
}

#[test]
fn an_allowance_ends() {
    let folder =
        pipeline().with("c.yaml", "allowances: [{agent: cto, status: OK, until: 2027-01-31}]");
    status(&folder, "--config c.yaml --agent cto --status OK --now 2027-01-31T23:59:59").exits(0);
    status(&folder, "--config c.yaml --agent cto --status OK --now 2027-02-01T00:00:00").exits(2);
}

#[test]
fn the_status_may_come_from_an_agents_output() {
    let folder = pipeline().with("out.json", "\u{feff}{\"status\": \"APPROVED\"}\r\n");
    status(&folder, "--agent cto --output out.json").exits(0).prints("ALLOWED");
    let line = format!("{STATUS} --agent cto --output -");
    folder.pipe(&words(&line), r#"{"status": "OK"}"#).exits(2);
    folder.pipe(&words(&line), "{}").exits(0).prints("NO_STATUS");
    folder.pipe(&words(&line), "All done!").exits(1).complains("standard input is not valid JSON");
}

#[test]
fn a_broken_set_up_says_so_and_never_reads_as_a_rejection() {
    let folder = pipeline().with("config.yaml", "exempt:\n  - '*_bus'\n");
    let ran = status(&folder, "--config config.yaml --agent cto --status OK").exits(1);
    ran.complains("config.yaml:2").complains("exact names, not patterns");
    status(&folder, "--status OK").exits(1).complains("--agent");
    status(&Folder::new(), "--agent cto --status OK").exits(1).complains("registry.yaml");
}

#[test]
fn a_status_cannot_control_the_terminal() {
    let folder = pipeline();
    let line = format!("{STATUS} --agent cto --status \u{1b}[2J\u{9b}2J");
    let rejected = folder.run(&words(&line)).exits(2).stderr;
    let log = folder.run(&["log"]).exits(0).prints("2J").stdout;
    assert!(!(rejected + &log).contains(['\u{1b}', '\u{9b}']));
}

#[test]
fn a_store_that_cannot_be_used_is_reported_and_left_alone_and_the_verdict_stands() {
    let folder = pipeline().with("notes.db", "These are notes, not a database.\n".repeat(40));
    status(&folder, "--store later.db --agent cto").exits(0);
    for (name, sql) in
        [("later.db", "PRAGMA user_version = 999"), ("other.db", "CREATE TABLE t (x)")]
    {
        Connection::open(folder.path().join(name)).unwrap().execute_batch(sql).unwrap();
    }
    for (name, why) in [
        ("later.db", "its schema version, 999, is from a later release"),
        ("other.db", "another program's database"),
        ("notes.db", "not a database"),
    ] {
        let before = std::fs::read(folder.path().join(name)).unwrap();
        for (emitted, code) in [("APPROVED", 0), ("OK", 2)] {
            let ran = status(
                &folder,
                &format!("--store {name} --run one --agent cto --status {emitted}"),
            );
            ran.exits(code).complains("neither logged nor counted").complains(why);
        }
        folder.run(&["log", "--store", name]).exits(1).complains(why);
        assert!(before == std::fs::read(folder.path().join(name)).unwrap(), "{name} changed");
    }
    folder.run(&["log", "--store", "typo.db"]).exits(1).complains("there is no store at `typo.db`");
}

#[test]
fn both_public_registry_shapes_work() {
    let Some(data) = shared_data() else { return };
    let read = |name| std::fs::read(data.join("registries/status-gates").join(name)).unwrap();
    for shape in ["registry.json", "registry.ssot-shape.json"] {
        let folder =
            Folder::new().with("r.json", read(shape)).with("c.json", read("gate-config.json"));
        for (flags, code, reason) in [
            ("business_analyst --status BA_COMPLETE", 0, "ALLOWED"),
            ("business_analyst --status BA_SKIPPED", 0, "ALLOWED"),
            ("business_analyst --status TECHNICALLY_READY", 2, "REJECTED"),
            ("cto --status PIPELINE_FAILED", 0, "ALLOWED"),
            ("event_bus --status ANYTHING", 0, "EXEMPT_OBSERVER"),
        ] {
            let line = format!("status --registry r.json --config c.json --json --agent {flags}");
            assert_eq!(folder.run(&words(&line)).exits(code).json_lines()[0]["reason"], reason);
        }
    }
}

#[test]
fn in_ralph_pipelines_each_hat_may_emit_only_its_own_events() {
    let Some(data) = shared_data() else { return };
    let config = "registry: {agents_path: hats, subscribes_key: triggers,
        entry_events_path: event_loop.starting_event, terminal_events_path: event_loop.completion_promise}";
    let mut hats_seen = 0;
    for file in std::fs::read_dir(data.join("registries/ralph")).unwrap() {
        let text = std::fs::read_to_string(file.unwrap().path()).unwrap();
        let folder = Folder::new().with("registry.yaml", &text).with("config.yaml", config);
        let hats = hats(&text);
        hats_seen += hats.len();
        for (hat, own) in &hats {
            for event in hats.iter().flat_map(|(_, events)| events) {
                let ran = status(
                    &folder,
                    &format!("--config config.yaml --agent {hat} --status {event}"),
                );
                if own.contains(event) {
                    ran.exits(0).prints("ALLOWED")
                } else {
                    ran.exits(2)
                };
            }
        }
    }
    assert_eq!(hats_seen, 16);
}

/// Each hat's events, read line by line so that the gate's own reader is not its judge.
fn hats(text: &str) -> Vec<(&str, Vec<String>)> {
    let (mut hats, mut hat) = (Vec::new(), "");
    for line in text.lines() {
        if let Some(events) = line.strip_prefix("    publishes: ") {
            hats.push((hat, serde_json::from_str(events).unwrap()));
        } else if let Some(key) = line.strip_prefix("  ").filter(|key| !key.contains(' ')) {
            hat = key.strip_suffix(':').unwrap_or(hat);
        }
    }
    hats
}

#[test]
fn the_demo_shows_a_dead_end_a_correction_and_an_escalation() {
    let ran = Folder::new().run(&["demo"]).exits(0);
    let endings: Vec<_> =
        ran.stdout.lines().filter_map(|line| line.strip_prefix("  pipeline  ")).collect();
    assert_eq!(
        endings,
        [
            "stopped: no agent carries on from SUCCESS",
            "finished",
            "PIPELINE_FAILED goes to on_call and audit_log"
        ]
    );
}

#[test]
#[cfg(unix)]
fn the_self_test_passes_from_any_folder_and_fails_on_a_gate_that_allows_everything() {
    let folder = Folder::new();
    for (binary, code) in [(env!("CARGO_BIN_EXE_forestall"), 0), ("true", 1)] {
        let mut script = Command::new("sh");
        script.arg(repository().join("examples/selftest.sh")).current_dir(folder.path());
        let output = script.env("FORESTALL", binary).output().unwrap();
        assert_eq!(output.status.code(), Some(code), "{output:?}");
    }
}

#[test]
fn output_that_is_not_json_passes_unless_the_gate_enforces() {
    let folder = pipeline().with("prose", "All done!").with("empty", "").with("bytes", b"\x80");
    for mode in ["warn", "off"] {
        for file in ["prose", "empty", "bytes"] {
            let ran = status(&folder, &format!("--mode {mode} --agent cto --output {file}"));
            ran.exits(0).prints("NO_STATUS").complains(&format!("`{file}` is not valid JSON"));
        }
    }
    assert_eq!(logged(&folder, "", "reason"), ["NO_STATUS"; 6]);
}

#[test]
fn a_status_that_passes_but_leads_nowhere_gets_a_warning() {
    let folder =
        pipeline().with("c.yaml", "allowances: [{agent: cto, status: OK, until: 2999-01-01}]");
    let allowed = |folder: &Folder, emitted: &str| {
        status(folder, &format!("--config c.yaml --agent cto --status {emitted}"))
            .exits(0)
            .prints("ALLOWED")
    };
    assert_eq!(allowed(&folder, "CTO_SKIPPED").stderr, "");
    let routed = format!("{REGISTRY}  next: {{subscribes_to: [APPROVED]}}");
    let folder = folder.with("registry.yaml", routed);
    for emitted in ["CTO_SKIPPED", "OK"] {
        allowed(&folder, emitted)
            .complains(&format!("`{emitted}` passes, but nothing consumes it"));
    }
    for emitted in ["APPROVED", "PIPELINE_FAILED"] {
        assert_eq!(allowed(&folder, emitted).stderr, "");
    }
}
