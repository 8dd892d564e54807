//! Messages: text with `${expression}` placeholders.

use crate::evaluate::{Evaluator, Host};
use crate::failure::Failure;
use crate::problem::Problem;
use crate::scope::Scope;
use crate::syntax::tokens::Token;
use crate::tree::Expression;

/// Keeps a huge argument from flooding the agent's context through a message.
const PLACEHOLDER_BYTES: usize = 1000;

/// A compiled message.
#[derive(Debug)]
pub struct Template {
    pieces: Vec<Piece>,
    length: usize,
}

#[derive(Debug)]
enum Piece {
    Text(String),
    /// An expression, and where it starts in the message.
    Placeholder(Box<Expression>, usize),
}

impl Template {
    /// Compiles `source`, adding every mistake to `problems`.
    pub fn compile(source: &str, scope: &Scope<'_>, problems: &mut Vec<Problem>) -> Self {
        let source = source.trim_end();
        let mut pieces = Vec::new();
        let mut rest = source;
        while let Some((text, tail)) = rest.split_once("${") {
            let start = source.len() - tail.len();
            let Some((inner, after)) = closing_brace(tail).and_then(|at| tail.split_at_checked(at))
            else {
                problems.push(Problem::new(&(start - 2..start), "`${` is never closed"));
                break;
            };
            let mut found = Vec::new();
            let expression = Expression::compile(inner, &[], scope, &mut found);
            problems.extend(found.into_iter().map(|problem| problem.shifted(start)));
            pieces.extend([
                Piece::Text(text.to_owned()),
                Piece::Placeholder(expression.into(), start),
            ]);
            rest = after.get(1..).unwrap_or_default();
        }
        pieces.push(Piece::Text(rest.to_owned()));
        Self { pieces, length: source.len() }
    }

    /// Each placeholder, with the offset at which it starts.
    pub fn placeholders(&self) -> impl Iterator<Item = (&Expression, usize)> {
        self.pieces.iter().filter_map(|piece| match piece {
            Piece::Placeholder(expression, start) => Some((&**expression, *start)),
            Piece::Text(_) => None,
        })
    }

    /// The message. A placeholder that fails reads `(unknown)`, and is returned with its failure.
    pub fn render<'a, H: Host<'a>>(
        &'a self,
        evaluator: &mut Evaluator<'_, 'a, H>,
    ) -> (String, Vec<(&'a Expression, Failure)>) {
        let mut message = String::with_capacity(self.length + 32);
        let mut failures = Vec::new();
        for piece in &self.pieces {
            match piece {
                Piece::Text(text) => message.push_str(text),
                Piece::Placeholder(expression, _) => match evaluator.evaluate(expression, &[]) {
                    Ok(value) => {
                        let written = value.write_text(&mut message, PLACEHOLDER_BYTES);
                        failures.extend(written.err().map(|failure| (&**expression, failure)));
                    }
                    Err(failure) => {
                        message.push_str("(unknown)");
                        failures.push((&**expression, failure));
                    }
                },
            }
        }
        (message, failures)
    }
}

fn closing_brace(text: &str) -> Option<usize> {
    let mut depth = 0_usize;
    for token in Token::all(text) {
        match token.text {
            "}" if depth == 0 => return Some(token.start),
            "}" => depth -= 1,
            "{" => depth += 1,
            _ => {}
        }
    }
    None
}
