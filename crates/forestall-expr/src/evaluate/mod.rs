//! The evaluator: synchronous, free of I/O, and bounded by steps.

pub(crate) mod access;
pub(crate) mod apply;
pub(crate) mod collections;
mod conditions;
mod explain;
mod frame;
mod macros;
mod paths;
pub(crate) mod positions;

pub use self::explain::Part;
use self::frame::Frame;
use crate::arithmetic;
use crate::failure::{Deferred, Failure, FailureKind, Outcome};
use crate::tree::{Expression, Literal, Node, Operation};
use crate::value::Value;
use crate::workspace::Workspace;

/// Supplies the variables and functions that a [`Scope`](crate::Scope) declared.
pub trait Host<'a> {
    /// The value of variable `id`.
    fn variable(&mut self, id: usize, workspace: &mut Workspace<'a>) -> Outcome<Value<'a>>;

    /// Calls function `id`. A host that lacks the answer notes what it needs and fails with
    /// [`FailureKind::Pending`]; the evaluator then goes on, to find what else is needed.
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
    lets: &'a mut [Option<Value<'a>>],
}

impl<'e, 'a, H: Host<'a>> Evaluator<'e, 'a, H> {
    /// An evaluator with no `let` name evaluated yet.
    pub fn new(host: &'e mut H, workspace: &'e mut Workspace<'a>) -> Self {
        Self { host, workspace, lets: &mut [] }
    }

    /// Evaluates `expression` with the given values for its parameters.
    pub fn evaluate(
        &mut self,
        expression: &'a Expression,
        arguments: &[Value<'a>],
    ) -> Outcome<Value<'a>> {
        self.enter(expression, |this, root| this.node(root, &Frame::root(arguments)))
    }

    /// Evaluates an expression that must give `true` or `false`.
    pub fn condition(&mut self, expression: &'a Expression) -> Outcome<bool> {
        self.enter(expression, |this, root| this.test(root, &Frame::root(&[])))
    }

    #[inline]
    fn enter<T>(
        &mut self,
        expression: &'a Expression,
        run: impl FnOnce(&mut Self, &'a Node) -> Outcome<T>,
    ) -> Outcome<T> {
        let outer = std::mem::replace(&mut self.workspace.over_data, expression.reads_data());
        let outcome = run(self, &expression.root);
        self.workspace.over_data = outer;
        outcome.map_err(|failure| failure.within(&expression.source))
    }

    /// A `let` name or a definition. It is part of the expression that uses it, which is over data.
    fn named(&mut self, body: &'a Expression, arguments: &[Value<'a>]) -> Outcome<Value<'a>> {
        let outcome = self.node(&body.root, &Frame::root(arguments));
        outcome.map_err(|failure| failure.within(&body.source))
    }

    /// Leaves and the paths into them are most of any tree, so they go round the full dispatch.
    #[inline(always)]
    fn node(&mut self, node: &'a Node, frame: &Frame<'_, 'a>) -> Outcome<Value<'a>> {
        let outcome = match &node.operation {
            Operation::Literal(Literal::String(text)) => return Ok(Value::String(text)),
            Operation::Literal(Literal::Int(number)) => {
                self.workspace.spend(1).map(|()| Value::Int(*number))
            }
            Operation::Local { frames, index } => return frame.get(*frames, *index),
            Operation::Let(slot, _) if let Some(Some(value)) = self.lets.get(*slot) => {
                return Ok(*value);
            }
            Operation::Field { .. } => self.field(node, frame),
            Operation::Index { operands, optional, seen_at } => {
                self.index(operands, *optional, seen_at, frame)
            }
            _ => self.operation(node, frame),
        };
        outcome.map_err(|failure| failure.at(&node.span))
    }

    fn operation(&mut self, node: &'a Node, frame: &Frame<'_, 'a>) -> Outcome<Value<'a>> {
        self.workspace.spend(1)?;
        match &node.operation {
            Operation::Literal(literal) => literal.evaluate(self.workspace.over_data),
            Operation::Local { .. } | Operation::Field { .. } | Operation::Index { .. } => {
                self.node(node, frame)
            }
            Operation::Not(_) | Operation::Logic { .. } | Operation::Compare(..) => {
                self.test(node, frame).map(Value::Bool)
            }
            Operation::Invalid(why) => Err(Failure::new(FailureKind::Invalid, why)),
            Operation::Variable(id) => self.host.variable(*id, self.workspace),
            Operation::Let(slot, body) => self.remember(*slot, body),
            Operation::Definition(body, arguments) => {
                let arguments = self.each(arguments, frame)?;
                self.named(body, arguments)
            }
            Operation::Host(id, arguments) => {
                let arguments = self.each(arguments, frame)?;
                self.host.call(*id, arguments, self.workspace)
            }
            Operation::Function(function, arguments) if let [only] = arguments.as_slice() => {
                let only = self.node(only, frame)?;
                function.call(self.workspace, &[only])
            }
            Operation::Function(function, arguments) => {
                let arguments = self.each(arguments, frame)?;
                function.call(self.workspace, arguments)
            }
            Operation::Matches(text, pattern) => {
                pattern.test(self.node(text, frame)?, self.workspace)
            }
            Operation::List { texts: Some(texts), .. } => Ok(Value::JsonList(texts)),
            Operation::List { items, optional, .. } => {
                collections::list(self.each(items, frame)?, optional, self.workspace)
            }
            Operation::Map { keys_and_values, optional } => {
                collections::map(self.each(keys_and_values, frame)?, optional, self.workspace)
            }
            Operation::Negate(operand) => arithmetic::negate(self.node(operand, frame)?),
            Operation::Conditional(operands) => {
                let [condition, then, otherwise] = &**operands;
                let chosen = if self.test(condition, frame)? { then } else { otherwise };
                self.node(chosen, frame)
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

    fn remember(&mut self, slot: usize, body: &'a Expression) -> Outcome<Value<'a>> {
        let value = self.named(body, &[])?;
        if slot >= self.lets.len() {
            let known = |at| self.lets.get(at).copied().flatten();
            self.lets = self.workspace.arena.alloc_slice_fill_with(slot * 2 + 2, known);
        }
        if let Some(place) = self.lets.get_mut(slot) {
            *place = Some(value);
        }
        Ok(value)
    }

    #[inline(always)]
    fn pair(
        &mut self,
        [left, right]: &'a [Node; 2],
        frame: &Frame<'_, 'a>,
    ) -> Outcome<(Value<'a>, Value<'a>)> {
        match self.node(left, frame) {
            Ok(left) => Ok((left, self.node(right, frame)?)),
            Err(failure) => Err(self.also_try(right, frame, failure)),
        }
    }

    /// The other operand may need a fact too, which can then be fetched in the same round.
    #[cold]
    fn also_try(&mut self, other: &'a Node, frame: &Frame<'_, 'a>, failure: Failure) -> Failure {
        if failure.kind() == FailureKind::Limit {
            return failure;
        }
        match self.node(other, frame) {
            Ok(_) => failure,
            Err(second) => second.after(Some(failure)),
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
}
