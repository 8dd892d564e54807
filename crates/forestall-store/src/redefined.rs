//! Which lookups and totals mean something else than they did when a stored decision was made.

use std::collections::{BTreeSet, HashMap};

use forestall_core::diagnostic::Source;
use forestall_core::document::Document;
use forestall_core::policy::{Lookup, Policy};

use crate::{Store, StoreError};

/// Compares a policy's lookups and totals with those of each policy in a store, once.
#[derive(Debug, Default)]
pub struct Redefined(HashMap<String, BTreeSet<String>>);

impl Redefined {
    /// The names that `version` defined otherwise: all of them, if its text is not stored.
    pub async fn since(
        &mut self,
        version: &str,
        policy: &Policy,
        store: &Store,
    ) -> Result<&BTreeSet<String>, StoreError> {
        if version != policy.settings().version && !self.0.contains_key(version) {
            let text = store.policy_text(version).await?;
            let stored = text.and_then(|text| Document::parse(Source::new(version, &text)).ok());
            let is_same = |lookup: &&Lookup| {
                let then = stored.as_ref().map(|then| then.root().field("lookups"));
                then.is_some_and(|then| {
                    Lookup::meaning_at(then.field(&lookup.name)) == lookup.meaning
                })
            };
            let changed = policy.lookups().iter().filter(|lookup| !is_same(lookup));
            let changed_totals = policy.totals().iter().filter(|total| {
                let then = stored.as_ref().map(|then| total.meaning_in(then.root()));
                then != Some(policy.meaning_of(total))
            });
            let names = changed.map(|it| &it.name).chain(changed_totals.map(|it| &it.name));
            self.0.insert(version.to_owned(), names.cloned().collect());
        }
        Ok(self.0.entry(version.to_owned()).or_default())
    }
}
