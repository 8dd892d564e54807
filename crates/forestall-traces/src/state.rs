//! A snapshot of state, in JSON, YAML or TOML.

use std::io::{self, Read};

use forestall_core::Diagnostic;
use forestall_core::diagnostic::Source;
use forestall_core::document::parse_data;
use serde_json::Value as Json;
use toml::Value as Toml;

use crate::input::{Input, InputError, Limit};

/// Lower than JSON's, since these parsers keep the place of every value.
const LIMIT: Limit = Limit::mebibytes(32);

impl Input<'_> {
    /// The state that it holds. The end of a file's name tells YAML and TOML from JSON.
    pub fn state(self) -> Result<Json, InputError> {
        let Self::File(path) = self else { return self.json() };
        let (format, parsed) = match path.extension().unwrap_or_default().to_ascii_lowercase() {
            end if end == "yaml" || end == "yml" => {
                ("YAML", parse_data(&self.source()?, LIMIT.bytes))
            }
            end if end == "toml" => ("TOML", parse_toml(&self.source()?)),
            _ => return self.json(),
        };
        parsed.map_err(|why| InputError::InvalidState { input: self.to_string(), format, why })
    }

    fn source(self) -> Result<Source, InputError> {
        let text = io::read_to_string(self.open()?.take(LIMIT.bytes as u64 + 1));
        let text = text.map_err(|why| self.unreadable(why))?;
        if LIMIT.is_passed_by(text.len() as u64) {
            return Err(self.unreadable(LIMIT.passed("a state that is not JSON")));
        }
        // Both formats allow it, but it is more likely an export that failed.
        if text.trim().is_empty() {
            return Err(self.unreadable(io::Error::other("the file is empty")));
        }
        Ok(Source::new(&self.to_string(), &text))
    }
}

fn parse_toml(source: &Source) -> Result<Json, Diagnostic> {
    match toml::from_str(&source.text) {
        Ok(table) => Ok(from_toml(Toml::Table(table))),
        Err(why) => Err(source.at(why.span().unwrap_or_default(), why.message())),
    }
}

/// JSON has no dates, `inf` or `nan`, so they become their text.
fn from_toml(value: Toml) -> Json {
    match value {
        Toml::String(text) => text.into(),
        Toml::Integer(number) => number.into(),
        Toml::Float(number) if number.is_finite() => number.into(),
        Toml::Float(number) => number.to_string().to_lowercase().into(),
        Toml::Boolean(flag) => flag.into(),
        Toml::Datetime(time) => time.to_string().into(),
        Toml::Array(items) => items.into_iter().map(from_toml).collect(),
        Toml::Table(table) => table.into_iter().map(|(key, it)| (key, from_toml(it))).collect(),
    }
}
