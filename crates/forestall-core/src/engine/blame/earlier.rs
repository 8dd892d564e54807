//! Whether other calls in the history have a field that one of them lacks.
//!
//! Only calls count of which the gate reads that field, since a copy of a session has no others.

use std::collections::HashMap;

use forestall_expr::{Fields, Value};

use super::source::has_path;
use crate::engine::host::DecisionHost;
use crate::history::{Absence, PastCall};

pub(super) fn has_argument(host: &DecisionHost<'_>, path: &[Value<'_>]) -> bool {
    calls_read_at(host, "args", path).iter().any(|(_, call)| has_path(&call.args, path))
}

/// If the host then has needs, `false` is not final.
pub(super) fn has_in_result(host: &mut DecisionHost<'_>, path: &[Value<'_>]) -> bool {
    let history = &host.question.session.history;
    calls_read_at(host, "result", path).into_iter().any(|(entry, call)| {
        if history.absence(entry) == Some(Absence::NotRead) {
            host.needs.want_result(entry);
        }
        has_path(&call.result, path)
    })
}

fn calls_read_at<'a>(
    host: &DecisionHost<'a>,
    side: &str,
    path: &[Value<'_>],
) -> Vec<(usize, &'a PastCall)> {
    let keys = path.iter().map_while(|key| key.str().ok());
    let wanted = Fields::NONE.at(&[side].into_iter().chain(keys).collect::<Vec<_>>());
    let is_read = |tool| {
        host.gate.is_none_or(|gate| {
            let reach = host.policy.reach_of(gate, Some(&host.question.call.tool), tool);
            reach.is_some_and(|fields| fields.covers(&wanted))
        })
    };
    let mut tools = HashMap::new();
    let calls = host.question.session.history().iter().enumerate();
    calls
        .filter(|(_, call)| *tools.entry(&call.tool).or_insert_with(|| is_read(&call.tool)))
        .collect()
}
