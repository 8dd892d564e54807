//! What people have said of a held call, and what its ruling asks of them or spends.

use std::time::Duration;

use crate::engine::RuleId;

/// The answers so far about one call in one session.
#[derive(Clone, Debug, Default)]
pub struct ApprovalState {
    /// The rules that are waived.
    pub approved: Vec<RuleId>,
    /// The requests that waive them, each by the decision that made it.
    pub approvals: Vec<i64>,
    /// The rules that a person has yet to answer for.
    pub asked: Vec<RuleId>,
    /// A refusal's note, which may be empty.
    pub refusal: Option<String>,
}

#[derive(Clone, Debug)]
pub enum ApprovalChange {
    /// Of two calls that race for an approval, only the first is committed.
    Spend(Vec<i64>),
    Ask {
        subject: String,
        rules: Vec<RuleId>,
        term: Duration,
    },
}
