//! Everything besides the policy that a ruling is a function of.

use super::{EvaluationError, LockError, RuleId};
use crate::admission::{ApprovalState, Confirmation};
use crate::call::Call;
use crate::facts::KnownFacts;
use crate::policy::Gate;
use crate::session::Session;
use crate::verdict::Mode;

#[derive(Debug)]
pub(crate) struct Question<'a> {
    pub(crate) call: &'a Call,
    pub(crate) session: &'a Session,
    pub(crate) facts: KnownFacts<'a>,
    pub(crate) options: Options,
    pub(crate) circumstances: Circumstances<'a>,
}

#[derive(Clone, Copy, Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "each is a switch of its own")]
pub struct Options {
    /// Runs the gates after a rejection too. The decision stays the same.
    pub every_gate: bool,
    /// Fills in the trace's gates.
    pub trace: bool,
    /// Adds the facts, and the parts of each rule that does not hold.
    pub explain: bool,
    /// Enforces each gate that is in a trial, whatever the session.
    pub enforce_trials: bool,
    pub setting: Setting,
}

/// Where a call is decided.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Setting {
    /// With the policy and the facts alone.
    #[default]
    Offline,
    /// Beside the tools, so a person can be asked for approval, and the host for a schema, as the
    /// fact `tool.schema`.
    Live,
    /// In a recording, where a rule that lacks a fact is not judged.
    Recording,
}

/// What admission has found out that no rule reads.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Circumstances<'a> {
    pub(crate) approvals: Option<&'a ApprovalState>,
    /// Why nobody can be asked, which makes a hold a rejection.
    pub(crate) cannot_ask: Option<&'a str>,
    /// Set where the host can ask the user.
    pub(crate) confirmation: Option<&'a Confirmation>,
    pub(crate) cannot_count: Option<&'a str>,
    pub(crate) lock_errors: &'a [LockError],
    /// A lock that ran out with no outcome, which blocks the call whatever `on_error` says.
    pub(crate) lapse: Option<&'a LockError>,
    /// Why the store cannot be used. Each gate reports it, but by default only those object that
    /// need the store.
    pub(crate) store_failure: Option<&'a str>,
    pub(crate) unreadable: Option<&'a EvaluationError>,
}

impl Question<'_> {
    pub(super) fn mode_of(&self, gate: &Gate) -> Mode {
        match gate.enforce_percent {
            Some(_) if self.options.enforce_trials => Mode::Enforce,
            _ => gate.mode_in(self.session.id()),
        }
    }
}

impl Circumstances<'_> {
    /// The rules that a person has waived for this call.
    pub(super) fn approved(&self) -> &[RuleId] {
        self.approvals.map_or(&[], |state| &state.approved)
    }

    pub(super) fn waives(&self, gate: &Gate, rule: usize) -> bool {
        let mut approved = self.approved().iter();
        approved.any(|id| id.gate == gate.name && id.version == gate.version && id.rule == rule)
    }
}
