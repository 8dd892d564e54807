//! Fields and indexes. A path through JSON, such as `state.users[id].name`, is walked by reference.

use serde_json::Value as Json;

use super::positions::KeysSeenAt;
use super::{Evaluator, Frame, Host, access};
use crate::failure::Outcome;
use crate::tree::{Access, Node, Operation};
use crate::value::{JsonMap, Value};

impl<'a, H: Host<'a>> Evaluator<'_, 'a, H> {
    #[inline(never)]
    pub(super) fn field(&mut self, node: &'a Node, frame: &Frame<'_, 'a>) -> Outcome<Value<'a>> {
        let Operation::Field { of, name, access, seen_at } = &node.operation else {
            return self.operation(node, frame);
        };
        self.workspace.spend(1)?;
        if let Some(json) = self.json_field(node, frame) {
            return Value::from_json(json);
        }
        let of = self.node(of, frame)?;
        if let (Value::JsonMap(fields), Access::Required) = (of, access)
            && let Some(json) = seen_at.find(fields, &name.text)
        {
            return Value::from_json(json);
        }
        access::field(of, &name.text, *access, self.workspace)
    }

    #[inline(never)]
    pub(super) fn index(
        &mut self,
        operands: &'a [Node; 2],
        optional: bool,
        seen_at: &KeysSeenAt,
        frame: &Frame<'_, 'a>,
    ) -> Outcome<Value<'a>> {
        self.workspace.spend(1)?;
        let (of, key) = self.pair(operands, frame)?;
        if let (Value::JsonMap(fields), Value::String(name), false) = (of, key, optional)
            && let Some(json) = seen_at.find(fields, name)
        {
            self.workspace.spend_bytes(name.len())?;
            return Value::from_json(json);
        }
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
        let Operation::Index { operands, optional: false, seen_at } = &node.operation else {
            return self.json_field(node, frame)?.as_object();
        };
        let [of, key] = &**operands;
        let fields = self.record(of, frame)?;
        let key = match self.at_hand(key, frame) {
            Some(Value::String(text)) => text,
            _ => self.json_field(key, frame)?.as_str()?,
        };
        self.workspace.spend_bytes(key.len()).ok()?;
        seen_at.find(fields, key)?.as_object()
    }

    #[inline(always)]
    fn json_field(&mut self, node: &'a Node, frame: &Frame<'_, 'a>) -> Option<&'a Json> {
        let Operation::Field { of, name, access: Access::Required, seen_at } = &node.operation
        else {
            return None;
        };
        seen_at.find(self.record(of, frame)?, &name.text)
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
