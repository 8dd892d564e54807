//! The tool calls that are written out in a script of Codex's code mode, which is JavaScript.
//!
//! A call that a hook denied leaves no other trace in the log. The script is not run, so only
//! arguments that are literals, or constants set to one, can be read.

use std::collections::HashMap;

use serde_json::Value as Json;

const MAX_DEPTH: usize = 64;

type Constants<'s> = HashMap<&'s str, Json>;

/// Each `tools.NAME(…)` in order, with its argument unless the script computes that.
pub(super) fn written_calls(script: &str) -> Vec<(&str, Option<Json>)> {
    let mut cursor = Cursor { rest: script };
    let mut calls = Vec::new();
    let mut constants = Constants::new();
    loop {
        cursor.skip_blanks();
        match cursor.rest.chars().next() {
            None => return calls,
            // A text may quote a call.
            Some('"' | '\'' | '`') => drop(cursor.text()),
            Some(_) => match cursor.word() {
                "" => _ = cursor.next(),
                "const" => {
                    cursor.skip_blanks();
                    let name = cursor.word();
                    let value = cursor.assigned(&constants);
                    constants.remove(name);
                    constants.extend(value.map(|value| (name, value)));
                }
                "tools" if cursor.take('.') => {
                    let name = cursor.word();
                    if cursor.take('(') {
                        calls.push((name, cursor.argument(&constants)));
                    }
                }
                _ => {}
            },
        }
    }
}

#[derive(Clone, Copy)]
struct Cursor<'s> {
    rest: &'s str,
}

impl<'s> Cursor<'s> {
    fn next(&mut self) -> Option<char> {
        let mut letters = self.rest.chars();
        let letter = letters.next();
        self.rest = letters.as_str();
        letter
    }

    fn skip_blanks(&mut self) {
        loop {
            self.rest = self.rest.trim_start();
            let end = match self.rest.get(..2) {
                Some("//") => "\n",
                Some("/*") => "*/",
                _ => return,
            };
            self.rest = self.rest.split_once(end).map_or("", |(_, rest)| rest);
        }
    }

    fn take(&mut self, sign: char) -> bool {
        self.skip_blanks();
        self.rest.strip_prefix(sign).map(|rest| self.rest = rest).is_some()
    }

    fn take_while(&mut self, is_part: impl Fn(char) -> bool) -> &'s str {
        let (part, rest) =
            self.rest.split_at(self.rest.find(|it| !is_part(it)).unwrap_or(self.rest.len()));
        self.rest = rest;
        part
    }

    fn word(&mut self) -> &'s str {
        self.take_while(|it| it.is_alphanumeric() || matches!(it, '_' | '$'))
    }

    /// The value after `=`, if the statement ends with it. This only looks ahead.
    fn assigned(mut self, constants: &Constants<'_>) -> Option<Json> {
        let value = self.take('=').then(|| self.value(0, constants))??;
        (self.take(';') || !self.word().is_empty()).then_some(value)
    }

    /// The cursor stays where it is unless the argument is a literal, since it may hold calls.
    fn argument(&mut self, constants: &Constants<'_>) -> Option<Json> {
        let mut after = *self;
        let argument = if after.take(')') {
            Json::Object(serde_json::Map::new())
        } else {
            let value = after.value(0, constants)?;
            after.take(',');
            after.take(')').then_some(value)?
        };
        *self = after;
        Some(argument)
    }

    fn value(&mut self, depth: usize, constants: &Constants<'_>) -> Option<Json> {
        if depth > MAX_DEPTH {
            None
        } else if self.take('{') {
            Some(
                self.items('}', |cursor| cursor.field(depth + 1, constants))?.into_iter().collect(),
            )
        } else if self.take('[') {
            self.items(']', |cursor| cursor.value(depth + 1, constants)).map(Json::Array)
        } else if self.rest.starts_with(['"', '\'', '`']) {
            self.text().map(Json::String)
        } else {
            let plain = self.take_while(|it| it.is_ascii_alphanumeric() || "_.+-".contains(it));
            // Only a text is taken from a constant: a script can change a list or an object.
            let constant = constants.get(plain).filter(|value| value.is_string()).cloned();
            constant.or_else(|| serde_json::from_str(&plain.replace('_', "")).ok())
        }
    }

    fn items<T>(&mut self, end: char, item: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while !self.take(end) {
            items.push(item(self)?);
            if !self.take(',') {
                return self.take(end).then_some(items);
            }
        }
        Some(items)
    }

    fn field(&mut self, depth: usize, constants: &Constants<'_>) -> Option<(String, Json)> {
        let is_quoted = self.rest.starts_with(['"', '\'']);
        let name = if is_quoted { self.text()? } else { self.word().to_owned() };
        let value = if self.take(':') {
            self.value(depth, constants)
        } else {
            constants.get(name.as_str()).cloned()
        };
        Some((name, value?))
    }

    /// Moves past a quoted text, and gives it unless part of it is computed.
    fn text(&mut self) -> Option<String> {
        let quote = self.next()?;
        let mut units = Vec::new();
        let mut is_literal = true;
        loop {
            let letter = match self.next()? {
                letter if letter == quote => break,
                // The quote was part of something else, such as a regular expression.
                '\n' if quote != '`' => return None,
                '\\' => match self.next()? {
                    '\n' => continue,
                    'n' => '\n',
                    'r' => '\r',
                    't' => '\t',
                    kind @ ('u' | 'x') => {
                        let unit = self.code(if kind == 'u' { 4 } else { 2 });
                        is_literal &= unit.is_some();
                        units.extend(unit);
                        continue;
                    }
                    other => {
                        is_literal &= !matches!(other, 'b' | 'f' | 'v' | '0'..='9');
                        other
                    }
                },
                letter => {
                    is_literal &= !(quote == '`' && letter == '$' && self.rest.starts_with('{'));
                    letter
                }
            };
            units.extend_from_slice(letter.encode_utf16(&mut [0; 2]));
        }
        is_literal.then(|| String::from_utf16_lossy(&units))
    }

    fn code(&mut self, length: usize) -> Option<u16> {
        let (digits, rest) = self.rest.split_at_checked(length)?;
        let code = u16::from_str_radix(digits, 16).ok()?;
        self.rest = rest;
        Some(code)
    }
}
