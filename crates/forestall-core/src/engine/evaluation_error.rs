//! A rule that could not be evaluated, and what the agent is told if that blocks its call.

use std::fmt::Display;

use forestall_expr::shorten;
use jiff::Timestamp;

use crate::decision::Cause;
use crate::verdict::Fallback;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EvaluationError {
    pub cause: Cause,
    /// For the operator. It may quote facts and constants.
    pub message: String,
    /// For the agent: what went wrong, and what to do about it.
    pub(super) advice: String,
    /// Whether `on_limit` applies, in place of `on_error`.
    pub(super) is_limit: bool,
    /// Whether a fact or the context was not to be had, as it may not be in a recording.
    pub(super) lacks_input: bool,
    /// The name of the argument that the rule failed on, if it is `null`.
    pub(super) null_argument: Option<String>,
}

impl EvaluationError {
    pub(super) fn new(cause: Cause, message: String, advice: String) -> Self {
        Self { cause, message, advice, is_limit: false, lacks_input: false, null_argument: None }
    }

    /// Something that the gate needs has failed. The agent is told the `message` too.
    pub fn outside(message: impl Into<String>) -> Self {
        let message = message.into();
        Self::unavailable(message.clone(), &message)
    }

    /// Likewise, where the `message` may hold what the agent must not see, such as an address.
    pub fn unavailable(message: String, told: &str) -> Self {
        let advice =
            format!("{told}. It may be tried again. If it keeps failing, hand over to a person.");
        Self::new(Cause::Outside, message, advice)
    }

    /// The store cannot be used.
    pub fn of_store(message: &str) -> Self {
        Self::unavailable(message.to_owned(), "the store failed")
    }

    /// The lock of an earlier call of `tool` ran out with no outcome.
    pub(crate) fn lapsed(tool: &str, at: Timestamp) -> Self {
        let message = format!(
            "an earlier call of `{}` on the same record, at {at:.0}, gave no result and may have run",
            shorten(tool, 120)
        );
        let advice = format!(
            "The call was not carried out: {message}. Check what happened before you try again."
        );
        Self::new(Cause::Outside, message, advice)
    }

    /// The gate has a bug.
    pub(super) fn of_gate(message: String) -> Self {
        let advice = format!("{message}. Check its arguments, or hand over to a person.");
        Self::new(Cause::Gate, message, advice)
    }

    /// The call passes a limit.
    pub fn too_large(message: impl Into<String>) -> Self {
        let message = message.into();
        let advice =
            format!("{message}. Send a smaller or simpler call, or hand over to a person.");
        Self::new(Cause::Call, message, advice).as_limit()
    }

    /// Parsers could read the arguments in different ways. A model can bring that about, so it
    /// counts as a limit, which not even `on_error: allow` excuses.
    pub fn ambiguous_arguments(why: impl Display) -> Self {
        Self::too_large(format!("the arguments cannot be read: {why}"))
    }

    /// A recording lacks what the gates would have read, so they cannot judge the call.
    pub fn unrecorded(message: &str) -> Self {
        Self::outside(message).lacking_input()
    }

    #[must_use]
    pub fn as_limit(self) -> Self {
        Self { is_limit: true, ..self }
    }

    pub(super) fn lacking_input(self) -> Self {
        Self { lacks_input: true, ..self }
    }

    /// Whether the call is blocked for it, under these settings.
    pub fn blocks(&self, on_error: Option<Fallback>, on_limit: Fallback) -> bool {
        match on_error {
            _ if self.is_limit => on_limit == Fallback::Reject,
            Some(fallback) => fallback == Fallback::Reject,
            None => self.cause != Cause::Gate,
        }
    }

    pub(super) fn objection_to_finish(&self) -> String {
        format!("Your work could not be checked: {}", self.advice)
    }

    /// What the agent reads in place of a result.
    pub fn objection(&self) -> String {
        format!("The call was not carried out, because it could not be checked: {}", self.advice)
    }
}
