//! Calls that cannot be judged, because their recording left out arguments or results.

use forestall_core::engine::EvaluationError;
use forestall_core::policy::Gate;
use forestall_core::{Call, Policy};
use forestall_expr::shorten;
use forestall_traces::{RecordedCall, Unrecorded};

/// What a conversation's history lacks so far.
#[derive(Default)]
pub(crate) struct Gaps {
    first: Option<String>,
}

impl Gaps {
    /// Why the agent's next call cannot be judged, if it cannot.
    pub(crate) fn meet(
        &mut self,
        policy: &Policy,
        recorded: &RecordedCall,
        call: &Call,
    ) -> Option<EvaluationError> {
        let earlier = self.in_history(policy, call);
        let lacking = match recorded.unrecorded {
            Some(Unrecorded::Arguments) => "arguments",
            Some(Unrecorded::Result) => "result",
            None => return earlier,
        };
        let tool = shorten(&recorded.tool, 120);
        self.first.get_or_insert_with(|| {
            format!("the recording lacks the {lacking} of an earlier call of `{tool}`")
        });
        let own = EvaluationError::unrecorded("the recording lacks the call's arguments");
        (recorded.unrecorded == Some(Unrecorded::Arguments)).then_some(own).or(earlier)
    }

    /// A gate that reads the history would take a call with a gap for one that was never made.
    pub(crate) fn in_history(&self, policy: &Policy, call: &Call) -> Option<EvaluationError> {
        let gap = self.first.as_deref()?;
        policy.gates_for(call).any(Gate::reads_history).then(|| EvaluationError::unrecorded(gap))
    }
}
