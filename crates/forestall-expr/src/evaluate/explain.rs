//! The value of each part of an expression, for a person who asks why a rule failed.

use super::{Evaluator, Frame, Host};
use crate::failure::{FailureKind, excerpt};
use crate::tree::{Expression, Literal, MacroKind, Node, Operation};
use crate::value::Value;

const MAX_PARTS: usize = 40;
const VALUE_BYTES: usize = 240;

/// One part of an expression, and what it came to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    /// How many parts enclose this one.
    pub depth: usize,
    /// The part's source.
    pub text: String,
    /// Its value, shortened, or its error.
    pub value: String,
}

struct Explanation<'s> {
    source: &'s str,
    parts: Vec<Part>,
}

impl<'a, H: Host<'a>> Evaluator<'_, 'a, H> {
    /// The parts of `expression` that bore on its value, outermost first.
    pub fn explain(&mut self, expression: &'a Expression) -> Vec<Part> {
        let mut explanation = Explanation { source: &expression.source, parts: Vec::new() };
        self.explain_node(&expression.root, &Frame::root(&[]), 0, &mut explanation);
        explanation.parts
    }

    fn explain_node(
        &mut self,
        node: &'a Node,
        frame: &Frame<'_, 'a>,
        depth: usize,
        into: &mut Explanation<'_>,
    ) {
        if into.parts.len() >= MAX_PARTS || is_plain_literal(node) {
            return;
        }
        self.workspace.refill();
        let outcome = self.node(node, frame);
        let value = match &outcome {
            Ok(value) => value.quoted(VALUE_BYTES),
            Err(failure) if failure.kind() == FailureKind::Pending => "not looked up".to_owned(),
            Err(failure) => format!("error: {failure}"),
        };
        into.parts.push(Part { depth, text: excerpt(into.source, &node.span), value });
        let depth = depth + 1;
        match &node.operation {
            // The records along a path are noise, unless the path broke.
            Operation::Field { .. } if outcome.is_ok() => {}
            Operation::Logic { decisive, operands } => {
                for operand in operands {
                    self.explain_node(operand, frame, depth, into);
                    if self.test(operand, frame).ok() == Some(*decisive) {
                        break;
                    }
                }
            }
            Operation::Conditional(operands) => {
                let [condition, then, otherwise] = &**operands;
                self.explain_node(condition, frame, depth, into);
                if let Ok(holds) = self.test(condition, frame) {
                    self.explain_node(if holds { then } else { otherwise }, frame, depth, into);
                }
            }
            Operation::Macro(form) if matches!(form.kind, MacroKind::All | MacroKind::Exists) => {
                self.explain_node(&form.subject, frame, depth, into);
                if let Ok(Some(item)) = self.decisive_item(form, frame) {
                    self.explain_node(&form.body, &frame.with(&item), depth, into);
                }
            }
            _ => {
                for operand in node.operands() {
                    self.explain_node(operand, frame, depth, into);
                }
            }
        }
    }
}

fn is_plain_literal(node: &Node) -> bool {
    match &node.operation {
        Operation::Literal(Literal::Json(_)) => false,
        Operation::Literal(_) => !matches!(node.constant(), Some(Value::Duration(_))),
        Operation::List { .. } | Operation::Map { .. } => {
            node.operands().iter().all(is_plain_literal)
        }
        _ => false,
    }
}
