//! SQL as data. The store's logic is written once, as statements that any database can run.

use forestall_core::Timestamp;
use forestall_core::record::ToolResult;
use forestall_expr::Fields;
use serde::de::DeserializeOwned;

use super::StoreError;
use super::trim::trimmed;

/// A value of a parameter or of a column.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Cell {
    Null,
    Integer(i64),
    Text(String),
}

impl From<i64> for Cell {
    fn from(number: i64) -> Self {
        Self::Integer(number)
    }
}

impl From<bool> for Cell {
    fn from(flag: bool) -> Self {
        Self::Integer(flag.into())
    }
}

impl From<Timestamp> for Cell {
    fn from(time: Timestamp) -> Self {
        Self::Integer(time.as_microsecond())
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl<T: Into<Self>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Statement {
    /// With `?1`, `?2`… for the parameters.
    pub(crate) sql: std::borrow::Cow<'static, str>,
    pub(crate) parameters: Vec<Cell>,
    /// The transaction is rolled back as a [`StoreError::Conflict`] unless this returns a row.
    pub(crate) is_guard: bool,
    /// Columns of JSON, each with all that is wanted of it.
    trims: Vec<(usize, Fields)>,
}

impl Statement {
    pub(crate) fn new(sql: impl Into<std::borrow::Cow<'static, str>>) -> Self {
        Self { sql: sql.into(), parameters: Vec::new(), is_guard: false, trims: Vec::new() }
    }

    pub(crate) fn bind(mut self, value: impl Into<Cell>) -> Self {
        self.parameters.push(value.into());
        self
    }

    pub(crate) fn guard(self) -> Self {
        Self { is_guard: true, ..self }
    }

    pub(crate) fn trim(mut self, column: usize, wanted: Option<&Fields>) -> Self {
        self.trims.extend(wanted.map(|fields| (column, fields.clone())));
        self
    }

    /// A driver calls this as each row arrives, so that what is trimmed off never piles up.
    pub(crate) fn row(&self, mut cells: Vec<Cell>) -> Row {
        for (column, wanted) in &self.trims {
            if let Some(Cell::Text(json)) = cells.get_mut(*column)
                && let Some(shorter) = trimmed(json, wanted)
            {
                *json = shorter;
            }
        }
        Row(cells.into_iter())
    }

    pub(crate) fn writes(&self) -> bool {
        !self.sql.trim_start().starts_with("SELECT")
    }
}

/// A row, whose columns are taken from left to right.
#[derive(Debug)]
pub(crate) struct Row(std::vec::IntoIter<Cell>);

impl Row {
    /// The row of a query that always gives one.
    pub(crate) fn only(rows: Option<Vec<Self>>) -> Result<Self, StoreError> {
        rows.and_then(|mut rows| rows.pop()).ok_or_else(|| StoreError::damaged("a row is missing"))
    }

    pub(crate) fn maybe_integer(&mut self) -> Result<Option<i64>, StoreError> {
        match self.0.next() {
            Some(Cell::Integer(number)) => Ok(Some(number)),
            Some(Cell::Null) => Ok(None),
            _ => Err(StoreError::damaged("a number is missing")),
        }
    }

    pub(crate) fn maybe_text(&mut self) -> Result<Option<String>, StoreError> {
        match self.0.next() {
            Some(Cell::Text(text)) => Ok(Some(text)),
            Some(Cell::Null) => Ok(None),
            _ => Err(StoreError::damaged("a text is missing")),
        }
    }

    pub(crate) fn integer(&mut self) -> Result<i64, StoreError> {
        self.maybe_integer()?.ok_or_else(|| StoreError::damaged("a number is missing"))
    }

    pub(crate) fn text(&mut self) -> Result<String, StoreError> {
        self.maybe_text()?.ok_or_else(|| StoreError::damaged("a text is missing"))
    }

    pub(crate) fn time(&mut self) -> Result<Timestamp, StoreError> {
        Timestamp::from_microsecond(self.integer()?).map_err(StoreError::damaged)
    }

    pub(crate) fn maybe_json<T: DeserializeOwned>(&mut self) -> Result<Option<T>, StoreError> {
        self.maybe_text()?.as_deref().map(from_json).transpose()
    }

    /// From the columns `ok` and `result`.
    pub(crate) fn tool_result(&mut self) -> Result<Option<ToolResult>, StoreError> {
        let ok = self.maybe_integer()?;
        Ok(ok.zip(self.maybe_json()?).map(|(ok, value)| ToolResult { ok: ok != 0, value }))
    }

    pub(crate) fn json<T: DeserializeOwned>(&mut self) -> Result<T, StoreError> {
        from_json(&self.text()?)
    }
}

/// A record wraps arguments that may already be as deep as a parser accepts.
fn from_json<T: DeserializeOwned>(text: &str) -> Result<T, StoreError> {
    let mut parser = serde_json::Deserializer::from_str(text);
    parser.disable_recursion_limit();
    T::deserialize(&mut parser).map_err(StoreError::damaged)
}

pub(crate) fn to_json(value: &impl serde::Serialize) -> Result<String, StoreError> {
    serde_json::to_string(value).map_err(StoreError::damaged)
}

/// What stands in `IN (…)`. An empty list matches nothing.
pub(crate) fn id_list(ids: impl IntoIterator<Item = i64>) -> String {
    let ids: Vec<_> = ids.into_iter().map(|id| id.to_string()).collect();
    if ids.is_empty() { "NULL".to_owned() } else { ids.join(", ") }
}
