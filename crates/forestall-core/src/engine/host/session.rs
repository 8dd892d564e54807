//! What expressions see of the session: its history and its conversation.

use forestall_expr::{Failure, FailureKind, Outcome, Value, Workspace};

use super::DecisionHost;
use crate::call::REPLY;
use crate::conversation::{self, Message};
use crate::history::History;
use crate::mention::Sought;
use crate::policy::{CALLED, RETURNED, USER_SAID};
use crate::session::HistoryState;

pub(in crate::engine) const NO_CONVERSATION: &str = "the conversation is not known";

/// The steps that a gate may spend on each earlier call or message, on top of its limit.
const STEPS_PER_ITEM: usize = 250;
/// It gets another for this many bytes of them, which is four passes over their text.
const BYTES_PER_STEP: usize = 8;

impl<'a> DecisionHost<'a> {
    pub(in crate::engine) fn history(&mut self) -> Outcome<&'a History> {
        let session = self.question.session;
        match &session.history_state {
            HistoryState::Read => Ok(&session.history),
            HistoryState::ReadFor(gates) => {
                let gate = self.gate.map_or("", |gate| &gate.name);
                if gates.iter().any(|name| name == gate) {
                    return Ok(&session.history);
                }
                self.needs.history = Some(gate);
                Err(Failure::new(FailureKind::Pending, "the history is not read yet"))
            }
            HistoryState::Unknown(why) => Err(Failure::new(FailureKind::Unavailable, why)),
        }
    }

    // Out of line, so that reading any other variable is cheap.
    #[inline(never)]
    pub(super) fn history_value(&mut self, workspace: &mut Workspace<'a>) -> Outcome<Value<'a>> {
        let history = self.read_history(workspace)?;
        if let Some(value) = self.history {
            return Ok(value);
        }
        let arena = workspace.arena();
        Ok(*self.history.insert(history.value(self.needs.results(arena), arena)?))
    }

    pub(super) fn conversation_value(
        &mut self,
        workspace: &mut Workspace<'a>,
    ) -> Outcome<Value<'a>> {
        let messages = self.read_conversation(workspace)?;
        let value = || conversation::value(messages, workspace.arena());
        Ok(*self.conversation.get_or_insert_with(value))
    }

    pub(super) fn reply(&self) -> Outcome<Value<'a>> {
        let call = self.question.call;
        let reply = call.args.get(REPLY).filter(|_| call.is_finish);
        let no_reply = || Failure::new(FailureKind::Invalid, "only a finish gate has a `reply`");
        Value::from_json(reply.ok_or_else(no_reply)?)
    }

    /// `called`, `returned` and `user_said`.
    pub(super) fn ask_session(
        &mut self,
        id: usize,
        arguments: &[Value<'a>],
        workspace: &mut Workspace<'a>,
    ) -> Outcome<bool> {
        let results = self.needs.results(workspace.arena());
        match (id, arguments) {
            (CALLED, [tool, wanted @ ..]) => {
                self.read_history(workspace)?.called(tool.str()?, wanted, results, workspace)
            }
            (RETURNED, [value, tool @ ..]) => {
                let sought = Sought::new(*value)?;
                let tool = tool.first().map(|tool| tool.str()).transpose()?;
                self.read_history(workspace)?.returned(&sought, tool, results, workspace)
            }
            (USER_SAID, [value]) => {
                let sought = Sought::new(*value)?;
                conversation::user_said(self.read_conversation(workspace)?, &sought, workspace)
            }
            _ => Err(Failure::error("no such function")),
        }
    }

    /// The gate gets the steps to go over it, so that no session reaches a limit by its length.
    fn read_history(&mut self, workspace: &mut Workspace<'a>) -> Outcome<&'a History> {
        let history = self.history()?;
        let own = allowance(history.calls.len(), history.bytes);
        workspace.allow(own + self.conversation_allowance());
        Ok(history)
    }

    fn read_conversation(&mut self, workspace: &mut Workspace<'a>) -> Outcome<&'a [Message]> {
        let unknown = || Failure::new(FailureKind::Unavailable, NO_CONVERSATION);
        let messages = self.question.call.conversation.as_deref().ok_or_else(unknown)?;
        self.has_read_conversation = true;
        workspace.allow(self.conversation_allowance());
        Ok(messages)
    }

    fn conversation_allowance(&self) -> usize {
        let messages = self.question.call.conversation.as_deref().unwrap_or_default();
        allowance(messages.len(), messages.iter().map(|message| message.text.len()).sum())
    }
}

fn allowance(items: usize, bytes: usize) -> usize {
    items * STEPS_PER_ITEM + bytes / BYTES_PER_STEP
}
