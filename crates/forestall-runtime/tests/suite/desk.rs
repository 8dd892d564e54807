//! A gatekeeper on a temporary store, with a balance for its lookups to read.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use forestall_core::facts::{FactKey, Fetched};
use forestall_core::record::ToolResult;
use forestall_core::{Call, Policy, Timestamp, Verdict};
use forestall_runtime::lookups::HostLookups;
use forestall_runtime::{Admitted, Gatekeeper, LoadedPolicy, OpenCall, Request, SessionId, Ticket};
use forestall_store::Store;
use futures_util::future::BoxFuture;
use serde_json::{Value as Json, json};
use tokio::time::Instant;

pub(crate) struct Desk {
    pub(crate) keeper: Gatekeeper,
    pub(crate) policy: Arc<LoadedPolicy>,
    pub(crate) balance: AtomicI64,
}

/// The time of day as Tokio's clock has it, which a test can pause.
#[derive(Clone, Copy)]
pub(crate) struct Clock(Instant);

impl Clock {
    pub(crate) fn start() -> Self {
        Self(Instant::now())
    }

    pub(crate) fn store(self, location: &str) -> Store {
        let now = move || Timestamp::UNIX_EPOCH + self.0.elapsed();
        Store::at(Some(location)).unwrap().with_clock(now)
    }

    pub(crate) fn seconds(self) -> u64 {
        self.0.elapsed().as_secs()
    }
}

/// A clock that moves only when told to. Tokio's, once paused, jumps while PostgreSQL answers.
#[derive(Default)]
pub(crate) struct ManualClock {
    microsecond: Arc<AtomicI64>,
}

/// In the microseconds that a [`ManualClock`] counts.
pub(crate) const SECOND: i64 = 1_000_000;

impl ManualClock {
    pub(crate) fn store(&self, location: &str) -> Store {
        let microsecond = Arc::clone(&self.microsecond);
        let now = move || Timestamp::from_microsecond(microsecond.load(Ordering::SeqCst)).unwrap();
        Store::at(Some(location)).unwrap().with_clock(now)
    }

    pub(crate) fn advance(&self, microseconds: i64) {
        self.microsecond.fetch_add(microseconds, Ordering::SeqCst);
    }
}

impl HostLookups for Desk {
    fn fetch<'a>(&'a self, _: &'a Policy, _: &'a FactKey) -> Option<BoxFuture<'a, Fetched>> {
        let account =
            json!({"balance": self.balance.load(Ordering::SeqCst), "pin": "secret-of-fact"});
        Some(Box::pin(async { Ok(account) }))
    }
}

/// A call of `tool`, which has no session if `session` is empty.
pub(crate) fn request(session: &str, tool: &str, args: Json) -> Request {
    let session = SessionId::or_unknown(Some(session).filter(|id| !id.is_empty()), "no session");
    Request::new(Call::new(tool, args, Timestamp::now()), session)
}

/// The same request under an id that its client chose.
pub(crate) fn with_id(request: Request, id: &str) -> Request {
    Request { ticket: Ticket::new(request.ticket.session, Some(id.to_owned())), ..request }
}

pub(crate) fn file_in(folder: &Path) -> String {
    folder.join("store.db").display().to_string()
}

impl Desk {
    pub(crate) fn open(location: &str, policy: &str) -> Self {
        Self::with(Gatekeeper::new(Store::at(Some(location)).unwrap()), policy)
    }

    pub(crate) fn with(keeper: Gatekeeper, policy: &str) -> Self {
        let policy = Arc::new(LoadedPolicy::new(Policy::from_yaml(policy).unwrap()));
        Self { keeper, policy, balance: AtomicI64::new(100) }
    }

    pub(crate) async fn admit(&self, request: &Request) -> Option<Admitted> {
        self.keeper.admit_call(&self.policy, request, self).await.ok()
    }

    /// Admits a call that must go ahead.
    pub(crate) async fn begin(&self, request: &Request) -> OpenCall {
        self.admit(request).await.unwrap().open.unwrap()
    }

    /// A call that goes ahead is abandoned.
    pub(crate) async fn verdict(&self, request: &Request) -> Verdict {
        self.admit(request).await.unwrap().decision.verdict
    }

    pub(crate) async fn finish(&self, request: &Request, result: Json, ok: bool) {
        let open = self.keeper.reopen(&self.policy, &request.ticket.call_id);
        assert!(open.finish(ToolResult::new(result, ok)).await.unwrap());
    }

    /// Decides a call and, if it proceeds, lets it succeed.
    pub(crate) async fn call(&self, session: &str, tool: &str, args: Json) -> Verdict {
        let request = request(session, tool, args);
        let verdict = self.verdict(&request).await;
        if verdict.proceeds() {
            self.finish(&request, json!("done"), true).await;
        }
        verdict
    }

    pub(crate) async fn pay(&self, session: &str, amount: i64) -> Verdict {
        self.call(session, "pay", json!({"amount": amount})).await
    }
}

/// A refund must be covered by the balance, under the account's lock.
pub(crate) const COVERED: &str = "
version: 1
lookups:
  account: {params: [id]}
gates:
  - name: covered
    tools: [refund]
    lock: args.id
    rules:
      - require: args.amount <= account(args.id).balance
";

pub(crate) fn refund(amount: i64) -> Request {
    request("", "refund", json!({"id": "A", "amount": amount}))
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
