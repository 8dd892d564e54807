//! Macros: forms that bind a name and evaluate a body, once or for each item.

use bumpalo::collections::Vec as ArenaVec;

use super::{Deferred, Evaluator, Frame, Host};
use crate::failure::Outcome;
use crate::kinds::Kinds;
use crate::tree::{Macro, MacroKind};
use crate::value::Value;

impl<'a, H: Host<'a>> Evaluator<'_, 'a, H> {
    pub(super) fn expand(&mut self, form: &'a Macro, frame: &Frame<'_, 'a>) -> Outcome<Value<'a>> {
        let subject = self.node(&form.subject, frame)?;
        match form.kind {
            MacroKind::Bind => self.node(&form.body, &frame.with(&[subject])),
            MacroKind::OptMap | MacroKind::OptFlatMap => {
                let Some(value) = subject.option()? else { return Ok(subject) };
                let result = self.node(&form.body, &frame.with(&[value]))?;
                let flat = form.kind == MacroKind::OptFlatMap;
                Ok(self.workspace.optional(if flat { result.option()? } else { Some(result) }))
            }
            MacroKind::All | MacroKind::Exists => {
                let found = self.decisive_item(form, subject, frame)?.is_some();
                Ok(Value::Bool(found == (form.kind == MacroKind::Exists)))
            }
            MacroKind::ExistsOne => Ok(Value::Bool(self.collect(form, subject, frame)?.len() == 1)),
            MacroKind::Map | MacroKind::Filter => {
                self.collect(form, subject, frame).map(Value::List)
            }
        }
    }

    /// The bindings of the first item that satisfies `exists` or refutes `all`.
    pub(super) fn decisive_item(
        &mut self,
        form: &'a Macro,
        subject: Value<'a>,
        frame: &Frame<'_, 'a>,
    ) -> Outcome<Option<[Value<'a>; 2]>> {
        let decisive = form.kind == MacroKind::Exists;
        let mut deferred = Deferred::default();
        for bindings in self.bindings(form, subject)? {
            self.workspace.spend(1)?;
            let bindings = bindings?;
            if deferred.hold(self.test(&form.body, &frame.with(&bindings)))? == Some(decisive) {
                return Ok(Some(bindings));
            }
        }
        deferred.finish(None)
    }

    fn collect(
        &mut self,
        form: &'a Macro,
        subject: Value<'a>,
        frame: &Frame<'_, 'a>,
    ) -> Outcome<&'a [Value<'a>]> {
        let (filter, transform) = match form.kind {
            MacroKind::Map => (form.filter.as_ref(), Some(&form.body)),
            _ => (Some(&form.body), None),
        };
        let count = subject.count().unwrap_or_default();
        self.workspace.spend(count)?;
        let mut results = ArenaVec::with_capacity_in(count, self.workspace.arena);
        let mut deferred = Deferred::default();
        for bindings in self.bindings(form, subject)? {
            let bindings @ [item, _] = bindings?;
            let frame = frame.with(&bindings);
            if let Some(filter) = filter
                && deferred.hold(self.test(filter, &frame))? != Some(true)
            {
                continue;
            }
            let result = transform.map_or(Ok(item), |body| self.node(body, &frame));
            if let Some(result) = deferred.hold(result)? {
                results.push(result);
            }
        }
        deferred.finish(results.into_bump_slice())
    }

    /// What each round binds: a list's item or its index and item, a map's key and value.
    fn bindings(
        &mut self,
        form: &Macro,
        subject: Value<'a>,
    ) -> Outcome<impl Iterator<Item = Outcome<[Value<'a>; 2]>> + use<'a, H>> {
        let (mut items, entries) = match subject.kind() {
            Kinds::LIST => (subject.items()?.enumerate(), &[][..]),
            Kinds::MAP => (Value::List(&[]).items()?.enumerate(), subject.entries(self.workspace)?),
            _ => return Err(subject.unexpected(Kinds::LIST.or(Kinds::MAP))),
        };
        let mut entries = entries.iter();
        let indexed = form.names.len() == 2;
        Ok(std::iter::from_fn(move || match items.next() {
            Some((index, item)) if indexed => {
                Some(item.map(|item| [Value::from_count(index), item]))
            }
            Some((_, item)) => Some(item.map(|item| [item, Value::Null])),
            None => entries.next().map(|&(key, value)| Ok([key, value])),
        }))
    }
}
