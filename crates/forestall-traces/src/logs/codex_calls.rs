//! Codex's calls and results, turned from the forms in its log into those that its hook is given.

use forestall_core::json::parse_result;
use serde_json::{Value as Json, json};

use super::line::{list_at, text_at};
use super::session::{CallId, Session};
use crate::agents::outcome::{Outcome, codex_has_failed, reports_failure};

pub(super) const SHELL: &str = "Bash";
pub(super) const PATCH: &str = "apply_patch";
const SHELL_TOOLS: [&str; 5] =
    ["exec_command", "shell_command", "shell", "local_shell", "container.exec"];
/// What the first line of an output says if the call never reached its tool.
const DENIALS: [&str; 5] = [
    " blocked by PreToolUse hook",
    "rejected by user",
    "patch rejected",
    "Rejected(\"",
    "failed to parse function arguments",
];

/// A call as the hook sees it.
pub(super) struct Made {
    pub(super) tool: String,
    pub(super) args: Json,
    /// Where it asks to run.
    pub(super) folder: Option<String>,
}

impl Made {
    /// From what the model wrote.
    pub(super) fn of_request(name: &str, args: Json) -> Self {
        let folder = text_at(&args, "/workdir").or(text_at(&args, "/working_directory"));
        let command = args.get("cmd").or(args.get("command")).or(args.get("input"));
        match command.unwrap_or(&args) {
            Json::Array(words) if words.first().is_some_and(|program| program == PATCH) => {
                Self::command(PATCH, words.last(), folder)
            }
            command if SHELL_TOOLS.contains(&name) => {
                Self::command(SHELL, Some(&command_line(command)), folder)
            }
            patch if name == PATCH => Self::command(PATCH, Some(patch), folder),
            _ => Self { tool: name.to_owned(), args, folder: None },
        }
    }

    /// From the item of a call that has ended, with how it did.
    pub(super) fn of_item(item: &Json) -> Option<(Self, Outcome)> {
        let field = |key| item.get(key).filter(|value| !value.is_null());
        let status = text_at(item, "/status");
        let (made, result, ok) = match text_at(item, "/type")? {
            "CommandExecution" if text_at(item, "/source") == Some("user_shell") => return None,
            "CommandExecution" => {
                let cwd = text_at(item, "/cwd").map(path_in_url);
                let command = command_line(field("command")?);
                let output = text_at(item, "/aggregated_output").unwrap_or_default();
                let ok = field("exit_code").and_then(is_zero) == Some(true);
                (Self::command(SHELL, Some(&command), cwd.as_deref()), json!(output), ok)
            }
            "FileChange" => {
                let patch = patch_of(field("changes")?);
                let output = ["/stdout", "/stderr"].map(|it| text_at(item, it).unwrap_or_default());
                (
                    Self::command(PATCH, Some(&patch), None),
                    json!(output.concat()),
                    status != Some("failed"),
                )
            }
            "McpToolCall" => {
                let tool =
                    format!("mcp__{}__{}", text_at(item, "/server")?, text_at(item, "/tool")?);
                let args = field("arguments").cloned().unwrap_or_else(|| json!({}));
                let result = field("result").or(item.pointer("/error/message")).cloned();
                let ok = status != Some("failed") && !result.as_ref().is_some_and(reports_failure);
                (
                    Self { tool: tool.replace('-', "_"), args, folder: None },
                    result.unwrap_or_default(),
                    ok,
                )
            }
            _ => return None,
        };
        let is_declined = status == Some("declined");
        Some((made, if is_declined { Outcome::Declined } else { Outcome::Ran { result, ok } }))
    }

    pub(super) fn begin(&self, session: &mut Session) -> CallId {
        session.call_in(self.folder.as_deref(), &self.tool, self.args.clone())
    }

    /// Whether a call to this tool leaves an item once it has ended.
    pub(super) fn has_item(tool: &str) -> bool {
        [SHELL, PATCH].contains(&tool) || SHELL_TOOLS.contains(&tool) || tool.starts_with("mcp__")
    }

    fn command(tool: &str, command: Option<&Json>, folder: Option<&str>) -> Self {
        Self {
            tool: tool.to_owned(),
            args: json!({"command": command}),
            folder: folder.map(str::to_owned),
        }
    }

    /// Whether `ended`, which is from an item, may be this call.
    pub(super) fn is_like(&self, ended: &Self) -> bool {
        if self.tool != PATCH || ended.tool != PATCH {
            return self.tool == ended.tool && self.args == ended.args;
        }
        // An item has the patch in another form, and with absolute paths.
        self.patched_names() == ended.patched_names()
    }

    fn patched_names(&self) -> Vec<&str> {
        let lines = text_at(&self.args, "/command").unwrap_or_default().lines();
        let paths =
            lines.filter_map(|line| Some(line.strip_prefix("*** ")?.split_once(" File: ")?.1));
        let mut names: Vec<_> =
            paths.filter_map(|path| path.trim().rsplit(['/', '\\']).next()).collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    /// False if `error` names another command. Only some versions name it.
    pub(super) fn may_be_named_in(&self, error: &str) -> bool {
        let command = text_at(&self.args, "/command").unwrap_or_default();
        error.split_once(". Command: ").is_none_or(|(_, named)| named.starts_with(command))
    }
}

pub(super) fn is_denial(output: &str) -> bool {
    let first = output.lines().next().unwrap_or_default();
    // A command's own output, which is on that line in JSON, may quote a denial.
    !parse_result(output).get("output").is_some_and(Json::is_string)
        && DENIALS.iter().any(|denial| first.contains(denial))
}

/// How a call ended, by what the model was shown.
pub(super) fn outcome_in(tool: &str, text: &str) -> Outcome {
    let json = parse_result(text);
    if text.starts_with("aborted") || text.ends_with("\naborted by user") {
        return Outcome::Unknown;
    }
    let (header, output) = match text.split_once("\nOutput:\n") {
        Some((header, output)) if header.contains("Wall time:") => (header, output),
        _ => ("", text),
    };
    if ![SHELL, PATCH].contains(&tool) {
        let result = parse_result(output);
        return Outcome::Ran { ok: !reports_failure(&result), result };
    }
    let ok = json.get("exit_code").or(json.pointer("/metadata/exit_code")).and_then(is_zero);
    match (ok, text_at(&json, "/output")) {
        (Some(ok), Some(output)) => Outcome::Ran { result: output.into(), ok },
        _ if !header.is_empty() => {
            Outcome::Ran { result: output.into(), ok: !codex_has_failed(header) }
        }
        _ if tool == PATCH => Outcome::Ran { result: text.into(), ok: !text.starts_with(PATCH) },
        // With no exit code, nothing shows whether the command ran to its end.
        _ => Outcome::Unknown,
    }
}

/// A program that has passed the log on may have written `0` as `0.0` or `"0"`.
fn is_zero(code: &Json) -> Option<bool> {
    Some(code.as_f64().or_else(|| code.as_str()?.parse().ok())? == 0.0)
}

/// Older tools and items give a program with its arguments, most often a shell with a script.
fn command_line(command: &Json) -> Json {
    let words: Vec<_> = list_at(command, "").iter().filter_map(Json::as_str).collect();
    match words.as_slice() {
        [] => command.clone(),
        [_, .., "-lc" | "-c" | "-Command", script] if is_shell(&words) => (*script).into(),
        _ => shlex::try_join(words.iter().copied()).unwrap_or_else(|_| words.join(" ")).into(),
    }
}

fn is_shell(words: &[&str]) -> bool {
    let program = words.first().map_or("", |program| program.trim_end_matches(".exe"));
    program.ends_with("sh") || program.ends_with("powershell")
}

fn path_in_url(url: &str) -> String {
    let Some(path) = url.strip_prefix("file://") else { return url.to_owned() };
    percent_encoding::percent_decode_str(path).decode_utf8_lossy().into_owned()
}

/// A patch that makes these changes.
fn patch_of(changes: &Json) -> Json {
    let mut lines = vec!["*** Begin Patch".to_owned()];
    for (path, change) in changes.as_object().into_iter().flatten() {
        let text = |pointer| text_at(change, pointer).unwrap_or_default().lines();
        match text_at(change, "/type") {
            Some("add") => {
                lines.push(format!("*** Add File: {path}"));
                lines.extend(text("/content").map(|line| format!("+{line}")));
            }
            Some("delete") => lines.push(format!("*** Delete File: {path}")),
            _ => {
                lines.push(format!("*** Update File: {path}"));
                lines.extend(text("/move_path").map(|path| format!("*** Move to: {path}")));
                let diff =
                    text("/unified_diff").map(|it| if it.starts_with("@@") { "@@" } else { it });
                lines.extend(diff.map(str::to_owned));
            }
        }
    }
    lines.push("*** End Patch".to_owned());
    lines.join("\n").into()
}
