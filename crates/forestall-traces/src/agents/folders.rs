//! Where each agent keeps its own files, and how its log names the folders that the user has added.

use std::path::{Component, Path, PathBuf};

use serde_json::Value as Json;

/// The folders for temporary files that any machine may have.
pub const TEMPORARY: [&str; 4] = ["/tmp", "/var/tmp", "/private/tmp", "/private/var/tmp"];

/// An agent's files, where no setting has moved them.
#[derive(Clone, Copy, Debug)]
pub struct Files {
    /// The agent, as `context.agent` names it.
    pub agent: &'static str,
    /// Its own folder, in the home folder.
    pub folder: &'static str,
    /// The files in a project that can add or turn off a hook. Ours is installed in the first.
    pub in_project: &'static [&'static str],
    /// Likewise in its own folder.
    pub of_user: &'static [&'static str],
    /// Where in that folder it keeps plans, memory and the like, whatever the project and session.
    pub scratch: &'static [&'static str],
}

/// Claude Code's.
pub const CLAUDE: Files = Files {
    agent: "claude",
    folder: ".claude",
    in_project: &[".claude/settings.json", ".claude/settings.local.json"],
    of_user: &["settings.json"],
    scratch: &["plans", "agent-memory"],
};

/// Codex's.
pub const CODEX: Files = Files {
    agent: "codex",
    folder: ".codex",
    in_project: &[".codex/hooks.json", ".codex/config.toml"],
    of_user: &["hooks.json", "config.toml"],
    scratch: &["memories"],
};

/// Gemini's.
pub const GEMINI: Files = Files {
    agent: "gemini",
    folder: ".gemini",
    in_project: &[".gemini/settings.json"],
    of_user: &["settings.json", "trustedFolders.json"],
    scratch: &["tmp", "GEMINI.md"],
};

/// Copilot's.
pub const COPILOT: Files = Files {
    agent: "copilot",
    folder: ".copilot",
    in_project: &[
        ".github/hooks/forestall.json",
        ".github/copilot/settings.json",
        ".github/copilot/settings.local.json",
    ],
    of_user: &["hooks/forestall.json", "settings.json", "config.json"],
    scratch: &[],
};

/// Cursor's.
pub const CURSOR: Files = Files {
    agent: "cursor",
    folder: ".cursor",
    in_project: &[".cursor/hooks.json"],
    of_user: &["hooks.json"],
    scratch: &["plans", "projects"],
};

pub(crate) const ALL: [Files; 5] = [CLAUDE, CODEX, GEMINI, COPILOT, CURSOR];

/// In Copilot's own folder, it has a folder for each session's plan and log.
pub const COPILOT_SESSIONS: &str = "session-state";

impl Files {
    /// Its `scratch`, given its own folder.
    pub fn scratch_in(self, own: &Path) -> Vec<PathBuf> {
        self.scratch.iter().map(|name| own.join(name)).collect()
    }
}

/// Where in its own folder Claude Code keeps its memory of a project.
pub fn claude_memory(project: &Path) -> PathBuf {
    let name = project.to_string_lossy().replace(|it: char| !it.is_ascii_alphanumeric(), "-");
    Path::new("projects").join(name).join("memory")
}

/// The folders of `--add-dir` and `/add-dir`, if this line of Claude Code's log lists them.
pub fn added_in_claude(line: &Json) -> Option<Vec<PathBuf>> {
    Some(paths_in(line.pointer("/attachment/snapshot")?.get("additionalWorkingDirectories")))
}

/// Those of `--add-dir`, if this line of Codex's log lists them.
pub fn added_in_codex(line: &Json) -> Option<Vec<PathBuf>> {
    let event = line.get("payload")?;
    let settings = event.get("thread_settings").unwrap_or(event);
    Some(paths_in(Some(settings.get("runtime_workspace_roots")?)))
}

/// Whatever else the sandbox lets Codex write to, given the settings of a turn.
pub fn writable_in_codex(turn: &Json) -> Vec<PathBuf> {
    paths_in(turn.pointer("/sandbox_policy/writable_roots"))
}

/// The project and the added folders, if this is the first message in Gemini's log.
pub fn at_start_in_gemini(line: &Json) -> Option<Vec<PathBuf>> {
    let text = line.pointer("/content/0/text")?.as_str()?.strip_prefix("<session_context>")?;
    listed_under(text, "- **Workspace Directories:**")
}

/// The same, if this line follows a `/directory add`.
pub fn added_in_gemini(line: &Json) -> Option<Vec<PathBuf>> {
    Some(paths_in(Some(line.pointer("/$set/directories")?)))
}

/// The added folders, if this line of Copilot's log is the system prompt, which alone names them.
pub fn added_in_copilot(line: &Json) -> Option<Vec<PathBuf>> {
    line.get("type").filter(|kind| *kind == "system.message")?;
    let prompt = line.pointer("/data/content")?.as_str()?;
    let listed = listed_under(prompt, "* Additional directories available for file access:");
    Some(listed.unwrap_or_default())
}

/// The folders in the indented Markdown list that follows the line `heading` of a prompt.
fn listed_under(prompt: &str, heading: &str) -> Option<Vec<PathBuf>> {
    let mut lines = prompt.lines();
    lines.find(|line| *line == heading)?;
    let items = lines.map_while(|line| line.strip_prefix("  - "));
    Some(items.map(|folder| folder.trim_matches('`').into()).collect())
}

/// The texts in a list, as paths.
pub fn paths_in(list: Option<&Json>) -> Vec<PathBuf> {
    let items = list.and_then(Json::as_array).into_iter().flatten();
    items.filter_map(Json::as_str).map(PathBuf::from).collect()
}

/// `path` as seen from `folder`, with no `.` or `..`. The disk is not read.
pub fn resolve(folder: &Path, path: &Path) -> PathBuf {
    // Cursor writes a Windows folder as in a URL, `/c:/Users`, but its files as `c:\Users`.
    let text = path.to_str().unwrap_or_default();
    let text = text.strip_prefix('/').unwrap_or(text);
    if matches!(text.as_bytes(), [drive, b':', b'/' | b'\\', ..] if drive.is_ascii_alphabetic()) {
        return text.into();
    }
    let mut resolved = PathBuf::new();
    for component in folder.join(path).components() {
        if component == Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(component);
        }
    }
    resolved
}
