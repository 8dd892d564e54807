//! The syntax of an expression: what was written, and where.

mod literals;
mod mistakes;
pub(crate) mod mutation;
mod parser;
pub(crate) mod tokens;

use crate::arithmetic::Arithmetic;
use crate::compare::Comparison;
use crate::problem::{Problem, Span};
use crate::tree::Literal;

const MAX_BYTES: usize = 16 * 1024;

/// A parsed expression whose names are not yet resolved.
#[derive(Debug)]
pub struct Syntax {
    pub(crate) source: String,
    pub(crate) root: SyntaxNode,
}

#[derive(Debug)]
pub(crate) struct SyntaxNode {
    pub(crate) kind: SyntaxKind,
    /// Operands, arguments or items. A method's receiver comes first, and a map's keys and values
    /// alternate.
    pub(crate) parts: Vec<SyntaxNode>,
    pub(crate) span: Span,
    /// How many levels of parts lie below it.
    height: usize,
}

#[derive(Debug)]
pub(crate) enum SyntaxKind {
    Literal(Literal),
    Name(String),
    Field { name: Word, optional: bool },
    Index { optional: bool },
    Call { name: Word, method: bool },
    List { optional: Vec<bool> },
    Map { optional: Vec<bool> },
    Not,
    Negate,
    And,
    Or,
    Conditional,
    Compare(Comparison),
    Arithmetic(Arithmetic),
}

#[derive(Clone, Debug)]
pub(crate) struct Word {
    pub(crate) text: String,
    pub(crate) span: Span,
}

impl Syntax {
    /// Parses `source`, or reports its first syntax error.
    pub fn parse(source: &str) -> Result<Self, Problem> {
        if source.trim().is_empty() {
            return Err(Problem::new(&(0..source.len()), "the expression is empty"));
        }
        if source.len() > MAX_BYTES {
            let message = format!("the expression passes the limit of {MAX_BYTES} bytes");
            return Err(Problem::new(&(0..1), message));
        }
        Ok(Self { source: source.to_owned(), root: parser::parse(source)? })
    }

    /// A mistake that CEL's grammar lets pass.
    pub(crate) fn trailing_comment(&self) -> Option<Problem> {
        mistakes::last_comment(&self.source)
    }

    /// Whether an expression could use `text` as a name.
    pub fn is_name(text: &str) -> bool {
        parser::parse(text).is_ok_and(|node| node.as_name() == Some(text))
    }

    /// The names and global functions that the expression takes from its scope.
    pub fn free_names(&self) -> Vec<&str> {
        let mut names = Vec::new();
        self.root.collect_names(&mut names);
        names
    }
}

impl SyntaxNode {
    /// The names that a macro call such as `xs.all(x, …)` binds for its later arguments.
    pub(crate) fn bound_names(&self) -> &[SyntaxNode] {
        let SyntaxKind::Call { name, method: true } = &self.kind else { return &[] };
        let count = match (name.text.as_str(), self.parts.len()) {
            ("all" | "exists" | "exists_one", 4) | ("transformList", 4 | 5) => 2,
            (
                "all" | "exists" | "exists_one" | "filter" | "findLast" | "optMap" | "optFlatMap",
                3,
            )
            | ("map", 3 | 4)
            | ("bind", 4) => 1,
            _ => 0,
        };
        self.parts.get(1..=count).unwrap_or_default()
    }

    pub(crate) fn as_name(&self) -> Option<&str> {
        match &self.kind {
            SyntaxKind::Name(name) => Some(name),
            _ => None,
        }
    }

    fn collect_names<'s>(&'s self, names: &mut Vec<&'s str>) {
        match &self.kind {
            SyntaxKind::Name(name)
            | SyntaxKind::Call { name: Word { text: name, .. }, method: false } => {
                names.push(name);
            }
            _ => {}
        }
        let bound: Vec<_> = self.bound_names().iter().filter_map(Self::as_name).collect();
        let is_bind = matches!(&self.kind, SyntaxKind::Call { name, .. } if name.text == "bind");
        for (index, part) in self.parts.iter().enumerate() {
            let mut inner = Vec::new();
            part.collect_names(&mut inner);
            let outside = index == 0 || (is_bind && index == 2);
            names.extend(inner.into_iter().filter(|name| outside || !bound.contains(name)));
        }
    }
}
