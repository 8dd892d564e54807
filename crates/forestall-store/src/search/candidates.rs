//! The ids of the entries that may match a search, a batch at a time.

use std::collections::VecDeque;
use std::ops::RangeInclusive;

use super::index::{SEGMENT, Source};
use super::words::{ANY_KEY, Search};
use crate::log::Order;
use crate::statement::Statement;
use crate::{Store, StoreError};

const BATCH: usize = 64;
/// More would hardly narrow the search.
const MAX_KEYS: usize = 4;

pub(super) struct Candidates<'s> {
    store: &'s Store,
    source: Source,
    search: &'s Search,
    order: Order,
    within: RangeInclusive<i64>,
    /// The segments to come, each with the ids in it that the index does not cover yet.
    segments: VecDeque<(i64, RangeInclusive<i64>)>,
    /// What is left of the current segment.
    ids: VecDeque<i64>,
}

impl<'s> Candidates<'s> {
    pub(super) async fn new(
        store: &'s Store,
        source: Source,
        search: &'s Search,
        within: RangeInclusive<i64>,
        order: Order,
    ) -> Result<Self, StoreError> {
        let settled = store.last_settled(source).await?;
        let indexed_to = store.indexed_to(source, settled).await?;
        let first = *within.start();
        let last = settled.min(*within.end());
        let mut segments = Vec::new();
        for mut row in store.search(segments_with(search, source, first..=last)).await? {
            segments.push(row.integer()?);
        }
        let first_unindexed = first.max(indexed_to + 1);
        if first_unindexed <= last {
            segments.extend(first_unindexed / SEGMENT..=last / SEGMENT);
        }
        segments.sort_unstable();
        segments.dedup();
        let unindexed = |segment: i64| {
            first_unindexed.max(segment * SEGMENT)..=last.min((segment + 1) * SEGMENT - 1)
        };
        let segments = segments.into_iter().map(|segment| (segment, unindexed(segment)));
        let segments = order.of(segments.collect());
        let within = first..=last;
        Ok(Self { store, source, search, order, within, segments, ids: VecDeque::new() })
    }

    pub(super) async fn next_batch(&mut self) -> Result<Option<Vec<i64>>, StoreError> {
        while self.ids.is_empty() {
            let Some((segment, unindexed)) = self.segments.pop_front() else { return Ok(None) };
            let mut ids: Vec<_> = unindexed.collect();
            for mut row in
                self.store.search(entries_with(self.search, self.source, segment)).await?
            {
                ids.push(row.integer()?);
            }
            ids.retain(|id| self.within.contains(id));
            ids.sort_unstable();
            ids.dedup();
            self.ids = self.order.of(ids);
        }
        Ok(Some(self.ids.drain(..self.ids.len().min(BATCH)).collect()))
    }
}

fn segments_with(search: &Search, source: Source, ids: RangeInclusive<i64>) -> Statement {
    // For an `EXISTS` here, PostgreSQL would read the words of every segment.
    let has = |condition: &str| {
        format!(
            "(SELECT entry FROM search_words WHERE source = ?1 AND segment = s.segment
              AND {condition} ORDER BY word LIMIT 1) IS NOT NULL"
        )
    };
    let has_all: Vec<_> = prefix_conditions(search, 4).map(|it| has(&it)).collect();
    let select = Statement::new(format!(
        "SELECT segment FROM search_segments s WHERE source = ?1 AND segment BETWEEN ?2 AND ?3
         AND ({} OR {})",
        has_all.join(" AND "),
        has(&format!("word = '{ANY_KEY}'")),
    ));
    let select = select.bind(source as i64).bind(ids.start() / SEGMENT).bind(ids.end() / SEGMENT);
    with_prefixes(select, search)
}

fn entries_with(search: &Search, source: Source, segment: i64) -> Statement {
    let entries = "SELECT entry FROM search_words WHERE source = ?1 AND segment = ?2";
    let each: Vec<_> =
        prefix_conditions(search, 3).map(|it| format!("{entries} AND {it}")).collect();
    let select = format!("{} UNION ALL {entries} AND word = '{ANY_KEY}'", each.join(" INTERSECT "));
    with_prefixes(Statement::new(select).bind(source as i64).bind(segment), search)
}

/// Each takes two parameters, from the number `first` on.
fn prefix_conditions(search: &Search, first: usize) -> impl Iterator<Item = String> {
    let numbers = (first..).step_by(2).take(search.keys().count().min(MAX_KEYS));
    numbers.map(|number| format!("word >= ?{number} AND word <= ?{}", number + 1))
}

fn with_prefixes(select: Statement, search: &Search) -> Statement {
    let bind = |select: Statement, key| select.bind(key).bind(format!("{key}{}", char::MAX));
    search.keys().take(MAX_KEYS).fold(select, bind)
}
