//! Evaluating an expression with traced values. It takes the same branches as the evaluator.

use std::collections::HashMap;

use super::Wanted;
use super::origin::{Origin, Traced};
use super::step::{FailedStep, Step};
use crate::arithmetic::Arithmetic;
use crate::evaluate::Host;
use crate::failure::{Failure, FailureKind, Outcome};
use crate::kinds::Kinds;
use crate::tree::{Access, Expression, Macro, MacroKind, Node, Operation};
use crate::value::Value;
use crate::workspace::Workspace;

/// A rule that fails on each item of a long list fails on all of them alike.
const MAX_FAULTS: usize = 16;

type Walked<'a, T> = Result<T, Vec<FailedStep<'a>>>;

pub(super) struct Walk<'w, 'a, H> {
    host: &'w mut H,
    workspace: &'w mut Workspace<'a>,
    lets: HashMap<usize, Traced<'a>>,
}

/// Where the walk stands: an expression, and its local names.
#[derive(Clone, Copy)]
struct Frame<'f, 'a> {
    source: &'a str,
    locals: &'f [Traced<'a>],
    outer: Option<&'f Frame<'f, 'a>>,
}

impl<'f, 'a> Frame<'f, 'a> {
    fn start(expression: &'a Expression, locals: &'f [Traced<'a>]) -> Self {
        Self { source: &expression.source, locals, outer: None }
    }

    fn with(&'f self, locals: &'f [Traced<'a>]) -> Self {
        Self { locals, outer: Some(self), ..*self }
    }

    /// Places a failure at `node`.
    fn place<T>(
        &self,
        node: &Node,
        step: Step<'a>,
        operands: &'a [Traced<'a>],
        outcome: Outcome<T>,
    ) -> Walked<'a, T> {
        outcome.map_err(|failure| {
            vec![FailedStep { failure: failure.at(&node.span).within(self.source), step, operands }]
        })
    }
}

/// The failures of siblings, held back in case another settles the result.
#[derive(Default)]
struct Deferred<'a>(Vec<FailedStep<'a>>);

impl<'a> Deferred<'a> {
    fn hold<T>(&mut self, walked: Walked<'a, T>) -> Walked<'a, Option<T>> {
        match walked {
            Ok(value) => Ok(Some(value)),
            Err(failed) if failed.iter().any(|it| it.failure.kind() == FailureKind::Limit) => {
                Err(failed)
            }
            Err(failed) => {
                self.0.extend(failed);
                self.0.truncate(MAX_FAULTS);
                Ok(None)
            }
        }
    }

    fn finish<T>(self, value: T) -> Walked<'a, T> {
        if self.0.is_empty() { Ok(value) } else { Err(self.0) }
    }
}

impl<'w, 'a, H: Host<'a>> Walk<'w, 'a, H> {
    pub(super) fn new(host: &'w mut H, workspace: &'w mut Workspace<'a>) -> Self {
        Self { host, workspace, lets: HashMap::new() }
    }

    pub(super) fn run(
        mut self,
        expression: &'a Expression,
        arguments: &[Value<'a>],
        wanted: Wanted,
    ) -> Walked<'a, ()> {
        let parameter = |(at, &value)| Traced { value, origin: Origin::Parameter(at) };
        let parameters: Vec<_> = arguments.iter().enumerate().map(parameter).collect();
        let at = &Frame::start(expression, &parameters);
        match wanted {
            Wanted::Value => self.node(&expression.root, at).map(drop),
            Wanted::Condition => self.test(&expression.root, at).map(drop),
        }
    }

    fn node(&mut self, node: &'a Node, at: &Frame<'_, 'a>) -> Walked<'a, Traced<'a>> {
        at.place(node, Step::Host, &[], self.workspace.spend(1))?;
        match &node.operation {
            Operation::Variable(id) => {
                let value = self.host.variable(*id, self.workspace);
                let value = at.place(node, Step::Host, &[], value)?;
                Ok(Traced { value, origin: Origin::Variable(*id) })
            }
            Operation::Local { frames, index } => {
                let frame = (0..*frames).try_fold(at, |frame, _| frame.outer);
                let local = frame.and_then(|frame| frame.locals.get(*index)).copied();
                let local = local.ok_or_else(|| Failure::error("an argument is missing"));
                at.place(node, Step::Host, &[], local)
            }
            Operation::Let(slot, _) if let Some(known) = self.lets.get(slot) => Ok(*known),
            Operation::Let(slot, body) => {
                let value = self.node(&body.root, &Frame::start(body, &[]))?;
                self.lets.insert(*slot, value);
                Ok(value)
            }
            Operation::Definition(body, arguments) => {
                let arguments = self.each(arguments, at)?;
                self.node(&body.root, &Frame::start(body, arguments))
            }
            Operation::Host(id, arguments) => {
                let arguments = self.each(arguments, at)?;
                let value = self.host.call(*id, self.values(arguments), self.workspace);
                let value = at.place(node, Step::Host, arguments, value)?;
                Ok(Traced { value, origin: Origin::Result(*id, arguments) })
            }
            Operation::Logic { decisive, operands } => {
                let mut deferred = Deferred::default();
                for operand in operands {
                    if deferred.hold(self.test(operand, at))? == Some(*decisive) {
                        return Ok(truth(*decisive));
                    }
                }
                deferred.finish(truth(!decisive))
            }
            Operation::Not(operand) => Ok(truth(!self.test(operand, at)?)),
            Operation::Conditional(operands) => {
                let [condition, then, otherwise] = &**operands;
                let chosen = if self.test(condition, at)? { then } else { otherwise };
                self.node(chosen, at)
            }
            Operation::Otherwise { operands, unwrap } => {
                let [first, fallback] = &**operands;
                let first = self.expect(Kinds::OPTIONAL, first, node, at)?;
                match first.value {
                    Value::Optional(Some(&value)) if *unwrap => Ok(Traced { value, ..first }),
                    Value::Optional(Some(_)) => Ok(first),
                    _ => self.node(fallback, at),
                }
            }
            Operation::Macro(form) => self.expand(form, node, at),
            _ => self.apply(node, at),
        }
    }

    fn apply(&mut self, node: &'a Node, at: &Frame<'_, 'a>) -> Walked<'a, Traced<'a>> {
        let operands = self.each(node.operands(), at)?;
        let step = Step::Apply(&node.operation);
        let applied = step
            .run(self.values(operands), self.workspace)
            .and_then(|value| self.trace(value, &node.operation, operands));
        at.place(node, step, operands, applied)
    }

    /// Gives the result of an operation its origin.
    fn trace(
        &mut self,
        value: Value<'a>,
        operation: &'a Operation,
        operands: &'a [Traced<'a>],
    ) -> Outcome<Traced<'a>> {
        let origin = match (operation, operands) {
            (Operation::Literal(_), _) => Origin::Written,
            (Operation::Field { name, access, .. }, [of]) if *access != Access::Presence => {
                return Ok(of.part(Value::String(&name.text), value, self.workspace));
            }
            (Operation::Index { .. }, [of, key]) => {
                return Ok(of.part(key.value, value, self.workspace));
            }
            (Operation::List { optional, .. }, _) if !optional.contains(&true) => {
                Origin::Items(operands)
            }
            (Operation::Arithmetic(Arithmetic::Add, _), [left, right]) => match value.kind() {
                Kinds::LIST => {
                    let items = [left.items(self.workspace)?, right.items(self.workspace)?];
                    return Ok(Traced::list(&items.concat(), self.workspace));
                }
                // Two numbers that were sent as text are joined here, and fail only further on.
                Kinds::STRING if is_read(left) && is_read(right) => Origin::Joined(operands),
                _ => Origin::Computed(operands),
            },
            (Operation::Function(function, _), [only])
                if matches!(function.name, "dyn" | "value" | "optional.of") =>
            {
                only.origin
            }
            _ => Origin::Computed(operands),
        };
        Ok(Traced { value, origin })
    }

    fn expand(
        &mut self,
        form: &'a Macro,
        whole: &Node,
        at: &Frame<'_, 'a>,
    ) -> Walked<'a, Traced<'a>> {
        match form.kind {
            MacroKind::Bind => {
                let subject = self.node(&form.subject, at)?;
                self.node(&form.body, &at.with(&[subject]))
            }
            MacroKind::OptMap | MacroKind::OptFlatMap => {
                let subject = self.expect(Kinds::OPTIONAL, &form.subject, whole, at)?;
                let Value::Optional(Some(&value)) = subject.value else { return Ok(subject) };
                let bound = [Traced { value, ..subject }];
                if form.kind == MacroKind::OptFlatMap {
                    return self.expect(Kinds::OPTIONAL, &form.body, whole, &at.with(&bound));
                }
                let result = self.node(&form.body, &at.with(&bound))?;
                Ok(Traced { value: self.workspace.optional(Some(result.value)), ..result })
            }
            MacroKind::All | MacroKind::Exists => {
                let decisive = form.kind == MacroKind::Exists;
                let mut deferred = Deferred::default();
                let subject = self.subject(form, whole, at)?;
                for bound in self.rounds(form, subject, whole, at)? {
                    if deferred.hold(self.test(&form.body, &at.with(&bound)))? == Some(decisive) {
                        return Ok(truth(decisive));
                    }
                }
                deferred.finish(truth(!decisive))
            }
            MacroKind::FindLast => {
                let subject = self.subject(form, whole, at)?;
                for bound in self.rounds(form, subject, whole, at)?.into_iter().rev() {
                    if self.test(&form.body, &at.with(&bound))? {
                        return Ok(bound[0]);
                    }
                }
                let origin = Origin::Computed(self.workspace.arena.alloc([subject]));
                Ok(Traced { value: Value::Null, origin })
            }
            MacroKind::ExistsOne => {
                let found = self.collect(form, whole, at)?;
                Ok(truth(found.value.count() == Some(1)))
            }
            MacroKind::Map | MacroKind::Filter => self.collect(form, whole, at),
        }
    }

    fn collect(
        &mut self,
        form: &'a Macro,
        whole: &Node,
        at: &Frame<'_, 'a>,
    ) -> Walked<'a, Traced<'a>> {
        let subject = self.subject(form, whole, at)?;
        let is_map = form.kind == MacroKind::Map;
        let filter = if is_map { form.filter.as_ref() } else { Some(&form.body) };
        let mut results = Vec::new();
        let mut deferred = Deferred::default();
        for bound in self.rounds(form, subject, whole, at)? {
            let inside = &at.with(&bound);
            if let Some(filter) = filter
                && deferred.hold(self.test(filter, inside))? != Some(true)
            {
                continue;
            }
            if is_map {
                results.extend(deferred.hold(self.node(&form.body, inside))?);
            } else {
                results.push(bound[0]);
            }
        }
        let mut list = Traced::list(&results, self.workspace);
        // A rule may fail because nothing was found, and then the subject is to blame.
        if results.is_empty() {
            list.origin = Origin::Computed(self.workspace.arena.alloc([subject]));
        }
        deferred.finish(list)
    }

    fn subject(
        &mut self,
        form: &'a Macro,
        whole: &Node,
        at: &Frame<'_, 'a>,
    ) -> Walked<'a, Traced<'a>> {
        self.expect(Kinds::LIST.or(Kinds::MAP), &form.subject, whole, at)
    }

    /// What a macro binds in each round: a list's item or its index and item, a map's key and value.
    fn rounds(
        &mut self,
        form: &'a Macro,
        subject: Traced<'a>,
        whole: &Node,
        at: &Frame<'_, 'a>,
    ) -> Walked<'a, Vec<[Traced<'a>; 2]>> {
        let workspace = &mut *self.workspace;
        let origin = Origin::Key(workspace.arena.alloc(subject));
        let rounds = if subject.value.kind() == Kinds::MAP {
            subject.value.entries(workspace).map(|entries| {
                let round = |&(key, value)| {
                    [Traced { value: key, origin }, subject.part(key, value, workspace)]
                };
                entries.iter().map(round).collect()
            })
        } else {
            let round = |(index, item)| match form.names.len() {
                2 => [Traced { value: Value::from_count(index), origin }, item],
                _ => [item, item],
            };
            subject.items(workspace).map(|items| items.into_iter().enumerate().map(round).collect())
        };
        at.place(whole, Step::Host, &[], rounds)
    }

    fn test(&mut self, node: &'a Node, at: &Frame<'_, 'a>) -> Walked<'a, bool> {
        Ok(matches!(self.expect(Kinds::BOOL, node, node, at)?.value, Value::Bool(true)))
    }

    /// Evaluates `node`, which the `whole` around it needs to be of these kinds.
    fn expect(
        &mut self,
        kinds: Kinds,
        node: &'a Node,
        whole: &Node,
        at: &Frame<'_, 'a>,
    ) -> Walked<'a, Traced<'a>> {
        let traced = self.node(node, at)?;
        let step = Step::Expect(kinds);
        match step.run(&[traced.value], self.workspace) {
            Ok(_) => Ok(traced),
            Err(failure) => {
                at.place(whole, step, self.workspace.arena.alloc([traced]), Err(failure))
            }
        }
    }

    fn each(&mut self, nodes: &'a [Node], at: &Frame<'_, 'a>) -> Walked<'a, &'a [Traced<'a>]> {
        let mut operands = Vec::with_capacity(nodes.len());
        let mut deferred = Deferred::default();
        for node in nodes {
            operands.extend(deferred.hold(self.node(node, at))?);
        }
        deferred.finish(self.workspace.arena.alloc_slice_copy(&operands))
    }

    fn values(&self, operands: &[Traced<'a>]) -> &'a [Value<'a>] {
        self.workspace.arena.alloc_slice_fill_iter(operands.iter().map(|operand| operand.value))
    }
}

/// A bool is never the wrong value, so what it was made of does not matter.
fn truth<'a>(holds: bool) -> Traced<'a> {
    Traced { value: Value::Bool(holds), origin: Origin::Computed(&[]) }
}

fn is_read(operand: &Traced<'_>) -> bool {
    matches!(operand.path().0.origin, Origin::Variable(_) | Origin::Result(..) | Origin::Joined(_))
}
