//! The rows of a query's answer, gathered within the limits.

use serde_json::Value as Json;

use super::{LookupError, MAX_BYTES};

pub(super) const MAX_ROWS: usize = 10_000;

pub(super) struct Rows {
    many: bool,
    found: Vec<Json>,
    bytes: usize,
}

impl Rows {
    pub(super) fn new(many: bool) -> Self {
        Self { many, found: Vec::new(), bytes: 0 }
    }

    pub(super) fn limit(&self) -> usize {
        if self.many { MAX_ROWS } else { 1 }
    }

    pub(super) fn push(&mut self, row: Json) -> Result<(), LookupError> {
        let bytes = row.to_string().len();
        self.push_measured(row, bytes)
    }

    /// Adds a row that takes `bytes` as JSON.
    pub(super) fn push_measured(&mut self, row: Json, bytes: usize) -> Result<(), LookupError> {
        self.bytes += bytes;
        match self.found.len() {
            1 if !self.many => Err(LookupError::SeveralRows),
            MAX_ROWS => Err(LookupError::TooManyRows),
            _ if self.bytes > MAX_BYTES => Err(LookupError::TooLarge),
            _ => {
                self.found.push(row);
                Ok(())
            }
        }
    }

    pub(super) fn into_fact(mut self) -> Json {
        if self.many { Json::Array(self.found) } else { self.found.pop().unwrap_or_default() }
    }
}
