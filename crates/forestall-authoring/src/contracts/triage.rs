//! Sorting the gate's warnings by whose fault they are.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use forestall_core::record::{Entry, Kind};
use forestall_core::{StatusGate, Verdict};
use forestall_store::{Filter, Store, StoreError};
use serde::Serialize;

use super::{ContractReport, prompt};

const PAGE: u32 = 1000;

/// The warnings about one status of one agent.
#[derive(Debug, Serialize)]
pub struct WarnedStatus {
    pub cause: Cause,
    pub agent: String,
    pub status: String,
    pub count: u64,
    /// Each `file:line` that teaches the status.
    pub taught_at: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// The agent's files teach the status.
    Drift,
    /// They do not, and the gate is right.
    Disobedience,
    /// No files of the agent are configured, so it could be either.
    Unsorted,
    /// The gate has since come to allow the status.
    Resolved,
}

impl ContractReport {
    /// Reads the store's warn-mode entries and sorts them by cause, the most frequent first.
    pub async fn triage(&mut self, gate: &StatusGate, store: &Store) -> Result<(), StoreError> {
        let counts = count_warnings(store).await?.into_iter();
        let mut warnings: Vec<_> = counts
            .filter_map(|((agent, status), count)| self.classify(gate, agent, status, count))
            .collect();
        warnings.sort_by_key(|warned| (warned.cause, Reverse(warned.count)));
        self.warnings = Some(warnings);
        Ok(())
    }

    /// `None` for an agent of another pipeline that shares the store.
    fn classify(
        &self,
        gate: &StatusGate,
        agent: String,
        status: String,
        count: u64,
    ) -> Option<WarnedStatus> {
        let vocabulary = gate.vocabulary(&agent)?;
        let taught = self.taught.get(&agent);
        let teaching =
            taught.into_iter().flatten().filter(|taught_status| taught_status.status == status);
        // No pattern knows every way to teach a status, and an agent that copied one has obeyed.
        let prompts = self.prompts.get(&agent).into_iter().flatten();
        let mentions = prompts.flat_map(|source| prompt::mentions(source, &status));
        let places: BTreeSet<_> = (teaching.cloned().chain(mentions))
            .map(|taught_status| (taught_status.source.name.clone(), taught_status.at("").line()))
            .collect();
        let taught_at: Vec<_> =
            places.iter().map(|(file, line)| format!("{file}:{line}")).collect();
        let cause = match taught {
            _ if gate.is_exempt(&agent) || gate.always_allows(&vocabulary, &status) => {
                Cause::Resolved
            }
            None => Cause::Unsorted,
            Some(_) if taught_at.is_empty() => Cause::Disobedience,
            Some(_) => Cause::Drift,
        };
        Some(WarnedStatus { cause, agent, status, count, taught_at })
    }
}

async fn count_warnings(store: &Store) -> Result<BTreeMap<(String, String), u64>, StoreError> {
    let mut counts = BTreeMap::new();
    let mut filter =
        Filter { kind: Some(Kind::Status), verdict: Some(Verdict::Warn), ..Filter::default() };
    loop {
        let page = store.oldest(&filter, PAGE).await?;
        let Some(last) = page.last() else { return Ok(counts) };
        filter.after_id = Some(last.id);
        for record in page {
            if let Entry::Status(entry) = record.entry
                && let Some(status) = entry.decision.status
            {
                *counts.entry((entry.decision.agent, status)).or_default() += 1;
            }
        }
    }
}
