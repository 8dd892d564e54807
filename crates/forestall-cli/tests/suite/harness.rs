//! Running the binary, and finding the files that tests read.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use forestall_core::Policy;
use forestall_core::record::ToolResult;
use forestall_runtime::{Gatekeeper, LoadedPolicy, Request};
use serde_json::Value as Json;
use tempfile::TempDir;

pub(crate) fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

/// The public test data, or `None` with a note that the test is skipped.
pub(crate) fn shared_data() -> Option<PathBuf> {
    let data = repository().join("../shared/data");
    if data.is_dir() {
        return Some(data);
    }
    assert!(std::env::var("CI").as_deref() != Ok("true"), "{} is missing", data.display());
    eprintln!("skipped: {} is missing", data.display());
    None
}

/// A finished run of the binary.
#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) code: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Ran {
    pub(crate) fn of(command: &mut Command, input: impl AsRef<[u8]>) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref());
        let output = std::thread::scope(|scope| {
            // The command may exit before it has read everything.
            scope.spawn(move || stdin.write_all(input));
            child.wait_with_output().unwrap()
        });
        Self {
            code: output.status.code().expect("the command was killed by a signal"),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    pub(crate) fn json_lines(&self) -> Vec<Json> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub(crate) fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "no `{text}` in:\n{}", self.stdout);
        self
    }

    #[track_caller]
    pub(crate) fn complains(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no `{text}` in:\n{}", self.stderr);
        self
    }
}

/// A temporary folder to run in. It is also the home folder, so nothing touches the user's own.
pub(crate) struct Folder(TempDir);

impl Folder {
    pub(crate) fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub(crate) fn path(&self) -> &Path {
        self.0.path()
    }

    pub(crate) fn with(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        let path = self.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
        self
    }

    pub(crate) fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_forestall"));
        command.args(arguments).current_dir(self.path()).env("HOME", self.path()).env("CI", "true");
        for name in ["FORESTALL_STORE", "XDG_STATE_HOME", "CLICOLOR_FORCE"] {
            command.env_remove(name);
        }
        // A coding agent may be running the tests, and its variables name the user's own folders.
        for (name, _) in std::env::vars_os() {
            let agents = ["CLAUDE_", "CODEX_", "COPILOT_", "CURSOR_", "GEMINI_"];
            if agents.iter().any(|agent| name.to_string_lossy().starts_with(agent)) {
                command.env_remove(name);
            }
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub(crate) fn run(&self, arguments: &[&str]) -> Ran {
        self.pipe(arguments, "")
    }

    pub(crate) fn pipe(&self, arguments: &[&str], input: impl AsRef<[u8]>) -> Ran {
        Ran::of(&mut self.command(arguments), input)
    }
}

/// Admits a call as a live interface would. One that goes ahead succeeds.
pub(crate) fn admit(keeper: &Gatekeeper, policy: Policy, request: &Request) {
    let policy = &Arc::new(LoadedPolicy::new(policy));
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        if let Some(open) = keeper.admit_call(policy, request, &()).await.unwrap().open {
            open.finish(ToolResult::new("refunded".into(), true)).await.unwrap();
        }
    });
}
