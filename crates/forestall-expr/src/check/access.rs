//! Checking fields, indexes and the arguments of the host's functions.

use super::shape::{Completeness, Record};
use super::{Checker, Frame, Shape};
use crate::kinds::Kinds;
use crate::problem::{Problem, did_you_mean};
use crate::syntax::Word;
use crate::tree::{Access, Node, Operation};

impl<'e> Checker<'e, '_> {
    pub(super) fn field(
        &mut self,
        at: &Frame<'e, '_>,
        node: &Node,
        of: &Shape,
        name: &Word,
        access: Access,
    ) -> Shape {
        let is_chained = of.kinds == Kinds::OPTIONAL;
        let is_guarded = is_chained || access != Access::Required;
        let map = if is_chained { of.item() } else { of.clone() };
        if is_guarded {
            self.guarded.insert(name.text.clone());
        } else {
            self.read_into.extend(of.origin);
        }
        let shape = match map.record.as_deref() {
            // A guarded read may be meant for another of the shapes that this part is checked with.
            Some(record) if is_guarded => {
                self.conditionally(|this| this.field_of(at, node, record, name, true))
            }
            Some(record) => self.field_of(at, node, record, name, false),
            None if map.may_be(Kinds::MAP.or(Kinds::OPTIONAL)) => Shape::ANY,
            None => {
                let message = format!("{} has no field `{}`", map.non_null_kinds(), name.text);
                let help = matches!(name.text.as_str(), "length" | "size" | "len")
                    .then(|| "use `size(…)`".to_owned());
                self.report(
                    at,
                    node,
                    "type-mismatch",
                    Problem::new(&name.span, message).with_help(help),
                );
                Shape::ANY
            }
        };
        match access {
            Access::Presence => Shape::BOOL,
            _ if is_guarded => Shape::holding(Kinds::OPTIONAL, Shape::union([shape])),
            _ => shape,
        }
    }

    fn field_of(
        &mut self,
        at: &Frame<'e, '_>,
        node: &Node,
        record: &Record,
        name: &Word,
        is_guarded: bool,
    ) -> Shape {
        let Word { text, span } = name;
        if let Some(shape) = record.fields.get(text) {
            if record.optional.contains(text) && !is_guarded {
                let problem = Problem::new(
                    span,
                    format!("`{text}` is optional, and without it this rule fails to evaluate"),
                )
                .with_help(format!("guard it with `has(…)`, or write `.?{text}.orValue(…)`"));
                self.unguarded
                    .push((text.clone(), self.mistake(at, node, "unguarded-optional", problem)));
            }
            return shape.clone();
        }
        let names = || record.fields.keys().map(String::as_str);
        let suggestion = did_you_mean(text, names());
        // A sample may lack a rare field, so a guarded read of one is believed unless it is a near miss.
        let is_wrong = match record.completeness {
            Completeness::Declared => true,
            Completeness::Observed => {
                !record.fields.is_empty() && (!is_guarded || suggestion.is_some())
            }
            Completeness::Open => suggestion.is_some(),
        };
        if is_wrong {
            let help = suggestion.or_else(|| Some(format!("there are {}", record.listing()?)));
            self.report(
                at,
                node,
                "unknown-field",
                Problem::new(span, format!("unknown field `{text}`")).with_help(help),
            );
        }
        record.others.clone().unwrap_or(Shape::ANY)
    }

    pub(super) fn index(
        &mut self,
        at: &Frame<'e, '_>,
        node: &Node,
        [of, key]: &'e [Node; 2],
        optional: bool,
    ) -> Shape {
        let outer = self.typed(at, of, Kinds::LIST.or(Kinds::MAP).or(Kinds::OPTIONAL));
        let is_chained = outer.kinds == Kinds::OPTIONAL;
        let within = if is_chained { outer.item() } else { outer.clone() };
        self.read_into.extend(outer.origin.filter(|_| !optional));
        let key_shape = self.node(at, key);
        let found = match (within.non_null_kinds(), key_shape.as_text()) {
            (Kinds::LIST, _) => {
                self.expect(at, key, &key_shape, Kinds::NUMBER);
                within.item()
            }
            (Kinds::MAP, Some(text)) if key.constant().is_some() => {
                let name = Word { text: text.to_owned(), span: key.span.clone() };
                return self.field(
                    at,
                    node,
                    &outer,
                    &name,
                    if optional { Access::Optional } else { Access::Required },
                );
            }
            (Kinds::MAP, text) => text
                .and_then(|text| within.field(text))
                .cloned()
                .unwrap_or_else(|| within.any_value()),
            _ => Shape::ANY,
        };
        if optional || is_chained {
            Shape::holding(Kinds::OPTIONAL, Shape::union([found]))
        } else {
            found
        }
    }

    /// A map that is written out is a pattern: each of its keys must be a field of what is wanted.
    pub(super) fn argument(
        &mut self,
        at: &Frame<'e, '_>,
        node: &Node,
        given: &Shape,
        wanted: &Shape,
    ) {
        if wanted.is_unseen() || !self.expect(at, node, given, wanted.kinds) {
            return;
        }
        self.choice(at, node, wanted);
        let Operation::Map { keys_and_values, .. } = &node.operation else { return };
        let Some(record) = &wanted.record else { return };
        for [key, value] in keys_and_values.as_chunks().0 {
            let Some(Ok(text)) = key.constant().map(crate::Value::str) else { continue };
            let name = Word { text: text.to_owned(), span: key.span.clone() };
            let wanted = self.field_of(at, key, record, &name, true);
            self.argument(at, value, given.field(text).unwrap_or(&Shape::ANY), &wanted);
        }
    }
}
