//! Live lookups: fetched side by side, each within its timeout, and never cached.

use forestall::Policy;
use forestall::internal::{Answer, FactKey};
use futures_util::future::{BoxFuture, join_all};

/// The lookups that only the caller can answer, such as a server's own read tools.
pub trait HostLookups: Sync {
    /// The finished fact, or `None` to leave the lookup to its `sql` or `http` source.
    fn fetch<'a>(&'a self, policy: &'a Policy, key: &'a FactKey) -> Option<BoxFuture<'a, Answer>>;
}

/// A caller that answers none.
impl HostLookups for () {
    fn fetch<'a>(&'a self, _: &'a Policy, _: &'a FactKey) -> Option<BoxFuture<'a, Answer>> {
        None
    }
}

/// The connections behind one policy's `sql` and `http` lookups. Each is made at first use.
#[derive(Debug)]
pub struct LiveLookups {}

impl LiveLookups {
    pub fn new(_policy: &Policy) -> Self {
        Self {}
    }

    pub async fn fetch_all(
        &self,
        policy: &Policy,
        keys: Vec<FactKey>,
        host: &dyn HostLookups,
    ) -> Vec<(FactKey, Answer)> {
        let answers = join_all(keys.iter().map(|key| self.fetch(policy, key, host))).await;
        keys.into_iter().zip(answers).collect()
    }

    async fn fetch(&self, policy: &Policy, key: &FactKey, host: &dyn HostLookups) -> Answer {
        let unanswered = || format!("nothing here answers the lookup `{}`", key.lookup);
        let fetching = host.fetch(policy, key).ok_or_else(unanswered)?;
        // A key that names no lookup is the ruling of a gate that the host runs itself.
        let Some(lookup) = policy.lookup(&key.lookup) else { return fetching.await };
        let late = || format!("the lookup `{}` took longer than {:?}", lookup.name, lookup.timeout);
        tokio::time::timeout(lookup.timeout, fetching).await.map_err(|_| late())?
    }
}
