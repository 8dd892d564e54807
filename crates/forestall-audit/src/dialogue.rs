//! A recording's messages, given to each call and each finish as they stood at the time.

use forestall_core::policy::Gate;
use forestall_core::{Call, Message, Role, Timestamp};
use serde_json::Value as Json;

use crate::replay::{Replayer, UnreadableTime};
use forestall_traces::{Conversation, RecordedCall, Speaker};

pub(crate) struct Dialogue<'a> {
    replayer: &'a Replayer<'a>,
    conversation: &'a Conversation,
    /// One for each of the turns that have been passed.
    said: Vec<Message>,
    /// Whether any gate is concerned with them.
    is_read: bool,
    /// A recording with nothing from the user has left the conversation out.
    has_user: bool,
}

pub(crate) struct Dated {
    pub(crate) call: Call,
    /// Whether its time is the replayer's clock, for want of any other.
    pub(crate) undated: bool,
}

impl<'a> Dialogue<'a> {
    pub(crate) fn new(replayer: &'a Replayer<'a>, conversation: &'a Conversation) -> Self {
        let mut gates = replayer.policy.active_gates();
        Self {
            replayer,
            conversation,
            said: Vec::new(),
            is_read: gates.any(|gate| gate.is_finish || gate.reads_conversation()),
            has_user: conversation.turns.iter().any(|turn| turn.speaker == Speaker::User),
        }
    }

    /// Goes on through what was said before the call at `position`, up to the end of a turn.
    pub(crate) fn next_finish_before(
        &mut self,
        position: usize,
    ) -> Result<Option<Dated>, UnreadableTime> {
        let turns = self.conversation.turns.iter().enumerate().skip(self.said.len());
        for (index, turn) in turns.take_while(|(_, it)| self.is_read && it.calls_before <= position)
        {
            let role = if turn.speaker == Speaker::User { Role::User } else { Role::Assistant };
            let at = self.replayer.time_of(turn.at.as_ref())?;
            self.said.push(at.into_iter().fold(Message::new(role, &turn.text), Message::at));
            let finish = Call::finish(&turn.text, at.unwrap_or(self.replayer.clock));
            if self.conversation.ends_turn(index) && self.gates_for(&finish).next().is_some() {
                let finish = self.in_context(finish, turn.context.as_deref());
                return Ok(Some(self.dated(finish, at)));
            }
        }
        Ok(None)
    }

    pub(crate) fn call(&self, recorded: &RecordedCall) -> Result<Dated, UnreadableTime> {
        let at = self.replayer.time_of(recorded.at.as_ref())?;
        let time = at.unwrap_or(self.replayer.clock);
        let call = Call::new(&recorded.tool, recorded.args.clone(), time);
        Ok(self.dated(self.in_context(call, recorded.context.as_deref()), at))
    }

    /// Adds to what a coding agent's log shows the rest of what a hook would have given.
    fn in_context(&self, call: Call, logged: Option<&Json>) -> Call {
        let logged =
            logged.and_then(Json::as_object).filter(|_| self.gates_for(&call).next().is_some());
        let Some(mut context) = logged.cloned() else { return call };
        if let Some(Json::Array(protected)) = context.get_mut("protected") {
            let files = self.replayer.policy.files().into_iter().flat_map(std::path::absolute);
            protected.extend(files.map(|file| file.to_string_lossy().into()));
        }
        if call.is_finish() {
            let prompt = self.said.iter().rfind(|message| message.role == Role::User);
            let began = prompt.and_then(|prompt| Some(prompt.at?.to_string()));
            context.insert("turn_began".to_owned(), began.into());
        }
        call.with_context(context.into())
    }

    fn gates_for(&self, call: &Call) -> impl Iterator<Item = &'a Gate> + use<'a> {
        self.replayer.policy.gates_for(call)
    }

    fn dated(&self, mut call: Call, at: Option<Timestamp>) -> Dated {
        if self.is_read && self.has_user && self.gates_for(&call).any(Gate::reads_conversation) {
            call = call.with_conversation(self.said.iter().cloned());
        }
        Dated { call, undated: at.is_none() }
    }
}
