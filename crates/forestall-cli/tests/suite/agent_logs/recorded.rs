//! The logs that the real agents wrote.

use std::fs;

use forestall_core::json::parse_result;
use serde_json::{Value as Json, json};

use super::{read, with_starter};
use crate::harness::{Folder, repository, shared_data};
use crate::starter::RECORDINGS;

#[test]
fn the_manuals_snapshot_has_every_push_judged() {
    let Some(data) = shared_data() else { return };
    let manual = fs::read_to_string(repository().join("docs/replay.md")).unwrap();
    let snapshot = manual.split("```").find(|block| block.contains("push_targets")).unwrap();
    let folder = Folder::new().with("state.json", snapshot.trim_start_matches("json"));
    let log = data.join("agents/claude/transcript.jsonl");
    let judged = with_starter(&folder, &[log.to_str().unwrap(), "--state", "state.json"]);
    for line in judged.exits(0).json_lines() {
        assert_eq!(line["not_judged"], json!([]), "{line}");
    }
}

#[test]
fn each_log_gives_the_calls_results_and_verdicts_of_its_hook() {
    let Some(data) = shared_data() else { return };
    for (name, stops) in &RECORDINGS[..4] {
        let file = data.join("agents").join(name).with_file_name("transcript.jsonl");
        let log = read(&fs::read_to_string(&file).unwrap());
        assert_eq!(log.calls.len(), 33, "{name}");
        assert!(log.calls.iter().all(|call| call.result.is_some()), "{name}");
        let judged = with_starter(&Folder::new(), &[file.to_str().unwrap()]).exits(0).json_lines();
        assert_eq!(judged.len(), 34, "{name}");
        assert_eq!(judged[33]["tool"], "(finish)");

        let payloads = fs::read_to_string(data.join(format!("agents/{name}.jsonl"))).unwrap();
        let payloads: Vec<Json> = payloads.lines().map(parse_result).collect();
        let is_before = |it: &Json| {
            it["hook_event_name"] == "PreToolUse" || it["hook_event_name"] == "BeforeTool"
        };
        // Gemini refuses a path outside its workspace before it asks a hook.
        let asked = log.calls.iter().zip(&judged).filter(|(call, _)| {
            !call.result.as_ref().unwrap().text.starts_with("Path not in workspace")
        });
        let asked: Vec<_> = asked.collect();
        let before: Vec<_> = (1..).zip(&payloads).filter(|(_, it)| is_before(it)).collect();
        assert_eq!(asked.len(), before.len(), "{name}");
        let ran = log.calls.iter().filter(|call| !call.never_ran).count();
        assert_eq!(ran, payloads.len() - before.len(), "{name}");

        for ((call, line), (number, payload)) in asked.into_iter().zip(before) {
            let place = format!("{name}:{number}: {line}");
            assert_eq!(call.tool, payload["tool_name"], "{place}");
            assert_eq!(as_resolved(&call.args), as_resolved(&payload["tool_input"]), "{place}");
            assert_eq!(call.context.as_ref().unwrap()["cwd"], payload["cwd"], "{place}");
            match stops.iter().find(|(_, lines)| lines.contains(&number)) {
                // Only the disk knows that the file exists.
                Some(("b.txt exists", _)) => {
                    assert!(
                        line["not_judged"].to_string().contains("read_before_overwrite"),
                        "{place}"
                    );
                    assert_eq!(line["verdict"], "allow", "{place}");
                }
                Some((words, _)) => {
                    assert!(line["message"].to_string().contains(words), "{place}");
                }
                None => assert_eq!(line["verdict"], "allow", "{place}"),
            }
        }
    }
}

/// Claude Code resolves a path before it asks a hook.
fn as_resolved(args: &Json) -> Json {
    parse_result(&args.to_string().replace("/app/../", "/"))
}
