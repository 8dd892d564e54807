//! The sessions that a replay is in the middle of, so that each is read once and not per decision.

use std::collections::HashMap;

use forestall_core::Policy;
use forestall_core::server::Server;
use forestall_store::{Rewind, Store, StoreError};

/// Past either bound, all are dropped, and those still in use are read again.
const KEPT_SESSIONS: usize = 512;
const KEPT_BYTES: usize = 64 << 20;

#[derive(Debug, Default)]
pub(super) struct Histories {
    sessions: HashMap<(String, Option<Server>), Rewind>,
    bytes: usize,
}

impl Histories {
    pub(super) async fn at(
        &mut self,
        policy: &Policy,
        store: &Store,
        id: &str,
        server: Option<&Server>,
        revision: i64,
    ) -> Result<&Rewind, StoreError> {
        let key = (id.to_owned(), server.cloned());
        let mut kept = self.sessions.remove(&key);
        self.bytes -= kept.as_ref().map_or(0, Rewind::size_in_memory);
        let rewind = match kept.take_if(|rewind| rewind.advance_to(revision)) {
            Some(rewind) => rewind,
            None => store.rewind(id, server, revision, &|tool| policy.widest_reach(tool)).await?,
        };
        if self.sessions.len() >= KEPT_SESSIONS || self.bytes >= KEPT_BYTES {
            *self = Self::default();
        }
        self.bytes += rewind.size_in_memory();
        Ok(self.sessions.entry(key).or_insert(rewind))
    }
}
