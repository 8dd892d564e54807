//! What a call brings of the user: their messages, and their answer to a question.

use forestall_core::admission::Confirmation;
use forestall_core::conversation::WrittenMessage;
use forestall_core::{Call, Policy};
use forestall_runtime::Request;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyString;
use serde::Deserialize;

use crate::read_json;

#[derive(Deserialize)]
pub(crate) struct Dialogue {
    /// Makes the call an attempt to finish.
    reply: Option<String>,
    conversation: Option<Vec<WrittenMessage>>,
    /// Set where the user can be asked.
    key: Option<String>,
    answer: Option<bool>,
    #[serde(default)]
    only_to_prompt: bool,
}

fn invalid(why: impl ToString) -> PyErr {
    PyValueError::new_err(format!("in the conversation: {}", why.to_string()))
}

impl Dialogue {
    pub(crate) fn read(json: &Bound<'_, PyString>) -> PyResult<Self> {
        serde_json::from_value(read_json(json)?).map_err(invalid)
    }

    pub(crate) fn add_to(self, request: Request, policy: &Policy) -> PyResult<Request> {
        let mut call = request.call;
        if let Some(reply) = self.reply {
            call = Call::finish(&reply, call.at).with_context(call.context);
        }
        if let Some(written) = self.conversation {
            let messages: Result<Vec<_>, _> =
                written.into_iter().map(|it| it.read(policy)).collect();
            call = call.with_conversation(messages.map_err(invalid)?);
        }
        let confirmation = self.key.map(|key| Confirmation { key, answer: self.answer });
        Ok(Request { call, confirmation, only_to_prompt: self.only_to_prompt, ..request })
    }
}
