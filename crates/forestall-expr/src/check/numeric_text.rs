//! Constants such as `1,000`, which YAML reads as text, where a rule needs a number.

use super::{Checker, Frame, Shape};
use crate::kinds::Kinds;
use crate::problem::Problem;
use crate::tree::Node;

/// The code of this mistake.
pub const NUMERIC_TEXT: &str = "numeric-text";

/// Whether a person would take `text` for one number: `1,000`, `1_000`, `$5`, `10%` or `2k`.
pub fn looks_numeric(text: &str) -> bool {
    let digits = text
        .trim_start_matches(['+', '-', '$', '€', '£', '¥'])
        .trim_end_matches(['%', '$', '€', 'k', 'K', 'M', ' ']);
    let is_separator =
        |character| matches!(character, ',' | '_' | '\'' | ' ' | '\u{a0}' | '\u{202f}');
    digits.contains(|character: char| character.is_ascii_digit())
        && digits.chars().all(|one| one.is_ascii_digit() || one == '.' || is_separator(one))
        // With more points than one it is a version or an address, unless they group thousands.
        && (digits.matches('.').count() < 2 || digits.contains(".000"))
}

/// Digits alone may well be meant as text, such as a year that a date is compared with.
fn is_plain(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_digit()) && text.parse::<f64>().is_ok()
}

impl<'e> Checker<'e, '_> {
    /// For the operands of a comparison or of arithmetic. `is_numeric` is false where the operation is
    /// as common on text as on numbers.
    pub(super) fn against_numbers(
        &mut self,
        at: &Frame<'e, '_>,
        [left_node, right_node]: &[Node; 2],
        [left, right]: [&Shape; 2],
        is_numeric: bool,
    ) {
        for (node, own, other) in [(left_node, left, right), (right_node, right, left)] {
            let Some(text) = &own.numeric_text else { continue };
            let is_likely = is_numeric && !is_plain(text) && other.may_be(Kinds::NUMBER);
            if is_likely || other.non_null_kinds() == Kinds::NUMBER {
                self.report_numeric_text(at, node, text);
            }
        }
    }

    /// For an argument of a function that takes `kinds` there.
    pub(super) fn as_number(
        &mut self,
        at: &Frame<'e, '_>,
        node: &Node,
        argument: &Shape,
        kinds: Kinds,
        gives: Kinds,
    ) {
        let Some(text) = argument.numeric_text.as_ref().filter(|_| kinds.overlaps(Kinds::NUMBER))
        else {
            return;
        };
        let cannot_convert = gives == Kinds::NUMBER && text.parse::<f64>().is_err();
        if cannot_convert || !kinds.overlaps(Kinds::STRING) {
            self.report_numeric_text(at, node, text);
        }
    }

    fn report_numeric_text(&mut self, at: &Frame<'e, '_>, node: &Node, text: &str) {
        let problem =
            Problem::new(&node.span, format!("the constant `{text}` is text, not a number"))
                .with_help(
                    "write it in digits alone, with no quotes, as in `1000` or `0.5`".to_owned(),
                );
        self.report(at, node, NUMERIC_TEXT, problem);
    }
}
