//! What a ruling changes in the store. Nothing here holds a redacted value.

use jiff::Timestamp;
use serde_json::Value as Json;

use super::{ApprovalChange, LeaseChange};
use crate::conversation::Message;
use crate::record::Entry;
use crate::redaction::SecretDigests;
use crate::rejection_cap::Streak;
use crate::totals::Share;

/// These are committed together or not at all, and only if the session is as the ruling saw it.
#[derive(Clone, Debug)]
pub struct Changes {
    pub at: Timestamp,
    /// The decision, for the log.
    pub entry: Entry,
    /// The rejections in a row of the entry's tool or agent, with this one counted.
    pub streak: Streak,
    /// The call that goes ahead.
    pub call: Option<NewCall>,
    /// What that call adds to totals.
    pub shares: Vec<Share>,
    /// The messages that the entry names.
    pub messages: Vec<Message>,
    pub leases: Option<LeaseChange>,
    pub approvals: Option<ApprovalChange>,
}

/// A call that enters the history as pending.
#[derive(Clone, Debug)]
pub struct NewCall {
    pub tool: String,
    pub args: Json,
    pub at: Timestamp,
    /// What to take out of its result, if it has redacted values.
    pub secrets: Option<SecretDigests>,
    /// Otherwise only whether it succeeded is kept.
    pub keeps_result: bool,
}
