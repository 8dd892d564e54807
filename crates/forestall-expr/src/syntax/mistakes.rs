//! Syntax errors, with help for the habits of other languages.

use super::tokens::{Kind, Token};
use crate::problem::Problem;
use crate::render::shorten;

pub(super) fn unexpected(source: &str, token: Token<'_>) -> Problem {
    if token.kind == Kind::End {
        let end = source.trim_end().len();
        let last = source.floor_char_boundary(end.saturating_sub(1))..end;
        let help = source.contains("?.").then(|| "an optional field is written `x.?f`".to_owned());
        return Problem::new(&last, "the expression ends too early").with_help(help);
    }
    Problem::new(&token.span(), format!("syntax error at `{}`", shorten(token.text, 40)))
        .with_help(help_for_habit(source, token).map(str::to_owned))
}

fn help_for_habit(source: &str, token: Token<'_>) -> Option<&'static str> {
    let (before, rest) = source.split_at(token.start);
    let follows_digit = before.ends_with(|last: char| last.is_ascii_digit());
    Some(match token.text {
        "=" if rest.starts_with("=>") => "name the item first, as in `list.all(x, x > 1)`",
        "=" if rest.starts_with("=~") => "write `text.matches(r'pattern')`",
        "=" if before.ends_with("!=") => "write `!=`",
        "=" => "compare with `==`",
        "is" => "compare with `==` or `!=`, as in `x == null`",
        "and" => "write `&&`",
        "or" => "write `||`",
        "&" => "write `&&`, or `math.bitAnd(a, b)` for bits",
        "|" => "write `||`, or `math.bitOr(a, b)` for bits",
        "not" => "write `!`, as in `!(x in list)`",
        "if" => CONDITIONAL,
        "for" => "write `list.map(x, …)`, `list.filter(x, …)` or `list.all(x, …)`",
        "#" => "a comment inside an expression starts with `//`",
        "," => "a list is written in square brackets, as in `x in ['a', 'b']`",
        "ms" | "s" | "m" | "h" | "d" if follows_digit => {
            "write a length of time as `duration('24h')`"
        }
        "'" | "\"" => "close the string, and write a backslash in it as `\\\\`",
        "‘" | "’" | "“" | "”" => "use straight quotes",
        _ if source.trim_start().starts_with("not ") => "write `!` for `not`",
        _ => return None,
    })
}

const CONDITIONAL: &str = "write `condition ? a : b`";

pub(super) fn escape(token: Token<'_>) -> Problem {
    Problem::new(&token.span(), "a backslash in this string starts no escape")
        .with_help("write it as `\\\\`, or put `r` before the string, as in `r'\\d+'`".to_owned())
}

pub(super) fn reserved(token: Token<'_>) -> Problem {
    let help = if token.text == "if" { CONDITIONAL } else { "only a field may have this name" };
    Problem::new(&token.span(), format!("`{}` is a reserved word", token.text))
        .with_help(help.to_owned())
}

/// A comment with nothing after it. It may be floor division, or lines that YAML has folded into
/// one, and either way part of the rule would silently be lost.
pub(super) fn last_comment(source: &str) -> Option<Problem> {
    let end = Token::all(source).last()?.span().end;
    let start = end + source.get(end..)?.find("//")?;
    let help = "put a comment above the code, under `|` and not `>`; to divide, write `/`";
    Some(
        Problem::new(
            &(start..source.trim_end().len()),
            "this is a comment, and ends the expression",
        )
        .with_help(help.to_owned()),
    )
}
