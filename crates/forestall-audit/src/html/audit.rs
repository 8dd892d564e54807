//! The page of an audit.

use askama::Template;

use super::blocked::Blocked;
use super::chart::{Scale, Whisker};
use super::figures::percent_between;
use crate::audit::Expectation;
use crate::audit::report::{Answer, AuditReport, GateScore};
use crate::wording::{counted, percent};

/// An audit, which displays as an HTML page.
#[derive(Debug, Template)]
#[template(path = "audit.html")]
pub struct AuditPage<'a> {
    report: &'a AuditReport,
    /// The conversations with a false block.
    falsely_blocked: Vec<Blocked<'a>>,
    /// Of the others, those with a block that the task does not settle.
    doubtfully_blocked: Vec<Blocked<'a>>,
    /// Those with true blocks only.
    truly_blocked: Vec<Blocked<'a>>,
}

impl<'a> AuditPage<'a> {
    /// Lays the report out, with the conversations that its auditor kept.
    pub fn new(report: &'a AuditReport) -> Self {
        let conversations = report.conversations.iter().map(Blocked::new);
        let (falsely_blocked, others): (_, Vec<_>) =
            conversations.partition(|it| it.has_block(Expectation::Expected));
        let (doubtfully_blocked, truly_blocked) = others.into_iter().partition(|it| {
            it.has_block(Expectation::OutOfOrder) || it.has_block(Expectation::Unpunished)
        });
        Self { report, falsely_blocked, doubtfully_blocked, truly_blocked }
    }

    fn never_fired(&self) -> Vec<&str> {
        let idle = self.report.gates.iter().filter(|gate| gate.fires == 0);
        idle.map(|gate| gate.name.as_str()).collect()
    }
}

fn whisker(gate: &GateScore, precision: f64, interval: [f64; 2]) -> Whisker {
    let tone = if gate.false_blocks > 0 { "bad" } else { "" };
    Scale::RATE.whisker(precision, interval, tone)
}

/// The conclusion's first sentence, which is its answer, and the reasons that follow.
fn answer_and_reasons(conclusion: &str) -> (&str, &str) {
    conclusion.split_once(". ").unwrap_or((conclusion, ""))
}
