//! Totals: a running sum for each key, and the shares that it is made of.
//!
//! A reading takes off the shares that have left the window since the sum was last saved, and the
//! commit saves it again. So each share is added once and taken off once, however many there are.

mod prune;

use forestall_core::Timestamp;
use forestall_core::facts::FactKey;
use forestall_core::policy::{Policy, Total, fingerprint};
use forestall_core::server::Server;
use forestall_core::totals::{Amount, Share};
use serde_json::json;

use super::statement::{Row, Statement};
use super::{Store, StoreError, new_id};

/// One key of a total, as a decision read it.
#[derive(Debug)]
pub struct Reading {
    pub key: FactKey,
    /// The sum within the window.
    pub sum: Amount,
    /// The row of `totals`, brought up to date.
    row: Running,
    /// Whether that differs from the stored row.
    has_moved: bool,
}

#[derive(Debug)]
struct Running {
    key: String,
    amount: Amount,
    since: Timestamp,
    /// `None` where the store has no such row.
    revision: Option<String>,
}

impl Store {
    /// A policy's first decision does this too. One whose window is longer must not wait for that.
    pub async fn note_windows(&self, policy: &Policy) -> Result<(), StoreError> {
        if policy.totals().is_empty() {
            return Ok(());
        }
        self.run(note_windows(policy)).await.map(drop)
    }

    /// Reads these keys as they are at one instant, for a call that is made `at`.
    pub async fn read_totals(
        &self,
        wanted: &[(&Total, &FactKey)],
        server: Option<&Server>,
        at: Timestamp,
    ) -> Result<Vec<Reading>, StoreError> {
        let scope = Server::totals_scope(server);
        let hashed = |key: &FactKey| fingerprint(&json!([scope, key.lookup, key.args]).to_string());
        let queries =
            wanted.iter().map(|(total, key)| queries(&hashed(key), total.window_start(at)));
        let mut answers = self.run(queries.flatten().collect()).await?.into_iter();
        let readings = wanted.iter().map(|&(total, key)| {
            let rows = std::array::from_fn(|_| answers.next().unwrap_or_default());
            Reading::new(key, hashed(key), total.window_start(at), rows)
        });
        readings.collect()
    }
}

/// The key's row, the shares that have left the window, those that are within it though before
/// `since`, and those that were given back.
fn queries(key: &str, start: Timestamp) -> [Statement; 4] {
    const SINCE: &str = "(SELECT since FROM totals WHERE key = ?1)";
    let shares = |condition: String| {
        let select = format!(
            "SELECT amount, count(*) FROM shares WHERE key = ?1 AND {condition} GROUP BY amount"
        );
        Statement::new(select).bind(key)
    };
    [
        Statement::new("SELECT amount, since, revision FROM totals WHERE key = ?1").bind(key),
        shares(format!("returned = 0 AND at > {SINCE} AND at <= ?2")).bind(start),
        shares(format!("returned = 0 AND at > ?2 AND at <= {SINCE}")).bind(start),
        shares(format!("returned = 1 AND at > {SINCE}")),
    ]
}

fn sum(rows: Vec<Row>) -> Result<Amount, StoreError> {
    rows.into_iter().map(|mut row| Ok(amount(&mut row)?.times(row.integer()?))).sum()
}

fn amount(row: &mut Row) -> Result<Amount, StoreError> {
    row.text()?.parse().map_err(StoreError::damaged)
}

/// Tells pruning how long shares must stay.
pub(super) fn note_windows(policy: &Policy) -> Vec<Statement> {
    let insert = "INSERT INTO windows (name, length) VALUES (?1, ?2) ON CONFLICT DO NOTHING";
    let note = |total: &Total| {
        let length = total.window.and_then(|window| window.as_micros().try_into().ok());
        Statement::new(insert).bind(&*total.name).bind(length.unwrap_or(i64::MAX))
    };
    policy.totals().iter().map(note).collect()
}

impl Reading {
    fn new(
        key: &FactKey,
        hashed: String,
        start: Timestamp,
        [mut stored, expired, before_since, returned]: [Vec<Row>; 4],
    ) -> Result<Self, StoreError> {
        let has_moved = !expired.is_empty() || !returned.is_empty();
        let mut row =
            Running { key: hashed, amount: Amount::default(), since: start, revision: None };
        if let Some(mut stored) = stored.pop() {
            row.amount = amount(&mut stored)? - sum(expired)? - sum(returned)?;
            // It never moves back, so that pruning can remove what lies before it.
            row.since = start.max(stored.time()?);
            row.revision = Some(stored.text()?);
        }
        Ok(Self { key: key.clone(), sum: row.amount + sum(before_since)?, row, has_moved })
    }

    /// Saves the row with `added` more, if it is still as it was read. The first statement says so.
    fn save(&self, added: Amount) -> [Statement; 2] {
        let Running { key, amount, since, revision } = &self.row;
        let (write, last) = match revision {
            Some(revision) => (
                "UPDATE totals SET amount = ?2, since = ?3, revision = ?4
                 WHERE key = ?1 AND revision = ?5 RETURNING key",
                revision,
            ),
            None => (
                "INSERT INTO totals (key, amount, since, revision, name)
                 VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (key) DO NOTHING RETURNING key",
                &self.key.lookup,
            ),
        };
        let clear = "DELETE FROM shares WHERE key = ?1 AND returned = 1
                     AND EXISTS (SELECT 1 FROM totals WHERE key = ?1 AND revision = ?2)";
        let next = new_id();
        let write = Statement::new(write).bind(&**key).bind((*amount + added).to_string());
        [
            write.bind(*since).bind(&*next).bind(&**last),
            Statement::new(clear).bind(&**key).bind(next),
        ]
    }
}

/// Follows the insertion of the call's decision. A call with shares is a conflict if any total that
/// it read has changed. Any other was right when it read them.
pub(super) fn changes(
    readings: &[Reading],
    shares: &[Share],
    call_id: &str,
    at: Timestamp,
) -> Vec<Statement> {
    let insert = "INSERT INTO shares (decision, key, at, amount, returned)
                  VALUES ((SELECT id FROM decisions WHERE call_id = ?1), ?2, ?3, ?4, 0)";
    // In one order, so that no two transactions wait for each other's rows.
    let mut readings: Vec<_> = readings.iter().collect();
    readings.sort_by_key(|reading| &reading.row.key);
    let mut statements = Vec::new();
    for reading in readings.into_iter().filter(|it| it.has_moved || !shares.is_empty()) {
        let share = shares.iter().find(|share| share.key() == reading.key);
        let added = share.filter(|_| at > reading.row.since).map(|share| share.amount);
        let [write, clear] = reading.save(added.unwrap_or_default());
        statements.extend([if shares.is_empty() { write } else { write.guard() }, clear]);
        statements.extend(share.map(|share| {
            let statement = Statement::new(insert).bind(call_id).bind(&*reading.row.key);
            statement.bind(at).bind(share.amount.to_string())
        }));
    }
    statements
}

/// Gives back the shares of a call that is still pending.
pub(super) fn give_back(call_id: &str) -> [Statement; 2] {
    const OWN: &str = "decision = (SELECT d.id FROM decisions d JOIN calls c ON c.id = d.call_id
                                   WHERE d.call_id = ?1 AND c.ok IS NULL)";
    let advance = format!(
        "UPDATE totals SET revision = ?2 WHERE key IN (SELECT key FROM shares WHERE {OWN})"
    );
    [
        Statement::new(advance).bind(call_id).bind(new_id()),
        Statement::new(format!("UPDATE shares SET returned = 1 WHERE {OWN}")).bind(call_id),
    ]
}
