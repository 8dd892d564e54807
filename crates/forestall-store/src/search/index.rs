//! Keeping the index of words, which no decision waits for.

use std::collections::BTreeSet;

use super::words::Text;
use crate::statement::{Row, Statement, id_list};
use crate::{Store, StoreError};

/// The index is ordered by word within each run of this many ids. So a search for a common word
/// reads only the newest run, one for a rare word asks each run once, and new words land close together.
pub(super) const SEGMENT: i64 = 8192;
const ENTRIES_AT_ONCE: i64 = 500;
/// Few enough that saving them does not hold up live decisions.
const WORDS_AT_ONCE: usize = 5000;
const WORDS_IN_A_STATEMENT: usize = 250;

/// A table whose rows are indexed in the order of their ids.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Source {
    Decisions = 0,
    UngatedCalls = 1,
}

struct Progress {
    revision: i64,
    indexed_to: i64,
}

impl Source {
    pub(crate) fn table(self) -> &'static str {
        match self {
            Self::Decisions => "decisions",
            Self::UngatedCalls => "ungated_calls",
        }
    }

    /// The statements that take entries out of the index, for the transaction that deletes them.
    pub(crate) fn forget(self, ids: &[i64]) -> Vec<Statement> {
        let segments = id_list(ids.iter().map(|id| id / SEGMENT).collect::<BTreeSet<_>>());
        let ids = id_list(ids.iter().copied());
        let statements = [
            // Whoever has just read them must not put them back.
            "UPDATE search_progress SET revision = revision + 1 WHERE source = ?1".to_owned(),
            format!(
                "DELETE FROM search_words
                 WHERE source = ?1 AND segment IN ({segments}) AND entry IN ({ids})"
            ),
            format!(
                "DELETE FROM search_segments WHERE source = ?1 AND segment IN ({segments})
                 AND (SELECT entry FROM search_words w WHERE w.source = ?1
                      AND w.segment = search_segments.segment ORDER BY word LIMIT 1) IS NULL"
            ),
        ];
        statements.map(|sql| Statement::new(sql).bind(self as i64)).into()
    }
}

impl Store {
    /// Indexes all that is new, which spares the next search. Any number of processes may do so.
    pub async fn update_search_index(&self) -> Result<(), StoreError> {
        for source in [Source::Decisions, Source::UngatedCalls] {
            self.index_up_to(source, self.last_settled(source).await?).await?;
        }
        Ok(())
    }

    /// The id up to which the index is complete, once it has been brought as near `last` as it can.
    pub(super) async fn indexed_to(&self, source: Source, last: i64) -> Result<i64, StoreError> {
        match self.index_up_to(source, last).await {
            Ok(indexed_to) => Ok(indexed_to),
            // One who may not write reads the rest entry by entry.
            Err(_) => Ok(self.progress(source).await?.indexed_to),
        }
    }

    async fn index_up_to(&self, source: Source, last: i64) -> Result<i64, StoreError> {
        loop {
            let progress = self.progress(source).await?;
            if progress.indexed_to >= last {
                return Ok(progress.indexed_to);
            }
            match self.index_a_page(source, progress, last).await {
                Ok(()) | Err(StoreError::Conflict) => {}
                Err(failure) => return Err(failure),
            }
        }
    }

    async fn progress(&self, source: Source) -> Result<Progress, StoreError> {
        let select = "SELECT revision, indexed_to FROM search_progress WHERE source = ?1";
        let rows = self.search(Statement::new(select).bind(source as i64)).await?;
        let mut row = Row::only(Some(rows))?;
        Ok(Progress { revision: row.integer()?, indexed_to: row.integer()? })
    }

    async fn index_a_page(
        &self,
        source: Source,
        Progress { mut revision, indexed_to }: Progress,
        last: i64,
    ) -> Result<(), StoreError> {
        let texts = self.texts(source, indexed_to, last).await?;
        let mut words = Vec::new();
        for (id, text) in &texts {
            words.extend(text.keys().into_iter().map(|key| (key, *id)));
            if words.len() >= WORDS_AT_ONCE {
                let progress = Progress { revision, indexed_to: *id };
                self.run(save(source, &progress, std::mem::take(&mut words))).await?;
                revision += 1;
            }
        }
        let indexed_to = texts.last().map_or(last, |(id, _)| *id);
        self.run(save(source, &Progress { revision, indexed_to }, words)).await.map(drop)
    }

    async fn texts(
        &self,
        source: Source,
        after: i64,
        last: i64,
    ) -> Result<Vec<(i64, Text)>, StoreError> {
        let select = match source {
            Source::Decisions => {
                "SELECT id, session, body FROM decisions WHERE id > ?1 AND id <= ?2 ORDER BY id LIMIT ?3"
            }
            Source::UngatedCalls => {
                "SELECT u.id, c.session, c.tool, c.args FROM ungated_calls u CROSS JOIN calls c
                 WHERE c.id = u.call_id AND u.id > ?1 AND u.id <= ?2 ORDER BY u.id LIMIT ?3"
            }
        };
        let select = Statement::new(select).bind(after).bind(last).bind(ENTRIES_AT_ONCE);
        let rows = self.look_up(vec![select]).await?.into_iter().flatten();
        rows.map(|mut row| {
            let id = row.integer()?;
            let session = row.maybe_text()?;
            let session = session.as_deref();
            let text = match source {
                Source::Decisions => Text::of_decision(session, &row.json()?),
                Source::UngatedCalls => Text::of_call(session, &row.text()?, &row.json()?),
            };
            Ok((id, text))
        })
        .collect()
    }
}

/// A conflict if the index is no longer at the revision of `progress`.
fn save(source: Source, progress: &Progress, mut words: Vec<(&str, i64)>) -> Vec<Statement> {
    let advance = "UPDATE search_progress SET revision = revision + 1, indexed_to = ?3
                   WHERE source = ?1 AND revision = ?2 RETURNING source";
    let advance = Statement::new(advance).bind(source as i64).bind(progress.revision);
    let mut statements = vec![advance.bind(progress.indexed_to).guard()];

    let add =
        "INSERT INTO search_segments (source, segment) VALUES (?1, ?2) ON CONFLICT DO NOTHING";
    let segments: BTreeSet<_> = words.iter().map(|(_, id)| id / SEGMENT).collect();
    statements.extend(segments.iter().map(|it| Statement::new(add).bind(source as i64).bind(*it)));

    words.sort_unstable();
    for chunk in words.chunks(WORDS_IN_A_STATEMENT) {
        let rows = (1..=chunk.len()).map(|row| format!("(?{}, ?{})", 2 * row, 2 * row + 1));
        let insert = Statement::new(format!(
            "INSERT INTO search_words (source, segment, word, entry)
             SELECT ?1, column2 / {SEGMENT}, column1, column2 FROM (VALUES {}) AS words",
            rows.collect::<Vec<_>>().join(", ")
        ));
        let bind = |insert: Statement, &(word, id): &(&str, i64)| insert.bind(word).bind(id);
        statements.push(chunk.iter().fold(insert.bind(source as i64), bind));
    }
    statements
}
