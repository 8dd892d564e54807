//! `returned()`: whether a tool has given a value.

use forestall_expr::{Failure, FailureKind, Outcome, Workspace};

use super::{Absence, History, PastCall, WantedResults};
use crate::mention::Sought;
use crate::redaction::{DISTINCTIVE_BYTES, marked_fields};

/// How many results are asked for at first. A value is mostly in one of the latest.
const FIRST_BATCH: usize = 16;

impl History {
    /// A result does not count if its own call's arguments have the value.
    pub(crate) fn returned(
        &self,
        sought: &Sought,
        tool: Option<&str>,
        results: WantedResults<'_>,
        workspace: &mut Workspace<'_>,
    ) -> Outcome<bool> {
        let calls = self.calls.iter().enumerate().rev();
        let calls = calls.filter(|(_, call)| call.ok && tool.is_none_or(|it| it == call.tool));
        let mut lacking: Option<Failure> = None;
        let mut unread = 0;
        for (passed, (entry, call)) in calls.enumerate() {
            let absence = self.absence(entry);
            let may_have = absence.is_some() || sought.is_in_json(&call.result, workspace)?;
            if !may_have || sought.is_in_json(&call.args, workspace)? || may_echo(call, sought) {
                continue;
            }
            let Some(absence) = absence else { return Ok(true) };
            let failure = results.failure(entry, call, absence);
            lacking = lacking.filter(|it| it.kind() == FailureKind::Pending).or(Some(failure));
            unread += usize::from(absence == Absence::NotRead);
            // Each round asks for about as many as have been read, so there are few rounds.
            if unread >= FIRST_BATCH.max(passed + 1 - unread) {
                break;
            }
        }
        lacking.map_or(Ok(false), Err)
    }
}

/// A short value stays in a result though the argument that held it is redacted.
fn may_echo(call: &PastCall, sought: &Sought) -> bool {
    sought.bytes() < DISTINCTIVE_BYTES && !marked_fields(&call.args).is_empty()
}
