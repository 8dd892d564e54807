//! CEL's grammar, by recursive descent. Macros stay plain calls, and the first mistake ends it.

use super::tokens::{Kind, Token};
use super::{SyntaxKind, SyntaxNode, Word, literals, mistakes};
use crate::arithmetic::Arithmetic;
use crate::compare::Comparison;
use crate::problem::Problem;
use crate::tree::Literal;

/// Bounds the stack of the parser, and of every walk over its tree.
const MAX_NESTING: usize = 40;
const KEYWORDS: [&str; 4] = ["false", "in", "null", "true"];
/// CEL keeps these from being names, though a field may have one.
const RESERVED: [&str; 17] = [
    "as",
    "break",
    "const",
    "continue",
    "else",
    "for",
    "function",
    "if",
    "import",
    "let",
    "loop",
    "namespace",
    "package",
    "return",
    "var",
    "void",
    "while",
];

type Parsed<T = SyntaxNode> = Result<T, Problem>;

pub(super) fn parse(source: &str) -> Parsed {
    let mut parser = Parser { source, token: Token::first(source), end: 0, nesting: 0 };
    let root = parser.expression()?;
    if parser.token.kind == Kind::End { Ok(root) } else { Err(parser.unexpected()) }
}

/// An operator between two operands, and how tightly it binds.
fn infix(symbol: &str) -> Option<(SyntaxKind, u8)> {
    Some(match symbol {
        "||" => (SyntaxKind::Or, 1),
        "&&" => (SyntaxKind::And, 2),
        "==" => (SyntaxKind::Compare(Comparison::Equal), 3),
        "!=" => (SyntaxKind::Compare(Comparison::NotEqual), 3),
        "<" => (SyntaxKind::Compare(Comparison::Less), 3),
        "<=" => (SyntaxKind::Compare(Comparison::LessOrEqual), 3),
        ">" => (SyntaxKind::Compare(Comparison::Greater), 3),
        ">=" => (SyntaxKind::Compare(Comparison::GreaterOrEqual), 3),
        "in" => (SyntaxKind::Compare(Comparison::In), 3),
        "+" => (SyntaxKind::Arithmetic(Arithmetic::Add), 4),
        "-" => (SyntaxKind::Arithmetic(Arithmetic::Subtract), 4),
        "*" => (SyntaxKind::Arithmetic(Arithmetic::Multiply), 5),
        "/" => (SyntaxKind::Arithmetic(Arithmetic::Divide), 5),
        "%" => (SyntaxKind::Arithmetic(Arithmetic::Remainder), 5),
        _ => return None,
    })
}

struct Parser<'s> {
    source: &'s str,
    /// The next token, and where the one before it ended.
    token: Token<'s>,
    end: usize,
    nesting: usize,
}

impl<'s> Parser<'s> {
    fn expression(&mut self) -> Parsed {
        let start = self.token.start;
        let condition = self.operation(1)?;
        if !self.take_if("?") {
            return Ok(condition);
        }
        let then = self.operation(1)?;
        self.expect(":")?;
        let otherwise = self.nested(Self::expression)?;
        self.node(start, SyntaxKind::Conditional, vec![condition, then, otherwise])
    }

    /// Operands joined by operators that bind at least as tightly as `loosest`.
    fn operation(&mut self, loosest: u8) -> Parsed {
        let start = self.token.start;
        let mut left = self.prefixed(None)?;
        while let Some((kind, binding)) = infix(self.token.text).filter(|(_, own)| *own >= loosest)
        {
            let symbol = self.take().text;
            let mut parts = vec![left, self.operation(binding + 1)?];
            // A chain of conditions is one level, however long.
            while matches!(kind, SyntaxKind::And | SyntaxKind::Or) && self.take_if(symbol) {
                parts.push(self.operation(binding + 1)?);
            }
            left = self.node(start, kind, parts)?;
        }
        Ok(left)
    }

    /// CEL lets `!` or `-` repeat, but not mix.
    fn prefixed(&mut self, after: Option<&str>) -> Parsed {
        let Token { text, start, .. } = self.token;
        let kind = match text {
            _ if after.is_some_and(|symbol| symbol != text) => return self.member(),
            "!" => SyntaxKind::Not,
            "-" if !self.is_at_negative_number() => SyntaxKind::Negate,
            _ => return self.member(),
        };
        self.take();
        let operand = self.nested(|parser| parser.prefixed(Some(text)))?;
        self.node(start, kind, vec![operand])
    }

    /// An operand with the fields, methods and indexes that follow it.
    fn member(&mut self) -> Parsed {
        let start = self.token.start;
        let mut of = self.primary()?;
        loop {
            let mut parts = Vec::new();
            let kind = if self.take_if("[") {
                let optional = self.take_if("?");
                parts.push(self.nested(Self::expression)?);
                self.expect("]")?;
                SyntaxKind::Index { optional }
            } else if self.take_if(".") {
                let optional = self.take_if("?");
                let is_escaped = self.token.kind == Kind::Escaped;
                let name = self.field()?;
                if !optional && !is_escaped && self.take_if("(") {
                    parts = self.arguments()?;
                    SyntaxKind::Call { name, method: true }
                } else {
                    SyntaxKind::Field { name, optional }
                }
            } else {
                return Ok(of);
            };
            parts.insert(0, of);
            of = self.node(start, kind, parts)?;
        }
    }

    fn primary(&mut self) -> Parsed {
        let start = self.token.start;
        let (kind, parts) = if self.take_if("(") {
            let inner = self.nested(Self::expression)?;
            return self.expect(")").map(|()| inner);
        } else if self.take_if("[") {
            let (optional, items) = self.items("]", None)?;
            (SyntaxKind::List { optional }, items)
        } else if self.take_if("{") {
            let (optional, keys_and_values) = self.items("}", Some(":"))?;
            (SyntaxKind::Map { optional }, keys_and_values)
        } else if let Some(literal) = self.literal()? {
            (SyntaxKind::Literal(literal), Vec::new())
        } else {
            self.take_if(".");
            let name = self.name()?;
            if self.take_if("(") {
                (SyntaxKind::Call { name, method: false }, self.arguments()?)
            } else {
                (SyntaxKind::Name(name.text), Vec::new())
            }
        };
        self.node(start, kind, parts)
    }

    fn literal(&mut self) -> Parsed<Option<Literal>> {
        let is_negative = self.is_at_negative_number() && self.take_if("-");
        let token = self.token;
        let literal = match (token.kind, token.text) {
            (Kind::Number, text) => literals::number(text, is_negative)
                .ok_or_else(|| Problem::new(&token.span(), "the number does not fit in 64 bits"))?,
            (Kind::Quoted, text) => {
                literals::quoted(text).ok_or_else(|| mistakes::escape(token))?
            }
            (_, "null") => Literal::Null,
            (_, "true" | "false") => Literal::Bool(token.text == "true"),
            _ => return Ok(None),
        };
        self.take();
        Ok(Some(literal))
    }

    /// The sign belongs to the literal, or the least `int` could not be written.
    fn is_at_negative_number(&self) -> bool {
        let is_signed =
            |next: Token<'_>| next.kind == Kind::Number && !next.text.ends_with(['u', 'U']);
        self.token.text == "-" && is_signed(self.token.next(self.source))
    }

    fn name(&mut self) -> Parsed<Word> {
        match self.token {
            token if RESERVED.contains(&token.text) => Err(mistakes::reserved(token)),
            Token { kind: Kind::Word, .. } => self.field(),
            _ => Err(self.unexpected()),
        }
    }

    fn field(&mut self) -> Parsed<Word> {
        let token = self.token;
        if !matches!(token.kind, Kind::Word | Kind::Escaped) || KEYWORDS.contains(&token.text) {
            return Err(self.unexpected());
        }
        self.take();
        Ok(Word { text: token.text.trim_matches('`').to_owned(), span: token.span() })
    }

    fn arguments(&mut self) -> Parsed<Vec<SyntaxNode>> {
        let mut arguments = Vec::new();
        while !self.take_if(")") {
            if !arguments.is_empty() {
                self.expect(",")?;
            }
            arguments.push(self.nested(Self::expression)?);
        }
        Ok(arguments)
    }

    /// Whether each item is optional, and the items. With a `separator`, each is a key and a value.
    fn items(
        &mut self,
        close: &str,
        separator: Option<&str>,
    ) -> Parsed<(Vec<bool>, Vec<SyntaxNode>)> {
        let mut optional = Vec::new();
        let mut parts = Vec::new();
        while !self.take_if(close) {
            optional.push(self.take_if("?"));
            parts.push(self.nested(Self::expression)?);
            if let Some(separator) = separator {
                self.expect(separator)?;
                parts.push(self.nested(Self::expression)?);
            }
            if self.token.text != close {
                self.expect(",")?;
            }
        }
        Ok((optional, parts))
    }

    fn nested(&mut self, parse: impl FnOnce(&mut Self) -> Parsed) -> Parsed {
        self.nesting += 1;
        let node = self.within_limit(self.nesting).and_then(|()| parse(self));
        self.nesting -= 1;
        node
    }

    /// A node that ends at the last token taken.
    fn node(&self, start: usize, kind: SyntaxKind, parts: Vec<SyntaxNode>) -> Parsed {
        let height = parts.iter().map(|part| part.height + 1).max().unwrap_or_default();
        self.within_limit(height).map(|()| SyntaxNode {
            kind,
            parts,
            span: start..self.end,
            height,
        })
    }

    fn within_limit(&self, levels: usize) -> Parsed<()> {
        if levels <= MAX_NESTING {
            return Ok(());
        }
        let message = format!("the expression passes the limit of {MAX_NESTING} levels of nesting");
        Err(Problem::new(&(0..self.source.len()), message))
    }

    fn take(&mut self) -> Token<'s> {
        let token = self.token;
        self.end = token.span().end;
        self.token = token.next(self.source);
        token
    }

    fn take_if(&mut self, symbol: &str) -> bool {
        let is_next = self.token.text == symbol;
        if is_next {
            self.take();
        }
        is_next
    }

    fn expect(&mut self, symbol: &str) -> Parsed<()> {
        if self.take_if(symbol) { Ok(()) } else { Err(self.unexpected()) }
    }

    fn unexpected(&self) -> Problem {
        mistakes::unexpected(self.source, self.token)
    }
}
