//! A gatekeeper on a temporary store, with a balance for its lookups to read.

use std::path::Path;
use std::sync::atomic::{AtomicI64, Ordering};

use forestall_core::facts::{FactKey, Fetched};
use forestall_core::{Call, Policy, Timestamp, Verdict};
use forestall_runtime::lookups::HostLookups;
use forestall_runtime::{Admitted, Edition, Gatekeeper, Request, SessionId, Watched};
use forestall_store::Store;
use futures_util::future::BoxFuture;
use serde_json::{Value as Json, json};

pub(crate) struct Desk {
    pub(crate) keeper: Gatekeeper,
    pub(crate) balance: AtomicI64,
}

impl HostLookups for Desk {
    fn fetch<'a>(&'a self, _: &'a Policy, _: &'a FactKey) -> Option<BoxFuture<'a, Fetched>> {
        let account =
            json!({"balance": self.balance.load(Ordering::SeqCst), "pin": "secret-of-fact"});
        Some(Box::pin(async { Ok(account) }))
    }
}

/// A call of `tool`, which stands alone if `session` is empty.
pub(crate) fn request(session: &str, tool: &str, args: Json) -> Request {
    let session = if session.is_empty() { SessionId::Alone } else { SessionId::known(session) };
    Request::new(Call::new(tool, args, Timestamp::now()), session)
}

pub(crate) fn file_in(folder: &Path) -> String {
    folder.join("store.db").display().to_string()
}

impl Desk {
    pub(crate) fn open(location: &str, policy: &str) -> Self {
        let store = Store::at(Some(location)).unwrap();
        let edition = Watched::fixed(Edition::new(Policy::from_yaml(policy).unwrap()));
        Self { keeper: Gatekeeper::new(edition, store, None), balance: AtomicI64::new(100) }
    }

    pub(crate) async fn admit(&self, request: &Request) -> Option<Admitted> {
        self.keeper.admit(&self.keeper.edition(), request, self).await
    }

    pub(crate) async fn verdict(&self, request: &Request) -> Verdict {
        self.admit(request).await.unwrap().decision.verdict
    }

    pub(crate) async fn finish(&self, request: &Request, result: Json, ok: bool) {
        let args = Some(&request.call.args);
        assert!(self.keeper.finish(&request.call_id, args, result, ok).await.unwrap());
    }

    /// Decides a call and, if it proceeds, lets it succeed.
    pub(crate) async fn call(&self, session: &str, tool: &str, args: Json) -> Verdict {
        let request = request(session, tool, args);
        let verdict = self.verdict(&request).await;
        if verdict.proceeds() && !session.is_empty() {
            self.finish(&request, json!("done"), true).await;
        }
        verdict
    }

    pub(crate) async fn pay(&self, session: &str, amount: i64) -> Verdict {
        self.call(session, "pay", json!({"amount": amount})).await
    }
}

/// Each session may pay 100 in all.
pub(crate) const BUDGET: &str = "
version: 1
gates:
  - name: budget
    tools: [pay]
    rules:
      - require: >
          history.filter(h, h.tool == 'pay' && (h.ok || h.pending)).map(h, h.args.amount).sum()
          + args.amount <= 100
  - name: read_first
    tools: [close]
    rules:
      - require: called('read', args)
";
