//! Which lookups mean something else than they did when a stored decision was made.

use std::collections::{BTreeSet, HashMap};

use forestall_core::Policy;
use forestall_core::diagnostic::Source;
use forestall_core::document::Document;

use crate::{Store, StoreError};

/// The keys of a lookup that decide its facts.
const MEANING: [&str; 8] =
    ["params", "tool", "args", "sql", "http", "select", "not_found", "snapshot"];

/// Compares a policy's lookups with those of each policy in a store, once.
#[derive(Debug, Default)]
pub struct Redefined(HashMap<String, BTreeSet<String>>);

impl Redefined {
    /// The lookups that `version` defined otherwise: all of them, if its text is not stored.
    pub async fn since(
        &mut self,
        version: &str,
        policy: &Policy,
        store: &Store,
    ) -> Result<&BTreeSet<String>, StoreError> {
        if version != policy.settings().version && !self.0.contains_key(version) {
            let text = store.policy_text(version).await?;
            let stored = text.and_then(|text| Document::parse(Source::new(version, &text)).ok());
            let is_same = |name: &str| {
                let now = policy.document().root().field("lookups").field(name);
                let then = stored.as_ref().map(|then| then.root().field("lookups").field(name));
                then.is_some_and(|then| {
                    MEANING.iter().all(|key| then.field(key).json == now.field(key).json)
                })
            };
            let names = policy.lookups().iter().map(|lookup| &lookup.name);
            self.0
                .insert(version.to_owned(), names.filter(|name| !is_same(name)).cloned().collect());
        }
        Ok(self.0.entry(version.to_owned()).or_default())
    }
}
