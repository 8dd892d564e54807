//! Giving each of Codex's calls its result.
//!
//! In code mode the model writes scripts that make the calls. An item does not say whose it is, so it
//! goes to the oldest open call that is like it. One that is like none was computed by a script.

use std::collections::HashMap;

use forestall_core::json::parse_result;
use forestall_core::tool_definitions::name_in_namespace;
use serde_json::{Value as Json, json};

use super::codex_calls::{Made, PATCH, SHELL, is_denial, outcome_in};
use super::codex_script::written_calls;
use super::line::{LineError, arguments, list_at, text_at, text_of};
use super::session::{CallId, Session};
use crate::agents::outcome::{Outcome, codex_running_id};

/// With this tool the agent waits for a command that is still running. It reaches no hook.
const POLL: &str = "write_stdin";
/// What a call is counted as if the log does not show its arguments.
const COMPUTED: &str = "call computed by a script";

#[derive(Default)]
pub(super) struct Pairing {
    /// Older logs have no items.
    pub(super) has_items: bool,
    /// By `call_id`, until their output comes.
    requests: HashMap<String, Request>,
    /// The `call_id` of each script that is still running, by its cell.
    cells: HashMap<String, String>,
    open: Vec<Open>,
}

enum Request {
    Call,
    /// With how many calls it has.
    Script(usize),
    /// For the script in a cell.
    Wait(String),
    /// For the command with this id.
    Poll(String),
}

/// A call with no result yet.
struct Open {
    id: CallId,
    made: Made,
    /// The `call_id` of the call itself, or of its script.
    request: String,
    /// Whether its script has a call before it that only an item will show.
    follows_computed: bool,
    /// Set if the agent has moved on while the command runs.
    running: Option<Running>,
}

/// The hook is told how such a command ended only if the agent asks.
#[derive(Default)]
struct Running {
    id: String,
    is_polled: bool,
    outcome: Option<Outcome>,
}

impl Pairing {
    /// Reads a call or a script that the model has written.
    pub(super) fn request(
        &mut self,
        id: &str,
        item: &Json,
        session: &mut Session,
    ) -> Result<(), LineError> {
        let request = self.read_request(id, item, session)?;
        self.requests.insert(id.to_owned(), request);
        Ok(())
    }

    pub(super) fn end_item(
        &mut self,
        id: &str,
        made: Made,
        outcome: Outcome,
        session: &mut Session,
    ) {
        let own = self.open.iter().position(|it| it.request == id && it.made.tool == made.tool);
        let like = |is_running| {
            self.open
                .iter()
                .position(|it| it.made.is_like(&made) && it.running.is_some() == is_running)
        };
        // In an older log the end of an MCP call may follow its output.
        let is_answered =
            !self.requests.contains_key(id) && !session.is_new(Some(&format!("call {id}")));
        // A hook may have rewritten the only call of a script.
        let is_alone =
            |open: &Open| matches!(self.requests.get(&open.request), Some(Request::Script(1)));
        let only = || self.open.iter().position(|it| it.made.tool == made.tool && is_alone(it));
        let index = match own.or_else(|| like(false)).or_else(|| like(true)).or_else(only) {
            Some(index) => index,
            None if is_answered => return,
            None => self.open_computed(id, made, session),
        };
        match self.open.get_mut(index).and_then(|open| open.running.as_mut()) {
            Some(running) if !running.is_polled => running.outcome = Some(outcome),
            _ => end(&self.open.remove(index), outcome, session),
        }
    }

    fn read_request(
        &mut self,
        id: &str,
        item: &Json,
        session: &mut Session,
    ) -> Result<Request, LineError> {
        session.break_off();
        let local_shell = item.get("action").map(|_| "local_shell");
        let name = text_at(item, "/name").or(local_shell).ok_or(LineError::UnnamedCall)?;
        let name = name_in_namespace(text_at(item, "/namespace"), name);
        let free_form = item.get("input").or(item.get("action")).cloned();
        let args = free_form.unwrap_or_else(|| arguments(item.get("arguments")));
        Ok(match (name.as_str(), &args) {
            ("exec", Json::String(script)) => {
                Request::Script(self.read_script(id, script, session))
            }
            ("wait", _) if let Some(cell) = text_at(&args, "/cell_id") => {
                Request::Wait(cell.to_owned())
            }
            (POLL, _) => Request::Poll(self.poll(Some(&args), session)),
            _ => {
                self.open(id, Made::of_request(&name, args), session);
                Request::Call
            }
        })
    }

    fn read_script(&mut self, id: &str, script: &str, session: &mut Session) -> usize {
        let calls = written_calls(script);
        let count = calls.len();
        let mut follows_computed = false;
        for (name, args) in calls {
            match args {
                args if name == POLL => drop(self.poll(args.as_ref(), session)),
                Some(args) => {
                    let made = Made::of_request(name, args);
                    let (request, id) = (id.to_owned(), made.begin(session));
                    self.open.push(Open { id, made, request, follows_computed, running: None });
                }
                None if self.has_items && Made::has_item(name) => follows_computed = true,
                None => session.skip(COMPUTED),
            }
        }
        count
    }

    /// Gives its place among the open calls.
    fn open(&mut self, request: &str, made: Made, session: &mut Session) -> usize {
        let id = made.begin(session);
        self.open.push(Open {
            id,
            made,
            request: request.to_owned(),
            follows_computed: false,
            running: None,
        });
        self.open.len() - 1
    }

    /// Like [`open`](Self::open), but ahead of the calls that its script has yet to make.
    fn open_computed(&mut self, request: &str, made: Made, session: &mut Session) -> usize {
        let index = self.open(request, made, session);
        for later in self.open.iter_mut().filter(|it| it.follows_computed && it.running.is_none()) {
            session.withdraw(later.id);
            later.id = later.made.begin(session);
        }
        index
    }

    /// Gives the id of the command. Where a script computes that, it may be any.
    fn poll(&mut self, args: Option<&Json>, session: &mut Session) -> String {
        let id = args.and_then(|args| args.get("session_id")).map(Json::to_string);
        self.open.retain_mut(|open| {
            let running = open.running.as_mut();
            let Some(running) = running.filter(|it| id.as_ref().is_none_or(|id| *id == it.id))
            else {
                return true;
            };
            running.is_polled = true;
            running.outcome.take().map(|outcome| end(open, outcome, session)).is_none()
        });
        id.unwrap_or_default()
    }

    pub(super) fn read_output(&mut self, id: &str, output: &Json, session: &mut Session) {
        let text = text_of(Some(output.get("content").unwrap_or(output)));
        match self.requests.remove(id) {
            Some(Request::Call) => {
                for open in self.take_open(id) {
                    self.settle(open, &text, session);
                }
            }
            Some(Request::Poll(command)) if codex_running_id(&text).is_none() => {
                let is_its =
                    |open: &mut Open| open.running.as_ref().is_some_and(|it| it.id == command);
                for open in self.open.extract_if(.., is_its) {
                    end(&open, outcome_in(SHELL, &text), session);
                }
            }
            Some(Request::Script(count)) => self.end_script(id, count, output, session),
            Some(Request::Wait(cell)) => {
                if let Some(script) = self.cells.remove(&cell) {
                    self.end_script(&script, 0, output, session);
                }
            }
            Some(Request::Poll(_)) | None => {}
        }
    }

    /// The calls of a request for which no item has come.
    fn take_open(&mut self, request: &str) -> Vec<Open> {
        self.open.extract_if(.., |it| it.request == request && it.running.is_none()).collect()
    }

    /// Ends a call with what the model was shown of it.
    fn settle(&mut self, open: Open, text: &str, session: &mut Session) {
        let running = || Some(parse_result(text).get("session_id")?.to_string());
        let running = codex_running_id(text).map(str::to_owned).or_else(running);
        if is_denial(text) {
            session.deny(open.id, text);
        } else if let Some(id) = running.filter(|_| open.made.tool == SHELL) {
            self.open.push(Open { running: Some(Running { id, ..Running::default() }), ..open });
        } else {
            end(&open, outcome_in(&open.made.tool, text), session);
        }
    }

    /// A script's output is whatever it chose to print, after a header.
    fn end_script(&mut self, id: &str, count: usize, output: &Json, session: &mut Session) {
        let whole = text_of(Some(output));
        let header = whole.lines().next().unwrap_or_default();
        if let Some(cell) = header.strip_prefix("Script running with cell ID ") {
            self.cells.insert(cell.trim().to_owned(), id.to_owned());
            return;
        }
        let printed: Vec<_> =
            list_at(output, "").iter().skip(1).filter_map(|it| text_at(it, "/text")).collect();
        let mut error = whole.split_once("Script error:\n").map(|(_, error)| error);
        let is_cut_short = header != "Script completed";
        let mut denials: Vec<_> =
            printed.iter().filter(|it| !it.starts_with("Script error:") && is_denial(it)).collect();
        // A command that has ended has an item too, where the log has those.
        let keys: &[_] =
            if self.has_items { &["session_id"] } else { &["session_id", "exit_code"] };
        let mut results = printed.iter().filter(|text| {
            let result = parse_result(text);
            keys.iter().any(|key| result.get(key).is_some())
        });
        let is_only = count == 1 && printed.len() == 1;
        let mut has_failed = false;
        for open in self.take_open(id) {
            let named = denials.iter().position(|denial| open.made.may_be_named_in(denial));
            if open.made.tool == SHELL
                && let Some(text) = results.next()
            {
                self.settle(open, text, session);
            } else if let Some(error) = error.take_if(|error| open.made.may_be_named_in(error)) {
                has_failed = true;
                if is_denial(error) {
                    session.deny(open.id, error);
                } else {
                    session.end(open.id, Outcome::Ran { result: json!(error), ok: false });
                }
            } else if let Some(index) = named {
                session.deny(open.id, denials.remove(index));
            } else if has_failed {
                session.withdraw(open.id);
            } else if is_only && !(self.has_items && Made::has_item(&open.made.tool)) {
                self.settle(open, &printed.concat(), session);
            } else if count == 1 && open.made.tool == SHELL {
                // It has printed too little to show that the command is still running.
                self.open.push(Open { running: Some(Running::default()), ..open });
            } else if self.has_items && Made::has_item(&open.made.tool) {
                // The script has not taken that branch.
                session.withdraw(open.id);
            } else if !is_cut_short && open.made.tool == PATCH {
                end(&open, Outcome::Ran { result: json!({}), ok: true }, session);
            }
        }
        if self.has_items && (error.is_some_and(is_denial) || !denials.is_empty()) {
            session.skip(COMPUTED);
        }
    }
}

fn end(open: &Open, outcome: Outcome, session: &mut Session) {
    if open.running.is_some() {
        session.end_late(open.id, outcome);
    } else {
        session.end(open.id, outcome);
    }
    // Codex does not report failures, so its hook goes by the policy's `error_pattern` too.
    if let Some(result) = session.get(open.id).and_then(|call| call.result.as_mut()) {
        result.failed = result.failed.filter(|&failed| failed);
    }
}
