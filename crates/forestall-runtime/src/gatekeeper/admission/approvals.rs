//! What people have said of a held call, and what its decision asks of them or spends.

use forestall_core::engine::Trace;
use forestall_core::{Decision, Verdict};
use forestall_store::{Change, StoreError, approvals};

use super::Admission;
use crate::gatekeeper::Request;

impl Admission<'_> {
    /// Why a call that a rule holds cannot wait for a person.
    pub(super) fn cannot_ask(&self) -> Option<&'static str> {
        if self.request.session.id().is_none() {
            return Some("nobody can be asked, because the call has no session");
        }
        self.store_failed()
            .then_some("no approval can be requested or used, because the store failed")
    }

    pub(super) async fn read_standing(&mut self) {
        let Request { call, session, .. } = self.request;
        let subject = approvals::subject(session.id().unwrap_or_default(), call);
        match self.keeper.store.standing(&subject).await {
            Ok(standing) => self.standing = Some(standing),
            Err(failure) => self.note_store_failure(&failure),
        }
    }

    /// A call that proceeds spends its approvals, and one that is held asks for the rest.
    pub(super) fn approval_changes(
        &self,
        decision: &Decision,
        trace: &Trace,
    ) -> Result<Vec<Change>, StoreError> {
        let Request { call, call_id, session, .. } = self.request;
        match (self.standing.as_ref().zip(session.id()), decision.verdict) {
            (Some((standing, _)), verdict) if verdict.proceeds() => Ok(standing.spend()),
            (Some((standing, session)), Verdict::Hold) => {
                let term = self.edition.policy.settings().approval_timeout;
                standing.ask(
                    call_id,
                    &approvals::subject(session, call),
                    &trace.asking_rules(),
                    term,
                )
            }
            _ => Ok(Vec::new()),
        }
    }
}
