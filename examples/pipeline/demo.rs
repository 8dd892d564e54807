//! The second half of `forestall demo`: an analyst that invents a status.

use std::collections::VecDeque;
use std::io::Write;

use anyhow::{Result, bail};
use forestall::{Mode, Policy, Route, Run, StatusGate, Timestamp};
use serde_json::json;

use crate::terminal::{self, BOLD, DIM};

/// In place of models: the statuses that the agents give, in order.
const CORRECTS_ITSELF: &[&str] =
    &["SUCCESS", "ANALYSIS_COMPLETE", "BUILD_COMPLETE", "REVIEW_PASSED"];
const NEVER_DOES: &[&str] = &["SUCCESS", "DONE", "FINISHED"];

pub(super) fn show(out: &mut impl Write) -> Result<()> {
    let policy = Policy::from_yaml(include_str!("gates.yaml"))?;
    let gated = StatusGate::from_registry_text(&policy, include_str!("registry.yaml"))?;
    let bare = gated.clone().with_mode(Mode::Off);
    writeln!(out, "\n{BOLD}Status gates{BOLD:#}: a pipeline, where a status picks who runs next.")?;
    for (title, gate, script) in [
        ("Without the gate, an invented status stops the pipeline", &bare, CORRECTS_ITSELF),
        ("With the gate, the analyst corrects itself", &gated, CORRECTS_ITSELF),
        ("An analyst that never does is escalated", &gated, NEVER_DOES),
    ] {
        writeln!(out, "\n{BOLD}{title}{BOLD:#}")?;
        let ending = drive(out, gate, script)?;
        writeln!(out, "  {DIM}pipeline{DIM:#}  {BOLD}{ending}{BOLD:#}")?;
    }
    Ok(())
}

/// Runs the pipeline, and says how it ended.
fn drive(out: &mut impl Write, gate: &StatusGate, script: &[&str]) -> Result<String> {
    let (mut run, mut script) = (Run::new(), script.iter());
    let mut waiting = VecDeque::from(["analyst".to_owned()]);
    while let Some((agent, status)) = waiting.pop_front().zip(script.next()) {
        let routed = run.dispatch(gate, &agent, &json!({"status": status}), Timestamp::now());
        let verdict = terminal::verdict(routed.decision.verdict);
        writeln!(out, "  {DIM}{agent:8}{DIM:#}  {status:32} {verdict}")?;
        if let Some(message) = &routed.decision.message {
            writeln!(out, "  {DIM}gate{DIM:#}      {message}")?;
        }
        match routed.route {
            // The observer is told of every event, and answers none.
            Route::Next { agents } => {
                waiting.extend(agents.into_iter().filter(|id| id != "audit_log"));
            }
            Route::Retry { .. } => waiting.push_front(agent),
            Route::Finished => return Ok("finished".to_owned()),
            Route::Failed { event, agents } => {
                return Ok(format!("{event} goes to {}", agents.join(" and ")));
            }
            _ => return Ok(format!("stopped: no agent carries on from {status}")),
        }
    }
    bail!("the example's script ended before its pipeline did")
}
