//! The summary: running counts behind `report`, so that its time does not grow with the log.
//!
//! A decision's commit does not touch it, since rows that every commit wrote would make commits
//! take turns. It is brought up to date now and then instead, a page of decisions at a time. A
//! reader adds whatever has happened since, so its figures are exact however far behind that is.

mod counts;
mod pages;
mod pruning;
mod session;
mod tally;
mod upkeep;

use forestall_core::Timestamp;

pub(crate) use self::counts::{Counts, Figure, GateVersion, Period};
use self::pages::Page;
pub use self::session::STORM_BLOCKS;
use self::tally::Tally;
pub(crate) use self::upkeep::Upkeep;
use super::{Store, StoreError};

impl Store {
    /// The counts as they stand, with at least those that a report needs: the hours up to 31 days
    /// before the last fire, the hour of the first, and what is open after `silent_since`.
    pub(crate) async fn counts(&self, silent_since: Timestamp) -> Result<Counts, StoreError> {
        self.update_versions().await?;
        let settled = self.settled_id().await?;
        let mut is_backlog_ours = false;
        let mut tally = Tally::default();
        loop {
            let mut selects = pages::next(tally.counted_to(), settled, is_backlog_ours);
            let page_selects = selects.len();
            selects.extend(counts::selects(silent_since));
            let mut results = self.look_up(selects).await?;
            let stored = results.split_off(page_selects);
            let page = Page::read(results)?;
            let is_last = !page.has_more_decisions && (is_backlog_ours || !page.has_more_sessions);
            if !is_last && !is_backlog_ours {
                // This spares the next reader. One that may not write counts the backlog in memory.
                drop(self.update_summary().await);
                is_backlog_ours = true;
            } else if !tally.is_followed_by(&page) {
                tally = Tally::default();
            } else {
                tally.add(page);
                if is_last {
                    let mut counts = tally.into_changes();
                    counts.add_stored(stored)?;
                    return Ok(counts);
                }
            }
        }
    }

    /// Counts all that the summary lacks. Any number of processes may do so at once.
    pub async fn update_summary(&self) -> Result<(), StoreError> {
        self.update_versions().await?;
        while self.count_a_page(self.settled_id().await?).await? {}
        Ok(())
    }

    /// Says whether there is more.
    async fn count_a_page(&self, settled: i64) -> Result<bool, StoreError> {
        let selects = pages::next(None, settled, false);
        let page = Page::read(self.look_up(selects).await?)?;
        if page.decisions.is_empty() && page.sessions.is_empty() {
            return Ok(false);
        }
        let has_more = page.has_more_decisions || page.has_more_sessions;
        let mut tally = Tally::default();
        tally.add(page);
        match self.run(tally.into_statements()?).await {
            Ok(_) | Err(StoreError::Conflict) => Ok(has_more),
            Err(failure) => Err(failure),
        }
    }
}
