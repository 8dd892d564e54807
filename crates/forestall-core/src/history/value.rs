//! The history as expressions see it.

use std::cell::RefCell;

use forestall_expr::{Arena, ArenaVec, Failure, FailureKind, Outcome, Unread, Value, shorten};

use super::{Absence, History, PastCall};

/// Ends the reason of that failure.
pub(crate) const NOT_KEPT: &str =
    "was not kept under the policy of the time: see `keep_results` and `keep_result_if`";

/// The entries whose results a rule has come to, and that are still to be read.
#[derive(Clone, Copy)]
pub(crate) struct WantedResults<'a>(&'a RefCell<ArenaVec<'a, usize>>);

impl<'a> WantedResults<'a> {
    pub(crate) fn new(arena: &'a Arena) -> Self {
        Self(arena.alloc(RefCell::new(ArenaVec::new_in(arena))))
    }

    pub(crate) fn add(self, entry: usize) {
        self.0.borrow_mut().push(entry);
    }

    /// In order, and each once.
    pub(crate) fn take(self) -> Vec<usize> {
        let mut entries: Vec<_> = self.0.borrow_mut().drain(..).collect();
        entries.sort_unstable();
        entries.dedup();
        entries
    }

    /// What a rule gets in place of an absent result.
    pub(crate) fn failure(self, entry: usize, call: &PastCall, absence: Absence) -> Failure {
        match absence {
            Absence::NotRead => {
                self.add(entry);
                Failure::new(FailureKind::Pending, "the result is not read yet")
            }
            Absence::NotKept => Failure::new(
                FailureKind::Unavailable,
                format!(
                    "the result of an earlier call of `{}` {NOT_KEPT}",
                    shorten(&call.tool, 120)
                ),
            ),
        }
    }
}

impl History {
    pub(crate) fn value<'a>(
        &'a self,
        wanted: WantedResults<'a>,
        arena: &'a Arena,
    ) -> Outcome<Value<'a>> {
        let calls = self.calls.iter().enumerate().map(|(entry, call)| {
            let result = match self.absence(entry) {
                Some(absence) => {
                    Value::Unread(Unread(arena.alloc(move || wanted.failure(entry, call, absence))))
                }
                // A text result of very many digits is no reason to refuse the whole history.
                None => Value::from_json(&call.result)
                    .unwrap_or_else(|_| Value::String(arena.alloc_str(&call.result.to_string()))),
            };
            let fields = [
                ("tool", Value::String(&call.tool)),
                ("ok", Value::Bool(call.ok)),
                ("pending", Value::Bool(call.pending)),
                ("args", Value::from_json(&call.args)?),
                ("at", Value::from_timestamp(call.at)),
                ("result", result),
            ];
            Ok(Value::Map(arena.alloc(fields.map(|(name, value)| (Value::String(name), value)))))
        });
        Ok(Value::List(arena.alloc_slice_try_fill_iter::<_, _, Failure>(calls)?))
    }
}
