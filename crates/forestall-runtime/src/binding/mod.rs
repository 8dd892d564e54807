//! What the bindings for Python and Node share. They speak JSON to their languages.

mod dialogue;
mod lookups;

use forestall_core::admission::EmittedStatus;
use forestall_core::policy::{Gate, SuiteError};
use forestall_core::{CustomGate, Fallback, Mode, Policy, StatusGate, Timestamp};
use serde::Deserialize;
use serde_json::{Value as Json, json};

pub use self::dialogue::{Dialogue, DialogueError};
pub use self::lookups::{Relay, RelayedLookups, SqliteReader};
use crate::{Gatekeeper, LoadedPolicy, Ticket};

/// A gate whose predicate the host runs.
#[derive(Debug, Deserialize)]
pub struct HostedGate {
    pub name: String,
    pub tools: Vec<String>,
    pub before: Option<String>,
    pub mode: Option<Mode>,
    pub on_error: Option<Fallback>,
}

impl HostedGate {
    pub fn added_to(self, policy: &Policy) -> Result<LoadedPolicy, SuiteError> {
        let gate = CustomGate::hosted(self.name, self.tools);
        let gate = self.before.into_iter().fold(gate, CustomGate::before);
        let gate = self.mode.into_iter().fold(gate, CustomGate::mode);
        let gate = self.on_error.into_iter().fold(gate, CustomGate::on_error);
        let mut policy = policy.clone();
        policy.add_gate(gate)?;
        Ok(LoadedPolicy::new(policy))
    }
}

/// What a host must know of a policy's gates and lookups.
pub fn describe(policy: &Policy) -> Json {
    let lookups = policy.lookups().iter().map(|lookup| {
        json!({
            "name": lookup.name,
            "timeout": lookup.timeout.as_secs_f64(),
            "has_snapshot": lookup.has_snapshot(),
            "is_live": lookup.is_live(),
        })
    });
    json!({
        "lookups": lookups.collect::<Json>(),
        "reads_conversation": policy.active_gates().any(Gate::reads_conversation),
        "has_finish_gates": policy.active_gates().any(|gate| gate.is_finish),
        "max_rejections": policy.settings().max_rejections,
        "redacts": !policy.settings().redact.is_empty(),
    })
}

/// Gives `done`, with the decision, its route, and the store's error if there is one.
pub async fn dispatch(
    keeper: &Gatekeeper,
    gate: &StatusGate,
    agent: &str,
    status: Option<&str>,
    run: Option<&str>,
    id: Option<&str>,
) -> Json {
    // The store keeps one status for an id, but a step that runs again may give another.
    let id = id.map(|id| json!([id, agent, status]).to_string());
    let mut ticket = Ticket::of_status(run, id.as_deref());
    let emitted = EmittedStatus { gate, agent, status, at: Timestamp::now() };
    let admitted = loop {
        match keeper.admit_status(emitted, &ticket).await {
            Ok(admitted) => break admitted,
            // A client of the service has used this very id for another status.
            Err(_) => ticket = Ticket::new(ticket.session, None),
        }
    };
    json!({
        "event": "done",
        "route": gate.route(&admitted.decision),
        "decision": admitted.decision,
        "error": admitted.store_failure,
    })
}
