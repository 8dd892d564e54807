//! The compiled form of an expression.

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::SignedDuration;
use serde_json::Value as Json;

use crate::arithmetic::Arithmetic;
use crate::compare::Comparison;
use crate::evaluate::positions::{KeysSeenAt, SeenAt};
use crate::failure::Outcome;
use crate::functions::Function;
use crate::number;
use crate::pattern::Pattern;
use crate::problem::Span;
use crate::syntax::Word;
use crate::value::Value;

/// An expression with its names resolved and its regexes and constants compiled.
#[derive(Debug)]
pub struct Expression {
    pub(crate) source: String,
    pub(crate) root: Node,
    pub(crate) parameters: usize,
    /// The height of the tree, through the definitions that it calls.
    pub(crate) depth: usize,
    pub(crate) uses: Uses,
}

/// What an expression takes from its scope, directly or through `let` names and definitions.
#[derive(Clone, Debug, Default)]
pub struct Uses {
    /// Variables, constants, `let` names, definitions and host functions.
    pub names: BTreeSet<String>,
    /// The host's variables among those, by number. A name may have been given another meaning.
    pub variables: BTreeSet<usize>,
    /// Likewise its functions.
    pub functions: BTreeSet<usize>,
    /// Every field name and string literal: all that could name a field of the data.
    pub words: BTreeSet<String>,
    /// The names and fields that are used other than to look at one key of theirs.
    pub wholes: BTreeSet<String>,
}

impl Uses {
    /// Adds what `other` uses.
    pub fn absorb(&mut self, other: &Self) {
        self.names.extend(other.names.iter().cloned());
        self.variables.extend(&other.variables);
        self.functions.extend(&other.functions);
        self.words.extend(other.words.iter().cloned());
        self.wholes.extend(other.wholes.iter().cloned());
    }
}

impl Expression {
    /// The text that was compiled.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// What the expression takes from its scope.
    pub fn uses(&self) -> &Uses {
        &self.uses
    }

    /// If the expression only walks into a variable, as `state.users[id]` does: each step's key,
    /// and whether it is an index.
    pub fn path(&self, arguments: &[Json]) -> Option<Vec<(Json, bool)>> {
        let mut node = &self.root;
        let mut steps = Vec::new();
        loop {
            node = match &node.operation {
                Operation::Variable(_) => return Some(steps.into_iter().rev().collect()),
                Operation::Field { of, name, access: Access::Required, .. } => {
                    steps.push((name.text.as_str().into(), false));
                    of
                }
                Operation::Index { operands, optional: false, .. } => {
                    let [of, key] = &**operands;
                    let key = match &key.operation {
                        Operation::Local { index, .. } => arguments.get(*index)?.clone(),
                        Operation::Literal(Literal::String(text)) => text.as_str().into(),
                        _ => return None,
                    };
                    steps.push((key, true));
                    of
                }
                _ => return None,
            };
        }
    }

    pub(crate) fn reads_data(&self) -> bool {
        self.parameters > 0 || !self.uses.names.is_empty()
    }
}

#[derive(Debug)]
pub(crate) struct Node {
    pub(crate) operation: Operation,
    pub(crate) span: Span,
}

/// An explicit tag makes the evaluator's dispatch a single load.
#[derive(Debug)]
#[repr(u8)]
pub(crate) enum Operation {
    Literal(Literal),
    /// Stands for a reported problem, so that the rest of the expression can still be checked.
    Invalid(String),
    Variable(usize),
    /// A parameter or a macro's variable, `frames` bindings out.
    Local {
        frames: usize,
        index: usize,
    },
    Let(usize, Arc<Expression>),
    Definition(Arc<Expression>, Vec<Node>),
    Host(usize, Vec<Node>),
    Function(&'static Function, Vec<Node>),
    Matches(Box<Node>, Box<Pattern>),
    Field {
        of: Box<Node>,
        name: Word,
        access: Access,
        seen_at: SeenAt,
    },
    Index {
        operands: Box<[Node; 2]>,
        optional: bool,
        seen_at: KeysSeenAt,
    },
    List {
        items: Vec<Node>,
        optional: Vec<bool>,
        /// The list's value, where its items are all string literals.
        texts: Option<Box<[Json]>>,
    },
    Map {
        keys_and_values: Vec<Node>,
        optional: Vec<bool>,
    },
    Not(Box<Node>),
    Negate(Box<Node>),
    /// `||` where `decisive` is true, `&&` where it is false.
    Logic {
        decisive: bool,
        operands: Vec<Node>,
    },
    Conditional(Box<[Node; 3]>),
    Compare(Comparison, Box<[Node; 2]>),
    Arithmetic(Arithmetic, Box<[Node; 2]>),
    /// `or` and `orValue`, whose second operand is evaluated only if the first is absent.
    Otherwise {
        operands: Box<[Node; 2]>,
        unwrap: bool,
    },
    Macro(Box<Macro>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Required,
    Optional,
    Presence,
}

/// A form that binds a name to its subject, or to each of its items, and evaluates a body.
#[derive(Debug)]
pub(crate) struct Macro {
    pub(crate) kind: MacroKind,
    pub(crate) subject: Node,
    /// One name, or two for an index or key and its value.
    pub(crate) names: Vec<String>,
    pub(crate) filter: Option<Node>,
    pub(crate) body: Node,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MacroKind {
    All,
    Exists,
    ExistsOne,
    Map,
    Filter,
    FindLast,
    Bind,
    OptMap,
    OptFlatMap,
}

#[derive(Clone, Debug)]
pub(crate) enum Literal {
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Double(f64),
    /// Written with more digits than a double is sure to keep.
    LongDecimal {
        digits: Box<str>,
        nearest: f64,
    },
    String(String),
    Bytes(Vec<u8>),
    Timestamp(SignedDuration),
    Duration(SignedDuration),
    Type(&'static str),
    Json(Arc<Json>),
}

impl Literal {
    /// Over data a long decimal keeps its digits, as the same number in JSON does.
    #[inline]
    pub(crate) fn evaluate(&self, over_data: bool) -> Outcome<Value<'_>> {
        match self {
            Self::LongDecimal { digits, .. } if over_data => {
                number::exact(digits).map(Value::Decimal)
            }
            _ => self.value(),
        }
    }

    #[inline]
    pub(crate) fn value(&self) -> Outcome<Value<'_>> {
        Ok(match self {
            Self::Null => Value::Null,
            Self::Bool(value) => Value::Bool(*value),
            Self::Int(number) => Value::Int(*number),
            Self::Uint(number) => Value::Uint(*number),
            Self::Double(number) | Self::LongDecimal { nearest: number, .. } => {
                Value::Double(*number)
            }
            Self::String(text) => Value::String(text),
            Self::Bytes(bytes) => Value::Bytes(bytes),
            Self::Timestamp(instant) => Value::Timestamp(*instant),
            Self::Duration(length) => Value::Duration(*length),
            Self::Type(name) => Value::Type(name),
            Self::Json(json) => return Value::from_json(json),
        })
    }
}

impl Node {
    pub(crate) fn constant(&self) -> Option<Value<'_>> {
        match &self.operation {
            Operation::Literal(literal) => literal.value().ok(),
            _ => None,
        }
    }

    /// The nodes that are evaluated with the same local names as this one.
    pub(crate) fn operands(&self) -> &[Self] {
        use Operation as Op;
        match &self.operation {
            Op::Literal(_) | Op::Invalid(_) | Op::Variable(_) | Op::Local { .. } | Op::Let(..) => {
                &[]
            }
            Op::Definition(_, nodes)
            | Op::Host(_, nodes)
            | Op::Function(_, nodes)
            | Op::List { items: nodes, .. }
            | Op::Map { keys_and_values: nodes, .. }
            | Op::Logic { operands: nodes, .. } => nodes,
            Op::Matches(node, _)
            | Op::Field { of: node, .. }
            | Op::Not(node)
            | Op::Negate(node) => std::slice::from_ref(node),
            Op::Index { operands, .. }
            | Op::Compare(_, operands)
            | Op::Arithmetic(_, operands)
            | Op::Otherwise { operands, .. } => operands.as_slice(),
            Op::Conditional(operands) => operands.as_slice(),
            Op::Macro(form) => std::slice::from_ref(&form.subject),
        }
    }
}
