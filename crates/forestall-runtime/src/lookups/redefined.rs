//! Which lookups mean something else than they did when a stored decision was made.

use std::collections::{BTreeSet, HashMap};

use forestall::Policy;
use forestall::internal::{Document, Source};
use rusqlite::{Connection, OpenFlags};

use crate::store::Store;

/// The keys of a lookup that decide its facts.
const MEANING: [&str; 8] =
    ["params", "tool", "args", "sql", "http", "select", "not_found", "snapshot"];

/// Compares a policy's lookups with those of each policy in a store, once.
#[derive(Debug, Default)]
pub struct Redefined(HashMap<String, BTreeSet<String>>);

impl Redefined {
    /// The lookups that `version` defined otherwise: all of them, if its text cannot be read.
    pub fn since(&mut self, version: &str, policy: &Policy, store: &Store) -> &BTreeSet<String> {
        self.0.entry(version.to_owned()).or_insert_with(|| {
            if version == policy.settings().version {
                return BTreeSet::new();
            }
            let stored = stored_policy(store, version);
            let is_same = |name: &str| {
                let now = policy.document().root().field("lookups").field(name);
                let then = stored.as_ref().map(|then| then.root().field("lookups").field(name));
                then.is_some_and(|then| {
                    MEANING.iter().all(|key| then.field(key).json == now.field(key).json)
                })
            };
            let names = policy.lookups().iter().map(|lookup| &lookup.name);
            names.filter(|name| !is_same(name)).cloned().collect()
        })
    }
}

fn stored_policy(store: &Store, version: &str) -> Option<Document> {
    let file = Connection::open_with_flags(store.path()?, OpenFlags::SQLITE_OPEN_READ_ONLY).ok()?;
    let query = "SELECT text FROM policies WHERE version = ?1";
    let text: String = file.query_row(query, [version], |row| row.get(0)).ok()?;
    Document::parse(Source::new(version, &text)).ok()
}
