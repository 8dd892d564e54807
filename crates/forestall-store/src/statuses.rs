//! Status decisions, counted across processes.

use forestall_core::record::{Entry, Kind, StatusEntry};
use forestall_core::{StatusDecision, StatusGate, Timestamp};

use super::sessions::SessionState;
use super::{Store, StoreError, new_id, session_key};

/// A status decision that is in the log.
#[derive(Debug)]
pub struct CountedStatus {
    pub decision: StatusDecision,
    pub id: i64,
    /// Whether this is the stored decision on an earlier request with the same call id.
    pub is_repeat: bool,
}

impl Store {
    /// Applies the cap of `run` to a decision of `gate`, logs it, and gives it with its id.
    pub async fn count_status(
        &self,
        gate: &StatusGate,
        uncounted: &StatusDecision,
        run: Option<&str>,
        at: Timestamp,
    ) -> Result<(StatusDecision, i64), StoreError> {
        let counted = self.count_status_once(gate, uncounted, run, at, &new_id()).await?;
        Ok((counted.decision, counted.id))
    }

    /// A `call_id` that is already logged gives its first decision, or a conflict if that was on
    /// another status.
    pub async fn count_status_once(
        &self,
        gate: &StatusGate,
        uncounted: &StatusDecision,
        run: Option<&str>,
        at: Timestamp,
        call_id: &str,
    ) -> Result<CountedStatus, StoreError> {
        let (version, run) = (gate.version(), run.map(session_key));
        let run = run.as_deref();
        loop {
            let (mut decision, mut changes) = (uncounted.clone(), Vec::new());
            if let Some(run) = run {
                let mut state = SessionState::read(
                    self.rows([SessionState::select(Kind::Status, run)]).await?,
                )?;
                let streak = state.streaks.entry(decision.agent.clone()).or_default();
                gate.count(&mut decision, streak);
                changes.push(state.advance(Kind::Status, run)?);
            }
            let entry = StatusEntry {
                version: version.clone(),
                mode: gate.mode(),
                decision: decision.clone(),
            };
            match self.commit((changes, Vec::new()), call_id, at, run, &Entry::Status(entry)).await
            {
                Err(StoreError::Conflict) => {}
                committed => {
                    return Ok(CountedStatus { decision, id: committed?, is_repeat: false });
                }
            }
            if let Some(first) = self.decision_on(call_id).await? {
                return match first.entry {
                    Entry::Status(StatusEntry { decision, .. })
                        if (&decision.agent, &decision.status)
                            == (&uncounted.agent, &uncounted.status) =>
                    {
                        Ok(CountedStatus { decision, id: first.id, is_repeat: true })
                    }
                    _ => Err(StoreError::Conflict),
                };
            }
        }
    }
}
