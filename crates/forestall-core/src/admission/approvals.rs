//! What people have said of a held call, and what its ruling asks of them or spends.

use std::time::Duration;

use crate::engine::RuleId;
use crate::policy::fingerprint;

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
    /// What the user has been asked, and has not answered.
    pub prompts: Vec<Prompt>,
}

/// A host's word that it can ask the user about a call, or what they said.
#[derive(Clone, Debug)]
pub struct Confirmation {
    /// Ties the answer to its question. Whoever knows it can answer, so the model must not.
    pub key: String,
    pub answer: Option<bool>,
}

#[derive(Clone, Debug)]
pub struct Prompt {
    /// The decision that held the call.
    pub decision: i64,
    /// A hash of its [`Confirmation::key`].
    pub key: String,
    pub rules: Vec<RuleId>,
}

impl Confirmation {
    pub(super) fn hashed_key(&self) -> String {
        fingerprint(&self.key)
    }
}

impl ApprovalState {
    /// Whether the user has been asked under this key, and the host has yet to say what they said.
    pub(crate) fn awaits(&self, confirmation: &Confirmation) -> bool {
        let key = confirmation.hashed_key();
        confirmation.answer.is_none() && self.prompts.iter().any(|prompt| prompt.key == key)
    }

    /// A yes waives the rules that the user was asked about, and no others.
    pub(super) fn accept(&mut self, confirmation: &Confirmation) {
        let key = confirmation.hashed_key();
        let is_accepted = confirmation.answer == Some(true);
        for prompt in self.prompts.iter().filter(|prompt| is_accepted && prompt.key == key) {
            self.approvals.push(prompt.decision);
            self.approved.extend(prompt.rules.iter().cloned());
        }
    }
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
    /// Asks the user, unless a question is open under this key.
    Prompt {
        subject: String,
        key: String,
        rules: Vec<RuleId>,
        term: Duration,
    },
    /// The user's answer has not let the call through, and cannot be given again.
    Close {
        subject: String,
        key: String,
    },
}
