//! Replaying the session logs of coding agents.

mod claude;
mod codex;
mod copilot;
mod gemini;
mod recorded;

use forestall_traces::{Conversation, Speaker, Transcript};
use serde_json::Value as Json;

use crate::harness::{Folder, Ran, repository};

fn lines(lines: &[Json]) -> String {
    lines.iter().map(|line| line.to_string() + "\n").collect::<Vec<_>>().concat()
}

fn read(log: &str) -> Conversation {
    let mut read = Transcript::new("log", log.as_bytes()).map(Ok::<_, String>);
    let conversation = read.next().unwrap().unwrap();
    assert!(read.next().is_none());
    conversation
}

/// Each call's command, or else its tool, and how it ended.
fn calls(log: &Conversation) -> Vec<String> {
    let described = log.calls.iter().map(|call| {
        let end = match &call.result {
            _ if call.never_ran => "never ran",
            None => "pending",
            Some(result) if result.failed == Some(true) => "failed",
            Some(_) => "ok",
        };
        let command = call.args["command"].as_str().filter(|_| call.tool != "apply_patch");
        format!("{}: {end}", command.unwrap_or(&call.tool))
    });
    described.collect()
}

fn said(log: &Conversation) -> Vec<(Speaker, &str)> {
    log.turns.iter().map(|turn| (turn.speaker, turn.text.as_str())).collect()
}

fn with_starter(folder: &Folder, arguments: &[&str]) -> Ran {
    let starter = repository().join("examples/coding-agent/gates.yaml");
    folder.run(&[&["replay", starter.to_str().unwrap(), "--json"], arguments].concat())
}

/// The gates that fired on each call and each finish.
fn fired(folder: &Folder, arguments: &[&str]) -> Json {
    let judged = with_starter(folder, arguments).exits(0).json_lines();
    judged.iter().map(|line| line["fired"].clone()).collect()
}

fn at(second: usize) -> String {
    format!("2026-01-01T00:00:{second:02}Z")
}
