//! A stored decision, written as a case.

use std::fmt::{self, Display, Write};

use forestall_core::record::ToolEntry;
use forestall_core::redaction::REDACTED;
use forestall_core::{Decision, Message, Session, Timestamp, Verdict};
use serde_json::{Value as Json, json};

use super::expectation::Expectation;
use super::trial;

use crate::starter::quoting::is_unprintable;

/// Displayed, this is a cases file whose one case can also be added to another's `cases`.
#[derive(Clone, Copy, Debug)]
pub struct StoredCase<'d> {
    pub name: &'d str,
    pub at: Timestamp,
    pub session: Option<&'d str>,
    /// The session as the decision saw it.
    pub seen: &'d Session,
    /// The messages that it read, if those were kept.
    pub conversation: Option<&'d [Message]>,
    pub entry: &'d ToolEntry,
    /// The gates whose objections were wrong. If there are any, it expects only that they pass.
    pub wrong_gates: &'d [String],
}

impl Display for StoredCase<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ToolEntry { tool, args, context, revision, decision, trace, .. } = self.entry;
        let mut keys = vec![("now", json!(self.at))];
        keys.extend(self.session.map(|id| ("session", json!(id))));
        keys.extend([
            ("context", context.clone()),
            ("facts", json!(trace.facts)),
            ("history", self.history()),
        ]);
        keys.extend(revision.is_none().then(|| ("history_error", json!("history is not known"))));
        keys.extend(earlier_rejections(decision).map(|count| ("rejections", json!(count))));
        keys.extend(self.conversation.map(|messages| ("conversation", json!(messages))));
        keys.push(if self.entry.is_finish {
            ("finish", args.clone())
        } else {
            ("call", json!({"tool": tool, "args": args}))
        });
        keys.push(("expect", json!(self.expectation())));

        writeln!(out, "cases:\n  - name: {}", Flow(&json!(self.name)))?;
        if keys.iter().any(|(_, value)| value.to_string().contains(REDACTED)) {
            writeln!(
                out,
                "    # If a rule reads a {REDACTED} value, put a stand-in in its place."
            )?;
        }
        keys.iter().try_for_each(|(key, value)| match value {
            // A conversation that is empty differs from one that is not known.
            Json::Array(items) if items.is_empty() && *key != "conversation" => Ok(()),
            Json::Array(items) if !items.is_empty() => {
                writeln!(out, "    {key}:")?;
                items.iter().try_for_each(|item| writeln!(out, "      - {}", Flow(item)))
            }
            _ => writeln!(out, "    {key}: {}", Flow(value)),
        })
    }
}

impl StoredCase<'_> {
    fn history(&self) -> Json {
        let calls = self.seen.history().iter().enumerate().map(|(entry, call)| {
            let mut call = json!(call);
            if let Some(keys) = call.as_object_mut().filter(|_| !self.seen.has_kept_result(entry)) {
                keys.shift_remove("result");
                keys.insert("result_kept".to_owned(), false.into());
            }
            call
        });
        calls.collect()
    }

    fn expectation(&self) -> Expectation {
        if !self.wrong_gates.is_empty() {
            return Expectation { passes: self.wrong_gates.to_vec(), ..Expectation::default() };
        }
        let ToolEntry { decision, trace, .. } = &*self.entry.as_ruled();
        let enforced = trial::if_enforced(decision, trace);
        let is_rejected_by_trial = enforced.as_ref().is_some_and(|it| it.verdict != Verdict::Hold);
        let decision = enforced.as_ref().unwrap_or(decision);
        let is_plain_hold = decision.verdict == Verdict::Hold && trace.approved.is_empty();
        if trace.needs_approval() && !is_plain_hold && !is_rejected_by_trial {
            // A case has nobody to ask, so it stops at the hold. With approvals, the stored gate
            // need not be the first that asks.
            let gate = decision.gate.clone().filter(|_| trace.approved.is_empty());
            // Nor does it have the error of finding that nobody can be asked.
            let errors = Some(decision.errors.iter().filter(|error| error.rule.is_some()).count());
            return Expectation {
                verdict: Some(Verdict::Hold),
                gate,
                errors,
                ..Expectation::default()
            };
        }
        // An escalation's own message adds the hand-over to the gate's.
        let message = decision.rejections.last().map(|rejection| &rejection.message);
        // A message may quote an error, whose words depend on where the facts came from. And a
        // warning does not show whether the rejection would have been bare.
        let is_certain = decision.errors.is_empty() && !is_rejected_by_trial;
        let message = message
            .or(decision.prompt.as_ref())
            .or(decision.message.as_ref())
            .filter(|_| is_certain);
        let unredacted = message.and_then(|text| text.split(REDACTED).max_by_key(|it| it.len()));
        Expectation {
            verdict: Some(decision.verdict),
            gate: decision.gate.clone(),
            message: unredacted.map(|text| text.trim().to_owned()),
            errors: Some(decision.errors.len()),
            ..Expectation::default()
        }
    }
}

/// An escalation keeps only the latest rejections, so the whole count is read from its message.
fn earlier_rejections(decision: &Decision) -> Option<usize> {
    let last = decision.rejections.last()?;
    let hand_over = decision.message.as_ref().and_then(|text| text.strip_prefix(&last.message));
    let count = hand_over.and_then(|text| text.split(' ').find_map(|word| word.parse().ok()));
    Some(count.unwrap_or(decision.rejections.len()).saturating_sub(1))
}

/// JSON on one line, which is YAML once the characters that YAML forbids are escaped too.
pub(super) struct Flow<'j>(pub(super) &'j Json);

impl Display for Flow<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.to_string().chars().try_for_each(|character| {
            if is_unprintable(character) {
                write!(out, "\\u{:04x}", u32::from(character))
            } else {
                out.write_char(character)
            }
        })
    }
}
