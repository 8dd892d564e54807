//! The sessions that a replay is in the middle of, so that each is read once and not per decision.

use std::collections::HashMap;

use forestall_core::server::Server;
use forestall_store::{Rewind, Store, StoreError};

/// Bounds the memory. Past it, all are dropped, and those still in use are read again.
const KEPT: usize = 512;

#[derive(Debug, Default)]
pub(super) struct Histories(HashMap<(String, Option<Server>), Rewind>);

impl Histories {
    pub(super) async fn at(
        &mut self,
        store: &Store,
        id: &str,
        server: Option<&Server>,
        revision: i64,
    ) -> Result<&Rewind, StoreError> {
        let key = (id.to_owned(), server.cloned());
        let mut kept = self.0.remove(&key);
        let rewind = match kept.take_if(|rewind| rewind.advance_to(revision)) {
            Some(rewind) => rewind,
            None => store.rewind(id, server, revision).await?,
        };
        if self.0.len() >= KEPT {
            self.0.clear();
        }
        Ok(self.0.entry(key).or_insert(rewind))
    }
}
