//! `hook --install` and `--uninstall`, and the entries that they write, run as an agent runs them.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value as Json, json};

use crate::harness::{Folder, Ran};
use crate::hook::{AGENTS, POLICY, before, denial};

pub(crate) const PROGRAM: &str = env!("CARGO_BIN_EXE_forestall");
const FILES: [&str; 5] = [
    ".claude/settings.json",
    ".codex/hooks.json",
    ".gemini/settings.json",
    ".github/hooks/forestall.json",
    ".cursor/hooks.json",
];

/// A home folder with a project in `app`.
pub(crate) fn home() -> Folder {
    Folder::new().with("app/gates.yaml", POLICY).with("app/src/a", "")
}

/// A command in a folder under the home folder, with the program alone on the `PATH`.
pub(crate) fn command_in(home: &Folder, folder: &str, arguments: &[&str]) -> Command {
    let mut command = home.command(arguments);
    command.current_dir(home.path().join(folder)).env("PATH", Path::new(PROGRAM).parent().unwrap());
    command
}

pub(crate) fn run(home: &Folder, arguments: &[&str]) -> Ran {
    Ran::of(&mut command_in(home, "app", arguments), "")
}

pub(crate) fn install(home: &Folder, agent: &str) -> Ran {
    run(home, &["hook", "gates.yaml", "--install", agent]).exits(0)
}

pub(crate) fn settings(home: &Folder, file: &str) -> Json {
    serde_json::from_slice(&fs::read(home.path().join(file)).unwrap()).unwrap()
}

fn write(agent: &str) -> Json {
    before(agent, "1", "write", &json!({"path": "a"}))
}

/// The last entry for the payload's event, in a shell in `folder`.
fn entry(home: &Folder, file: &str, folder: &str, payload: &Json) -> Command {
    let settings = settings(home, file);
    let entries = settings["hooks"][payload["hook_event_name"].as_str().unwrap()].as_array();
    let entry = entries.unwrap().last().unwrap();
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", entry.pointer("/hooks/0").unwrap_or(entry)["command"].as_str().unwrap()]);
    shell.current_dir(home.path().join(folder)).env_clear().env("HOME", home.path());
    shell.env("PATH", Path::new(PROGRAM).parent().unwrap());
    shell
}

#[test]
fn a_committed_entry_works_in_a_subfolder_of_another_clone() {
    for (agent, file) in AGENTS.into_iter().zip(FILES) {
        let policy = "-it's $HOME/gates.yaml";
        let home =
            home().with(&format!("app/{policy}"), POLICY).with(&format!("app/src/{policy}"), "");
        let arguments = ["hook", &format!("./{policy}"), "--install", agent, "--store", "own.db"];
        assert_eq!(run(&home, &arguments).exits(0).prints("Installed").stderr, "");
        run(&home, &arguments).exits(0).prints("already");
        fs::rename(home.path().join("app"), home.path().join("clone")).unwrap();

        let payload = write(agent);
        let mut hook = entry(&home, &format!("clone/{file}"), "clone/src", &payload);
        let expected = [denial(agent, "Read it first.")];
        assert_eq!(Ran::of(&mut hook, payload.to_string()).exits(0).json_lines(), expected);
        assert!(home.path().join("clone/own.db").exists());
        fs::remove_file(home.path().join("clone").join(policy)).unwrap();
        Ran::of(&mut hook, payload.to_string()).prints("Read it first.").complains("did not load");
    }
}

#[test]
fn a_missing_program_blocks_calls_unless_the_policy_allows_errors() {
    for (agent, file) in AGENTS.into_iter().zip(FILES) {
        // These two take the shell's own code for a denial.
        let lets_through = match agent {
            "gemini" => 1,
            "copilot" => 0,
            _ => 127,
        };
        for (on_error, code) in [("reject", 2), ("allow", lets_through)] {
            let home = home().with("app/gates.yaml", format!("{POLICY}on_error: {on_error}"));
            install(&home, agent);
            let mut hook = entry(&home, &format!("app/{file}"), "app", &write(agent));
            Ran::of(hook.env("PATH", "/nowhere"), "").exits(code).complains("forestall");
        }
    }
}

#[test]
fn the_users_entry_needs_neither_the_path_nor_a_project() {
    let home = home();
    run(&home, &["hook", "gates.yaml", "--install", "copilot", "--user"]).exits(0);
    let payload = write("copilot");
    let mut hook = entry(&home, ".copilot/hooks/forestall.json", ".", &payload);
    Ran::of(hook.env("PATH", "/nowhere"), payload.to_string()).prints("Read it first.");
    run(&home, &["hook", "gates.yaml", "--uninstall", "copilot", "--user"]).prints("Removed");
    assert!(!home.path().join(".copilot/hooks/forestall.json").exists());
}

#[test]
fn installing_warns_of_what_will_not_work() {
    let home = home().with("mine.yaml", POLICY);
    let mut command = command_in(&home, "app", &["hook", "../mine.yaml", "--install", "codex"]);
    Ran::of(command.env("PATH", "/nowhere"), "")
        .exits(0)
        .prints("until you trust it")
        .complains("mine.yaml` is outside the project")
        .complains("is not on the PATH");
}

#[test]
fn an_entry_with_absolute_paths_is_replaced_whoever_installed_it() {
    let fresh = home();
    install(&fresh, "claude");
    let home = home();
    for policy in [home.path().join("app/gates.yaml"), "/home/gone/shop/gates.yaml".into()] {
        let command = format!("/opt/bin/forestall hook {} --agent claude", policy.display());
        let group = json!({"matcher": "*", "hooks": [{"type": "command", "command": command}]});
        let old = json!({"hooks": {"PreToolUse": [group]}}).to_string();
        fs::create_dir_all(home.path().join("app/.claude")).unwrap();
        fs::write(home.path().join("app/.claude/settings.json"), old).unwrap();
        install(&home, "claude");
        let file = "app/.claude/settings.json";
        assert_eq!(settings(&home, file), settings(&fresh, file));
    }
}

#[test]
fn uninstalling_leaves_all_else_as_it_was() {
    for (agent, file) in AGENTS.into_iter().zip(FILES) {
        let file = &format!("app/{file}");
        let event = write(agent)["hook_event_name"].as_str().unwrap().to_owned();
        let theirs = json!({"theme": "dark", "hooks": {event: [{"command": "mine"}], "Other": []}});
        let home = home().with(file, format!("\u{feff}{theirs}\r\n")).with("app/more.yaml", POLICY);
        run(&home, &["hook", "more.yaml", "--install", agent]).exits(0);
        let with_other_policy = settings(&home, file);
        install(&home, agent);
        assert_ne!(settings(&home, file), with_other_policy);

        fs::remove_file(home.path().join("app/gates.yaml")).unwrap();
        for said in ["Removed the hook", "The hook is not in"] {
            run(&home, &["hook", "gates.yaml", "--uninstall", agent]).exits(0).prints(said);
            assert_eq!(settings(&home, file), with_other_policy);
        }
        run(&home, &["hook", "more.yaml", "--uninstall", agent]).exits(0);
        let left = settings(&home, file);
        assert_eq!([&left["theme"], &left["hooks"]], [&theirs["theme"], &theirs["hooks"]]);
    }
}

#[test]
fn settings_that_cannot_be_understood_are_left_alone() {
    for (text, why) in
        [("{ // mine\n}", "not valid JSON"), ("{\"hooks\": []}", "`hooks` is not an object")]
    {
        let file = "app/.claude/settings.json";
        let home = home().with(file, text);
        run(&home, &["hook", "gates.yaml", "--install", "claude"]).exits(1).complains(why);
        assert_eq!(fs::read_to_string(home.path().join(file)).unwrap(), text);
    }
}

#[test]
fn copilot_is_decided_once_whichever_entries_it_has_loaded() {
    let home = home();
    let project = home.path().join("app");
    let home = home.with(".copilot/config.json", json!({"trustedFolders": [project]}).to_string());
    let payload = write("copilot");
    let is_denied = |file: &str| {
        let mut hook = entry(&home, &format!("app/{file}"), "app", &payload);
        let ran = Ran::of(hook.env("COPILOT_PROJECT_DIR", &project), payload.to_string());
        ran.exits(0).stdout.contains("deny")
    };
    let [claudes, _, _, own, _] = FILES;
    install(&home, "claude");
    install(&home, "copilot");
    assert!(is_denied(claudes), "the session has not loaded its own entry");
    assert_eq!([own, claudes].map(is_denied), [true, false]);
    run(&home, &["hook", "gates.yaml", "--uninstall", "copilot"]).exits(0);
    assert!(is_denied(claudes));
}
