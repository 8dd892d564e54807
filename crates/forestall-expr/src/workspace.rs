//! The memory and the step budget of one evaluation.

use bumpalo::Bump;
use jiff::tz::TimeZone;
use regex::Regex;
use serde_json::Value as Json;

use crate::failure::{Failure, FailureKind, Outcome};
use crate::number;
use crate::value::{Value, sorted};

/// Reading or writing this much text costs one step, so steps bound memory as well as time.
const BYTES_PER_STEP: usize = 32;

/// Bounds the stack of walks over a value. Parsed JSON is at most 128 deep; built values are not.
pub(crate) const MAX_VALUE_DEPTH: usize = 160;

#[cold]
pub(crate) fn too_deep() -> Failure {
    let message = format!("a value passes the limit of {MAX_VALUE_DEPTH} levels of nesting");
    Failure::new(FailureKind::Limit, message)
}

/// Values of unlike kinds are unequal, but a lenient tool may read one as the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnlikeKinds {
    /// None have been compared.
    NotSeen,
    /// Some have been, and were found unequal.
    Seen,
    /// Comparing them fails, so that a diagnosis finds them.
    Refused,
}

/// Where values are built, and what they may cost.
pub struct Workspace<'a> {
    pub(crate) arena: &'a Bump,
    pub(crate) zone: &'a TimeZone,
    /// False in an expression of literals alone, which follows CEL to the letter.
    pub(crate) over_data: bool,
    /// The names of the fields that `has` takes for absent where they hold `null`.
    pub left_out: &'a [&'a str],
    /// What `==` has made of values of unlike kinds, such as `"true"` and `true`.
    pub unlike_kinds: UnlikeKinds,
    pub(crate) last_regex: Option<Box<Regex>>,
    step_limit: usize,
    /// Steps on top of the limit.
    allowance: usize,
    steps_left: usize,
    levels_left: usize,
}

impl<'a> Workspace<'a> {
    /// A workspace that reads timestamps without an offset in `zone`.
    pub fn new(arena: &'a Bump, zone: &'a TimeZone, step_limit: usize) -> Self {
        Self {
            arena,
            zone,
            over_data: true,
            left_out: &[],
            unlike_kinds: UnlikeKinds::NotSeen,
            last_regex: None,
            step_limit,
            allowance: 0,
            steps_left: step_limit,
            levels_left: MAX_VALUE_DEPTH,
        }
    }

    /// A workspace in the same memory, with a full budget of its own.
    pub(crate) fn with_own_budget(&self, over_data: bool) -> Self {
        Self {
            over_data,
            left_out: self.left_out,
            unlike_kinds: self.unlike_kinds,
            ..Self::new(self.arena, self.zone, self.step_limit)
        }
    }

    /// Restores the full step budget.
    pub fn refill(&mut self) {
        self.steps_left = self.step_limit.saturating_add(self.allowance);
    }

    /// Raises the budget to the limit and `steps` more, for data that the caller does not choose.
    pub fn allow(&mut self, steps: usize) {
        self.steps_left = self.steps_left.saturating_add(steps.saturating_sub(self.allowance));
        self.allowance = self.allowance.max(steps);
    }

    /// Starts a budget that owes nothing to what was evaluated before.
    pub fn start_over(&mut self) {
        self.allowance = 0;
        self.last_regex = None;
        self.refill();
    }

    /// Takes `steps` from the budget.
    #[inline]
    pub fn spend(&mut self, steps: usize) -> Outcome<()> {
        match self.steps_left.checked_sub(steps) {
            Some(left) => {
                self.steps_left = left;
                Ok(())
            }
            None => Err(self.exhausted()),
        }
    }

    #[cold]
    fn exhausted(&mut self) -> Failure {
        self.steps_left = 0;
        Failure::new(
            FailureKind::Limit,
            format!(
                "the limit of {} steps was passed",
                self.step_limit.saturating_add(self.allowance)
            ),
        )
    }

    /// Pays for reading or writing text.
    #[inline]
    pub fn spend_bytes(&mut self, bytes: usize) -> Outcome<()> {
        self.spend(bytes / BYTES_PER_STEP)
    }

    pub(crate) fn bytes_left(&self) -> usize {
        self.steps_left.saturating_add(1).saturating_mul(BYTES_PER_STEP)
    }

    /// Runs `walk` one level further inside a value.
    #[inline]
    pub(crate) fn descend<T>(&mut self, walk: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        self.levels_left = self.levels_left.checked_sub(1).ok_or_else(too_deep)?;
        let outcome = walk(self);
        self.levels_left += 1;
        outcome
    }

    /// Copies text into the workspace.
    pub fn string(&mut self, text: &str) -> Outcome<Value<'a>> {
        self.spend_bytes(text.len())?;
        Ok(Value::String(self.arena.alloc_str(text)))
    }

    /// Builds a list, paying for each item before it is made.
    pub fn list(
        &mut self,
        items: impl IntoIterator<Item = Outcome<Value<'a>>>,
    ) -> Outcome<Value<'a>> {
        let mut list = bumpalo::collections::Vec::new_in(self.arena);
        for item in items {
            self.spend(1)?;
            list.push(item?);
        }
        Ok(Value::List(list.into_bump_slice()))
    }

    /// Copies JSON that does not live long enough to be borrowed.
    pub fn copy(&mut self, json: &Json) -> Outcome<Value<'a>> {
        let arena = self.arena;
        match json {
            Json::Null => Ok(Value::Null),
            Json::Bool(value) => Ok(Value::Bool(*value)),
            Json::Number(value) => number::exact(value.as_str()).map(Value::Decimal),
            Json::String(text) => self.string(text),
            Json::Array(items) => {
                let items = items.iter().map(|item| self.descend(|inner| inner.copy(item)));
                Ok(Value::List(arena.alloc_slice_try_fill_iter(items)?))
            }
            Json::Object(fields) => {
                let entries = sorted(fields).into_iter().map(|(key, item)| {
                    Ok((self.string(key)?, self.descend(|inner| inner.copy(item))?))
                });
                Ok(Value::Map(arena.alloc_slice_try_fill_iter(entries)?))
            }
        }
    }

    pub(crate) fn optional(&self, value: Option<Value<'a>>) -> Value<'a> {
        Value::Optional(value.map(|value| &*self.arena.alloc(value)))
    }

    /// The arena that values borrow from.
    pub fn arena(&self) -> &'a Bump {
        self.arena
    }
}
