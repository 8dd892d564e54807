//! The session logs of coding agents, read as their hook would have seen the session.
//!
//! Each agent's reader turns lines into the calls and messages of a `session`. This module knows a
//! log by its first line, and feeds the reader that log and then those of its subagents.

mod claude;
mod codex;
mod codex_calls;
mod codex_pairing;
mod codex_script;
mod context;
mod copilot;
mod gemini;
mod line;
mod session;
mod subagents;

use std::io::Read;
use std::path::{Path, PathBuf};

use serde_json::Value as Json;
use serde_json::value::RawValue;

use self::line::LineError;
use self::session::Session;
pub use self::subagents::read_with_parents;
use crate::agents::folders::Files;
use crate::conversation::Conversation;
use crate::input::Input;
use crate::lines::{Chunk, Lines, LoggedLine};
use crate::transcript::Mistake;

/// Every log's first line has one of these, which spares any other large document a parse.
const MARKS: [&str; 4] =
    ["\"sessionId\"", "\"session_meta\"", "\"leafUuid\"", "\"file-history-snapshot\""];
const AGENTS: [Agent; 4] = [claude::AGENT, codex::AGENT, gemini::AGENT, copilot::AGENT];

#[derive(Clone, Copy)]
pub(crate) struct Agent {
    files: Files,
    /// Whether a log of this agent may begin with this line.
    recognises: fn(&Json) -> bool,
    /// A reader for one log, which may look at the files beside it.
    reader: fn(Option<&Path>) -> Box<dyn Reader>,
}

trait Reader {
    fn read(&mut self, line: &Json, session: &mut Session) -> Result<(), LineError>;

    /// After the last line.
    fn finish(&mut self, _: &mut Session) {}

    /// The logs of the subagents that were started in the one at `path`.
    fn subagents(&self, _path: &Path) -> Vec<PathBuf> {
        Vec::new()
    }
}

impl Agent {
    /// The agent whose log begins with `first`.
    pub(crate) fn of(first: &Chunk) -> Option<Self> {
        MARKS.iter().find(|&mark| first.text.contains(mark))?;
        let line = *lines_in(first).ok()?.first()?;
        let line = serde_json::from_str(line).ok()?;
        AGENTS.into_iter().find(|agent| (agent.recognises)(&line))
    }

    /// The session in the log that goes on in `lines`. With no `path`, its subagents are not found.
    pub(crate) fn read(
        self,
        first: Chunk,
        lines: &mut Lines<impl Read>,
        name: &str,
        path: Option<&Path>,
    ) -> Result<Conversation, Mistake> {
        let path = path.and_then(|path| std::path::absolute(path).ok());
        let mut session = Session::new(self.files);
        session.place.home_of_log = path.as_ref().and_then(|it| context::home_in(it, self.files));
        let mut unread = self.read_log(Some(first), lines, path.as_deref(), &mut session)?;
        let place = session.place.clone();
        let mut read = Vec::from_iter(path);
        while let Some(path) = unread.pop() {
            if !read.contains(&path) {
                session.begin_subagent();
                session.place.clone_from(&place);
                unread.extend(self.read_subagent(&path, &mut session)?);
                read.push(path);
            }
        }
        Ok(session.finish(name))
    }

    fn read_subagent(self, path: &Path, session: &mut Session) -> Result<Vec<PathBuf>, Mistake> {
        let mistake = |message| Mistake { line: 1, message };
        let text = Input::File(path).open().map_err(|why| mistake(why.to_string()))?;
        let read = self.read_log(None, &mut Lines::new(text), Some(path), session);
        read.map_err(|Mistake { line, message }| {
            mistake(format!("in a subagent's log, {}:{line}: {message}", path.display()))
        })
    }

    /// Gives the logs of its subagents.
    fn read_log(
        self,
        first: Option<Chunk>,
        lines: &mut Lines<impl Read>,
        path: Option<&Path>,
        session: &mut Session,
    ) -> Result<Vec<PathBuf>, Mistake> {
        let mut reader = (self.reader)(path);
        let mut first = first.map(LoggedLine::Whole);
        while let Some(next) =
            first.take().map_or_else(|| lines.next_logged(), |it| Ok(Some(it)))?
        {
            let LoggedLine::Whole(chunk) = next else {
                session.skip("cut off line");
                break;
            };
            for line in lines_in(&chunk)? {
                let json = chunk.parse_strictly(line)?;
                reader.read(&json, session).map_err(|why| chunk.mistake(line, why))?;
            }
        }
        reader.finish(session);
        Ok(path.map(|path| reader.subagents(path)).unwrap_or_default())
    }
}

/// A log may have been made into one list, as by `jq --slurp`.
fn lines_in(chunk: &Chunk) -> Result<Vec<&str>, Mistake> {
    if !chunk.text.trim_start().starts_with('[') {
        return Ok(vec![&chunk.text]);
    }
    let lines: Vec<&RawValue> = chunk.parse(&chunk.text)?;
    Ok(lines.into_iter().map(RawValue::get).collect())
}
