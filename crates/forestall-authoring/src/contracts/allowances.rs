//! Allowances that allow nothing.

use forestall_core::status::settings::Allowance;
use forestall_core::{StatusGate, Timestamp};

use super::{ContractReport, similar_agent};

pub(super) fn in_force(gate: &StatusGate, now: Timestamp) -> impl Iterator<Item = &Allowance> {
    gate.settings().allowances.iter().filter(move |allowance| !gate.has_expired(allowance, now))
}

pub(super) fn check(gate: &StatusGate, now: Timestamp, report: &mut ContractReport) {
    let places = gate.settings_place().field("allowances").items();
    for (allowance, place) in gate.settings().allowances.iter().zip(places) {
        let Allowance { agent, status, until, .. } = allowance;
        let subject = format!("the allowance of `{status}` for `{agent}`");
        if gate.has_expired(allowance, now) {
            let finding = place.field("until").error(format!("{subject} ended on {until}"));
            report.add("expired-allowance", finding, "it allows nothing now: remove it");
        } else if gate.vocabulary(agent).is_none() {
            let finding = place.field("agent").error(format!("`{agent}` is not in the registry"));
            let help = similar_agent(gate, agent);
            report.add("unknown-agent", finding, help.as_deref().unwrap_or("remove the allowance"));
        } else {
            report.notes.push(format!("{subject} lasts until {until}"));
            if gate.is_dead_end(status) {
                report.notes.push(format!("{subject} lets a run stop: nothing consumes it"));
            }
        }
    }
}
