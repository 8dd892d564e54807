//! The operations that give a bool, evaluated without making a value of it.

use super::{Evaluator, Frame, Host};
use crate::compare::{Comparison, equal};
use crate::failure::{Deferred, Failure, Outcome};
use crate::tree::{Literal, MacroKind, Node, Operation};
use crate::value::Value;

impl<'a, H: Host<'a>> Evaluator<'_, 'a, H> {
    pub(super) fn test(&mut self, node: &'a Node, frame: &Frame<'_, 'a>) -> Outcome<bool> {
        let holds = self.workspace.spend(1).and_then(|()| match &node.operation {
            Operation::Compare(how, operands) => self.compare(*how, operands, frame),
            Operation::Not(operand) => self.test(operand, frame).map(|holds| !holds),
            Operation::Logic { decisive, operands } => self.logic(*decisive, operands, frame),
            Operation::Macro(form) if matches!(form.kind, MacroKind::All | MacroKind::Exists) => {
                self.quantify(form, frame)
            }
            _ => self.node(node, frame)?.bool(),
        });
        holds.map_err(|failure| failure.at(&node.span))
    }

    /// Tests a loop's body. Comparing the item with a word is common enough to do in the loop.
    #[inline(always)]
    pub(super) fn test_round(&mut self, body: &'a Node, frame: &Frame<'_, 'a>) -> Outcome<bool> {
        if let Operation::Compare(Comparison::Equal, operands) = &body.operation
            && let [left, right] = &**operands
            && let Operation::Local { frames: 0, index } = left.operation
            && let Operation::Literal(Literal::String(word)) = &right.operation
            && let Ok(item @ Value::String(_)) = frame.get(0, index)
        {
            let at_body = |failure: Failure| failure.at(&body.span);
            self.workspace.spend(1).map_err(at_body)?;
            return equal(item, Value::String(word), self.workspace).map_err(at_body);
        }
        self.test(body, frame)
    }

    #[inline(always)]
    fn compare(
        &mut self,
        how: Comparison,
        operands: &'a [Node; 2],
        frame: &Frame<'_, 'a>,
    ) -> Outcome<bool> {
        let (left, right) = self.pair(operands, frame)?;
        how.apply(left, right, self.workspace)
    }

    #[inline(never)]
    fn logic(
        &mut self,
        decisive: bool,
        operands: &'a [Node],
        frame: &Frame<'_, 'a>,
    ) -> Outcome<bool> {
        let mut deferred = Deferred::default();
        for operand in operands {
            if deferred.hold(self.test(operand, frame))? == Some(decisive) {
                return Ok(decisive);
            }
        }
        deferred.finish(!decisive)
    }
}
