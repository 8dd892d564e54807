//! Keeping the fields that `redact:` names out of the store.

mod digests;

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde_json::{Value as Json, json};

pub use self::digests::{RedactionKey, SecretDigests};
use crate::Decision;
use crate::call::REPLY;
use crate::json::{canonical, unquoted_text};
use crate::record::ToolEntry;

/// What stands in the store in place of a redacted value.
pub const REDACTED: &str = "[redacted]";
/// Messages cut long values short, so a secret is recognised by this much of its start.
const RECOGNISED_BYTES: usize = 8;
/// Shorter secrets are left in a result's text, where they could be part of an id that a rule reads.
pub(crate) const DISTINCTIVE_BYTES: usize = 6;
/// Bounds the search for secrets in text. With more of them, the text is dropped whole.
const MAX_SECRETS: usize = 256;

/// The names of the fields that were redacted, at any depth of `json`.
pub fn marked_fields(json: &Json) -> BTreeSet<String> {
    let fields = || json.as_object().into_iter().flatten();
    let own = fields().filter(|(_, value)| *value == REDACTED).map(|(name, _)| name.clone());
    let inner = fields().map(|(_, value)| value).chain(json.as_array().into_iter().flatten());
    own.chain(inner.flat_map(marked_fields)).collect()
}

/// Text as it is, and as it stands between the quotes of an expression, of JSON with and without
/// escapes for what is not ASCII, and of Python's `repr`.
fn spellings(text: &str) -> [String; 5] {
    let unquoted = |quoted: String| quoted.get(1..quoted.len() - 1).unwrap_or_default().to_owned();
    let json = unquoted(Json::from(text).to_string());
    let escape = |unit: u16| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii() => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    let ascii = json.encode_utf16().map(escape).collect();
    let python = json.replace("\\\"", "\"");
    [text.to_owned(), unquoted(format!("{text:?}")), json, ascii, python]
}

/// Removes fields, and remembers their values in order to remove those from text.
pub struct Redaction<'p> {
    fields: &'p [String],
    /// Each value in each of its spellings.
    secrets: BTreeSet<String>,
}

impl<'p> Redaction<'p> {
    pub fn new(fields: &'p [String]) -> Self {
        Self { fields, secrets: BTreeSet::new() }
    }

    pub fn strip(&mut self, json: &mut Json) {
        match json {
            _ if self.fields.is_empty() => {}
            Json::Array(items) => items.iter_mut().for_each(|item| self.strip(item)),
            Json::Object(fields) => {
                for (name, value) in fields {
                    if self.fields.contains(name) {
                        self.remember(&std::mem::replace(value, REDACTED.into()));
                    } else {
                        self.strip(value);
                    }
                }
            }
            _ => {}
        }
    }

    /// Remembers the values of the fields, and leaves them in place.
    pub(crate) fn note(&mut self, json: &Json) {
        if !self.fields.is_empty() {
            self.strip(&mut json.clone());
        }
    }

    pub(crate) fn has_secrets(&self) -> bool {
        !self.secrets.is_empty()
    }

    fn remember(&mut self, secret: &Json) {
        match secret {
            Json::String(text) if !text.is_empty() => self.secrets.extend(spellings(text)),
            Json::Number(number) => {
                self.secrets.extend([number.to_string(), canonical(secret).to_string()]);
            }
            Json::Array(items) => items.iter().for_each(|item| self.remember(item)),
            Json::Object(fields) => fields.values().for_each(|value| self.remember(value)),
            _ => {}
        }
    }

    /// Removes secrets from a message, even those that it has cut short. It takes a single pass, so
    /// that a short secret is never found again within the mark.
    fn scrub(&self, text: &mut String) {
        if self.secrets.len() > MAX_SECRETS {
            return REDACTED.clone_into(text);
        }
        let mut clean = String::with_capacity(text.len());
        let mut rest = text.as_str();
        while let Some(first) = rest.chars().next() {
            let found = self.secrets.iter().filter_map(|secret| {
                let shared = rest.bytes().zip(secret.bytes()).take_while(|(a, b)| a == b).count();
                (shared >= RECOGNISED_BYTES.min(secret.len()))
                    .then(|| rest.floor_char_boundary(shared))
            });
            let length = found.max();
            let taken;
            (taken, rest) = rest.split_at(length.unwrap_or(first.len_utf8()));
            clean.push_str(if length.is_some() { REDACTED } else { taken });
        }
        *text = clean;
    }

    /// `quotes_free_text` tells the gates whose messages may quote the conversation or the reply.
    pub(crate) fn entry(&mut self, entry: &mut ToolEntry, quotes_free_text: impl Fn(&str) -> bool) {
        if self.fields.is_empty() {
            return;
        }
        drop_quotations(entry, quotes_free_text);
        let facts = entry
            .trace
            .facts
            .iter_mut()
            .flat_map(|fact| fact.args.iter_mut().chain([&mut fact.value]));
        facts.chain([&mut entry.args, &mut entry.context]).for_each(|json| self.strip(json));
        for fact in &mut entry.trace.facts {
            fact.error.iter_mut().for_each(|text| self.scrub(text));
            fact.args.iter_mut().for_each(|argument| self.hide_in_key(argument));
        }
        let keys = entry.trace.shares.iter_mut().flat_map(|share| &mut share.args);
        keys.for_each(|key| self.hide_in_key(key));
        // Nothing can tell a redacted value in free text, so none of that is kept.
        if entry.is_finish {
            entry.args = json!({REPLY: REDACTED});
        }
        let has_text = entry.is_finish || entry.trace.read_conversation;
        for gate in &mut entry.trace.gates {
            gate.message.iter_mut().for_each(|text| self.scrub(text));
            for part in &mut gate.parts {
                // What a rule computes from a secret, such as its last digits, is secret too.
                let is_derived = self.fields.iter().any(|field| part.text.contains(field));
                if (is_derived || has_text) && !matches!(part.value.as_str(), "true" | "false") {
                    REDACTED.clone_into(&mut part.value);
                } else {
                    self.scrub(&mut part.value);
                }
            }
        }
        self.reports(&mut entry.decision);
        let Decision { verdict, message, rejections, prompt, .. } = &mut entry.decision;
        let earlier = rejections.iter_mut().map(|rejection| &mut rejection.message);
        let for_agent =
            message.iter_mut().filter(|_| !verdict.proceeds()).chain(earlier).chain(prompt);
        for_agent.for_each(|text| self.scrub(text));
    }

    fn hide_in_key(&self, key: &mut Json) {
        let text = unquoted_text(key);
        match key {
            _ if self.secrets.contains(&text) => *key = REDACTED.into(),
            Json::Array(items) => items.iter_mut().for_each(|item| self.hide_in_key(item)),
            Json::Object(fields) => fields.values_mut().for_each(|value| self.hide_in_key(value)),
            _ => {}
        }
    }

    /// Scrubs the parts of a decision that are for the operator.
    pub(crate) fn reports(&self, decision: &mut Decision) {
        if !self.has_secrets() {
            return;
        }
        let errors = decision.errors.iter_mut().map(|error| &mut error.message);
        let warnings = decision.warnings.iter_mut().map(|warning| &mut warning.message);
        let first_warning = decision.message.iter_mut().filter(|_| decision.verdict.proceeds());
        errors.chain(warnings).chain(first_warning).for_each(|text| self.scrub(text));
    }

    /// What it takes to find the secrets again in the result of the call that was made `at`.
    pub(crate) fn digests(&self, key: &RedactionKey, at: Timestamp) -> Option<SecretDigests> {
        let distinctive = self.secrets.iter().filter(|secret| secret.len() >= DISTINCTIVE_BYTES);
        let secrets: Vec<_> = distinctive.collect();
        (!secrets.is_empty()).then(|| SecretDigests::new(&secrets, key, at))
    }
}

/// Nothing can tell a redacted value in free text, so what may quote that is dropped whole.
fn drop_quotations(entry: &mut ToolEntry, quotes: impl Fn(&str) -> bool) {
    let Decision { gate, message, prompt, warnings, errors, rejections, .. } = &mut entry.decision;
    let deciding = gate.as_deref().or(warnings.first().map(|warning| warning.gate.as_str()));
    let deciding = deciding.unwrap_or_default().to_owned();
    let outcomes = entry.trace.gates.iter_mut();
    let texts = (message.iter_mut().chain(prompt).map(|text| (&deciding, text)))
        .chain(outcomes.filter_map(|it| Some((&it.gate, it.message.as_mut()?))))
        .chain(warnings.iter_mut().map(|it| (&it.gate, &mut it.message)))
        .chain(errors.iter_mut().map(|it| (&it.gate, &mut it.message)))
        .chain(rejections.iter_mut().map(|it| (&it.gate, &mut it.message)));
    texts.filter(|(gate, _)| quotes(gate)).for_each(|(_, text)| REDACTED.clone_into(text));
}
