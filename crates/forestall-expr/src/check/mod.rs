//! The type checker. It reports only what cannot work, and lets pass what it cannot know.

mod access;
mod numeric_text;
mod operators;
mod schema;
mod shape;

use std::collections::{BTreeSet, HashSet};

pub use self::numeric_text::{NUMERIC_TEXT, looks_numeric};
use self::shape::Known;
pub use self::shape::Shape;
use crate::kinds::Kinds;
use crate::problem::{Problem, Span};
use crate::tree::{Expression, Literal, Macro, MacroKind, Node, Operation};

/// Definitions are checked anew at each use, which a chain of them could multiply without end.
const MAX_VISITS: usize = 200_000;

/// The shapes of a scope's variables and functions.
pub trait Types {
    /// The shape of variable `id`.
    fn variable(&self, id: usize) -> Shape;

    /// What function `id` takes and gives.
    fn function(&self, id: usize, arguments: &[Shape]) -> Signature;
}

/// What one of the host's functions takes and gives.
#[derive(Clone, Debug)]
pub struct Signature {
    /// Its arguments. Those past the end of this list may be anything.
    pub takes: Vec<Shape>,
    /// Its result.
    pub gives: Shape,
}

/// A mistake in an expression, which may be a definition that the checked one uses.
#[derive(Clone, Debug)]
pub struct Mistake<'e> {
    /// The expression that holds it.
    pub expression: &'e Expression,
    /// Its kind.
    pub code: &'static str,
    /// What and where it is.
    pub problem: Problem,
    /// Whether the part runs only under a condition that the checker could not decide.
    pub is_conditional: bool,
    /// The part, as an entry of [`Checker::visited`].
    pub part: usize,
}

/// Checks expressions that share their variables, and the guards that they establish.
pub struct Checker<'e, 't> {
    types: &'t dyn Types,
    /// What has been found so far.
    pub mistakes: Vec<Mistake<'e>>,
    /// The parts that can run, by address.
    pub visited: HashSet<usize>,
    /// Set this while checking what runs only under an undecided condition.
    pub is_conditional: bool,
    /// The fields whose presence has been asked for.
    pub guarded: BTreeSet<String>,
    /// The host's functions of whose result a field or an item is read, which fails on `null`.
    pub read_into: BTreeSet<usize>,
    /// The host's functions whose result is compared with `null`.
    pub null_tested: BTreeSet<usize>,
    /// Reads of optional arguments, which are mistakes unless a guard turns up.
    unguarded: Vec<(String, Mistake<'e>)>,
    visits: usize,
}

/// Where the checker stands: an expression, and the shapes of its local names.
#[derive(Clone, Copy)]
struct Frame<'e, 'f> {
    expression: &'e Expression,
    locals: &'f [Shape],
    outer: Option<&'f Frame<'e, 'f>>,
}

impl<'f> Frame<'_, 'f> {
    fn with(&'f self, locals: &'f [Shape]) -> Self {
        Self { locals, outer: Some(self), ..*self }
    }
}

fn address(node: &Node) -> usize {
    std::ptr::from_ref(node).addr()
}

impl<'e, 't> Checker<'e, 't> {
    /// A checker that has found nothing yet.
    pub fn new(types: &'t dyn Types) -> Self {
        Self {
            types,
            mistakes: Vec::new(),
            visited: HashSet::new(),
            is_conditional: false,
            guarded: BTreeSet::new(),
            read_into: BTreeSet::new(),
            null_tested: BTreeSet::new(),
            unguarded: Vec::new(),
            visits: 0,
        }
    }

    /// Checks an expression whose parameters may be anything, and gives its shape.
    pub fn check(&mut self, expression: &'e Expression) -> Shape {
        let shape = self.enter(expression, &vec![Shape::ANY; expression.parameters]);
        let unguarded = self.unguarded.drain(..).filter(|(field, _)| !self.guarded.contains(field));
        self.mistakes.extend(unguarded.map(|(_, mistake)| mistake));
        shape
    }

    /// Checks an expression that must give a bool, and gives that if it is known.
    pub fn condition(&mut self, expression: &'e Expression) -> Option<bool> {
        self.giving(expression, Kinds::BOOL).as_bool()
    }

    /// Checks an expression that must give one of these kinds.
    pub fn giving(&mut self, expression: &'e Expression, kinds: Kinds) -> Shape {
        let shape = self.check(expression);
        let at = &Frame { expression, locals: &[], outer: None };
        self.expect(at, &expression.root, &shape, kinds);
        shape
    }

    fn enter(&mut self, expression: &'e Expression, locals: &[Shape]) -> Shape {
        self.node(&Frame { expression, locals, outer: None }, &expression.root)
    }

    fn mistake(
        &self,
        at: &Frame<'e, '_>,
        node: &Node,
        code: &'static str,
        problem: Problem,
    ) -> Mistake<'e> {
        Mistake {
            expression: at.expression,
            code,
            problem,
            is_conditional: self.is_conditional,
            part: address(node),
        }
    }

    fn report(&mut self, at: &Frame<'e, '_>, node: &Node, code: &'static str, problem: Problem) {
        self.mistakes.push(self.mistake(at, node, code, problem));
    }

    fn mismatch(
        &mut self,
        at: &Frame<'e, '_>,
        node: &Node,
        span: &Span,
        message: String,
        found: [&Shape; 2],
    ) {
        let is = |kinds| found.iter().any(|shape| shape.non_null_kinds() == kinds);
        let help = match () {
            () if is(Kinds::OPTIONAL) => {
                Some("say what stands in for an absent value, with `.orValue(…)`")
            }
            () if is(Kinds::STRING) && is(Kinds::TIMESTAMP) => {
                Some("read the string with `timestamp(…)`")
            }
            () if is(Kinds::STRING) && is(Kinds::DURATION) => {
                Some("read the string with `duration(…)` or `timestamp(…)`")
            }
            () => None,
        };
        let help = help.map(str::to_owned).or_else(|| {
            let fields = found.iter().find_map(|shape| shape.record.as_ref()?.listing())?;
            Some(format!("the map has {fields}"))
        });
        self.report(at, node, "type-mismatch", Problem::new(span, message).with_help(help));
    }

    fn expect(&mut self, at: &Frame<'e, '_>, node: &Node, shape: &Shape, wanted: Kinds) -> bool {
        let fits = shape.may_be(wanted);
        if !fits {
            let message = format!("expected {wanted}, but this is {}", shape.non_null_kinds());
            self.mismatch(at, node, &node.span, message, [shape, &Shape::of(wanted)]);
        }
        fits
    }

    fn typed(&mut self, at: &Frame<'e, '_>, node: &'e Node, wanted: Kinds) -> Shape {
        let shape = self.node(at, node);
        if self.expect(at, node, &shape, wanted) { shape } else { Shape::ANY }
    }

    fn each(&mut self, at: &Frame<'e, '_>, nodes: &'e [Node]) -> Vec<Shape> {
        nodes.iter().map(|node| self.node(at, node)).collect()
    }

    fn conditionally<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> T {
        let before = std::mem::replace(&mut self.is_conditional, true);
        let result = check(self);
        self.is_conditional = before;
        result
    }

    fn node(&mut self, at: &Frame<'e, '_>, node: &'e Node) -> Shape {
        self.visits += 1;
        if self.visits > MAX_VISITS {
            return Shape::ANY;
        }
        self.visited.insert(address(node));
        match &node.operation {
            Operation::Literal(literal) => literal_shape(literal),
            Operation::Invalid(_) => Shape::ANY,
            Operation::Variable(id) => self.types.variable(*id),
            Operation::Local { frames, index } => {
                let frame = (0..*frames).try_fold(at, |frame, _| frame.outer);
                frame.and_then(|frame| frame.locals.get(*index)).cloned().unwrap_or(Shape::ANY)
            }
            Operation::Let(_, body) => self.enter(body, &[]),
            Operation::Definition(body, arguments) => {
                let arguments = self.each(at, arguments);
                self.enter(body, &arguments)
            }
            Operation::Host(id, arguments) => self.host_call(at, *id, arguments),
            Operation::Function(function, arguments) => self.function(at, function, arguments),
            Operation::Matches(text, pattern) => {
                if let Err(why) = pattern.regex() {
                    self.report(at, node, "invalid", Problem::new(&node.span, why.to_string()));
                }
                self.typed(at, text, Kinds::STRING);
                Shape::BOOL
            }
            Operation::Field { of, name, access, .. } => {
                let of = self.node(at, of);
                self.field(at, node, &of, name, *access)
            }
            Operation::Index { operands, optional, .. } => {
                self.index(at, node, operands, *optional)
            }
            Operation::List { items, optional, .. } => list_shape(self.each(at, items), optional),
            Operation::Map { keys_and_values, optional } => {
                map_shape(&self.each(at, keys_and_values), optional)
            }
            Operation::Not(operand) => {
                Shape::truth(self.typed(at, operand, Kinds::BOOL).as_bool().map(|value| !value))
            }
            Operation::Negate(operand) => {
                Shape::of(self.typed(at, operand, Kinds::NUMBER.or(Kinds::DURATION)).kinds)
            }
            Operation::Logic { decisive, operands } => self.logic(at, *decisive, operands),
            Operation::Conditional(operands) => {
                let [condition, then, otherwise] = &**operands;
                match self.typed(at, condition, Kinds::BOOL).as_bool() {
                    Some(holds) => self.node(at, if holds { then } else { otherwise }),
                    None => self.conditionally(|this| {
                        Shape::union([this.node(at, then), this.node(at, otherwise)])
                    }),
                }
            }
            Operation::Compare(how, operands) => self.comparison(at, node, *how, operands),
            Operation::Arithmetic(how, operands) => self.arithmetic(at, node, *how, operands),
            Operation::Otherwise { operands, unwrap } => {
                let [first, fallback] = &**operands;
                let first = self.typed(at, first, Kinds::OPTIONAL);
                Shape::union([if *unwrap { first.item() } else { first }, self.node(at, fallback)])
            }
            Operation::Macro(form) => self.expand(at, form),
        }
    }

    fn host_call(&mut self, at: &Frame<'e, '_>, id: usize, arguments: &'e [Node]) -> Shape {
        let given = self.each(at, arguments);
        let Signature { takes, gives } = self.types.function(id, &given);
        for ((argument, given), wanted) in arguments.iter().zip(&given).zip(&takes) {
            self.argument(at, argument, given, wanted);
        }
        Shape { origin: Some(id), ..gives }
    }

    fn logic(&mut self, at: &Frame<'e, '_>, decisive: bool, operands: &'e [Node]) -> Shape {
        let before = self.is_conditional;
        let mut result = Some(!decisive);
        for operand in operands {
            match self.typed(at, operand, Kinds::BOOL).as_bool() {
                Some(value) if value == decisive => {
                    result = Some(decisive);
                    break;
                }
                Some(_) => {}
                None => {
                    result = None;
                    self.is_conditional = true;
                }
            }
        }
        self.is_conditional = before;
        Shape::truth(result)
    }

    fn expand(&mut self, at: &Frame<'e, '_>, form: &'e Macro) -> Shape {
        let subject = match form.kind {
            MacroKind::Bind => {
                let value = [self.node(at, &form.subject)];
                return self.node(&at.with(&value), &form.body);
            }
            MacroKind::OptMap | MacroKind::OptFlatMap => {
                let value = [self.typed(at, &form.subject, Kinds::OPTIONAL).item()];
                let result = self.conditionally(|this| this.node(&at.with(&value), &form.body));
                return if form.kind == MacroKind::OptMap {
                    Shape::holding(Kinds::OPTIONAL, result)
                } else {
                    result
                };
            }
            _ => self.typed(at, &form.subject, Kinds::LIST.or(Kinds::MAP)),
        };
        let bindings = match subject.non_null_kinds() {
            Kinds::LIST if form.names.len() == 2 => [Shape::of(Kinds::NUMBER), subject.item()],
            Kinds::LIST => [subject.item(), Shape::ANY],
            Kinds::MAP => [Shape::ANY, subject.any_value()],
            _ => [Shape::ANY, Shape::ANY],
        };
        let inside = &at.with(&bindings);
        self.conditionally(|this| {
            if let Some(filter) = &form.filter {
                this.typed(inside, filter, Kinds::BOOL);
            }
            if form.kind == MacroKind::Map {
                return Shape::list(Shape::union([this.node(inside, &form.body)]));
            }
            this.typed(inside, &form.body, Kinds::BOOL);
            let [item, _] = &bindings;
            match form.kind {
                MacroKind::Filter => Shape::list(item.clone()),
                MacroKind::FindLast => Shape::union([item.clone(), Shape::of(Kinds::NULL)]),
                _ => Shape::BOOL,
            }
        })
    }
}

fn list_shape(items: Vec<Shape>, optional: &[bool]) -> Shape {
    let texts: Option<_> = items.iter().map(|item| item.as_text().map(str::to_owned)).collect();
    let item = if optional.contains(&true) { Shape::ANY } else { Shape::union(items) };
    Shape { known: texts.map(Known::Texts), ..Shape::list(item) }
}

fn map_shape(keys_and_values: &[Shape], optional: &[bool]) -> Shape {
    let (pairs, _) = keys_and_values.as_chunks();
    let fields = pairs.iter().map(|[key, value]| Some((key.as_text()?.to_owned(), value.clone())));
    let fields = fields.collect::<Option<Vec<_>>>().filter(|_| !optional.contains(&true));
    fields.map_or(Shape::of(Kinds::MAP), Shape::record)
}

fn literal_shape(literal: &Literal) -> Shape {
    match literal {
        Literal::Json(json) => Shape::constant(json),
        Literal::Bool(value) => Shape::truth(Some(*value)),
        Literal::String(text) => Shape::STRING.known_as(text),
        other => other.value().map_or(Shape::ANY, |value| Shape::of(value.kind())),
    }
}
