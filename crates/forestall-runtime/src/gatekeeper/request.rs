//! What the gatekeeper is asked, and what it answers.

use std::time::Duration;

use forestall_core::admission::Confirmation;
use forestall_core::engine::{EvaluationError, Trace};
use forestall_core::facts::FactTable;
use forestall_core::{Call, Decision, StatusDecision};
use forestall_store::{new_id, scoped_id, session_key};
use tokio_util::sync::CancellationToken;

use super::OpenCall;

/// The session of a call, or the run of a status.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SessionId {
    Known(String),
    /// It cannot be told, so reading history is an evaluation error with this advice.
    Unknown(String),
}

impl SessionId {
    pub fn known(id: &str) -> Self {
        Self::Known(session_key(id))
    }

    pub fn or_unknown(id: Option<&str>, advice: &str) -> Self {
        id.map_or_else(|| Self::Unknown(advice.to_owned()), Self::known)
    }

    pub fn id(&self) -> Option<&str> {
        match self {
            Self::Known(id) => Some(id),
            Self::Unknown(_) => None,
        }
    }
}

/// What every request has, whether it is about a call or a status.
#[derive(Debug)]
pub struct Ticket {
    pub session: SessionId,
    /// Names the call or the status in the store.
    pub call_id: String,
    /// Whether the client chose that id, and so may have sent it before.
    pub may_repeat: bool,
    /// An id that the hooks of all policies give this call, so that none waits for another's lock.
    pub twin: Option<String>,
    /// Cuts short the waits for locks and lookups, and never a write to the store.
    pub cancellation: CancellationToken,
}

impl Ticket {
    /// `call_id` is one that the client chose, made unique in the store.
    pub fn new(session: SessionId, call_id: Option<String>) -> Self {
        Self {
            session,
            may_repeat: call_id.is_some(),
            call_id: call_id.unwrap_or_else(new_id),
            twin: None,
            cancellation: CancellationToken::new(),
        }
    }

    /// `id` is one that the client chose, and that is unique in the run.
    pub fn of_status(run: Option<&str>, id: Option<&str>) -> Self {
        let run = SessionId::or_unknown(run.filter(|run| !run.is_empty()), "the status has no run");
        let call_id = id.map(|id| scoped_id(run.id(), &format!("status {id}")));
        Self::new(run, call_id)
    }
}

/// A call that wants to go ahead.
#[derive(Debug)]
pub struct Request {
    pub call: Call,
    pub ticket: Ticket,
    /// Facts that the caller supplies, which come before every other source.
    pub facts: FactTable,
    /// Why the call could not be read, if so. Each gate then fails for that reason alone.
    pub unreadable: Option<EvaluationError>,
    /// Set where the host can ask the user.
    pub confirmation: Option<Confirmation>,
    /// For a host that must know beforehand whether to ask the user. Unless it must, nothing is
    /// committed and the request counts as cancelled.
    pub only_to_prompt: bool,
}

impl Request {
    pub fn new(call: Call, session: SessionId) -> Self {
        Self {
            call,
            ticket: Ticket::new(session, None),
            facts: FactTable::new(),
            unreadable: None,
            confirmation: None,
            only_to_prompt: false,
        }
    }
}

#[derive(Debug)]
pub struct Admitted {
    pub decision: Decision,
    pub trace: Trace,
    /// The decision's id in the log. `None` if no gate looked at the call, or if the store failed.
    pub id: Option<i64>,
    /// Whether this is the stored decision on an earlier request with the same call id.
    pub is_repeat: bool,
    /// Each live lookup that was made, with the time that it took.
    pub lookup_times: Vec<(String, Duration)>,
    /// The call, if it goes ahead. That of a repeat is the first request's to end.
    pub open: Option<OpenCall>,
}

#[derive(Debug)]
pub struct AdmittedStatus {
    pub decision: StatusDecision,
    /// The decision's id in the log.
    pub id: Option<i64>,
    pub is_repeat: bool,
    /// Why the decision was neither logged nor counted.
    pub store_failure: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NotAdmitted {
    #[error("the request was cancelled")]
    Cancelled,
    #[error("the id belongs to another call or status")]
    IdReused,
}
