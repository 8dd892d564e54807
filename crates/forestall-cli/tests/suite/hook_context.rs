//! The folders that the hook tells rules about.

use serde_json::{Value as Json, json};

use crate::harness::{Folder, Ran};
use crate::hook::{AGENTS, before, merged};

const POLICY: &str = "{version: 1, gates: [{name: g, tools: '*', rules: [require: true]}]}";

fn home() -> Folder {
    Folder::new().with("app/gates.yaml", POLICY).with("app/.git/HEAD", "").with("app/src/a", "")
}

/// The context of a call in `~/app/src`, with `~` for the home folder both there and in `fields`.
fn context(home: &Folder, agent: &str, fields: &Json) -> Json {
    let path = home.path().canonicalize().unwrap();
    let path = path.to_str().unwrap();
    let call = merged(before(agent, "1", "Bash", &json!({})), &json!({"cwd": "~/app/src"}));
    let mut hook = home.command(&["hook", "../gates.yaml", "--store", "../../own.db"]);
    hook.current_dir(home.path().join("app/src")).env("HOME", path).env("TMPDIR", "/var/folders/x");
    Ran::of(&mut hook, merged(call, fields).to_string().replace('~', path)).exits(0).prints("{}");
    let log = home.run(&["log", "--json", "--store", "own.db"]).exits(0).stdout;
    serde_json::from_str::<Json>(&log.replace(path, "~")).unwrap()["context"].take()
}

#[track_caller]
fn holds(list: &Json, paths: &[&str]) {
    for path in paths {
        assert!(list.as_array().unwrap().contains(&json!(path)), "no `{path}` in {list}");
    }
}

#[test]
fn each_agent_has_a_home_roots_scratch_folders_and_protected_files() {
    let own = [
        ".claude/plans",
        ".codex/memories",
        ".gemini/tmp",
        ".copilot/session-state/s",
        ".cursor/plans",
    ];
    for (agent, own) in AGENTS.into_iter().zip(own) {
        let context = context(&home(), agent, &json!({}));
        assert_eq!([&context["home"], &context["roots"]], [&json!("~"), &json!(["~/app"])]);
        let own = format!("~/{own}");
        holds(&context["scratch"], &["/tmp", "/var/folders/x", "/private/var/folders/x", &own]);
        holds(
            &context["protected"],
            &[
                "~/app/gates.yaml",
                "~/app/.claude/settings.local.json",
                "~/app/.github/hooks/forestall.json",
                "~/app/.cursor/hooks.json",
                "~/.codex/config.toml",
                "~/.gemini/trustedFolders.json",
                "~/own.db",
                "~/own.db-wal",
            ],
        );
    }
}

#[test]
fn folders_in_the_settings_are_roots() {
    let claude = r#"{"permissions": {"additionalDirectories": ["../lib"]}, "plansDirectory": "~"}"#;
    let gemini = "// Mine.\n{\"context\": {\"includeDirectories\": [\"~/lib\"]}}";
    for agent in ["claude", "gemini"] {
        let home = home()
            .with("app/.claude/settings.local.json", claude)
            .with(".gemini/settings.json", gemini);
        let context = context(&home, agent, &json!({}));
        assert_eq!(context["roots"], json!(["~/app", "~/lib"]));
        assert!(!context["scratch"].as_array().unwrap().contains(&json!("~")));
    }
}

#[test]
fn folders_that_were_added_to_the_session_are_roots() {
    let copilot = "* Additional directories available for file access:\n  - `@`\n* Other: x";
    let gemini = "<session_context>\n- **Workspace Directories:**\n  - @\n- **Other**";
    for (agent, line) in [
        ("claude", json!({"attachment": {"snapshot": {"additionalWorkingDirectories": ["@"]}}})),
        (
            "codex",
            json!({"type": "turn_context", "payload": {"sandbox_policy": {"writable_roots": ["@"]}}}),
        ),
        ("codex", json!({"type": "session_meta", "payload": {"runtime_workspace_roots": ["@"]}})),
        ("gemini", json!({"content": [{"text": gemini}]})),
        ("gemini", json!({"$set": {"directories": ["@"]}})),
        ("copilot", json!({"type": "system.message", "data": {"content": copilot}})),
    ] {
        let [old, new, read] =
            ["/old", "/lib", "/read"].map(|it| line.to_string().replace('@', it));
        // A file that the agent has read may look like such a line.
        let log = format!("{old}\n{new}\n{}\n", json!({"output": read}));
        let home = home().with(".copilot/session-state/s/events.jsonl", log);
        let fields = json!({"transcript_path": "~/.copilot/session-state/s/events.jsonl"});
        assert_eq!(context(&home, agent, &fields)["roots"], json!(["~/app", "/lib"]), "{agent}");
    }
}

#[test]
fn each_of_cursors_workspace_roots_is_a_root() {
    let fields = json!({"workspace_roots": ["/c:/Users/kim/shop", "/srv/lib"]});
    let context = context(&home(), "cursor", &fields);
    assert_eq!(context["roots"], json!(["c:/Users/kim/shop", "/srv/lib"]));
}

#[test]
fn a_call_runs_in_the_folder_that_it_names_but_the_project_stays() {
    let call = |tool, key: &str| json!({"tool_name": tool, "tool_input": {key: "../../out"}});
    for (agent, fields, cwd) in [
        ("gemini", call("run_shell_command", "dir_path"), "~/out"),
        ("gemini", call("list_directory", "dir_path"), "~/app/src"),
        ("cursor", call("Shell", "working_directory"), "~/out"),
        ("codex", json!({"cwd": "~/out"}), "~/out"),
        (
            "codex",
            json!({"cwd": "~/out", "transcript_path": "~/none", "workspace_cwd": "~/app"}),
            "~/out",
        ),
    ] {
        let context = context(&home(), agent, &fields);
        assert_eq!([&context["cwd"], &context["project"]], [cwd, "~/app"], "{fields}");
    }
}
