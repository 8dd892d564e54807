//! Forestall: a whole decision, with its lookups and its message.

use std::fmt::Write;
use std::hint::black_box;

use anyhow::Result;
use forestall::{Call, Facts, Policy, Session};
use serde_json::json;

use crate::workload::{NOW, Workload};
use crate::{Pass, timed};

const POLICY: &str = include_str!("../rules/gates.yaml");
const READ_FIRST: &str = "  - name: read_first
    tools: [cancel_reservation]
    rules:
      - require: \"called('read', {'reservation_id': args.reservation_id})\"
";

fn pass<'w>(work: &'w Workload<'_>, policy: Policy, session: Session) -> Pass<'w> {
    let calls: Vec<_> =
        work.calls.iter().map(|args| Call::new(work.tool, args.clone(), NOW)).collect();
    let facts = Facts::new().snapshot(work.state);
    timed(calls, move |call| {
        Ok(black_box(policy.decide(call, &session, &facts)).verdict.proceeds())
    })
}

pub fn plain<'w>(work: &'w Workload<'_>) -> Result<Pass<'w>> {
    among_other_gates(work, 0)
}

/// Every tenth of the other gates names its tools by a glob.
pub fn among_other_gates<'w>(work: &'w Workload<'_>, count: usize) -> Result<Pass<'w>> {
    let mut text = POLICY.to_owned();
    for number in 0..count {
        let glob = if number % 10 == 0 { "_*" } else { "" };
        writeln!(
            text,
            "  - {{name: gate_{number}, tools: [tool_{number}{glob}], rules: [{{require: args.n > 0}}]}}"
        )?;
    }
    Ok(pass(work, Policy::from_yaml(&text)?, Session::default()))
}

/// The history holds a read of each reservation, among `others` reads of other records.
pub fn with_history<'w>(work: &'w Workload<'_>, others: usize) -> Result<Pass<'w>> {
    let policy = Policy::from_yaml(&POLICY.replace("gates:\n", &format!("gates:\n{READ_FIRST}")))?;
    let mut session = Session::new("benchmark");
    let other_reads =
        (0..others).map(|number| json!({"reservation_id": format!("other-{number}")}));
    for args in work.calls.iter().cloned().chain(other_reads) {
        let decision = session.decide(&policy, &Call::new("read", args, NOW), &Facts::new());
        session.record(&decision, Ok(json!("read")));
    }
    Ok(pass(work, policy, session))
}
