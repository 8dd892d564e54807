//! The placeholders in a lookup's source: `:name` in a query, `{name}` in a URL, and `${NAME}`.

use std::fmt::Write;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::file::{HttpSource, SqlSource};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Gives the text that stands for a name, or why there is none.
type Resolve<'r> = &'r dyn Fn(&str) -> Result<String, String>;

/// The value of `${NAME}`.
pub fn environment_variable(name: &str) -> Result<String, String> {
    let value = std::env::var(name).ok().map(|value| value.trim().to_owned());
    let value = value.filter(|value| !value.is_empty());
    value.ok_or_else(|| format!("the environment variable `{name}` is not set"))
}

/// Replaces each `${NAME}`.
pub fn expand_variables(mut text: &str, variable: Resolve<'_>) -> Result<String, String> {
    let mut expanded = String::new();
    while let Some((before, rest)) = text.split_once("${") {
        let (name, after) = braced(rest)?;
        expanded.extend([before, &variable(name)?]);
        text = after;
    }
    Ok(expanded + text)
}

fn braced(text: &str) -> Result<(&str, &str), String> {
    let named =
        text.split_once('}').filter(|(name, _)| !name.is_empty() && name.chars().all(is_word));
    named.ok_or_else(|| "`{` must be followed by a name and `}`".to_owned())
}

fn is_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

impl HttpSource {
    /// The URL, in which an argument is only ever part of one path segment or one query value.
    pub fn url_with(&self, variable: Resolve<'_>, argument: Resolve<'_>) -> Result<String, String> {
        let (mut url, mut text) = (String::new(), self.url.trim());
        while let Some((before, rest)) = text.split_once('{') {
            let (name, after) = braced(rest)?;
            text = after;
            if let Some(before) = before.strip_suffix('$') {
                url.extend([before, &variable(name)?]);
            } else {
                url.push_str(before);
                let value = argument(name)?;
                check_position(&url, name, &value)?;
                url.extend(utf8_percent_encode(&value, RESERVED));
            }
        }
        url.push_str(text);
        after_scheme(&url)?;
        Ok(url)
    }
}

fn after_scheme(url: &str) -> Result<&str, String> {
    let rest = url.strip_prefix("https://").or_else(|| url.strip_prefix("http://"));
    let rest = rest.filter(|rest| !rest.starts_with(['/', '\\']));
    rest.ok_or_else(|| "the URL must start with `http://` or `https://` and a host".to_owned())
}

fn check_position(before: &str, name: &str, value: &str) -> Result<(), String> {
    let before = after_scheme(before)?;
    let in_value = |query: &str| query.rsplit('&').next().is_some_and(|pair| pair.contains('='));
    let query = before.split_once('?').map(|(_, query)| query);
    if before.contains('#') || !query.map_or_else(|| before.contains('/'), in_value) {
        return Err(format!("`{{{name}}}` must stand in the URL's path, or in a query value"));
    }
    // Escaping is not enough in a path: many servers decode it before they route.
    if query.is_none() && (matches!(value, "" | "." | "..") || value.contains(['/', '\\'])) {
        return Err(format!(
            "`{name}` must be one path segment: not empty, `.` or `..`, and with no slash"
        ));
    }
    Ok(())
}

impl SqlSource {
    /// Refuses the `?` and `$1` of database drivers, to which nothing would be bound.
    pub fn check_query(&self) -> Result<(), String> {
        // Anywhere else, `?` is one of PostgreSQL's JSON operators.
        const BEFORE_VALUE: &str = "= < > ( [ , + - * / | select where and or not is like ilike \
                                    glob between limit offset when then else";
        let (mut previous, mut rest) = ("", self.query.as_str());
        while let Some((token, after)) = next_token(rest) {
            let expects_value =
                || BEFORE_VALUE.split(' ').any(|word| word.eq_ignore_ascii_case(previous));
            let is_numbered = token.strip_prefix('$').is_some_and(|n| n.parse::<u32>().is_ok());
            if is_numbered || token == "?" && expects_value() {
                return Err(format!(
                    "`{token}` is not bound; write `:name`, with a name from `params`"
                ));
            }
            if !token.trim().is_empty() {
                previous = token;
            }
            rest = after;
        }
        Ok(())
    }

    /// The query with each `:name` as `marker` and a number, and the names in that order.
    pub fn numbered(&self, marker: char) -> (String, Vec<&str>) {
        let (mut query, mut names, mut rest) = (String::new(), Vec::new(), self.query.as_str());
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
        (query.trim_end().trim_end_matches(';').to_owned(), names)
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
