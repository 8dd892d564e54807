//! The pattern of a `matches` that is the same for every call.

use std::sync::OnceLock;

use regex::Regex;

use crate::arithmetic::Arithmetic;
use crate::failure::{FailureKind, Outcome};
use crate::functions::compile_regex;
use crate::tree::{Literal, Node, Operation};
use crate::value::Value;
use crate::workspace::Workspace;

/// Names can double a text at each level, so joining stops here and is left to the evaluator.
const MAX_PIECES: usize = 256;

#[derive(Debug)]
pub(crate) struct Pattern {
    text: String,
    /// Made at first use: a hook loads its policy for every call, and most calls need no pattern.
    regex: OnceLock<Outcome<Regex>>,
}

impl Pattern {
    /// The pattern that `node` stands for, if it only joins literals and constants.
    pub(crate) fn of(node: &Node) -> Option<Self> {
        let mut text = String::new();
        let mut pieces = vec![node];
        for _ in 0..MAX_PIECES {
            let Some(piece) = pieces.pop() else {
                return Some(Self { text, regex: OnceLock::new() });
            };
            match &piece.operation {
                Operation::Arithmetic(Arithmetic::Add, operands) => {
                    pieces.extend(operands.iter().rev());
                }
                Operation::Let(_, body) => pieces.push(&body.root),
                Operation::Definition(body, _) if body.parameters == 0 => pieces.push(&body.root),
                Operation::Literal(Literal::String(part)) => text.push_str(part),
                Operation::Literal(Literal::Json(part)) => text.push_str(part.as_str()?),
                _ => return None,
            }
        }
        None
    }

    pub(crate) fn regex(&self) -> Outcome<&Regex> {
        let compile = || {
            compile_regex(&self.text).map_err(|failure| match failure.kind() {
                FailureKind::Limit => failure,
                _ => failure.with_kind(FailureKind::Invalid),
            })
        };
        self.regex.get_or_init(compile).as_ref().map_err(Clone::clone)
    }

    pub(crate) fn test<'a>(
        &self,
        text: Value<'_>,
        workspace: &mut Workspace<'_>,
    ) -> Outcome<Value<'a>> {
        let text = text.str()?;
        workspace.spend_bytes(text.len())?;
        Ok(Value::Bool(self.regex()?.is_match(text)))
    }
}
