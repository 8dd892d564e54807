//! How much of a stored history a copy of its session holds, and what brings that up to date.

use std::collections::{BTreeMap, HashMap, HashSet};

use forestall_core::Session;
use forestall_core::history::Absence;
use forestall_core::server::Server;
use forestall_expr::Fields;

use super::history::{Ending, Reach, Results, StoredCall, ToolKey};
use super::statement::{Row, Statement};
use super::{Store, StoreError};

/// How many results one transaction reads, so that it keeps other calls waiting only briefly.
const RESULTS_AT_ONCE: usize = 200;

#[derive(Debug, Default)]
pub(super) struct HistoryCopy {
    /// The tools whose calls it holds, each with the fields that some gate has needed.
    tools: Vec<(ToolKey, Fields)>,
    /// The revision up to which those have been read.
    read_up_to: i64,
    /// All tools that the session had called by then.
    called: HashSet<ToolKey>,
    /// One for each entry of the session's history, so in the order of `began`.
    entries: Vec<Entry>,
    pub(super) omits_unnamed_server: bool,
}

/// Where the store has a call.
#[derive(Debug)]
struct Entry {
    /// Its position in `tools`.
    tool: usize,
    began: i64,
    changed: i64,
}

impl HistoryCopy {
    pub(super) fn has_read(&self) -> bool {
        self.read_up_to > 0
    }

    pub(super) fn size_in_memory(&self) -> usize {
        size_of_val(self.entries.as_slice()) + size_of_val(self.tools.as_slice())
    }

    pub(super) fn start_over(&mut self) {
        self.read_up_to = 0;
        self.entries = Vec::new();
    }

    /// Takes on what `reach` needs of the tools that the session has `called`. True if that is more
    /// than it held. It starts over if it has passed over any of that.
    pub(super) fn widen(
        &mut self,
        called: &[ToolKey],
        reader: Option<&Server>,
        reach: Reach<'_>,
    ) -> bool {
        let mut has_widened = false;
        for key in called {
            self.omits_unnamed_server |= key.lacks_name_for(reader);
            let Some(needed) = key.fields(reader, reach) else { continue };
            match self.tools.iter_mut().find(|(known, _)| known == key) {
                Some((_, held)) if held.covers(&needed) => continue,
                Some((_, held)) => held.absorb(needed),
                None => self.tools.push((key.clone(), needed)),
            }
            if self.called.contains(key) {
                self.start_over();
            }
            has_widened = true;
        }
        has_widened
    }

    /// One query for each tool.
    pub(super) fn changes(&self, session: &str) -> impl Iterator<Item = Statement> {
        let tools = self.tools.iter();
        tools.map(|(key, fields)| key.calls(session, self.read_up_to, fields, Results::OnRequest))
    }

    /// Enters the answers to [`changes`](Self::changes), as they were at `revision`.
    pub(super) fn apply(
        &mut self,
        called: Vec<ToolKey>,
        answers: impl Iterator<Item = Vec<Row>>,
        revision: i64,
        reader: Option<&Server>,
        session: &mut Session,
    ) -> Result<(), StoreError> {
        let mut calls = Vec::new();
        for (tool, ((key, _), rows)) in self.tools.iter().zip(answers).enumerate() {
            let read = key.read(rows, reader, Absence::NotRead)?;
            calls.extend(read.into_iter().map(|call| (tool, call)));
        }
        calls.sort_by_cached_key(|(_, call)| call.began);
        for (tool, StoredCall { began, changed, call, ending }) in calls {
            let entry = self.entries.partition_point(|entry| entry.began < began);
            if let Some(known) = self.entries.get_mut(entry) {
                known.changed = changed;
            } else {
                self.entries.push(Entry { tool, began, changed });
                session.begin(call);
            }
            if let Some(Ending { ok, result }) = ending {
                session.end(entry, ok, result);
            }
        }
        self.read_up_to = revision;
        self.called = called.into_iter().collect();
        Ok(())
    }

    pub(super) async fn read_results(
        &self,
        store: &Store,
        id: &str,
        wanted: &[usize],
        session: &mut Session,
    ) -> Result<(), StoreError> {
        for wanted in wanted.chunks(RESULTS_AT_ONCE) {
            let entries = wanted.iter().filter_map(|&at| Some((at, self.entries.get(at)?)));
            let mut by_tool = BTreeMap::<usize, Vec<i64>>::new();
            for (_, entry) in entries.clone() {
                by_tool.entry(entry.tool).or_default().push(entry.changed);
            }
            let queries = by_tool.iter().filter_map(|(&tool, ended)| {
                self.tools.get(tool).map(|(key, fields)| key.results(id, ended, fields))
            });
            let mut results = HashMap::new();
            for mut row in store.run(queries.collect()).await?.into_iter().flatten() {
                let result = row.maybe_json()?;
                results.insert(row.integer()?, result);
            }
            for (at, entry) in entries {
                session.supply_result(at, results.remove(&entry.changed).flatten());
            }
        }
        Ok(())
    }
}
