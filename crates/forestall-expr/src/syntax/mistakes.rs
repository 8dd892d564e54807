//! Syntax errors, with help for the habits of other languages.

use super::tokens::{Kind, Token};
use crate::problem::Problem;
use crate::render::shorten;

pub(super) fn unexpected(source: &str, token: Token<'_>) -> Problem {
    if token.kind == Kind::End {
        let end = source.trim_end().len();
        let last = source.floor_char_boundary(end.saturating_sub(1))..end;
        return Problem::new(&last, "the expression ends too early");
    }
    let help = match token.text {
        "=" => Some("compare with `==`"),
        "and" | "&" => Some("write `&&`"),
        "or" | "|" => Some("write `||`"),
        "not" => Some("write `!`, as in `!(x in list)`"),
        "'" | "\"" => Some("close the string, and write a backslash in it as `\\\\`"),
        "‘" | "’" | "“" | "”" => Some("use straight quotes"),
        _ if source.trim_start().starts_with("not ") => Some("write `!` for `not`"),
        _ => None,
    };
    Problem::new(&token.span(), format!("syntax error at `{}`", shorten(token.text, 40)))
        .with_help(help.map(str::to_owned))
}

pub(super) fn escape(token: Token<'_>) -> Problem {
    Problem::new(&token.span(), "a backslash in this string starts no escape")
        .with_help("write it as `\\\\`, or put `r` before the string, as in `r'\\d+'`".to_owned())
}

pub(super) fn reserved(token: Token<'_>) -> Problem {
    let help = (token.text == "if").then(|| "write `condition ? a : b`".to_owned());
    Problem::new(&token.span(), format!("`{}` is a reserved word", token.text)).with_help(help)
}
