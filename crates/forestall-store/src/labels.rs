//! Reviewers' labels on objections, and the random draws that make some of them a sample.
//!
//! The store itself remembers what it drew, so no client can pass a hand-picked label off as one.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::statement::{Statement, to_json};
use super::{Store, StoreError};

/// What a reviewer makes of a gate's objection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Judgement {
    /// The action should have been stopped.
    Right,
    /// It should have gone ahead.
    Wrong,
    /// The record does not show which. This is left out of the estimate.
    Unsure,
}

/// A reviewer's label on one gate's objection.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Label {
    pub gate: String,
    pub judgement: Judgement,
    /// Whether the queue drew the decision at random, so that the label counts toward precision.
    pub sampled: bool,
    pub note: Option<String>,
}

impl Store {
    /// The objection of this version of a gate to review next. It stays the same until it is
    /// labelled, since skipping would be picking by hand. `None` once all have been drawn.
    pub async fn draw(&self, gate: &str, version: &str) -> Result<Option<i64>, StoreError> {
        let open =
            "SELECT decision FROM labels WHERE gate = ?1 AND version = ?2 AND judgement IS NULL
                    ORDER BY decision LIMIT 1";
        // A decision that was labelled by hand can be drawn too, and then its label counts.
        let draw = "INSERT INTO labels (decision, gate, version, sampled)
                    SELECT decision, gate, version, 1 FROM outcomes o
                    WHERE gate = ?1 AND version = ?2 AND fired = 1 AND NOT EXISTS
                        (SELECT 1 FROM labels WHERE decision = o.decision AND gate = o.gate AND sampled = 1)
                    ORDER BY random() LIMIT 1
                    ON CONFLICT (decision, gate) DO UPDATE SET sampled = 1 RETURNING decision";
        self.update_versions().await?;
        let of_gate = |sql| [Statement::new(sql).bind(gate).bind(version)];
        loop {
            if let Some(mut row) = self.rows(of_gate(open)).await?.pop() {
                return row.integer().map(Some);
            }
            if self.rows(of_gate(draw)).await?.is_empty() {
                return Ok(None);
            }
        }
    }

    /// Sets or corrects a label, and says whether it is part of the sample. `None` if the gate did
    /// not object in that decision.
    pub async fn label(
        &self,
        decision: i64,
        gate: &str,
        judgement: Judgement,
        note: Option<&str>,
    ) -> Result<Option<bool>, StoreError> {
        self.set_label(decision, gate, judgement, note, "TRUE").await
    }

    /// Like [`label`](Self::label), but also `None` if the objection has a label already.
    pub async fn first_label(
        &self,
        decision: i64,
        gate: &str,
        judgement: Judgement,
        note: Option<&str>,
    ) -> Result<Option<bool>, StoreError> {
        self.set_label(decision, gate, judgement, note, "labels.judgement IS NULL").await
    }

    async fn set_label(
        &self,
        decision: i64,
        gate: &str,
        judgement: Judgement,
        note: Option<&str>,
        may_replace: &str,
    ) -> Result<Option<bool>, StoreError> {
        let upsert = format!(
            "INSERT INTO labels (decision, gate, version, sampled, judgement, note, at)
                      SELECT decision, gate, version, 0, ?3, ?4, ?5 FROM outcomes
                      WHERE decision = ?1 AND gate = ?2 AND fired = 1
                      ON CONFLICT (decision, gate) DO UPDATE
                      SET judgement = excluded.judgement, note = excluded.note, at = excluded.at
                      WHERE {may_replace} RETURNING sampled"
        );
        let statement = Statement::new(upsert).bind(decision).bind(gate).bind(to_json(&judgement)?);
        let row = self.rows([statement.bind(note).bind(self.now())]).await?.pop();
        row.map(|mut row| Ok(row.integer()? == 1)).transpose()
    }

    pub async fn labels_on(&self, decision: i64) -> Result<Vec<Label>, StoreError> {
        let select = "SELECT gate, judgement, sampled, note FROM labels
                      WHERE decision = ?1 AND judgement IS NOT NULL ORDER BY gate";
        let rows = self.rows([Statement::new(select).bind(decision)]).await?.into_iter();
        rows.map(|mut row| {
            Ok(Label {
                gate: row.text()?,
                judgement: row.json()?,
                sampled: row.integer()? == 1,
                note: row.maybe_text()?,
            })
        })
        .collect()
    }
}
