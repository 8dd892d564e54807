//! `forestall doctor`. `scripts/try-agents` checks its answers against the real agents.

use std::net::TcpListener;

use serde_json::json;

use crate::harness::{Folder, Ran};
use crate::hook::POLICY;
use crate::hook_install::{PROGRAM, command_in, home, install, run, settings};

fn installed(agent: &str) -> Folder {
    let home = home();
    install(&home, agent);
    home
}

fn doctor(home: &Folder, agent: &str) -> Ran {
    run(home, &["doctor", "--agent", agent])
}

fn project(home: &Folder) -> String {
    home.path().join("app").canonicalize().unwrap().display().to_string()
}

#[test]
fn only_the_agents_on_this_machine_must_be_in_order() {
    let home = home().with(".claude/x", "").with(".gemini/x", "");
    run(&home, &["doctor"]).exits(2).prints("none is in force here");
    install(&home, "claude");
    install(&home, "codex");
    let checks = run(&home, &["doctor", "--json"]).exits(0).json_lines();
    let checks: Vec<_> = checks.iter().map(|it| json!([it["subject"], it["health"]])).collect();
    let expected = json!([
        ["claude", "ok"],
        ["codex", "skipped"],
        ["gemini", "skipped"],
        ["copilot", "skipped"],
        ["cursor", "skipped"],
        ["policy", "ok"],
        ["store", "ok"],
    ]);
    assert_eq!(json!(checks), expected);
    doctor(&home, "gemini").exits(2).prints("it has no hook");
}

#[test]
fn claude_may_be_elsewhere_turned_off_or_without_the_program() {
    let home = installed("claude");
    let arguments = ["doctor", "--agent", "claude"];
    Ran::of(&mut command_in(&home, "app/src", &arguments), "").exits(2).prints("is started in");
    Ran::of(command_in(&home, "app", &arguments).env("PATH", "/nowhere"), "")
        .exits(2)
        .prints("`forestall` is not on the PATH");
    let home = home.with(".claude/settings.json", r#"{"disableAllHooks": true}"#);
    doctor(&home, "claude").exits(2).prints("`disableAllHooks` is set");
    let home = home.with("app/.claude/settings.local.json", r#"{"disableAllHooks": false}"#);
    doctor(&home, "claude").exits(0).prints("runs `gates.yaml`");
    doctor(&home.with("app/.claude/settings.json", "{"), "claude")
        .exits(2)
        .prints("not valid JSON");
}

#[test]
fn an_entry_that_falls_short_is_stale() {
    let file = "app/.claude/settings.json";
    let absolute = format!("{PROGRAM} hook gates.yaml");
    for (pointer, value, code, said) in [
        ("/hooks/PreToolUse/0/hooks/0/timeout", json!(9000), 0, "runs"),
        ("/hooks/PreToolUse/0/hooks/0/timeout", json!(1), 2, "`PreToolUse` is out of date"),
        ("/hooks/PreToolUse/0/hooks/0/command", json!(absolute), 2, "a teammate's machine lacks"),
        ("/hooks/PreToolUse/0/matcher", json!("Bash"), 2, "leaves calls out"),
        ("/hooks/Stop", json!([]), 2, "no entry for `Stop`: run `--install claude` again"),
    ] {
        let home = installed("claude");
        let mut edited = settings(&home, file);
        *edited.pointer_mut(pointer).unwrap() = value;
        doctor(&home.with(file, edited.to_string()), "claude").exits(code).prints(said);
    }
}

#[test]
fn codex_must_trust_the_project_and_each_entry_as_it_is() {
    // As Codex 0.177.3 lists them for this policy's entries.
    let hashes = [
        ("pre_tool_use", "e8563d0a5b825dd0e02b140f60fea574a9422b7895c115f9a7e517e979c416fc"),
        ("post_tool_use", "ab7673d24c35cece8991f3d81595dba9bb1a7f167df1a46cb54b222290b601d4"),
        ("user_prompt_submit", "b35305a176d6477cd60ae2ebd5e650592a13b2a5ccc769488942fedb3d472313"),
        ("stop", "1a500423e255ff1009680ea6761f2c150d125f7d9e7cf9233d219a0a0ea70b2a"),
    ];
    let mut home = installed("codex");
    let project = project(&home);
    doctor(&home, "codex").exits(2).prints("the project is not trusted");
    let trusted = format!("[projects.'{project}']\ntrust_level = 'trusted'\n");
    let states = hashes.map(|(event, hash)| {
        format!("[hooks.state.'{project}/.codex/hooks.json:{event}:0:0']\ntrusted_hash = 'sha256:{hash}'\n")
    });
    let all = trusted.clone() + &states.concat();
    for (config, code, said) in [
        (trusted, 2, "the hook is not trusted"),
        (all.replace("sha256:", "sha256:0"), 2, "the hook has changed"),
        (format!("{all}enabled = false"), 2, "the hook is turned off"),
        (format!("{all}[features]\nhooks = false"), 2, "`features.hooks` is off"),
        (all, 0, "runs"),
    ] {
        home = home.with(".codex/config.toml", config);
        doctor(&home, "codex").exits(code).prints(said);
    }
}

#[test]
fn gemini_follows_the_nearest_rule_of_trust() {
    let mut home = installed("gemini");
    let project = project(&home);
    for (rules, code) in [
        (json!({}), 2),
        (json!({"/": "TRUST_FOLDER", &project: "DO_NOT_TRUST"}), 2),
        (json!({format!("{project}/src"): "TRUST_PARENT"}), 0),
    ] {
        home = home.with(".gemini/trustedFolders.json", rules.to_string());
        doctor(&home, "gemini").exits(code);
    }
    let home = home.with(".gemini/settings.json", r#"{"hooksConfig": {"enabled": false}}"#);
    doctor(&home, "gemini").exits(2).prints("`hooksConfig.enabled` is false");
}

#[test]
fn copilot_runs_its_own_entry_or_claudes_in_a_trusted_folder() {
    for (owner, file) in [("copilot", "forestall.json"), ("claude", ".claude/settings.json")] {
        let home = installed(owner);
        doctor(&home, "copilot").exits(2).prints("the folder is not trusted");
        let config = format!("// Managed.\n{}", json!({"trustedFolders": [project(&home)]}));
        let home = home.with(".copilot/config.json", config);
        doctor(&home, "copilot").exits(0).prints(file);
        doctor(&home.with(".git/HEAD", ""), "copilot").exits(2).prints("the repository's root");
    }
}

#[test]
fn the_policy_the_store_and_each_lookup_are_tried() {
    // The port stays ours, but nothing answers on it.
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/", silent.local_addr().unwrap());
    let sql = |query| json!({"sql": {"database": "shop.db", "query": query}});
    let lookups = json!({
        "local_file": {"params": ["path"]},
        "sound": sql("SELECT id FROM orders"),
        "misspelt": sql("SELECT id FROM odrers"),
        "silent": {"http": {"url": url}, "timeout": "100ms"},
        "by_tool": {"tool": "get_order"},
    });
    let home = installed("claude").with("app/gates.yaml", format!("{POLICY}lookups: {lookups}"));
    let shop = rusqlite::Connection::open(home.path().join("app/shop.db")).unwrap();
    shop.execute("CREATE TABLE orders (id)", []).unwrap();
    let mut command =
        command_in(&home, "app", &["doctor", "--agent", "claude", "--store", "gates.yaml"]);
    Ran::of(&mut command, "")
        .exits(2)
        .prints("ok       lookup   local_file")
        .prints("ok       lookup   sound")
        .prints("problem  lookup   misspelt")
        .prints("problem  lookup   silent")
        .prints("problem  lookup   by_tool")
        .prints("problem  store    gates.yaml");
    let home = home.with("app/gates.yaml", "version: 1\ngaets: []");
    doctor(&home, "claude").exits(2).prints("problem  policy").prints("gaets");
}
