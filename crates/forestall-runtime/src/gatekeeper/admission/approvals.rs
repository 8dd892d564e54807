//! What people have said of a held call, and what its decision asks of them or spends.

use forestall::internal::Trace;
use forestall::{Decision, Verdict};

use super::Admission;
use crate::gatekeeper::Request;
use crate::store::approvals::{self, Standing};
use crate::store::{Change, StoreError};

impl Admission<'_> {
    pub(super) async fn read_standing(&mut self) {
        let Request { call, session, .. } = self.request;
        let mut standing = Standing::default();
        match session.id() {
            None => {
                standing.refusal =
                    Some("Nobody can be asked, because the call has no session.".to_owned());
            }
            Some(_) if self.store_failed => {}
            Some(id) => match self.keeper.store.standing(&approvals::subject(id, call)).await {
                Ok(stored) => standing = stored,
                Err(failure) => self.note_store_failure(&failure),
            },
        }
        if self.store_failed {
            let why = "No approval can be requested or used, because the store failed.";
            standing.refusal.get_or_insert_with(|| why.to_owned());
        }
        self.standing = Some(standing);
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
