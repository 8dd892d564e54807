//! A call that has gone ahead, from then to its end.

use std::sync::Arc;

use forestall_core::Timestamp;
use forestall_core::record::ToolResult;
use forestall_core::record_text::RecordText;
use forestall_core::redaction::Redaction;
use forestall_store::StoreError;

use super::leases::{HeldLeases, Renewal};
use super::{Gatekeeper, log_store_error};
use crate::LoadedPolicy;

/// A pending call. It is finished with its result, withdrawn as never having run, or abandoned
/// with its outcome unknown. Dropping the handle abandons it.
#[derive(Debug)]
pub struct OpenCall {
    keeper: Gatekeeper,
    policy: Arc<LoadedPolicy>,
    id: String,
    took_locks: bool,
    renewal: Option<Renewal>,
}

impl OpenCall {
    pub(super) fn new(keeper: Gatekeeper, policy: Arc<LoadedPolicy>, id: String) -> Self {
        Self { keeper, policy, id, took_locks: false, renewal: None }
    }

    pub(super) fn holding(self, leases: Option<HeldLeases>) -> Self {
        Self { took_locks: leases.is_some(), renewal: leases.map(|held| held.renewal), ..self }
    }

    /// Whether it took locks as this handle was made.
    pub fn took_locks(&self) -> bool {
        self.took_locks
    }

    pub async fn is_pending(&self) -> Result<bool, StoreError> {
        self.keeper.store.is_pending(&self.id).await
    }

    /// Records the result, less what is redacted, and frees the locks. False if the call is not
    /// pending. A failure that leaves the outcome unknown abandons the call instead.
    pub async fn finish(self, mut result: ToolResult) -> Result<bool, StoreError> {
        if result.leaves_outcome_unknown() {
            return self.is_pending().await;
        }
        let finishing = async {
            self.redact(&mut result).await?;
            self.keeper.store.finish_call(&self.id, result.ok, &result.value).await
        };
        self.after_finishing(finishing.await)
    }

    /// Like [`finish`](Self::finish) with a success, whose text is read only if it must be redacted.
    pub async fn finish_with_record(self, record: RecordText) -> Result<bool, StoreError> {
        if !self.policy.settings().redact.is_empty() {
            return self.finish(record.to_result()).await;
        }
        let finishing = self.keeper.store.finish_call_with_json(&self.id, true, record.into_text());
        self.after_finishing(finishing.await)
    }

    fn after_finishing(&self, finished: Result<bool, StoreError>) -> Result<bool, StoreError> {
        self.keeper.shared.lock_freed.notify_waiters();
        log_store_error("a result is missing from the history", finished)
    }

    /// Takes a call that did not run out of the history, and gives back its locks and approvals.
    /// False if the call is not pending.
    pub async fn withdraw(self) -> Result<bool, StoreError> {
        let withdrawn = self.keeper.store.withdraw_call(&self.id).await;
        self.keeper.shared.lock_freed.notify_waiters();
        log_store_error("a call that did not run stays pending", withdrawn)
    }

    /// For a call that may have run, or may still be running. It stays pending, so totals count it,
    /// and its locks run out. A result that comes after all can still finish it.
    pub fn abandon(&mut self) {
        self.renewal = None;
    }

    /// Renews the locks once, on a sign of life, and says until when. `None` if it holds none.
    pub fn renew(&self) -> impl Future<Output = Result<Option<Timestamp>, StoreError>> + use<> {
        let store = self.keeper.store.clone();
        let id = self.id.clone();
        let term = self.policy.settings().lock_timeout;
        async move {
            let renewed = store.renew_leases(&id, term).await;
            Ok(log_store_error("a lock was not renewed", renewed)?.map(|renewed| renewed.until))
        }
    }

    /// Undoes [`abandon`](Self::abandon), for a call whose result is being waited for again.
    pub fn keep_alive(&mut self) {
        let term = self.policy.settings().lock_timeout;
        if self.took_locks && self.renewal.is_none() {
            self.renewal = Some(Renewal::start(self.keeper.store.clone(), self.id.clone(), term));
        }
    }

    async fn redact(&self, result: &mut ToolResult) -> Result<(), StoreError> {
        let fields = &self.policy.settings().redact;
        if fields.is_empty() {
            return Ok(());
        }
        let store = &self.keeper.store;
        if let Some(secrets) = store.secrets_of(&self.id).await? {
            secrets.remove_from(&mut result.value, store.redaction_key()?);
        }
        Redaction::new(fields).strip(&mut result.value);
        Ok(())
    }
}
