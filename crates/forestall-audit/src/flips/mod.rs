//! The stored decisions that an edited policy would flip.

mod histories;
mod rerun;
mod totals;

use std::vec;

use forestall_core::Policy;
use forestall_core::record::{Kind, Record};
use forestall_store::{Filter, Redefined, Store, StoreError};

use self::histories::Histories;
pub use self::rerun::{Change, Gap, Redecided};
use self::totals::StoredTotals;

const PAGE: u32 = 500;

/// Decides a store's tool decisions again, oldest first.
#[derive(Debug)]
pub struct Flips<'a> {
    policy: &'a Policy,
    store: &'a Store,
    /// Selects the decisions after `page`.
    unread: Filter,
    page: vec::IntoIter<Record>,
    redefined: Redefined,
    histories: Histories,
    totals: StoredTotals,
    counts: Counts,
}

/// What became of the decisions that were made again.
#[derive(Clone, Copy, Debug, Default)]
pub struct Counts {
    /// How many there were.
    pub decisions: usize,
    /// Those that would flip.
    pub flipped: usize,
    /// Those that cannot be judged.
    pub unjudged: usize,
}

impl<'a> Flips<'a> {
    /// Decisions that arrive later are left out, so that the replay of a busy store ends.
    pub async fn start(policy: &'a Policy, store: &'a Store) -> Result<Self, StoreError> {
        let mut unread = Filter { kind: Some(Kind::Tool), ..Filter::default() };
        let newest = store.newest(&unread, 1).await?;
        unread.before_id = Some(newest.first().map_or(0, |newest| newest.id + 1));
        let mut redefined = Redefined::default();
        let totals = StoredTotals::count(policy, store, &mut redefined).await?;
        Ok(Self {
            policy,
            store,
            unread,
            page: vec::IntoIter::default(),
            redefined,
            histories: Histories::default(),
            totals,
            counts: Counts::default(),
        })
    }

    /// The next decision that flips or cannot be judged.
    pub async fn next(&mut self) -> Result<Option<(Record, Redecided)>, StoreError> {
        while let Some(record) = self.next_record().await? {
            let Self { policy, store, redefined, histories, totals, .. } = self;
            let again = rerun::redecide(policy, store, &record, redefined, histories, totals);
            let Some(redecided) = again.await? else { continue };
            self.counts.decisions += 1;
            match redecided.change {
                Change::Same => continue,
                Change::Flipped => self.counts.flipped += 1,
                Change::Unjudged(_) => self.counts.unjudged += 1,
            }
            return Ok(Some((record, redecided)));
        }
        Ok(None)
    }

    /// The counts so far.
    pub fn counts(&self) -> Counts {
        self.counts
    }

    async fn next_record(&mut self) -> Result<Option<Record>, StoreError> {
        if self.page.len() == 0 {
            self.page = self.store.oldest(&self.unread, PAGE).await?.into_iter();
        }
        Ok(self.page.next().inspect(|record| self.unread.after_id = Some(record.id)))
    }
}
