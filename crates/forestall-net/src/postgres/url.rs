//! A `postgres://` URL, taken apart into libpq's options. No error quotes a value from it.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;

use super::UrlError;

const SCHEMES: [&str; 2] = ["postgres://", "postgresql://"];

pub fn is_url(text: &str) -> bool {
    SCHEMES.iter().any(|scheme| text.starts_with(scheme))
}

/// Each reader takes out the options that it knows. Those that remain are not supported.
pub(super) struct Options(BTreeMap<String, Setting>);

struct Setting {
    value: String,
    /// The option's name could be the tail of a password that lacks its escapes.
    may_be_secret: bool,
}

impl Options {
    pub(super) fn parse(url: &str) -> Result<Self, UrlError> {
        let rest = SCHEMES.iter().find_map(|scheme| url.strip_prefix(scheme)).unwrap_or(url);
        let (credentials, rest) = split_credentials(rest);
        let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
        let (address, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (servers, database) = address.split_once('/').unwrap_or((address, ""));
        let (hosts, ports): (Vec<_>, Vec<_>) = servers.split(',').map(split_port).unzip();

        let mut options = Self(BTreeMap::new());
        options.set("user", user, false)?;
        options.set("password", password, false)?;
        options.set("host", &hosts.join(","), false)?;
        options.set("port", &ports.join(","), false)?;
        options.set("dbname", database, false)?;
        let mut may_be_secret = query.contains('@');
        for option in query.split('&').filter(|option| !option.is_empty()) {
            let (name, value) =
                option.split_once('=').ok_or(UrlError::MalformedOption("has no `=`"))?;
            let (name, value) = match (name, value) {
                ("ssl", "true") | ("requiressl", "1") => ("sslmode", "require"),
                ("requiressl", "0") => ("sslmode", "prefer"),
                other => other,
            };
            options.set(name, value, may_be_secret)?;
            may_be_secret |= name.ends_with("password");
        }
        Ok(options)
    }

    /// The last value counts, and an empty one is as good as none.
    fn set(&mut self, name: &str, value: &str, may_be_secret: bool) -> Result<(), UrlError> {
        let name = decode(name)?;
        let value = decode(value)?;
        if value.is_empty() {
            self.0.remove(&name);
        } else {
            self.0.insert(name, Setting { value, may_be_secret });
        }
        Ok(())
    }

    pub(super) fn take(&mut self, name: &str) -> Option<String> {
        self.0.remove(name).map(|setting| setting.value)
    }

    /// The items of an option that has one for each server.
    pub(super) fn take_list(&mut self, name: &str) -> Vec<String> {
        self.take(name).map_or_else(Vec::new, |list| list.split(',').map(str::to_owned).collect())
    }

    /// The meaning of an option that must be one of the `choices`.
    pub(super) fn take_choice<T: Copy>(
        &mut self,
        name: &'static str,
        choices: &[(&str, T)],
    ) -> Result<Option<T>, UrlError> {
        let Some(value) = self.take(name) else {
            return Ok(None);
        };
        if let Some((_, meaning)) = choices.iter().find(|(word, _)| *word == value) {
            return Ok(Some(*meaning));
        }
        let words: Vec<_> = choices.iter().map(|(word, _)| format!("`{word}`")).collect();
        let choices = match words.split_last() {
            Some((last, others)) if !others.is_empty() => {
                format!("{} or {last}", others.join(", "))
            }
            _ => words.concat(),
        };
        Err(UrlError::UnknownChoice { name, choices })
    }

    /// Refuses any option that was not taken.
    pub(super) fn finish(self) -> Result<(), UrlError> {
        match self.0.first_key_value() {
            None => Ok(()),
            Some((_, setting)) if setting.may_be_secret => {
                Err(UrlError::MalformedOption("is unknown"))
            }
            Some((name, _)) => Err(UrlError::Unsupported(name.clone())),
        }
    }
}

/// An `@` in the options, as in `/shop?user=ada@example`, does not end the credentials.
fn split_credentials(text: &str) -> (&str, &str) {
    let has_options = |before: &str| before.split_once('/').is_some_and(|it| it.1.contains('?'));
    text.split_once('@').filter(|(before, _)| !has_options(before)).unwrap_or(("", text))
}

fn split_port(server: &str) -> (&str, &str) {
    match server.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        Some((ipv6, rest)) => (ipv6, rest.strip_prefix(':').unwrap_or(rest)),
        None => server.split_once(':').unwrap_or((server, "")),
    }
}

fn decode(text: &str) -> Result<String, UrlError> {
    let decoded = percent_decode_str(text).decode_utf8();
    decoded.map(String::from).map_err(|_| UrlError::MalformedOption("is not UTF-8"))
}
