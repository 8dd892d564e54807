//! Gemini's log: a line for each message, written again whenever it changes. Older versions keep
//! one JSON document with the same messages.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};

use super::context::home_in;
use super::line::{LineError, arguments, is_set, list_at, text_at, text_of, unknown};
use super::session::{CallId, Session};
use super::subagents::logs_under;
use super::{Agent, Reader};
use crate::agents::folders::{GEMINI, added_in_gemini, at_start_in_gemini, resolve};
use crate::agents::outcome::{GEMINI_SHELL, Outcome, of_gemini};

/// How an error begins if the call never reached its tool.
const DENIALS: [&str; 7] = [
    "Tool execution blocked",
    "Tool execution denied",
    "Agent execution stopped by hook",
    "[Operation Cancelled] Reason: User denied",
    "[Operation Cancelled] Reason: User did not allow",
    "Path not in workspace",
    "params must have",
];
/// How a message in the user's place begins if it is no prompt.
const NOTES: [&str; 3] = ["<session_context>", "<hook_context>", "<state_snapshot>"];
/// A call to one of these runs by itself. Others in a row are all judged before any runs.
const EDIT_TOOLS: [&str; 2] = ["replace", "write_file"];

pub(super) const AGENT: Agent = Agent {
    files: GEMINI,
    recognises: |line| line.get("sessionId").is_some() && line.get("projectHash").is_some(),
    reader: |path| Box::new(Gemini { project: path.and_then(project_beside), ..Gemini::default() }),
};

#[derive(Default)]
struct Gemini {
    id: String,
    is_subagent: bool,
    project: Option<PathBuf>,
    project_hash: String,
    /// The last version of each message, and each change of folders, as they first came.
    records: Vec<Json>,
    by_id: HashMap<String, usize>,
}

impl Reader for Gemini {
    fn read(&mut self, line: &Json, session: &mut Session) -> Result<(), LineError> {
        if let Some(hash) = text_at(line, "/projectHash") {
            hash.clone_into(&mut self.project_hash);
            let id = text_at(line, "/sessionId").unwrap_or_default();
            if !self.id.is_empty() && self.id != id {
                return Err(LineError::SecondSession);
            }
            id.clone_into(&mut self.id);
            self.is_subagent = text_at(line, "/kind") == Some("subagent");
        }
        let has = |key| line.get(key).is_some();
        if has("projectHash") || has("$set") {
            let fields = line.get("$set").unwrap_or(line);
            if let Some(folders) = fields.get("directories") {
                self.records.push(json!({"$set": {"directories": folders}}));
            }
            list_at(fields, "/messages").iter().try_for_each(|it| self.keep(it, session))
        } else if has("$rewindTo") || has("$patch") {
            // They change what the model will be shown, and not what has happened.
            Ok(())
        } else {
            self.keep(line, session)
        }
    }

    fn finish(&mut self, session: &mut Session) {
        session.name(Some(&self.id));
        session.is_subagent |= self.is_subagent;
        if session.place.project.is_none() {
            let listed = self.records.iter().find_map(at_start_in_gemini).unwrap_or_default();
            let known = listed.into_iter().next().or(self.project.take());
            let known = known.or_else(|| self.project_by_hash());
            session.place.is_project_inferred = known.is_none();
            session.place.project = known.or_else(|| self.folder_of_work());
        }
        for record in std::mem::take(&mut self.records) {
            read_record(&record, session);
        }
    }

    fn subagents(&self, path: &Path) -> Vec<PathBuf> {
        let chats = path.ancestors().find(|folder| folder.ends_with("chats"));
        let is_name = !self.id.is_empty() && !self.id.contains(['/', '\\', '.']);
        chats.filter(|_| is_name).map(|it| logs_under(&it.join(&self.id))).unwrap_or_default()
    }
}

impl Gemini {
    fn keep(&mut self, message: &Json, session: &mut Session) -> Result<(), LineError> {
        match text_at(message, "/type").unwrap_or_default() {
            // The call itself has its result too.
            "user" if message.pointer("/content/0/functionResponse").is_some() => return Ok(()),
            "user" | "gemini" => {}
            "info" | "warning" | "error" => return Ok(()),
            kind => return unknown(kind, message, session),
        }
        if list_at(message, "/toolCalls").iter().any(|call| text_at(call, "/name").is_none()) {
            return Err(LineError::UnnamedCall);
        }
        let next = self.records.len();
        let id = text_at(message, "/id");
        let index = id.map_or(next, |id| *self.by_id.entry(id.to_owned()).or_insert(next));
        match self.records.get_mut(index) {
            // A summary of the history may give a message again, without its calls.
            Some(kept)
                if list_at(kept, "/toolCalls").len() > list_at(message, "/toolCalls").len() => {}
            Some(kept) => kept.clone_from(message),
            None => self.records.push(message.clone()),
        }
        Ok(())
    }

    /// The files that its tools have read or written, which Gemini keeps within the workspace.
    fn files(&self) -> impl Iterator<Item = PathBuf> {
        let calls = self.records.iter().flat_map(|message| list_at(message, "/toolCalls"));
        let done = calls.filter(|call| text_at(call, "/status") == Some("success"));
        let paths = done.filter_map(|call| {
            let keys = ["/resultDisplay/filePath", "/args/file_path", "/args/absolute_path"];
            keys.into_iter().filter_map(|key| text_at(call, key)).find(|it| it.starts_with('/'))
        });
        let paths = paths.map(|path| resolve(Path::new("/"), Path::new(path)));
        paths.filter(|path| home_in(path, GEMINI).is_none())
    }

    fn project_by_hash(&self) -> Option<PathBuf> {
        let is_project = |folder: &&Path| {
            let hash = Sha256::digest(folder.as_os_str().as_encoded_bytes());
            let digits = hash.iter().flat_map(|byte| [byte >> 4, byte & 15]).map(u32::from);
            digits.map(Some).eq(self.project_hash.chars().map(|digit| digit.to_digit(16)))
        };
        self.files().find_map(|file| Some(file.ancestors().find(is_project)?.to_owned()))
    }

    /// The deepest folder that holds all those files.
    fn folder_of_work(&self) -> Option<PathBuf> {
        let folders = self.files().filter_map(|file| Some(file.parent()?.to_owned()));
        folders.reduce(|common, folder| {
            common.ancestors().find(|it| folder.starts_with(it)).unwrap_or(&common).to_owned()
        })
    }
}

fn read_record(record: &Json, session: &mut Session) {
    session.note_time(record);
    if let Some(folders) = at_start_in_gemini(record).or_else(|| added_in_gemini(record)) {
        session.place.added = folders;
    }
    let text = text_of(record.get("content"));
    match text_at(record, "/type") {
        Some("user") if NOTES.iter().any(|start| text.starts_with(start)) => {
            let label = "The project's temporary directory is: ";
            let own = text.lines().find_map(|line| line.strip_prefix(label));
            let home = own.and_then(|folder| home_in(Path::new(folder), GEMINI));
            session.place.home = home.or(session.place.home.take());
            session.stop();
        }
        Some("user") => session.prompt(&text),
        // Only a message that was put into the history afterwards is a list of parts.
        _ if record.get("content").is_some_and(Json::is_string) => session.say(&text),
        _ => {}
    }
    let mut running = Vec::new();
    for call in list_at(record, "/toolCalls") {
        let tool = text_at(call, "/name").unwrap_or_default();
        let is_alone = EDIT_TOOLS.contains(&tool) || is_set(call, "/args/wait_for_previous");
        if is_alone {
            read_results(&mut running, session);
        }
        let folder = text_at(call, "/args/dir_path").filter(|_| tool == GEMINI_SHELL);
        running.push((session.call_in(folder, tool, arguments(call.get("args"))), call));
        if is_alone {
            read_results(&mut running, session);
        }
    }
    read_results(&mut running, session);
}

fn read_results(running: &mut Vec<(CallId, &Json)>, session: &mut Session) {
    for (id, call) in running.drain(..) {
        let response = call.pointer("/result/0/functionResponse/response").unwrap_or(&Json::Null);
        match text_at(response, "/error") {
            Some(error) if DENIALS.iter().any(|it| error.starts_with(it)) => {
                session.deny(id, error)
            }
            _ => session.end_late(id, outcome(call, response)),
        }
    }
}

/// Puts the result in the shape that a hook is given.
fn outcome(call: &Json, response: &Json) -> Outcome {
    let output = response.get("output").or(response.get("error")).or(call.get("result"));
    let mut result = json!({"llmContent": output, "returnDisplay": call.get("resultDisplay")});
    match (text_at(call, "/status"), result.as_object_mut()) {
        (Some("success"), _) => {}
        (Some("error"), Some(fields)) => {
            fields.insert("error".to_owned(), json!({"message": response.get("error")}));
        }
        _ => return Outcome::Unknown,
    }
    let tool = text_at(call, "/name").unwrap_or_default();
    let is_mcp = text_at(call, "/displayName").is_some_and(|it| it.ends_with(" MCP Server)"));
    of_gemini(tool, result, is_mcp || tool.starts_with("mcp_"))
}

/// Gemini notes the project beside its folder of logs.
fn project_beside(log: &Path) -> Option<PathBuf> {
    let chats = log.ancestors().find(|folder| folder.ends_with("chats"))?;
    let file = Some(chats.with_file_name(".project_root")).filter(|file| file.is_file())?;
    Some(fs::read_to_string(file).ok()?.trim().into())
}

/// How the name of its parent's log ends, if `path` is in a folder of subagents.
pub(super) fn parent(path: &Path) -> Option<String> {
    let folder = path.parent().filter(|it| it.parent().is_some_and(|it| it.ends_with("chats")))?;
    path.extension().filter(|extension| *extension == "jsonl")?;
    Some(folder.file_name()?.to_str()?.get(..8)?.to_owned())
}
