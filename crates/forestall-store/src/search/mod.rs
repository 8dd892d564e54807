//! Searching the log, and the calls that no gate looked at.
//!
//! The index only narrows a search down. Whether an entry matches is told from the entry itself, so
//! the answer is exact however far behind the index is.

mod candidates;
mod index;
mod words;

use std::collections::HashSet;

use forestall_core::record::{Kind, Record};

use self::candidates::Candidates;
pub(crate) use self::index::Source;
use self::words::Text;
pub use self::words::{Search, SearchError};
use super::log::Order;
use super::statement::{Statement, id_list};
use super::timeline::UNGATED_COLUMNS;
use super::{Filter, Store, StoreError, UngatedCall, session_key};

impl Store {
    pub(crate) async fn decisions_matching(
        &self,
        search: &Search,
        filter: &Filter,
        order: Order,
        limit: u32,
    ) -> Result<Vec<Record>, StoreError> {
        let first = filter.after_id.unwrap_or(0).saturating_add(1);
        let last = filter.before_id.unwrap_or(i64::MAX).saturating_sub(1);
        let mut candidates =
            Candidates::new(self, Source::Decisions, search, first..=last, order).await?;
        let mut found = Vec::new();
        while found.len() < limit as usize
            && let Some(ids) = candidates.next_batch().await?
        {
            let filter = Filter { ids: Some(ids), ..filter.clone() };
            let records = self.records(&filter, order, u32::MAX).await?.into_iter();
            found.extend(records.filter(|record| {
                search.matches(&Text::of_decision(record.session.as_deref(), &record.entry))
            }));
        }
        found.truncate(limit as usize);
        Ok(found)
    }

    /// For each of the last `limit` sessions in which the filter's search matches an ungated call,
    /// the last such call. Newest first.
    pub async fn sessions_matching(
        &self,
        filter: &Filter,
        limit: u32,
    ) -> Result<Vec<UngatedCall>, StoreError> {
        let is_about_decisions = filter.kind == Some(Kind::Status)
            || filter.verdict.is_some()
            || filter.gate.is_some()
            || filter.errored;
        let Some(search) = filter.search.as_ref().filter(|_| !is_about_decisions) else {
            return Ok(Vec::new());
        };
        let session = filter.session.as_deref().map(session_key);
        let is_match = |call: &UngatedCall| {
            session.as_ref().is_none_or(|session| *session == call.session)
                && filter.subject.as_ref().is_none_or(|tool| *tool == call.tool)
                && filter.since.is_none_or(|since| since <= call.at)
                && search.matches(&Text::of_call(Some(&call.session), &call.tool, &call.args))
        };
        let mut candidates =
            Candidates::new(self, Source::UngatedCalls, search, 1..=i64::MAX, Order::Newest)
                .await?;
        let mut found = Vec::new();
        let mut sessions = HashSet::new();
        while found.len() < limit as usize
            && let Some(ids) = candidates.next_batch().await?
        {
            // A replay stores a call first, and its decision afterwards.
            let select = Statement::new(format!(
                "SELECT {UNGATED_COLUMNS} FROM ungated_calls u CROSS JOIN calls c
                 WHERE c.id = u.call_id AND u.id IN ({})
                 AND (SELECT id FROM decisions WHERE call_id = c.id) IS NULL ORDER BY u.id DESC",
                id_list(ids)
            ));
            for row in self.look_up(vec![select]).await?.into_iter().flatten() {
                let call = UngatedCall::read(row)?;
                if is_match(&call) && sessions.insert(call.session.clone()) {
                    found.push(call);
                }
            }
        }
        found.truncate(limit as usize);
        Ok(found)
    }
}
