//! Macros: forms that bind a name and evaluate a body, once or for each item.

use bumpalo::collections::Vec as ArenaVec;
use serde_json::Value as Json;

use super::{Evaluator, Frame, Host};
use crate::failure::{Deferred, Outcome};
use crate::kinds::Kinds;
use crate::tree::{Macro, MacroKind};
use crate::value::Value;

impl<'a, H: Host<'a>> Evaluator<'_, 'a, H> {
    pub(super) fn expand(&mut self, form: &'a Macro, frame: &Frame<'_, 'a>) -> Outcome<Value<'a>> {
        match form.kind {
            MacroKind::All | MacroKind::Exists => self.quantify(form, frame).map(Value::Bool),
            MacroKind::ExistsOne => Ok(Value::Bool(self.collect(form, frame)?.len() == 1)),
            MacroKind::Map | MacroKind::Filter => self.collect(form, frame).map(Value::List),
            MacroKind::FindLast => self.find_last(form, frame),
            MacroKind::Bind => {
                let subject = self.node(&form.subject, frame)?;
                self.node(&form.body, &frame.with(&[subject]))
            }
            MacroKind::OptMap | MacroKind::OptFlatMap => {
                let subject = self.node(&form.subject, frame)?;
                let Some(value) = subject.option()? else { return Ok(subject) };
                let result = self.node(&form.body, &frame.with(&[value]))?;
                let flat = form.kind == MacroKind::OptFlatMap;
                Ok(self.workspace.optional(if flat { result.option()? } else { Some(result) }))
            }
        }
    }

    /// `all` or `exists`.
    #[inline(never)]
    pub(super) fn quantify(&mut self, form: &'a Macro, frame: &Frame<'_, 'a>) -> Outcome<bool> {
        let found = self.decisive_item(form, frame)?.is_some();
        Ok(found == (form.kind == MacroKind::Exists))
    }

    /// The bindings of the first item that satisfies `exists` or refutes `all`.
    #[inline]
    pub(super) fn decisive_item(
        &mut self,
        form: &'a Macro,
        frame: &Frame<'_, 'a>,
    ) -> Outcome<Option<[Value<'a>; 2]>> {
        let subject = self.node(&form.subject, frame)?;
        let decisive = form.kind == MacroKind::Exists;
        let mut rounds = self.rounds(form, subject)?;
        let mut deferred = Deferred::default();
        while rounds.advance()? {
            let holds = self.test_round(&form.body, &frame.with(&rounds.bound));
            if deferred.hold(holds)? == Some(decisive) {
                return Ok(Some(rounds.bound));
            }
        }
        deferred.finish(None)
    }

    /// An item that cannot be tested may be the last, so its failure is not absorbed.
    fn find_last(&mut self, form: &'a Macro, frame: &Frame<'_, 'a>) -> Outcome<Value<'a>> {
        let subject = self.node(&form.subject, frame)?;
        let mut rounds = self.rounds(form, subject)?;
        for position in (0..subject.count().unwrap_or_default()).rev() {
            rounds.next = position;
            if rounds.advance()? && self.test_round(&form.body, &frame.with(&rounds.bound))? {
                return Ok(rounds.bound[0]);
            }
        }
        Ok(Value::Null)
    }

    fn collect(&mut self, form: &'a Macro, frame: &Frame<'_, 'a>) -> Outcome<&'a [Value<'a>]> {
        let (filter, transform) = match form.kind {
            MacroKind::Map => (form.filter.as_ref(), Some(&form.body)),
            _ => (Some(&form.body), None),
        };
        let subject = self.node(&form.subject, frame)?;
        let count = subject.count().unwrap_or_default();
        self.workspace.spend(count)?;
        let mut results = ArenaVec::with_capacity_in(count, self.workspace.arena);
        let mut rounds = self.rounds(form, subject)?;
        let mut deferred = Deferred::default();
        while rounds.advance()? {
            let frame = frame.with(&rounds.bound);
            if let Some(filter) = filter
                && deferred.hold(self.test_round(filter, &frame))? != Some(true)
            {
                continue;
            }
            match transform {
                Some(body) => results.extend(deferred.hold(self.node(body, &frame))?),
                None => results.push(rounds.bound[0]),
            }
        }
        deferred.finish(results.into_bump_slice())
    }

    #[inline(always)]
    fn rounds(&mut self, form: &Macro, subject: Value<'a>) -> Outcome<Rounds<'a>> {
        let source = match subject {
            Value::List(items) => Source::List(items),
            Value::JsonList(items) => Source::JsonList(items),
            Value::Map(_) | Value::JsonMap(_) => Source::Map(subject.entries(self.workspace)?),
            _ => return Err(subject.unexpected(Kinds::LIST.or(Kinds::MAP))),
        };
        Ok(Rounds { source, indexed: form.names.len() == 2, next: 0, bound: [Value::Null; 2] })
    }
}

/// A loop over a macro's subject. It writes each round's bindings in place, where an iterator
/// would copy them twice.
struct Rounds<'a> {
    source: Source<'a>,
    indexed: bool,
    next: usize,
    /// A list's item or its index and item, a map's key and value.
    bound: [Value<'a>; 2],
}

#[derive(Clone, Copy)]
enum Source<'a> {
    List(&'a [Value<'a>]),
    JsonList(&'a [Json]),
    Map(&'a [(Value<'a>, Value<'a>)]),
}

impl Rounds<'_> {
    /// False once the subject is used up.
    #[inline(always)]
    fn advance(&mut self) -> Outcome<bool> {
        let at = self.next;
        self.next += 1;
        self.bound[0] = match self.source {
            Source::List(items) if let Some(item) = items.get(at) => *item,
            Source::JsonList(items) if let Some(item) = items.get(at) => Value::from_json(item)?,
            Source::Map(entries) if let Some(&(key, value)) = entries.get(at) => {
                self.bound = [key, value];
                return Ok(true);
            }
            _ => return Ok(false),
        };
        if self.indexed {
            self.bound = [Value::from_count(at), self.bound[0]];
        }
        Ok(true)
    }
}
