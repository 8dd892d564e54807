//! Fields and indexes. A path through JSON, such as `state.users[id].name`, is walked by reference.

use super::access::{self, json_field};
use super::{Evaluator, Frame, Host};
use crate::failure::Outcome;
use crate::tree::{Access, Node, Operation};
use crate::value::{JsonMap, Value};

impl<'a, H: Host<'a>> Evaluator<'_, 'a, H> {
    #[inline(never)]
    pub(super) fn field(
        &mut self,
        of: &'a Node,
        name: &'a str,
        access: Access,
        frame: &Frame<'_, 'a>,
    ) -> Outcome<Value<'a>> {
        self.workspace.spend(1)?;
        match self.record(of, frame).and_then(|fields| json_field(fields, name)) {
            Some(json) if access == Access::Required => Value::from_json(json),
            _ => access::field(self.node(of, frame)?, name, access, self.workspace),
        }
    }

    #[inline(never)]
    pub(super) fn index(
        &mut self,
        operands: &'a [Node; 2],
        optional: bool,
        frame: &Frame<'_, 'a>,
    ) -> Outcome<Value<'a>> {
        self.workspace.spend(1)?;
        let (of, key) = self.pair(operands, frame)?;
        access::index(of, key, optional, self.workspace)
    }

    /// The JSON map that `node` plainly leads to. Where it does not, evaluating it says why.
    #[inline(always)]
    fn record(&mut self, node: &'a Node, frame: &Frame<'_, 'a>) -> Option<&'a JsonMap> {
        match self.at_hand(node, frame) {
            Some(Value::JsonMap(fields)) => Some(fields),
            Some(_) => None,
            None => self.inner_record(node, frame),
        }
    }

    fn inner_record(&mut self, node: &'a Node, frame: &Frame<'_, 'a>) -> Option<&'a JsonMap> {
        let (fields, key) = match &node.operation {
            Operation::Field { of, name, access: Access::Required } => {
                (self.record(of, frame)?, name.text.as_str())
            }
            Operation::Index { operands, optional: false } => {
                let [of, key] = &**operands;
                (self.record(of, frame)?, self.text(key, frame)?)
            }
            _ => return None,
        };
        self.workspace.spend_bytes(key.len()).ok()?;
        json_field(fields, key)?.as_object()
    }

    #[inline(always)]
    fn text(&mut self, node: &'a Node, frame: &Frame<'_, 'a>) -> Option<&'a str> {
        match (self.at_hand(node, frame), &node.operation) {
            (Some(Value::String(text)), _) => Some(text),
            (_, Operation::Field { of, name, access: Access::Required }) => {
                json_field(self.record(of, frame)?, &name.text)?.as_str()
            }
            _ => None,
        }
    }

    /// The value of a name that takes no work to find.
    #[inline(always)]
    fn at_hand(&mut self, node: &'a Node, frame: &Frame<'_, 'a>) -> Option<Value<'a>> {
        match &node.operation {
            Operation::Local { frames, index } => frame.get(*frames, *index).ok(),
            Operation::Let(slot, _) => *self.lets.get(*slot)?,
            Operation::Variable(id) => self.host.variable(*id, self.workspace).ok(),
            _ => None,
        }
    }
}
