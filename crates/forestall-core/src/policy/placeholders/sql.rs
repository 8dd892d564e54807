//! `:name` in a query.

use std::fmt::Write;

use super::{SourceError, is_word};
use crate::policy::file::SqlSource;

/// A query as a database driver takes it.
#[derive(Debug)]
pub struct NumberedQuery<'q> {
    pub query: String,
    /// The name that each number stands for, in order.
    pub names: Vec<&'q str>,
}

impl SqlSource {
    /// Refuses the `?` and `$1` of database drivers, to which nothing would be bound.
    pub fn check_query(&self) -> Result<(), SourceError> {
        // Anywhere else, `?` is one of PostgreSQL's JSON operators.
        const BEFORE_VALUE: &str = "= < > ( [ , + - * / | select where and or not is like ilike \
                                    glob between limit offset when then else";
        let mut previous = "";
        let mut rest = self.query.as_str();
        while let Some((token, after)) = next_token(rest) {
            let expects_value =
                || BEFORE_VALUE.split(' ').any(|word| word.eq_ignore_ascii_case(previous));
            let is_numbered = token.strip_prefix('$').is_some_and(|n| n.parse::<u32>().is_ok());
            if is_numbered || token == "?" && expects_value() {
                return Err(SourceError::DriverPlaceholder(token.to_owned()));
            }
            if !token.trim().is_empty() {
                previous = token;
            }
            rest = after;
        }
        Ok(())
    }

    /// The query with each `:name` as `marker` and a number.
    pub fn numbered(&self, marker: char) -> NumberedQuery<'_> {
        let mut query = String::new();
        let mut names = Vec::new();
        let mut rest = self.query.as_str();
        while let Some((token, after)) = next_token(rest) {
            let name = token.strip_prefix(':').filter(|name| name.starts_with(is_word));
            match name {
                // After a word, the colon is that of a slice such as `items[1:n]`.
                Some(name) if !query.ends_with(is_word) => {
                    names.push(name);
                    let _ = write!(query, "{marker}{}", names.len());
                }
                _ if token.starts_with("--") || token.starts_with("/*") => query.push(' '),
                _ => query.push_str(token),
            }
            rest = after;
        }
        NumberedQuery { query: query.trim_end().trim_end_matches(';').to_owned(), names }
    }
}

/// Splits off a comment, something quoted, a word, a `:name`, or else one character.
fn next_token(sql: &str) -> Option<(&str, &str)> {
    let word_end = |from| Some(sql.len() - sql.get(from..)?.trim_start_matches(is_word).len());
    let through = |from, end: &str| Some(from + sql.get(from..)?.find(end)? + end.len());
    let mut characters = sql.chars();
    let length = match (characters.next()?, characters.next()) {
        ('-', Some('-')) => through(2, "\n"),
        ('/', Some('*')) => through(2, "*/"),
        (':', Some(':')) => Some(2),
        (':', Some(next)) if !next.is_ascii_digit() => word_end(1),
        ('e' | 'E', Some('\'')) => escaped_string_end(sql),
        ('\'' | '"' | '`', _) => through(1, sql.get(..1)?),
        ('$', _) => match sql.get(..=word_end(1)?).filter(|tag| tag.ends_with('$')) {
            Some(tag) => through(tag.len(), tag),
            None => word_end(1),
        },
        (first, _) if is_word(first) => word_end(0),
        (first, _) => Some(first.len_utf8()),
    };
    sql.split_at_checked(length.unwrap_or(sql.len()))
}

fn escaped_string_end(sql: &str) -> Option<usize> {
    let mut bytes = sql.bytes().enumerate().skip(2).peekable();
    loop {
        match bytes.next()? {
            (_, b'\\') => _ = bytes.next(),
            (at, b'\'') if bytes.next_if(|&(_, next)| next == b'\'').is_none() => {
                return Some(at + 1);
            }
            _ => {}
        }
    }
}
