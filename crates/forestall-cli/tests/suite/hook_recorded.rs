//! Subagents and MCP tools, in the payloads that the real agents sent.

use std::fs;

use serde_json::Value as Json;

use crate::harness::{Folder, repository, shared_data};
use crate::hook::folder;

const REFUNDS: &str = "
version: 1
gates:
  - name: within_total
    tools: '*refund'
    rules:
      - require: history.exists(h, h.ok && h.tool.endsWith('get_order') && args.amount <= h.result.total)
        message: Too much.
";

fn pipeline() -> Folder {
    let registry = fs::read(repository().join("examples/pipeline/registry.yaml")).unwrap();
    folder("version: 1\nstatus: {registry: {file: r.yaml}}").with("r.yaml", registry)
}

/// Asserts the answer to each line that is listed, and that there is none to any other.
#[track_caller]
fn replays(folder: &Folder, agent: &str, file: &str, expected: &[(usize, &str)]) {
    let Some(data) = shared_data() else { return };
    let recording = fs::read_to_string(data.join(format!("agents/{agent}/{file}.jsonl"))).unwrap();
    // Copilot's payloads were recorded from Claude Code's settings.
    let owner = if agent == "copilot" { "claude" } else { agent };
    let answers = recording.lines().zip(1..).filter_map(|(payload, line)| {
        let ran = folder.pipe(&["hook", "gates.yaml", "--agent", owner], payload).exits(0);
        Some((line, summary(&ran.json_lines()[0])?))
    });
    assert_eq!(answers.collect::<Vec<_>>(), expected, "{agent} {file}");
}

fn summary(answer: &Json) -> Option<&'static str> {
    let text = answer.to_string();
    let objects = text.contains("\"deny\"") || text.contains("\"block\"");
    Some(match objects {
        true if text.contains("never routes") => "sent back",
        true if text.contains("Too much.") && !text.contains("evaluate") => "denied",
        false if text.contains("rejected 3 times") => "escalated",
        false if text.contains("emitted no status") => "no status",
        false if text == "{}" => return None,
        _ => panic!("{text}"),
    })
}

#[test]
fn a_wrong_status_is_sent_back_until_that_subagent_reaches_the_cap() {
    let mut answers = ["sent back"; 7];
    answers[3] = "escalated";
    answers[6] = "no status";
    for (agent, lines) in [
        ("claude", [5, 9, 10, 11, 14, 17, 20]),
        ("copilot", [5, 9, 10, 11, 14, 17, 20]),
        ("codex", [9, 15, 16, 17, 22, 27, 32]),
    ] {
        let expected: Vec<_> = lines.into_iter().zip(answers).collect();
        replays(&pipeline(), agent, "subagents", &expected);
    }
    // These subagents never called `complete_task`.
    replays(&pipeline(), "gemini", "subagents", &[]);
}

#[test]
fn parallel_subagents_each_have_their_own_count() {
    for (agent, lines) in [("claude", [4, 5, 6]), ("codex", [4, 8, 10])] {
        replays(&pipeline(), agent, "parallel-subagents", &lines.map(|line| (line, "sent back")));
    }
}

#[test]
fn the_status_that_a_gemini_subagent_submits_is_checked() {
    replays(&pipeline(), "gemini", "subagent-tools", &[(5, "sent back"), (15, "sent back")]);
}

#[test]
fn rules_read_the_value_of_an_mcp_result() {
    for (agent, lines) in
        [("claude", [3, 6]), ("codex", [3, 6]), ("gemini", [3, 6]), ("copilot", [3, 7])]
    {
        replays(&folder(REFUNDS), agent, "mcp-tools", &lines.map(|line| (line, "denied")));
    }
}
