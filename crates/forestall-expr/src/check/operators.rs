//! Checking comparisons, arithmetic and built-in functions.

use super::shape::{Completeness, Known};
use super::{Checker, Frame, Shape};
use crate::arithmetic::Arithmetic;
use crate::compare::Comparison;
use crate::failure::excerpt;
use crate::functions::Function;
use crate::kinds::Kinds;
use crate::problem::{Problem, did_you_mean};
use crate::tree::{Node, Operation};
use crate::value::Value;

const ORDERED: Kinds = Kinds::NUMBER
    .or(Kinds::STRING)
    .or(Kinds::BYTES)
    .or(Kinds::BOOL)
    .or(Kinds::TIMESTAMP)
    .or(Kinds::DURATION);

impl<'e> Checker<'e, '_> {
    pub(super) fn comparison(
        &mut self,
        at: &Frame<'e, '_>,
        node: &Node,
        how: Comparison,
        operands: &'e [Node; 2],
    ) -> Shape {
        let [left_node, right_node] = operands;
        let left = self.node(at, left_node);
        if how == Comparison::In {
            return self.membership(at, node, &left, operands);
        }
        let right = self.node(at, right_node);
        let is_equality = matches!(how, Comparison::Equal | Comparison::NotEqual);
        self.against_numbers(at, operands, [&left, &right], !is_equality);
        self.comparable(at, node, [&left, &right], if is_equality { Kinds::ANY } else { ORDERED });
        let text = |side: &Node| excerpt(&at.expression.source, &side.span);
        if text(left_node) == text(right_node)
            && left_node.span.len() == right_node.span.len()
            && left_node.span.len() < 160
        {
            return Shape::truth(Some(matches!(
                how,
                Comparison::Equal | Comparison::LessOrEqual | Comparison::GreaterOrEqual
            )));
        }
        if !is_equality {
            return Shape::BOOL;
        }
        for (side, other) in [(&left, right_node), (&right, left_node)] {
            if matches!(other.constant(), Some(Value::Null)) {
                self.null_tested.extend(side.origin);
            }
        }
        self.choice(at, left_node, &right);
        self.choice(at, right_node, &left);
        Shape::truth(
            left.known
                .zip(right.known)
                .map(|(left, right)| (left == right) == (how == Comparison::Equal)),
        )
    }

    fn membership(
        &mut self,
        at: &Frame<'e, '_>,
        node: &Node,
        item: &Shape,
        [item_node, within_node]: &'e [Node; 2],
    ) -> Shape {
        let within = self.typed(at, within_node, Kinds::LIST.or(Kinds::MAP));
        if within.non_null_kinds() != Kinds::LIST {
            self.guarded.extend(item.as_text().map(str::to_owned));
            return Shape::BOOL;
        }
        self.comparable(at, node, [item, &within.item()], Kinds::ANY);
        self.choice(at, item_node, &within.item());
        if let Operation::List { items, .. } = &within_node.operation {
            for candidate in items {
                self.choice(at, candidate, item);
            }
        }
        match (item.as_text(), &within.known) {
            (Some(text), Some(Known::Texts(texts))) => {
                Shape::truth(Some(texts.iter().any(|one| one == text)))
            }
            _ => Shape::BOOL,
        }
    }

    fn comparable(
        &mut self,
        at: &Frame<'e, '_>,
        node: &Node,
        sides @ [left, right]: [&Shape; 2],
        among: Kinds,
    ) {
        let shared = left.non_null_kinds().and(right.non_null_kinds()).and(among);
        if shared == Kinds::NONE && !left.is_unseen() && !right.is_unseen() {
            let message =
                format!("cannot compare {} with {}", left.non_null_kinds(), right.non_null_kinds());
            self.mismatch(at, node, &node.span, message, sides);
        }
    }

    /// A string that is written out must be one that `field` can hold.
    pub(super) fn choice(&mut self, at: &Frame<'e, '_>, node: &Node, field: &Shape) {
        let Some(Value::String(text)) = node.constant() else { return };
        let Some(choices) = &field.choices else { return };
        if choices.values.contains(text) {
            return;
        }
        let values = || choices.values.iter().map(String::as_str);
        let suggestion = did_you_mean(text, values());
        // A sample may lack a rare value, and ids and dates are all near misses of each other.
        let is_word = !text.contains(|character: char| character.is_ascii_digit());
        if choices.completeness == Completeness::Declared || (suggestion.is_some() && is_word) {
            let help = suggestion.unwrap_or_else(|| {
                format!("it is one of `{}`", values().collect::<Vec<_>>().join("`, `"))
            });
            let problem =
                Problem::new(&node.span, format!("`{text}` is not among the possible values"));
            self.report(at, node, "unknown-value", problem.with_help(help));
        }
    }

    pub(super) fn arithmetic(
        &mut self,
        at: &Frame<'e, '_>,
        node: &Node,
        how: Arithmetic,
        operands @ [left, right]: &'e [Node; 2],
    ) -> Shape {
        const TIME: Kinds = Kinds::TIMESTAMP;
        const LENGTH: Kinds = Kinds::DURATION;
        let same = |kinds| [kinds; 3];
        let more: &[[Kinds; 3]] = match how {
            Arithmetic::Add => &[
                same(Kinds::STRING),
                same(Kinds::BYTES),
                same(Kinds::LIST),
                same(LENGTH),
                [TIME, LENGTH, TIME],
                [LENGTH, TIME, TIME],
            ],
            Arithmetic::Subtract => &[same(LENGTH), [TIME, LENGTH, TIME], [TIME, TIME, LENGTH]],
            _ => &[],
        };
        let left = self.node(at, left);
        let right = self.node(at, right);
        self.against_numbers(at, operands, [&left, &right], how != Arithmetic::Add);
        let forms = more.iter().copied().chain([same(Kinds::NUMBER)]);
        let possible =
            forms.filter(|&[first, second, _]| left.may_be(first) && right.may_be(second));
        match possible.fold(Kinds::NONE, |all, [.., gives]| all.or(gives)) {
            Kinds::NONE => {
                let message = format!(
                    "`{how}` does not apply to {} and {}",
                    left.non_null_kinds(),
                    right.non_null_kinds()
                );
                self.mismatch(at, node, &node.span, message, [&left, &right]);
                Shape::ANY
            }
            Kinds::LIST => Shape::list(Shape::union([left.item(), right.item()])),
            gives => Shape::of(gives),
        }
    }

    pub(super) fn function(
        &mut self,
        at: &Frame<'e, '_>,
        function: &Function,
        arguments: &'e [Node],
    ) -> Shape {
        let given = arguments.iter().enumerate().map(|(index, node)| {
            let shape = self.node(at, node);
            let kinds = function.takes(index);
            self.as_number(at, node, &shape, kinds, function.gives);
            if self.expect(at, node, &shape, kinds) { shape } else { Shape::ANY }
        });
        let given: Vec<_> = given.collect();
        let texts: Option<Vec<_>> = given.iter().map(Shape::as_text).collect();
        match (function.name, given.as_slice(), texts.as_deref()) {
            ("startsWith", _, Some([text, part])) => Shape::truth(Some(text.starts_with(part))),
            ("endsWith", _, Some([text, part])) => Shape::truth(Some(text.ends_with(part))),
            ("value", [optional], _) => optional.item(),
            ("split", ..) => Shape::list(Shape::STRING),
            ("sum" | "join", [list, ..], _) if let Some(node) = arguments.first() => {
                let item = list.item();
                if !item.may_be(function.gives) {
                    let message = format!(
                        "each item must be {}, but these are {}",
                        function.gives,
                        item.non_null_kinds()
                    );
                    self.mismatch(at, node, &node.span, message, [&item, &item]);
                }
                Shape::of(function.gives)
            }
            _ => Shape::of(function.gives),
        }
    }
}
