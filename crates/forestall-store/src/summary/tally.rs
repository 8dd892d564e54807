//! How the summary changes with some pages of decisions, worked out in memory.

use std::collections::BTreeMap;

use super::counts::{Counts, Figure, Period};
use super::pages::{Attempt, Decision, Page, Session};
use super::session::{SessionKey, SessionTally};
use crate::StoreError;
use crate::statement::Statement;

#[derive(Default)]
pub(super) struct Tally {
    /// `None` before the first page.
    position: Option<Position>,
    changes: Counts,
    sessions: BTreeMap<SessionKey, SessionChange>,
}

#[derive(Clone, Copy)]
struct Position {
    /// Of the summary that these changes are to.
    revision: i64,
    counted_to: i64,
}

struct SessionChange {
    stored: SessionTally,
    current: SessionTally,
}

impl Tally {
    pub(super) fn counted_to(&self) -> Option<i64> {
        self.position.map(|position| position.counted_to)
    }

    /// False if the summary has changed since the first page, which makes this tally useless.
    pub(super) fn is_followed_by(&self, page: &Page) -> bool {
        self.position.is_none_or(|position| position.revision == page.revision)
    }

    pub(super) fn add(&mut self, page: Page) {
        let last = page.decisions.last().map(|decision| decision.id);
        let counted_to = last.or(self.counted_to()).unwrap_or(page.counted_to);
        self.position = Some(Position { revision: page.revision, counted_to });
        self.take_sessions(page.sessions);
        for decision in &page.decisions {
            self.count_outcomes(decision, 1);
            for outcome in &decision.outcomes {
                self.changes.of(&outcome.gate).last_decision = decision.id;
            }
            if let Some(session) =
                decision.session.as_ref().and_then(|it| self.sessions.get_mut(it))
            {
                session.current.add(decision, &mut self.changes);
            }
        }
    }

    /// Takes out decisions that are the oldest of their sessions. `answers` has what followed those
    /// that were rejections.
    pub(super) fn without(page: Page, answers: &BTreeMap<i64, Attempt>) -> Self {
        let position = Position { revision: page.revision, counted_to: page.counted_to };
        let mut tally = Self { position: Some(position), ..Self::default() };
        tally.take_sessions(page.sessions);
        for decision in &page.decisions {
            tally.count_outcomes(decision, -1);
            if let Some(session) =
                decision.session.as_ref().and_then(|it| tally.sessions.get_mut(it))
            {
                session.current.remove(decision, answers.get(&decision.id), &mut tally.changes);
            }
        }
        tally
    }

    fn take_sessions(&mut self, sessions: Vec<Session>) {
        for Session { key, counted, active_at, succeeded } in sessions {
            let unchanged = || SessionChange { stored: counted.clone(), current: counted };
            let session = self.sessions.entry(key).or_insert_with(unchanged);
            session.current.set_state(active_at, succeeded);
        }
    }

    fn count_outcomes(&mut self, decision: &Decision, sign: i64) {
        for outcome in &decision.outcomes {
            let counts = self.changes.of(&outcome.gate);
            counts.add(Figure::Decisions, sign);
            if outcome.errored {
                counts.add(Figure::Errors, sign);
            }
            if outcome.fired {
                counts.add(Figure::Fires, sign);
                counts.add_in(Period::hour_of(decision.at), Figure::Fires, sign);
            }
        }
    }

    /// What is to be added to the stored counts.
    pub(super) fn into_changes(mut self) -> Counts {
        for SessionChange { stored, current } in self.sessions.values() {
            stored.count(-1, &mut self.changes);
            current.count(1, &mut self.changes);
        }
        self.changes
    }

    /// Saves the changes. A conflict if another process has changed the summary meanwhile.
    pub(super) fn into_statements(self) -> Result<Vec<Statement>, StoreError> {
        let Some(Position { revision, counted_to }) = self.position else { return Ok(Vec::new()) };
        // PostgreSQL runs on past a failed guard. With the row locked first, it does so alone, and
        // cannot deadlock with the winner.
        let advance = "UPDATE summary SET revision = revision + 1, counted_to = ?1";
        let is_next = "SELECT revision FROM summary WHERE revision = ?1";
        let mut statements = vec![
            Statement::new(advance).bind(counted_to),
            Statement::new(is_next).bind(revision + 1).guard(),
        ];
        let changed = self.sessions.iter().filter(|(_, it)| it.current.differs_from(&it.stored));
        let sessions = changed.map(|(key, session)| session.current.save(key.clone()));
        let sessions = sessions.collect::<Result<Vec<_>, _>>()?;
        statements.extend(self.into_changes().into_statements()?);
        // Last, since a session's next decision waits for its row.
        statements.extend(sessions);
        Ok(statements)
    }
}
