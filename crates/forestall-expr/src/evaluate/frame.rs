//! Local names. They live on the call stack, each binding pointing to the one around it.

use crate::failure::{Failure, Outcome};
use crate::value::Value;

#[derive(Clone, Copy)]
pub(super) struct Frame<'f, 'a> {
    values: &'f [Value<'a>],
    outer: Option<&'f Frame<'f, 'a>>,
}

impl<'f, 'a> Frame<'f, 'a> {
    pub(super) fn root(values: &'f [Value<'a>]) -> Self {
        Self { values, outer: None }
    }

    pub(super) fn with(&'f self, values: &'f [Value<'a>]) -> Self {
        Self { values, outer: Some(self) }
    }

    #[inline]
    pub(super) fn get(&self, frames: usize, index: usize) -> Outcome<Value<'a>> {
        let frame = (0..frames).try_fold(self, |frame, _| frame.outer);
        let value = frame.and_then(|frame| frame.values.get(index));
        value.copied().ok_or_else(|| Failure::error("an argument is missing"))
    }
}
