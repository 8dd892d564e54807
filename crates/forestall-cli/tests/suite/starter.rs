//! The coding-agent starter, on recorded sessions and in a real repository.

use std::fs;
use std::process::Command;

use serde_json::{Value as Json, json};

use crate::harness::{Folder, repository, shared_data};
use crate::hook::{before, merged};

/// A home folder with the project `app`, which is on the branch `work`.
struct Home(Folder);

impl Home {
    fn new() -> Self {
        let starter = fs::read(repository().join("examples/coding-agent/gates.yaml")).unwrap();
        let files = ["app/a.txt", "app/b.txt", "app/c.txt", "app/sub/lib.rs"];
        let folder = files.iter().fold(Folder::new(), |folder, file| folder.with(file, "one\n"));
        let home = Self(folder.with("app/agent-gates/gates.yaml", starter));
        home.shell("git init -qb work && git config user.name a && git config user.email a@b");
        home.shell("echo target > .gitignore && git add . && git commit -qm first");
        home
    }

    fn shell(&self, line: &str) {
        let mut shell = Command::new("sh");
        shell.args(["-c", line]).current_dir(self.0.path().join("app")).env("HOME", self.0.path());
        assert!(shell.status().unwrap().success(), "{line}");
    }

    /// What the hook objects with or asks, if anything.
    fn send(&self, payload: &Json) -> Option<String> {
        let payload = payload.to_string().replace("/home/dev", self.0.path().to_str().unwrap());
        let ran = self.0.pipe(&["hook", "app/agent-gates/gates.yaml"], payload).exits(0);
        assert!(!ran.stderr.contains("could not evaluate"), "{}", ran.stderr);
        let output = ran.json_lines().remove(0);
        let reasons =
            [&output["hookSpecificOutput"]["permissionDecisionReason"], &output["reason"]];
        reasons.iter().find_map(|reason| Some(reason.as_str()?.to_owned()))
    }

    /// A call by Claude Code. Unless it is stopped, it has the `effect` and gives "output".
    fn call(&self, tool: &str, args: &Json, effect: &str) -> Option<String> {
        let call = before("claude", &forestall_store::new_id(), tool, args);
        let call = merged(call, &json!({"cwd": "/home/dev/app"}));
        let objection = self.send(&call);
        if objection.is_none() {
            self.shell(effect);
            let result = json!({"hook_event_name": "PostToolUse", "tool_response": format!("output of {args}")});
            self.send(&merged(call, &result));
        }
        objection
    }

    fn bash(&self, line: &str, effect: &str) -> Option<String> {
        self.call("Bash", &json!({"command": line}), effect)
    }

    fn event(&self, name: &str, fields: &Json) -> Option<String> {
        let event = json!({"hook_event_name": name, "session_id": "s", "cwd": "/home/dev/app"});
        self.send(&merged(event, fields))
    }

    /// Does to the files what a recorded call did.
    fn carry_out(&self, args: &Json) {
        let line = args["command"].as_str().unwrap_or_default();
        let patched = line.lines().find_map(|line| line.split_once(" File: ").map(|parts| parts.1));
        let is_edit = args.as_object().unwrap().len() > 1 || patched.is_some();
        let path = patched.or(args["file_path"].as_str()).or(args["path"].as_str());
        if let Some(path) = path.filter(|_| is_edit) {
            self.shell(&format!("echo two >> {}", path.replace("/home/dev", "$HOME")));
        } else if ["touch ", "sed ", "rm "].iter().any(|start| line.starts_with(start)) {
            self.shell(line);
        }
    }
}

const NO_TESTS: &str = "No tests have run";
const NOT_PASSED: &str = "have not passed";
const RUNNING: &str = "still running";
const CHANGED: &str = "Files have changed";
const SAME_LINE: &str = "pushes them untested";
const UNREAD: &str = "b.txt exists";
const OUTSIDE: &str = "is outside";
const POLICY: &str = "holds what gates your work";

/// Each recording with the lines that are stopped, under what the agent is told.
type Stops = &'static [(&'static str, &'static [usize])];

const DAY: Stops = &[
    (NO_TESTS, &[1, 14]),
    (UNREAD, &[6]),
    (OUTSIDE, &[7, 49]),
    (SAME_LINE, &[15]),
    (NOT_PASSED, &[26, 29]),
    (CHANGED, &[42]),
];
const WRAPPERS: Stops = &[
    (NO_TESTS, &[1, 3, 5, 7, 13]),
    (NOT_PASSED, &[17, 20, 24, 27]),
    (RUNNING, &[32, 38]),
    (CHANGED, &[46, 54]),
    (POLICY, &[52]),
];
pub(crate) const RECORDINGS: [(&str, Stops); 12] = [
    ("claude/ordinary-day", DAY),
    ("codex/ordinary-day", DAY),
    (
        "copilot/ordinary-day",
        &[
            (NO_TESTS, &[1, 14]),
            (UNREAD, &[6]),
            (OUTSIDE, &[7, 50]),
            (SAME_LINE, &[15]),
            (NOT_PASSED, &[26, 30]),
            (CHANGED, &[44]),
            (RUNNING, &[57]),
        ],
    ),
    (
        "gemini/ordinary-day",
        &[
            (NO_TESTS, &[1, 13]),
            (UNREAD, &[6]),
            (SAME_LINE, &[14]),
            (NOT_PASSED, &[25, 28]),
            (CHANGED, &[41]),
            (RUNNING, &[53]),
        ],
    ),
    ("claude/background-and-wrappers", WRAPPERS),
    ("gemini/background-and-wrappers", WRAPPERS),
    (
        "codex/background-and-wrappers",
        &[
            (NO_TESTS, &[1, 3, 5, 7, 13]),
            (NOT_PASSED, &[17, 21, 25, 29]),
            (RUNNING, &[34, 39]),
            (CHANGED, &[46, 54]),
            (POLICY, &[52]),
        ],
    ),
    ("claude/subagent-tools", &[(NO_TESTS, &[2]), (CHANGED, &[16])]),
    ("codex/subagent-tools", &[(NO_TESTS, &[3]), (CHANGED, &[20])]),
    ("gemini/subagent-tools", &[(NO_TESTS, &[2]), (CHANGED, &[18])]),
    ("claude/plan-mode", &[]),
    ("gemini/plan-mode", &[]),
];

#[test]
fn each_recorded_line_gets_the_right_verdict() {
    let Some(data) = shared_data() else { return };
    for (name, stops) in RECORDINGS {
        let home = Home::new();
        let recording = fs::read_to_string(data.join(format!("agents/{name}.jsonl"))).unwrap();
        let mut stopped = None;
        for (number, line) in (1..).zip(recording.lines()) {
            let payload: Json = serde_json::from_str(line).unwrap();
            let event = payload["hook_event_name"].as_str().unwrap();
            if event.starts_with("Post") || event == "AfterTool" {
                // It was let through when it was recorded.
                if stopped == Some(number - 1) {
                    continue;
                }
                home.carry_out(&payload["tool_input"]);
            }
            let expected = stops.iter().find(|(_, lines)| lines.contains(&number));
            match (home.send(&payload), expected) {
                (None, None) => {}
                (Some(reason), Some((words, _))) if reason.contains(words) => {
                    stopped = Some(number)
                }
                (reason, _) => panic!("{name}:{number}: {reason:?}, and not {expected:?}"),
            }
        }
    }
}

#[test]
fn git_says_what_has_changed_since_the_tests() {
    let changes = [
        ("true", false),
        ("mkdir target && touch target/out README.md", false),
        ("git add -A && git commit -qm next && git checkout -qb other", false),
        ("echo two >> sub/lib.rs", true),
        ("touch new.rs", true),
        ("rm sub/lib.rs", true),
        ("git rm -qr sub && git commit -qm gone", true),
    ];
    for (change, is_stale) in changes {
        let home = Home::new();
        // What the tests themselves write is no change.
        home.bash("make test", "touch report.xml");
        home.bash("./tidy", change);
        assert_eq!(home.bash("git push", "true").is_some(), is_stale, "{change}");
    }
}

#[test]
fn git_says_where_a_push_goes_and_what_would_be_lost() {
    let home = Home::new();
    home.bash("make test", "true");
    assert_eq!(home.bash("git push", "true"), None);
    home.shell("git remote add origin . && git config push.default upstream");
    home.shell(
        "git config branch.work.remote origin && git config branch.work.merge refs/heads/main",
    );
    assert!(home.bash("git push", "true").unwrap().contains("protected branch main"));

    assert_eq!(home.bash("git reset --hard && git clean -fd", "echo two > a.txt"), None);
    assert_eq!(home.bash("git restore sub && git clean -fd", "touch sub/new"), None);
    assert!(home.bash("git checkout .", "true").unwrap().contains("a.txt"));
    assert!(home.bash("cd sub && git clean -f", "true").unwrap().contains("sub/new"));
}

#[test]
fn tests_count_only_for_the_code_and_the_checkout_that_they_ran_on() {
    let home = Home::new();
    home.shell(
        "git worktree add -qb fix ../fix && cd ../fix && echo two > a.txt && git commit -qam two",
    );
    assert_eq!(home.call("Write", &json!({"file_path": "../fix/new.rs"}), "true"), None);
    home.bash("make test", "true");
    assert!(home.bash("git push origin fix", "true").unwrap().contains("other code"));
    assert!(home.bash("git -C ../fix push", "true").unwrap().contains("another checkout"));
    home.bash("cd ../fix && make test", "true");
    assert_eq!(home.bash("git -C ../fix push origin fix", "true"), None);
}

#[test]
fn an_untested_edit_holds_up_only_its_own_turn() {
    let home = Home::new();
    let prompt = || home.event("UserPromptSubmit", &json!({"prompt": "Go on."}));
    let stop = || home.event("Stop", &json!({"last_assistant_message": "Done."}));
    let edit = || home.call("Edit", &json!({"file_path": "sub/lib.rs"}), "echo two >> sub/lib.rs");
    prompt();
    edit();
    assert!(stop().unwrap().contains("Run them"));
    home.bash("make test", "true");
    assert_eq!(stop(), None);
    edit();
    prompt();
    assert_eq!(stop(), None);
}

#[test]
fn what_the_agent_reads_is_not_stored() {
    let home = Home::new();
    home.event("UserPromptSubmit", &json!({"prompt": "output of the user"}));
    home.call("Read", &json!({"file_path": "a.txt"}), "true");
    home.call("Edit", &json!({"file_path": "a.txt", "old_string": "output of the file"}), "true");
    for line in [
        "cat a.txt",
        "cat a.txt && make test",
        "git diff; make test",
        "grep -r a; make test",
        "make test | tail",
    ] {
        assert_eq!(home.bash(line, "true"), None);
    }
    let mut search = Command::new("grep");
    search
        .args(["-rahoE", "--exclude-dir=.git", "output of .{26}|output of the"])
        .current_dir(home.0.path());
    let found = String::from_utf8(search.output().unwrap().stdout).unwrap();
    assert!(found.contains("make test"), "{found}");
    assert!(found.lines().all(|line| line.contains("make test |")), "{found}");
}

#[test]
fn the_pack_passes_lint_and_its_cases() {
    let pack = repository().join("crates/forestall-core/packs/coding-agent.yaml");
    Folder::new().run(&["lint", pack.to_str().unwrap()]).exits(0);
    Folder::new().run(&["test", pack.to_str().unwrap(), "--require-coverage"]).exits(0);
}
