//! From syntax to a tree that can run: names are resolved, and constants compiled.

mod calls;

use std::sync::Arc;

use crate::compare::Comparison;
use crate::evaluate::positions::{KeysSeenAt, SeenAt};
use crate::problem::{Problem, Span, did_you_mean};
use crate::scope::{Scope, Symbol};
use crate::syntax::{Syntax, SyntaxKind, SyntaxNode, Word};
use crate::tree::{Access, Expression, Literal, Node, Operation, Uses};

/// Bounds the evaluator's stack, however definitions are chained.
const MAX_DEPTH: usize = 128;

const TYPES: [&str; 13] = [
    "bool",
    "bytes",
    "double",
    "google.protobuf.Duration",
    "google.protobuf.Timestamp",
    "int",
    "list",
    "map",
    "null_type",
    "optional_type",
    "string",
    "type",
    "uint",
];

impl Expression {
    /// Parses and compiles `source`. See [`Syntax::compile`].
    pub fn compile(
        source: &str,
        parameters: &[String],
        scope: &Scope<'_>,
        problems: &mut Vec<Problem>,
    ) -> Self {
        match Syntax::parse(source) {
            Ok(syntax) => syntax.compile(parameters, scope, problems),
            Err(problem) => {
                let invalid = Self::invalid(source, parameters.len(), &problem.message);
                problems.push(problem);
                invalid
            }
        }
    }

    /// Stands in for an expression that did not compile, so that its users are still checked.
    pub fn invalid(source: &str, parameters: usize, why: &str) -> Self {
        let root = Node { operation: Operation::Invalid(why.to_owned()), span: 0..source.len() };
        Self { source: source.to_owned(), root, parameters, depth: 1, uses: Uses::default() }
    }
}

impl Syntax {
    /// Resolves the expression's names. Every mistake is added to `problems`, and the part that
    /// holds it fails if it is evaluated.
    pub fn compile(
        &self,
        parameters: &[String],
        scope: &Scope<'_>,
        problems: &mut Vec<Problem>,
    ) -> Expression {
        problems.extend(self.trailing_comment());
        let frames = vec![parameters.to_vec()];
        let mut compiler =
            Compiler { scope, frames, uses: Uses::default(), level: 0, depth: 0, problems };
        let root = compiler.node(&self.root);
        let Compiler { uses, depth, .. } = compiler;
        if depth > MAX_DEPTH {
            let message =
                format!("with its definitions, this passes {MAX_DEPTH} levels of nesting");
            problems.push(Problem::new(&root.span, &message));
            return Expression::invalid(&self.source, parameters.len(), &message);
        }
        Expression { source: self.source.clone(), root, parameters: parameters.len(), depth, uses }
    }
}

struct Compiler<'c> {
    scope: &'c Scope<'c>,
    /// The parameters, then the names that each enclosing macro binds.
    frames: Vec<Vec<String>>,
    uses: Uses,
    level: usize,
    depth: usize,
    problems: &'c mut Vec<Problem>,
}

impl Compiler<'_> {
    fn node(&mut self, syntax: &SyntaxNode) -> Node {
        if let SyntaxKind::Name(name) | SyntaxKind::Field { name: Word { text: name, .. }, .. } =
            &syntax.kind
        {
            self.uses.wholes.insert(name.clone());
        }
        self.container(syntax)
    }

    /// A node of which only one key is looked at.
    fn container(&mut self, syntax: &SyntaxNode) -> Node {
        self.level += 1;
        self.depth = self.depth.max(self.level);
        let operation = self.operation(syntax).unwrap_or_else(|problem| {
            let invalid = Operation::Invalid(problem.message.clone());
            self.problems.push(problem);
            invalid
        });
        self.level -= 1;
        Node { operation, span: syntax.span.clone() }
    }

    fn nodes(&mut self, parts: &[SyntaxNode]) -> Vec<Node> {
        parts.iter().map(|syntax| self.node(syntax)).collect()
    }

    fn boxed<const N: usize>(&mut self, parts: [&SyntaxNode; N]) -> Box<[Node; N]> {
        Box::new(parts.map(|syntax| self.node(syntax)))
    }

    fn operation(&mut self, syntax: &SyntaxNode) -> Result<Operation, Problem> {
        Ok(match (&syntax.kind, syntax.parts.as_slice()) {
            (SyntaxKind::Literal(literal), _) => {
                if let Literal::String(text) = literal {
                    self.uses.words.insert(text.clone());
                }
                Operation::Literal(literal.clone())
            }
            (SyntaxKind::Name(name), _) => self.name(name, &syntax.span)?,
            (SyntaxKind::Field { name, optional }, [of]) => {
                if let Some(qualified) = self.qualified_name(syntax).and_then(|n| type_named(&n)) {
                    return Ok(qualified);
                }
                self.uses.words.insert(name.text.clone());
                let access = if *optional { Access::Optional } else { Access::Required };
                Operation::Field {
                    of: Box::new(self.container(of)),
                    name: name.clone(),
                    access,
                    seen_at: SeenAt::default(),
                }
            }
            (SyntaxKind::Index { optional }, [of, key]) => {
                let operands = Box::new([self.container(of), self.node(key)]);
                Operation::Index { operands, optional: *optional, seen_at: KeysSeenAt::default() }
            }
            (SyntaxKind::Call { name, method }, _) => self.call(syntax, name, *method)?,
            (SyntaxKind::List { optional }, items) => {
                let items = self.nodes(items);
                let text = |(item, optional): (&Node, &bool)| {
                    item.constant().filter(|_| !optional)?.str().ok().map(Into::into)
                };
                let texts = items.iter().zip(optional).map(text).collect();
                Operation::List { items, optional: optional.clone(), texts }
            }
            (SyntaxKind::Map { optional }, parts) => {
                Operation::Map { keys_and_values: self.nodes(parts), optional: optional.clone() }
            }
            (SyntaxKind::Not, [operand]) => Operation::Not(Box::new(self.node(operand))),
            (SyntaxKind::Negate, [operand]) => Operation::Negate(Box::new(self.node(operand))),
            (SyntaxKind::And, operands) => self.logic(false, operands),
            (SyntaxKind::Or, operands) => self.logic(true, operands),
            (SyntaxKind::Conditional, [condition, then, otherwise]) => {
                Operation::Conditional(self.boxed([condition, then, otherwise]))
            }
            (SyntaxKind::Compare(how @ Comparison::In), [key, within]) => {
                Operation::Compare(*how, Box::new([self.node(key), self.container(within)]))
            }
            (SyntaxKind::Compare(how), [left, right]) => {
                Operation::Compare(*how, self.boxed([left, right]))
            }
            (SyntaxKind::Arithmetic(how), [left, right]) => {
                Operation::Arithmetic(*how, self.boxed([left, right]))
            }
            _ => return Err(Problem::new(&syntax.span, "an operand is missing")),
        })
    }

    /// Flattens `a || b || c` into one node.
    fn logic(&mut self, decisive: bool, parts: &[SyntaxNode]) -> Operation {
        let mut operands = Vec::new();
        for node in self.nodes(parts) {
            match node.operation {
                Operation::Logic { decisive: same, operands: inner } if same == decisive => {
                    operands.extend(inner);
                }
                _ => operands.push(node),
            }
        }
        Operation::Logic { decisive, operands }
    }

    fn local(&self, name: &str) -> Option<Operation> {
        self.frames.iter().rev().enumerate().find_map(|(frames, names)| {
            let index = names.iter().position(|local| local == name)?;
            Some(Operation::Local { frames, index })
        })
    }

    fn name(&mut self, name: &str, span: &Span) -> Result<Operation, Problem> {
        if let Some(local) = self.local(name) {
            return Ok(local);
        }
        let Some(symbol) = self.scope.get(name) else {
            return type_named(name).ok_or_else(|| self.unknown_name(name, span));
        };
        self.note_use(name, symbol);
        Ok(match symbol {
            Symbol::Variable(id) => Operation::Variable(*id),
            Symbol::Constant(json) => Operation::Literal(Literal::Json(Arc::clone(json))),
            Symbol::Let(slot, expression) => Operation::Let(*slot, Arc::clone(expression)),
            Symbol::Definition(body) if body.parameters == 0 => {
                Operation::Definition(Arc::clone(body), Vec::new())
            }
            Symbol::Definition(_) | Symbol::Function(..) => {
                return Err(Problem::new(span, format!("`{name}` is a function"))
                    .with_help(format!("call it: `{name}(…)`")));
            }
        })
    }

    fn note_use(&mut self, name: &str, symbol: &Symbol) {
        self.uses.names.insert(name.to_owned());
        match symbol {
            Symbol::Let(_, body) | Symbol::Definition(body) => {
                self.uses.absorb(&body.uses);
                self.depth = self.depth.max(self.level + body.depth);
            }
            Symbol::Variable(id) => self.uses.variables.extend([id]),
            Symbol::Function(id, _) => self.uses.functions.extend([id]),
            Symbol::Constant(_) => {}
        }
    }

    fn unknown_name(&self, name: &str, span: &Span) -> Problem {
        let locals = self.frames.iter().flatten().map(String::as_str);
        let known = locals.chain(self.scope.names()).chain(["true", "false", "null"]);
        let help = match name {
            "None" | "nil" | "undefined" => "write `null`".to_owned(),
            "state" if self.scope.get("args").is_some() => {
                "rules read state through a lookup".to_owned()
            }
            _ if let Some(help) = did_you_mean(name, known.clone()) => help,
            _ if self.scope.get("args").is_some() => {
                format!("an argument is written `args.{name}`, and a string `'{name}'`")
            }
            _ => format!("the names here are `{}`", known.collect::<Vec<_>>().join("`, `")),
        };
        Problem::new(span, format!("unknown name `{name}`")).with_help(help)
    }

    /// `a.b.c`, where the scope does not know `a`.
    fn qualified_name(&self, syntax: &SyntaxNode) -> Option<String> {
        match (&syntax.kind, syntax.parts.as_slice()) {
            (SyntaxKind::Name(name), _) => {
                (self.local(name).is_none() && self.scope.get(name).is_none()).then(|| name.clone())
            }
            (SyntaxKind::Field { name, .. }, [of]) => {
                Some(format!("{}.{}", self.qualified_name(of)?, name.text))
            }
            _ => None,
        }
    }
}

fn type_named(name: &str) -> Option<Operation> {
    TYPES.iter().find(|known| **known == name).map(|name| Operation::Literal(Literal::Type(name)))
}
