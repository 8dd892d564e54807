//! The evaluator: synchronous, free of I/O, and bounded by steps.

pub(crate) mod access;
mod explain;
mod macros;

use bumpalo::collections::Vec as ArenaVec;

pub use self::explain::Part;
use crate::failure::{Cause, Failure, Outcome};
use crate::kinds::Kinds;
use crate::tree::{Expression, Node, Operation};
use crate::value::Value;
use crate::workspace::Workspace;
use crate::{arithmetic, compare};

/// Supplies the variables and functions that a [`Scope`](crate::Scope) declared.
pub trait Host<'a> {
    /// The value of variable `id`.
    fn variable(&mut self, id: usize, workspace: &mut Workspace<'a>) -> Outcome<Value<'a>>;

    /// Calls function `id`. A host that lacks the answer notes what it needs and fails with
    /// [`Cause::Pending`]; the evaluator then goes on, to find what else is needed.
    fn call(
        &mut self,
        id: usize,
        arguments: &'a [Value<'a>],
        workspace: &mut Workspace<'a>,
    ) -> Outcome<Value<'a>>;
}

/// A host with fixed variables and no functions.
pub struct Variables<'v, 'a>(pub &'v [Value<'a>]);

impl<'a> Host<'a> for Variables<'_, 'a> {
    #[inline]
    fn variable(&mut self, id: usize, _: &mut Workspace<'a>) -> Outcome<Value<'a>> {
        self.0.get(id).copied().ok_or_else(|| Failure::error("the variable has no value"))
    }

    fn call(&mut self, _: usize, _: &[Value<'a>], _: &mut Workspace<'a>) -> Outcome<Value<'a>> {
        Err(Failure::error("no function can be called here"))
    }
}

/// Evaluates expressions of one scope, and remembers the `let` names that they share.
pub struct Evaluator<'e, 'a, H> {
    /// Where variables and facts come from.
    pub host: &'e mut H,
    /// The memory and the step budget.
    pub workspace: &'e mut Workspace<'a>,
    lets: ArenaVec<'a, Option<Value<'a>>>,
}

/// Local names live on the call stack, each binding pointing to the one around it.
#[derive(Clone, Copy)]
struct Frame<'f, 'a> {
    values: &'f [Value<'a>],
    outer: Option<&'f Frame<'f, 'a>>,
}

impl<'f, 'a> Frame<'f, 'a> {
    fn root(values: &'f [Value<'a>]) -> Self {
        Self { values, outer: None }
    }

    fn with(&'f self, values: &'f [Value<'a>]) -> Self {
        Self { values, outer: Some(self) }
    }

    #[inline]
    fn get(&self, frames: usize, index: usize) -> Outcome<Value<'a>> {
        let frame = (0..frames).try_fold(self, |frame, _| frame.outer);
        let value = frame.and_then(|frame| frame.values.get(index));
        value.copied().ok_or_else(|| Failure::error("an argument is missing"))
    }
}

/// Holds back failures while sibling nodes are evaluated: one of them may settle the result, or
/// need another fact that can be fetched in the same round.
#[derive(Default)]
struct Deferred(Option<Failure>);

impl Deferred {
    #[inline]
    fn hold<T>(&mut self, outcome: Outcome<T>) -> Outcome<Option<T>> {
        match outcome {
            Ok(value) => Ok(Some(value)),
            Err(failure) if failure.cause() == Cause::Limit => Err(failure),
            Err(failure) => {
                self.0 = Some(failure.after(self.0.take()));
                Ok(None)
            }
        }
    }

    #[inline]
    fn finish<T>(self, value: T) -> Outcome<T> {
        self.0.map_or(Ok(value), Err)
    }
}

impl<'e, 'a, H: Host<'a>> Evaluator<'e, 'a, H> {
    /// An evaluator with no `let` name evaluated yet.
    pub fn new(host: &'e mut H, workspace: &'e mut Workspace<'a>) -> Self {
        let lets = ArenaVec::new_in(workspace.arena);
        Self { host, workspace, lets }
    }

    /// Evaluates `expression` with the given values for its parameters.
    pub fn evaluate(
        &mut self,
        expression: &'a Expression,
        arguments: &[Value<'a>],
    ) -> Outcome<Value<'a>> {
        let outer = std::mem::replace(&mut self.workspace.over_data, expression.reads_data());
        let outcome = self.node(&expression.root, &Frame::root(arguments));
        self.workspace.over_data = outer;
        outcome.map_err(|failure| failure.within(&expression.source))
    }

    /// Evaluates an expression that must give `true` or `false`.
    pub fn condition(&mut self, expression: &'a Expression) -> Outcome<bool> {
        let value = self.evaluate(expression, &[])?;
        value.bool().map_err(|failure| failure.at(&expression.root.span).within(&expression.source))
    }

    /// Leaves are most of any tree, so they are handled without a call.
    #[inline]
    fn node(&mut self, node: &'a Node, frame: &Frame<'_, 'a>) -> Outcome<Value<'a>> {
        match &node.operation {
            Operation::Literal(literal) => literal.value(),
            Operation::Local { frames, index } => frame.get(*frames, *index),
            _ => self.operation(node, frame).map_err(|failure| failure.at(&node.span)),
        }
    }

    #[inline]
    fn test(&mut self, node: &'a Node, frame: &Frame<'_, 'a>) -> Outcome<bool> {
        self.node(node, frame)?.bool().map_err(|failure| failure.at(&node.span))
    }

    fn operation(&mut self, node: &'a Node, frame: &Frame<'_, 'a>) -> Outcome<Value<'a>> {
        self.workspace.spend(1)?;
        match &node.operation {
            Operation::Literal(_) | Operation::Local { .. } => self.node(node, frame),
            Operation::Invalid(why) => Err(Failure::error(why)),
            Operation::Variable(id) => self.host.variable(*id, self.workspace),
            Operation::Let(slot, body) => self.remembered(*slot, body),
            Operation::Definition(body, arguments) => {
                let arguments = self.each(arguments, frame)?;
                self.evaluate(body, arguments)
            }
            Operation::Host(id, arguments) => {
                let arguments = self.each(arguments, frame)?;
                self.host.call(*id, arguments, self.workspace)
            }
            Operation::Function(function, arguments) => {
                let arguments = self.each(arguments, frame)?;
                function.call(self.workspace, arguments)
            }
            Operation::Matches(text, regex) => {
                let text = self.node(text, frame)?.str()?;
                self.workspace.spend_bytes(text.len())?;
                Ok(Value::Bool(regex.is_match(text)))
            }
            Operation::Field { of, name, access } => {
                let of = self.node(of, frame)?;
                access::field(of, &name.text, *access, self.workspace)
            }
            Operation::Index { operands, optional } => {
                let (of, key) = self.pair(operands, frame)?;
                access::index(of, key, *optional, self.workspace)
            }
            Operation::List { items, optional } => self.list(items, optional, frame),
            Operation::Map { keys_and_values, optional } => {
                self.map(keys_and_values, optional, frame)
            }
            Operation::Not(operand) => Ok(Value::Bool(!self.test(operand, frame)?)),
            Operation::Negate(operand) => arithmetic::negate(self.node(operand, frame)?),
            Operation::Logic { decisive, operands } => {
                let mut deferred = Deferred::default();
                for operand in operands {
                    if deferred.hold(self.test(operand, frame))? == Some(*decisive) {
                        return Ok(Value::Bool(*decisive));
                    }
                }
                deferred.finish(Value::Bool(!decisive))
            }
            Operation::Conditional(operands) => {
                let [condition, then, otherwise] = &**operands;
                let chosen = if self.test(condition, frame)? { then } else { otherwise };
                self.node(chosen, frame)
            }
            Operation::Compare(how, operands) => {
                let (left, right) = self.pair(operands, frame)?;
                how.apply(left, right, self.workspace).map(Value::Bool)
            }
            Operation::Arithmetic(how, operands) => {
                let (left, right) = self.pair(operands, frame)?;
                how.apply(left, right, self.workspace)
            }
            Operation::Otherwise { operands, unwrap } => {
                let [first, fallback] = &**operands;
                let first = self.node(first, frame)?;
                match first.option()? {
                    Some(value) => Ok(if *unwrap { value } else { first }),
                    None => self.node(fallback, frame),
                }
            }
            Operation::Macro(form) => self.expand(form, frame),
        }
    }

    fn remembered(&mut self, slot: usize, body: &'a Expression) -> Outcome<Value<'a>> {
        if let Some(Some(value)) = self.lets.get(slot) {
            return Ok(*value);
        }
        let value = self.evaluate(body, &[])?;
        self.lets.resize(self.lets.len().max(slot + 1), None);
        if let Some(place) = self.lets.get_mut(slot) {
            *place = Some(value);
        }
        Ok(value)
    }

    #[inline]
    fn pair(
        &mut self,
        [left, right]: &'a [Node; 2],
        frame: &Frame<'_, 'a>,
    ) -> Outcome<(Value<'a>, Value<'a>)> {
        match self.node(left, frame) {
            Ok(left) => Ok((left, self.node(right, frame)?)),
            Err(failure) if failure.cause() == Cause::Limit => Err(failure),
            Err(failure) => Err(match self.node(right, frame) {
                Ok(_) => failure,
                Err(second) => second.after(Some(failure)),
            }),
        }
    }

    fn each(&mut self, nodes: &'a [Node], frame: &Frame<'_, 'a>) -> Outcome<&'a [Value<'a>]> {
        self.workspace.spend(nodes.len())?;
        let values = self.workspace.arena.alloc_slice_fill_copy(nodes.len(), Value::Null);
        let mut deferred = Deferred::default();
        for (node, place) in nodes.iter().zip(values.iter_mut()) {
            if let Some(value) = deferred.hold(self.node(node, frame))? {
                *place = value;
            }
        }
        deferred.finish(values)
    }

    fn list(
        &mut self,
        items: &'a [Node],
        optional: &[bool],
        frame: &Frame<'_, 'a>,
    ) -> Outcome<Value<'a>> {
        let items = self.each(items, frame)?;
        if !optional.contains(&true) {
            return Ok(Value::List(items));
        }
        let items = items.iter().zip(optional);
        self.workspace
            .list(items.filter_map(|(item, optional)| present(*item, *optional).transpose()))
    }

    fn map(
        &mut self,
        keys_and_values: &'a [Node],
        optional: &[bool],
        frame: &Frame<'_, 'a>,
    ) -> Outcome<Value<'a>> {
        let (pairs, _) = self.each(keys_and_values, frame)?.as_chunks();
        let mut entries = ArenaVec::with_capacity_in(pairs.len(), self.workspace.arena);
        for (&[key, value], &optional) in pairs.iter().zip(optional) {
            let is_key = key.kind().overlaps(Kinds::STRING.or(Kinds::NUMBER).or(Kinds::BOOL));
            if !is_key || matches!(key, Value::Double(_)) {
                return Err(key.unexpected("a string, a whole number or a bool as a key"));
            }
            self.workspace.spend(entries.len())?;
            for &(earlier, _) in &entries {
                if compare::same_key(key, earlier, self.workspace)? {
                    return Err(Failure::error(format!(
                        "the key `{}` is repeated",
                        key.quoted(40)
                    )));
                }
            }
            entries.extend(present(value, optional)?.map(|value| (key, value)));
        }
        Ok(Value::Map(entries.into_bump_slice()))
    }
}

/// An item written `?x` is left out where `x` is absent.
fn present(item: Value<'_>, optional: bool) -> Outcome<Option<Value<'_>>> {
    if optional { item.option() } else { Ok(Some(item)) }
}
