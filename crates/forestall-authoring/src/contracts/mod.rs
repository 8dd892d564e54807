//! The status gate's static half: do the registry, the prompts and the schemas agree?

mod allowances;
mod bus_graph;
mod drift;
mod events;
mod export;
mod prompt;
mod ralph;
mod routing;
mod schema;
mod triage;

use std::collections::BTreeMap;

use forestall_core::diagnostic::Source;
use forestall_core::{Diagnostic, LoadError, StatusGate, Timestamp};
use forestall_expr::did_you_mean;
use serde::Serialize;

use self::drift::TaughtByAgent;
pub use self::export::{UnknownAgent, mermaid, output_schema};
pub use self::triage::{Cause, WarnedStatus};

/// What a check of one pipeline found.
#[derive(Debug, Default, Serialize)]
pub struct ContractReport {
    /// In the order of the files. Each has a code.
    pub findings: Vec<Diagnostic>,
    /// What was not checked, and why, so that silence is not taken for a pass.
    pub notes: Vec<String>,
    /// The store's warn-mode entries, once [`ContractReport::triage`] has read them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warnings: Option<Vec<WarnedStatus>>,
    #[serde(skip)]
    taught: TaughtByAgent,
    /// Each agent's prompts, by its id in the registry.
    #[serde(skip)]
    prompts: BTreeMap<String, Vec<Source>>,
}

/// Checks a pipeline. An error means that it could not be checked, whatever its faults.
pub fn check(gate: &StatusGate, now: Timestamp) -> Result<ContractReport, LoadError> {
    let mut report = ContractReport::default();
    drift::check(gate, now, &mut report)?;
    allowances::check(gate, now, &mut report);
    routing::check(gate, now, &mut report);
    bus_graph::check(gate, &mut report)?;
    report.findings.sort_by_cached_key(|one| (one.file().to_owned(), one.line(), one.column()));
    report.findings.dedup();
    Ok(report)
}

impl ContractReport {
    fn add(&mut self, code: &'static str, finding: Diagnostic, help: impl Into<String>) {
        self.findings.push(finding.with_code(code).with_help(help.into()));
    }
}

/// The known agent whose id is closest to `id`, as a question.
fn similar_agent(gate: &StatusGate, id: &str) -> Option<String> {
    did_you_mean(id, gate.registry().agents.iter().map(|agent| agent.id.name.as_str()))
}

/// Names in backticks, for a message.
fn listed(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let names: Vec<_> =
        names.into_iter().map(|name| format!("`{}`", name.as_ref().escape_debug())).collect();
    if names.is_empty() { "nobody".to_owned() } else { names.join(", ") }
}
