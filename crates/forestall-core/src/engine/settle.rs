//! From what the gates found to the verdict: what people have said, and the cap.

use super::{Circumstances, EvaluationError, Question, Ruling};
use crate::conversation::SEND_BACK_MARK;
use crate::decision::{Cause, Decision, GateError};
use crate::policy::Policy;
use crate::policy::file::Messages;
use crate::rejection_cap::Rejection;
use crate::verdict::Verdict;

const BARE_MESSAGE: &str = "The call was rejected.";
const BARE_SEND_BACK: &str = "You cannot finish yet.";
const DECLINED: &str = "The user did not confirm the call, so it was not carried out. \
                        Do not repeat it unless they ask you to.";

impl Policy {
    pub(super) fn settle(&self, Ruling { decision, trace }: &mut Ruling, question: &Question<'_>) {
        let Question { call, circumstances, .. } = question;
        let found = decision.verdict;
        // Once the user has been asked, their word counts even if no rule would ask any more.
        let mut overrule = |verdict, message: &str| {
            let asker = self.gates_for(call).find(|gate| gate.may_ask_user());
            let held_by = decision.gate.take().filter(|_| decision.verdict == Verdict::Hold);
            decision.gate = held_by.or_else(|| Some(asker?.name.clone()));
            decision.verdict = verdict;
            decision.message = Some(message.to_owned());
        };
        match (circumstances.confirmation, found) {
            (Some(it), Verdict::Allow | Verdict::Warn | Verdict::Hold)
                if it.answer == Some(false) =>
            {
                overrule(Verdict::Reject, DECLINED);
            }
            (Some(it), Verdict::Allow | Verdict::Warn)
                if circumstances.approvals.is_some_and(|state| state.awaits(it)) =>
            {
                overrule(Verdict::Hold, "Go ahead with the call?");
            }
            _ => {}
        }
        if decision.verdict == Verdict::Hold {
            // An operator is asked first, so that the user's yes is the last word.
            let is_for_user = circumstances.confirmation.is_some()
                && trace.asking_rules().iter().all(|rule| self.user_can_waive(rule));
            settle_hold(decision, circumstances, is_for_user);
        }
        if decision.verdict == Verdict::Reject {
            self.settle_rejection(decision, question);
        }
        if !decision.verdict.proceeds() {
            trace.shares.clear();
        }
    }

    /// Applies `messages: bare` and the cap.
    fn settle_rejection(&self, decision: &mut Decision, question: &Question<'_>) {
        let Question { call, session, circumstances, .. } = question;
        if self.settings.messages == Messages::Bare && circumstances.lapse.is_none() {
            let bare = if call.is_finish { BARE_SEND_BACK } else { BARE_MESSAGE };
            decision.message = Some(bare.to_owned());
        }
        if call.is_finish {
            decision.message = decision.message.take().map(|it| format!("{SEND_BACK_MARK} {it}"));
        }
        let cap = self.settings.max_rejections;
        let so_far = session.streak(&call.tool).against(call);
        if let Some(streak) = so_far.escalation(|| Rejection::of(decision), cap) {
            let message = decision.message.take().unwrap_or_default();
            let count = streak.count();
            decision.verdict = Verdict::Escalate;
            decision.message = Some(if call.is_finish {
                format!(
                    "{message} This is rejection {count} in a row, so the agent stops here. \
                     A person should check its work."
                )
            } else {
                format!(
                    "{message} This is rejection {count} in a row for `{}`. \
                     Stop retrying, and hand over to a person.",
                    call.tool
                )
            });
            decision.rejections = streak.into_rejections();
        }
    }
}

/// A hold becomes a rejection if an operator has refused the call, or if nobody can be asked.
fn settle_hold(decision: &mut Decision, circumstances: &Circumstances<'_>, is_for_user: bool) {
    let message = decision.message.get_or_insert_default();
    if let Some(note) = circumstances.approvals.and_then(|state| state.refusal.as_ref()) {
        decision.verdict = Verdict::Reject;
        let refused = format!(" Approval was not given, so do not repeat the call. {note}");
        message.push_str(refused.trim_end());
    } else if is_for_user && circumstances.store_failure.is_none() {
        decision.prompt = Some(message.trim().to_owned());
        message.push_str(" The call was not carried out: the user has yet to confirm it.");
    } else if let Some(why) = circumstances.cannot_ask {
        decision.verdict = Verdict::Reject;
        message.extend([" ", &EvaluationError::outside(why).objection()]);
        decision.errors.push(GateError {
            gate: decision.gate.clone().unwrap_or_default(),
            rule: None,
            cause: Cause::Outside,
            message: why.to_owned(),
        });
    } else {
        message.push_str(
            " The call was not carried out: approval by a person is pending. \
             Once it is given, repeat the call with the same arguments.",
        );
    }
}
